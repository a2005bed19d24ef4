"""The acting executor's heartbeat, and the probe and the pauses that it reports."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

import structlog
from msgspec.structs import replace

from roost.bus.publisher import Publisher
from roost.domain.commands import KeepPauses
from roost.domain.errors import UnavailableError
from roost.domain.events import ExecutorStatus
from roost.domain.pauses import Pauses, in_words
from roost.executor import metrics
from roost.executor.rules import Rules
from roost.kube.client import KubeClient
from roost.kube.errors import ApiError
from roost.kube.kept_pauses import keep, read_kept
from roost.kube.pause import pause_changes, read_switch
from roost.runtime.retry import Outage, retry
from roost.runtime.supervise import run_together

if TYPE_CHECKING:
    from roost.executor.steering import Steering

HEARTBEAT_S = 4
PROBE_S = 5
_FIRST_PROBE_S = 3

log = structlog.get_logger()


class Status:
    def __init__(
        self, client: KubeClient, namespace: str, rules: Rules, steering: "Steering | None"
    ) -> None:
        self.rules = rules
        """As the core should see them now."""
        self._client = client
        self._namespace = namespace
        self._steering = steering
        self._changed = asyncio.Event()
        self._reached = asyncio.Event()
        self._write_problem = ""

    async def run(self, publisher: Publisher) -> None:
        probing = [self._probe(self._steering)] if self._steering else []
        await run_together(self._beat(publisher), self._watch_switch(), *probing)

    async def first_probe(self) -> None:
        """Give a new registration a moment, lest waiting commands be refused for want of it."""
        if self._steering:
            with suppress(TimeoutError):
                async with asyncio.timeout(_FIRST_PROBE_S):
                    await self._reached.wait()

    async def keep(self, pauses: Pauses) -> None:
        """The next heartbeat is the answer. The hub asks again until it likes that."""
        if not self.rules.apply:
            return
        try:
            await keep(self._client, self._namespace, pauses)
        except UnavailableError as error:
            self._write_problem = str(error)
            log.warning("cannot keep the hub's pauses in the cluster", why=str(error))
        else:
            self._write_problem = ""
        self._changed.set()

    async def _beat(self, publisher: Publisher) -> None:
        paused = None

        async def send() -> str | None:
            status = await self._with_kept(await self._with_switch())
            metrics.PAUSED.set(status.paused is not None)
            await publisher.publish([status])
            return status.paused

        while True:
            self._changed.clear()
            before, paused = paused, await retry("the heartbeat", send)
            if paused != before:
                log.info("the pause switch changed", now=paused or "off")
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_S):
                    await self._changed.wait()

    async def _with_switch(self) -> ExecutorStatus:
        try:
            switch = await read_switch(self._client, self._namespace)
        except ApiError as error:
            return self.rules.status(str(error) if self.rules.apply else None)
        return replace(self.rules.status(in_words(switch)), switch=switch)

    async def _with_kept(self, status: ExecutorStatus) -> ExecutorStatus:
        """A dry run has no right to the ledger."""
        if not status.apply:
            return status
        status = replace(status, commands=(*status.commands, KeepPauses.__name__))
        try:
            kept = await read_kept(self._client, self._namespace)
        except ApiError as error:
            return replace(status, pauses_problem=str(error))
        return replace(status, pauses=kept, pauses_problem=self._write_problem)

    async def _watch_switch(self) -> None:
        """Only a shortcut: every heartbeat and every eviction reads the switch too."""
        while True:
            with suppress(UnavailableError):
                async for _ in pause_changes(self._client, self._namespace):
                    self._changed.set()
            await asyncio.sleep(PROBE_S)

    async def _probe(self, steering: "Steering") -> None:
        outage = Outage("steering")
        try:
            while True:
                try:
                    await steering.probe()
                except UnavailableError as error:
                    self._set_steering(False)
                    await outage.failed(error)
                else:
                    self._set_steering(True)
                    self._reached.set()
                    outage.over()
                    await asyncio.sleep(PROBE_S)
        finally:
            self._set_steering(False)
            await steering.withdraw()

    def _set_steering(self, works: bool) -> None:
        metrics.STEERING.set(works)
        if works != self.rules.steering:
            self.rules = replace(self.rules, steering=works)
            self._changed.set()
