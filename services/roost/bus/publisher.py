"""Stamps events and puts them on the bus."""

import asyncio
import secrets
from collections.abc import Callable, Iterable

from roost.bus.codec import encode
from roost.bus.ports import EdgeBus
from roost.domain.events import MESSAGE_VERSION, Event, EventMessage


class Publisher:
    """One run of one producer. Tasks may share it."""

    def __init__(
        self, bus: EdgeBus, service: str, cluster_uid: str, clock: Callable[[], float]
    ) -> None:
        self.source = f"{service}-{secrets.token_hex(6)}"
        self._bus = bus
        self._cluster_uid = cluster_uid
        self._clock = clock
        self._numbered = 0
        self._turn = asyncio.Lock()

    async def publish(self, events: Iterable[Event]) -> None:
        """Return once all are stored. A call costs a round trip, so pass many events at a time.

        After `UnavailableError` any part of them may have been stored. Their numbers are not
        used again, which shows the hub the gap.
        """
        async with self._turn:
            at = self._clock()
            records = [
                encode(EventMessage(MESSAGE_VERSION, self.source, n, at, self._cluster_uid, event))
                for n, event in enumerate(events, self._numbered + 1)
            ]
            self._numbered += len(records)
            if records:
                await self._bus.append(records)
