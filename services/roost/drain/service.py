"""Who does a drain's work: the roost that runs in the cluster, or else this process."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass

from roost.domain.drains import DrainReport, DrainState
from roost.domain.durations import format_duration
from roost.domain.errors import RoostError, UnavailableError
from roost.domain.marks import Marking
from roost.drain.following import Follower, Sight
from roost.executor.kube_port import KubePort
from roost.kube.client import KubeClient
from roost.kube.kept_pauses import read_kept
from roost.kube.lease import acting_in
from roost.kube.pause import read_pause
from roost.runtime.supervise import Background, Service

_POLL_S = 2


@dataclass
class Drain:
    marking: Marking
    home: str
    """The namespace of the executor's Lease and the pause switch."""
    timeout_s: float | None
    tell: Callable[[str], None]
    report: DrainReport | None = None
    """None if it was interrupted."""
    left: Sight | None = None
    _attended: bool = True

    async def run(self, client: KubeClient, own_services: Service | None) -> None:
        """Cancelling it withdraws the order, and the services stay until that is undone."""
        follower = Follower(client, self.marking, self.tell)
        async with aclosing(Background(own_services or self._attend(client))) as services:
            try:
                await services.beside(self._follow(follower))
            finally:
                await follower.tidy()
                self.left = follower.sight
                if own_services and self.report and services.running:
                    await services.beside(self._finish_others(client))

    async def _follow(self, follower: Follower) -> None:
        try:
            async with asyncio.timeout(self.timeout_s):
                self.report = await follower.drain(lambda: self._attended)
        except TimeoutError:
            late = f"it took longer than --timeout {format_duration(self.timeout_s or 0)}"
            self.report = DrainReport(DrainState.FAILED, late)

    async def _attend(self, client: KubeClient) -> None:
        while True:
            await asyncio.sleep(_POLL_S)
            with suppress(UnavailableError):
                self._attended = await acting_in(client, self.home) is not None

    async def _finish_others(self, client: KubeClient) -> None:
        """Another `roost drain` may have handed its work to this one."""
        port = KubePort(client, self.home)
        if await port.list_marked_nodes():
            self.tell("Staying for the drain of other nodes, which this process has taken on.")
        while await port.list_marked_nodes():
            await asyncio.sleep(_POLL_S)
        # The last round is stored a moment after the nodes show it.
        await asyncio.sleep(1)


async def refuse_if_paused(client: KubeClient, home: str) -> None:
    with suppress(UnavailableError):
        if (paused := await read_pause(client, home)) is not None:
            raise RoostError(f"roost is {paused}; `roost resume` lifts that")
        for pause in (await read_kept(client, home)).standing:
            raise RoostError(
                f"roost is {pause}, at a hub; `roost resume` lifts that there, "
                f"or here with --namespace {home} --pause {pause.id}"
            )
