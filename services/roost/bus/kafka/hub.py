"""A rebalancer's end. Each cluster has its own reader and writer, so none waits for another."""

import asyncio
import functools
from collections.abc import AsyncGenerator, Sequence

from roost.bus.codec import decode_event, encode
from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.group import stay_in_group
from roost.bus.kafka.link import any_broker
from roost.bus.kafka.reader import TopicReader
from roost.bus.kafka.writer import TopicWriter
from roost.bus.ports import SEND_DEADLINE_S, Batch, Position, Record
from roost.bus.topics import commands_topic, events_topic
from roost.domain.commands import CommandMessage
from roost.runtime.health import Readiness


class KafkaHub:
    def __init__(
        self,
        config: KafkaConfig,
        readiness: Readiness | None = None,
        deadline_s: float = SEND_DEADLINE_S,
    ) -> None:
        self._config = config
        self._readiness = readiness
        self._deadline_s = deadline_s
        self._readers: dict[str, TopicReader] = {}
        self._writers: dict[str, TopicWriter] = {}
        self._membership: asyncio.Task[None] | None = None

    async def assignments(self) -> AsyncGenerator[frozenset[str], None]:
        clusters: frozenset[str] = frozenset()
        changed = asyncio.Event()

        def assigned(latest: frozenset[str]) -> None:
            nonlocal clusters
            clusters = latest
            changed.set()

        member = asyncio.create_task(stay_in_group(self._config, assigned, self._readiness))
        member.add_done_callback(lambda _: changed.set())
        self._membership = member
        try:
            while await changed.wait():
                changed.clear()
                if member.done():
                    member.result()
                yield (mine := clusters)
                await self._release_all_but(mine)
        finally:
            await self._leave_group()

    async def read(self, cluster: str, position: Position | None, wait_s: float) -> Batch:
        if cluster not in self._readers:
            self._readers[cluster] = TopicReader(self._config, events_topic(cluster))
        batch = await self._readers[cluster].read(position, wait_s)
        records = [Record(offset, decode_event(raw)) for offset, raw in batch.records]
        size = sum(len(raw) for _, raw in batch.records)
        return Batch(records, batch.position, batch.lag, batch.lost, size)

    async def send(self, cluster: str, messages: Sequence[CommandMessage]) -> None:
        if cluster not in self._writers:
            topic = commands_topic(cluster)
            exists = functools.partial(self._require, topic)
            self._writers[cluster] = TopicWriter(self._config, topic, exists, self._deadline_s)
        await self._writers[cluster].write([encode(message) for message in messages])

    async def aclose(self) -> None:
        await self._leave_group()
        await self._release_all_but(frozenset())

    async def _require(self, topic: str) -> None:
        """A producer's own look-up would let the broker create the topic, with its defaults."""
        async with any_broker(self._config) as link:
            await link.describe(topic)

    async def _leave_group(self) -> None:
        if member := self._membership:
            if not member.cancelling():
                member.cancel()
            await asyncio.wait([member])

    async def _release_all_but(self, clusters: frozenset[str]) -> None:
        for cluster in self._readers.keys() - clusters:
            self._readers.pop(cluster).close()
        writers = [self._writers.pop(cluster) for cluster in self._writers.keys() - clusters]
        await asyncio.gather(*(writer.close() for writer in writers))
