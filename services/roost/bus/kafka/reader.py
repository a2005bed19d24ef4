"""Reads one topic on a connection of its own, and fetches only when asked.

A shared consumer would prefetch for clusters that are not being read, make one cluster wait for
another's long poll, and never notice a recreated topic.
"""

from collections import deque
from dataclasses import dataclass

from aiokafka import errors
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.offset import OffsetRequest

from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.link import Link, any_broker, explained, raise_for
from roost.bus.kafka.unpacking import unpack
from roost.bus.ports import BATCH_RECORDS, Position, why_lost

LONGEST_WAIT_S = 10.0
_FETCH_BYTES = 128 * 1024  # compressed; the broker sends a larger batch whole
_OLDEST, _NEWEST = -2, -1


@dataclass(frozen=True)
class RawBatch:
    records: list[tuple[int, bytes]]
    position: Position
    lag: int
    lost: str | None


class TopicReader:
    def __init__(self, config: KafkaConfig, topic: str) -> None:
        self._config = config
        self._topic = topic
        self._link: Link | None = None
        self._position: Position | None = None
        self._fetched: deque[tuple[int, bytes]] = deque()
        self._end = 0

    async def bounds(self) -> tuple[str, int, int]:
        """The epoch, the oldest offset and the end."""
        with explained(self._config, self._topic):
            try:
                return await self._bounds(await self._leader())
            except BaseException:
                self.close()
                raise

    async def read(self, position: Position | None, wait_s: float) -> RawBatch:
        with explained(self._config, self._topic):
            try:
                return await self._read(position, min(max(wait_s, 0), LONGEST_WAIT_S))
            except BaseException:
                # After a cancellation too: the poll would hold up the connection's next request.
                self.close()
                raise

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None
        self._fetched.clear()

    async def _read(self, position: Position | None, wait_s: float) -> RawBatch:
        lost = None
        if position != self._position:
            self._fetched.clear()
        if position is None or not (self._fetched or await self._fetch(position, wait_s)):
            epoch, first, end = await self._bounds(await self._leader())
            lost = why_lost(position, epoch, first, end) or "the log was cut short"
            position = Position(epoch, first)
            if not await self._fetch(position, 0):
                raise errors.OffsetOutOfRangeError()
        count = min(len(self._fetched), BATCH_RECORDS)
        records = [self._fetched.popleft() for _ in range(count)]
        self._position = Position(position.epoch, records[-1][0] + 1) if records else position
        return RawBatch(records, self._position, max(self._end - self._position.offset, 0), lost)

    async def _fetch(self, position: Position, wait_s: float) -> bool:
        """False if the topic does not hold this position."""
        link = await self._leader()
        wanted = [(self._topic, [(0, position.offset, _FETCH_BYTES)])]
        answer = await link.ask(FetchRequest(int(wait_s * 1000), 1, _FETCH_BYTES, 0, wanted))
        _, code, self._end, *_, data = answer.topics[0][1][0]
        if code == errors.OffsetOutOfRangeError.errno:
            return False
        raise_for(code)
        # Asked after the fetch, so that a recreated topic's records never pass for the old one's.
        if (await link.describe(self._topic)).id != position.epoch:
            return False
        self._fetched.extend(record for record in unpack(data) if record[0] >= position.offset)
        return True

    async def _bounds(self, link: Link) -> tuple[str, int, int]:
        epoch = (await link.describe(self._topic)).id
        return epoch, await self._offset(link, _OLDEST), await self._offset(link, _NEWEST)

    async def _offset(self, link: Link, which: int) -> int:
        answer = await link.ask(OffsetRequest(-1, 0, [(self._topic, [(0, which)])]))
        _, code, _, offset, *_ = answer.topics[0][1][0]
        raise_for(code)
        return int(offset)

    async def _leader(self) -> Link:
        if self._link is None or not self._link.connected:
            async with any_broker(self._config) as link:
                leader = (await link.describe(self._topic)).leader
            if leader is None:
                raise errors.LeaderNotAvailableError()
            self._link = await Link.open(self._config, [leader])
        return self._link
