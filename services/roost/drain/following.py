"""Following a drain by its nodes and their pods, whichever roost does the work."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from roost.domain.drains import DrainReport, DrainState, order_text, read_order, report_on
from roost.domain.errors import ForbiddenError, RoostError, UnavailableError
from roost.domain.facts import Node
from roost.domain.marks import Marking, NodeMark, must_leave, stamp_on
from roost.domain.pods import Pod
from roost.drain.order import ordered, tidied, withdrawn
from roost.kube.client import KubeClient
from roost.kube.lookup import get_fact, pods_on
from roost.kube.nodes import change_node

ANSWER_S = 90
"""Enough for a rebalancer to list a large cluster."""
_POLL_S = 0.5
_NODES_A_POLL = 10
_UNWINDING_S = 20


class Sight(NamedTuple):
    nodes: list[Node]
    pods: dict[str, Pod]
    """Those that have yet to leave, by UID."""

    @property
    def marked(self) -> bool:
        return any(stamp_on(node, NodeMark.DRAINING) for node in self.nodes)

    @property
    def drained(self) -> bool:
        return not self.pods and all(node.cordoned for node in self.nodes)


class Follower:
    def __init__(self, client: KubeClient, marking: Marking, tell: Callable[[str], None]) -> None:
        self._client, self._marking, self._tell = client, marking, tell
        self._selector = read_order(marking.order).pod_selector
        self._told: set[str] = set()
        self._known: dict[str, Pod] = {}
        self.sight = Sight([], {})
        """The latest."""

    async def drain(self, is_attended: Callable[[], bool]) -> DrainReport:
        """Until it is done, has failed or is refused. Call `tidy` after it, however it ends."""
        await self._change(ordered)
        heard = time.monotonic()
        while True:
            await self._look_again()
            reports = list(map(report_on, self.sight.nodes))
            if end := self._end(reports):
                return end
            if any(reports) and is_attended():
                heard = time.monotonic()
            elif time.monotonic() - heard > ANSWER_S:
                raise RoostError(
                    f"roost has not answered for {ANSWER_S} s. It must be of this release, run "
                    "with --apply, not be paused, and have the right to patch nodes "
                    "(the chart's `drain: true`); `roost doctor` checks that. If all that holds, "
                    "it is waiting for its open moves, which may be what is in the way"
                )

    async def tidy(self) -> None:
        """The rebalancer is given time to undo its steps. What it leaves on the nodes goes too."""
        await self._change(withdrawn)
        with suppress(TimeoutError):
            async with asyncio.timeout(_UNWINDING_S):
                await self._look()
                while self.sight.marked or any(pod.released for pod in self._staying()):
                    await self._look_again()
        await self._change(tidied)
        await self._look()

    def _staying(self) -> list[Pod]:
        return [pod for pod in self.sight.pods.values() if not pod.terminating]

    def _end(self, reports: list[DrainReport | None]) -> DrainReport | None:
        sight, answers = self.sight, list(filter(None, reports))
        standing = [order_text(node) == self._marking.order for node in sight.nodes]
        if sight.marked:
            return None
        if not all(standing) or not sight.nodes:
            failures = (each.detail for each in answers if each.state is DrainState.FAILED)
            if sight.drained or {each.state for each in answers} == {DrainState.DONE}:
                return DrainReport(DrainState.DONE)
            return DrainReport(DrainState.FAILED, next(failures, "the order was withdrawn"))
        if len(answers) < len(reports) or any(a.state is not DrainState.BLOCKED for a in answers):
            return None
        whole = replace(answers[0], pods=tuple(pod for each in answers for pod in each.pods))
        if whole.is_brief:
            self._once(f"Waiting to begin: {whole.pods[0].detail}")
        return None if whole.is_brief else whole

    async def _change(self, change: Callable[[Node, str], Node]) -> None:
        for name in self._marking.nodes:
            await change_node(self._client, name, lambda node: change(node, self._marking.order))

    async def _look_again(self) -> None:
        while True:
            await asyncio.sleep(_POLL_S * (1 + len(self._marking.nodes) // _NODES_A_POLL))
            try:
                return await self._look()
            except ForbiddenError:
                raise
            except UnavailableError as error:
                self._once(f"Still trying: {error}")

    async def _look(self) -> None:
        nodes, pods = list[Node](), dict[str, Pod]()
        for name in self._marking.nodes:
            if node := await get_fact(self._client, Node, None, name):
                nodes.append(node)
                found = await pods_on(self._client, name)
                pods |= {pod.uid: pod for pod in found if must_leave(pod, self._selector)}
        before, self.sight = self.sight, Sight(nodes, pods)
        self._known |= pods
        self._narrate(before)

    def _narrate(self, before: Sight) -> None:
        sight = self.sight
        for node in sight.nodes:
            if stamp_on(node, NodeMark.DRAINING):
                self._once(f"node/{node.name} cordoned")
        for pod in sight.pods.values():
            if pod.released:
                self._once(f"{pod.namespace}/{pod.name}: its replacement is starting")
        gone = [pod for uid, pod in before.pods.items() if uid not in sight.pods]
        for done, pod in enumerate(gone, len(self._known) - len(sight.pods) - len(gone) + 1):
            self._tell(f"{pod.namespace}/{pod.name} has left ({done} of {len(self._known)})")

    def _once(self, line: str) -> None:
        if line not in self._told:
            self._told.add(line)
            self._tell(line)
