"""The one ordered, bounded path from the watches to the bus."""

import asyncio
from collections.abc import Callable, Sequence

from roost.bus.publisher import Publisher
from roost.domain.errors import UnavailableError
from roost.domain.events import Event
from roost.runtime.health import Readiness
from roost.runtime.retry import Outage
from roost.watcher.metrics import BACKLOG, PUBLISHED


class Outlet:
    """A slow bus makes senders wait. A failed one loses events, and a full list makes up for it."""

    def __init__(self, publisher: Publisher, limit: int) -> None:
        self._publisher = publisher
        self._limit = limit
        self._waiting: list[Event] = []
        self._down = False
        self._work = asyncio.Event()
        self._room = asyncio.Event()

    @property
    def full(self) -> bool:
        return len(self._waiting) >= self._limit

    async def send(self, events: Sequence[Event]) -> None:
        """Queue at once, which fixes the order, and then wait until there is room for more."""
        if self._down or not events:
            return
        self._waiting += events
        BACKLOG.set(len(self._waiting))
        self._work.set()
        while self.full:
            self._room.clear()
            await self._room.wait()

    async def run(
        self, probe: Callable[[], Event], recovered: Callable[[], None], readiness: Readiness
    ) -> None:
        """While the bus is down only `probe()` is tried. `recovered` must start full lists."""
        outage = Outage("bus", readiness)
        while True:
            if not self._down:
                await self._work.wait()
            events = [probe()] if self._down else self._take()
            try:
                await self._publisher.publish(events)
            except UnavailableError as error:
                self._down = True
                self._take()
                await outage.failed(error)
                continue
            PUBLISHED.inc(len(events))
            outage.over()
            if self._down:
                recovered()
                self._down = False

    def _take(self) -> list[Event]:
        events, self._waiting = self._waiting, []
        BACKLOG.set(0)
        self._work.clear()
        self._room.set()
        return events
