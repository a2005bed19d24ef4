"""Lifts the cordons and taints whose deadline has passed, as when the hub never comes back."""

import asyncio
from contextlib import suppress

import structlog

from roost.domain.errors import ForbiddenError
from roost.executor.kube_port import KubePort
from roost.executor.marks import lift_overdue
from roost.executor.metrics import MARKS_LIFTED
from roost.runtime.retry import retry

_LOOK_S = 30

log = structlog.get_logger()


class MarkMinder:
    def __init__(self, port: KubePort) -> None:
        self._port, self._marked = port, asyncio.Event()

    def wake(self) -> None:
        self._marked.set()

    async def run(self) -> None:
        """It rests while no node is marked, and so does an executor that may not mark any."""
        while True:
            any_left = await retry("marked nodes", self._look)
            await (asyncio.sleep(_LOOK_S) if any_left else self._marked.wait())

    async def _look(self) -> bool:
        self._marked.clear()
        # A refused request would stand in the audit log of every cluster that drains nothing.
        if not await self._port.may_mark_nodes():
            return False
        with suppress(ForbiddenError):
            nodes = await self._port.list_marked_nodes()
            async for name in lift_overdue(nodes, self._port):
                log.warning("lifted an overdue mark", node=name)
                MARKS_LIFTED.inc()
            return bool(nodes)
        return False
