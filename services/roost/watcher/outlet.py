"""The one ordered, bounded path from the watches to the bus."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence

from roost.bus.publisher import Publisher
from roost.domain.errors import UnavailableError
from roost.domain.events import Deleted, Event, Upserted
from roost.domain.facts import Node
from roost.runtime.health import Readiness
from roost.runtime.retry import Outage
from roost.watcher.metrics import BACKLOG, PUBLISHED
from roost.watcher.pace import Pace

_WORTH_A_SEND = 200


class Outlet:
    """A slow bus makes senders wait. A failed one loses events, and a full list makes up for it."""

    def __init__(self, publisher: Publisher, pace: Pace) -> None:
        self._publisher = publisher
        self._pace = pace
        self._waiting: list[Event] = []
        self._down = False
        self._work = asyncio.Event()
        self._hurry = asyncio.Event()
        self._room = asyncio.Event()

    @property
    def full(self) -> bool:
        return len(self._waiting) >= self._pace.backlog

    async def send(self, events: Sequence[Event]) -> None:
        """Queue at once, which fixes the order, and then wait until there is room for more."""
        if self._down or not events:
            return
        self._waiting += events
        BACKLOG.set(len(self._waiting))
        self._work.set()
        if self.full or len(self._waiting) >= _WORTH_A_SEND or not all(map(_can_wait, events)):
            self._hurry.set()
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
            await self._gather()

    async def _gather(self) -> None:
        """A send costs this process, the broker and the hub more than a dozen events do."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._pace.gather_s):
                await self._hurry.wait()

    def _take(self) -> list[Event]:
        events, self._waiting = self._waiting, []
        BACKLOG.set(0)
        self._work.clear()
        self._hurry.clear()
        self._room.set()
        return events


def _can_wait(event: Event) -> bool:
    if isinstance(event, Upserted):
        return not isinstance(event.fact, Node)
    return isinstance(event, Deleted) and event.kind != Node.__name__
