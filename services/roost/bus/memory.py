"""The bus inside one process. Nothing outlives it, so each run is a new epoch."""

import asyncio
import contextlib
import itertools
import secrets
from collections import deque
from collections.abc import AsyncGenerator, Callable, Sequence

from roost.bus.codec import decode_event, due_command, encode
from roost.bus.ports import (
    BATCH_RECORDS,
    COMMAND_BACKLOG,
    SEND_DEADLINE_S,
    Batch,
    Position,
    Record,
    why_lost,
)
from roost.bus.topics import check_cluster_name
from roost.domain.commands import CommandMessage
from roost.domain.errors import UnavailableError

_KEPT_BEHIND = 4 * BATCH_RECORDS
"""A hub reads on before it has stored what it read, and after a failure it reads that again."""


class _Changes:
    """Wakes those who wait for a condition."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def announce(self) -> None:
        self._event.set()
        self._event = asyncio.Event()

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._event.wait()


class _Log:
    def __init__(self) -> None:
        self.first = 0
        self.records: deque[bytes] = deque()
        self.changes = _Changes()

    @property
    def end(self) -> int:
        return self.first + len(self.records)

    def extend(self, records: Sequence[bytes]) -> None:
        self.records.extend(records)
        self.changes.announce()

    def drop_before(self, offset: int) -> None:
        while self.first < offset:
            self.records.popleft()
            self.first += 1
        self.changes.announce()

    async def reach(self, offset: int) -> None:
        await self.changes.until(lambda: self.end > offset)


class MemoryEdge:
    def __init__(self, capacity: int, deadline_s: float) -> None:
        self.event_log = _Log()
        self.command_log = _Log()
        self.taken = 0
        """The hub has asked for the records from this offset on."""
        self._capacity = capacity
        self._deadline_s = deadline_s

    async def append(self, records: Sequence[bytes]) -> None:
        log = self.event_log
        for start in range(0, len(records), BATCH_RECORDS):
            try:
                async with asyncio.timeout(self._deadline_s):
                    await log.changes.until(lambda: log.end - self.taken < self._capacity)
            except TimeoutError:
                raise UnavailableError(
                    "the rebalancer is not reading events: check its database"
                ) from None
            log.extend(records[start : start + BATCH_RECORDS])

    async def commands(
        self, unexpired_at: float | None = None
    ) -> AsyncGenerator[CommandMessage, None]:
        log = self.command_log
        offset, started_at = log.first, log.end
        while True:
            await log.reach(offset)
            offset = max(offset, log.first)
            raw = log.records[offset - log.first]
            if message := due_command(raw, earlier=offset < started_at, unexpired_at=unexpired_at):
                yield message
            offset += 1


class MemoryBus:
    """The hub's end. `edge` gives a cluster's end."""

    def __init__(self, capacity: int = 20_000, deadline_s: float = SEND_DEADLINE_S) -> None:
        self._epoch = f"memory-{secrets.token_hex(8)}"
        self._capacity = capacity
        self._deadline_s = deadline_s
        self._edges: dict[str, MemoryEdge] = {}
        self._joins = _Changes()

    def edge(self, cluster: str) -> MemoryEdge:
        if check_cluster_name(cluster) not in self._edges:
            self._edges[cluster] = MemoryEdge(self._capacity, self._deadline_s)
            self._joins.announce()
        return self._edges[cluster]

    async def assignments(self) -> AsyncGenerator[frozenset[str], None]:
        clusters: frozenset[str]

        def one_joined() -> bool:
            return len(self._edges) > len(clusters)

        while True:
            clusters = frozenset(self._edges)
            yield clusters
            await self._joins.until(one_joined)

    async def read(self, cluster: str, position: Position | None, wait_s: float) -> Batch:
        edge = self.edge(cluster)
        log = edge.event_log
        lost = why_lost(position, self._epoch, log.first, log.end)
        start = position.offset if position and not lost else log.first
        if not lost:
            edge.taken = max(edge.taken, start)
            log.drop_before(start - _KEPT_BEHIND)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait_s):
                    await log.reach(start)
        skipped = start - log.first
        waiting = enumerate(itertools.islice(log.records, skipped, skipped + BATCH_RECORDS), start)
        records = [Record(offset, decode_event(raw)) for offset, raw in waiting]
        offset = start + len(records)
        return Batch(records, Position(self._epoch, offset), log.end - offset, lost)

    async def send(self, cluster: str, messages: Sequence[CommandMessage]) -> None:
        log = self.edge(cluster).command_log
        log.extend([encode(message) for message in messages])
        log.drop_before(log.end - COMMAND_BACKLOG)
