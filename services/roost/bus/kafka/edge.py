"""A cluster's end. It connects on first use, so a service starts while Kafka is down."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Sequence

from aiokafka import errors

from roost.bus.codec import due_command
from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.link import Link, any_broker, explained, raise_for
from roost.bus.kafka.reader import LONGEST_WAIT_S, TopicReader
from roost.bus.kafka.requests import CreateTopic
from roost.bus.kafka.writer import TopicWriter
from roost.bus.ports import COMMAND_BACKLOG, SEND_DEADLINE_S, Position
from roost.bus.topics import commands_topic, events_topic
from roost.domain.commands import CommandMessage
from roost.domain.errors import UnavailableError
from roost.runtime.health import Readiness
from roost.runtime.retry import Outage

# The journal is the record; the bus only has to outlast an outage of the hub.
_TOPIC_SETTINGS = {
    "cleanup.policy": "delete",
    "compression.type": "producer",
    "retention.ms": str(24 * 3_600_000),
    "segment.ms": str(6 * 3_600_000),
}


class KafkaEdge:
    def __init__(
        self,
        config: KafkaConfig,
        cluster: str,
        readiness: Readiness | None = None,
        deadline_s: float = SEND_DEADLINE_S,
    ) -> None:
        self._config = config
        self._events = events_topic(cluster)
        self._commands = commands_topic(cluster)
        self._readiness = readiness
        self._writer = TopicWriter(config, self._events, self.create_topics, deadline_s)

    async def append(self, records: Sequence[bytes]) -> None:
        await self._writer.write(records)

    async def commands(
        self, unexpired_at: float | None = None
    ) -> AsyncGenerator[CommandMessage, None]:
        outage = Outage("kafka", self._readiness)
        position: Position | None = None
        started_at, healthy = 0, False
        with contextlib.closing(TopicReader(self._config, self._commands)) as reader:
            while True:
                try:
                    if not healthy:
                        await self.create_topics()
                    if position is None:
                        epoch, first, started_at = await reader.bounds()
                        backlog = 0 if unexpired_at is None else COMMAND_BACKLOG
                        position = Position(epoch, max(first, started_at - backlog))
                    batch = await reader.read(position, LONGEST_WAIT_S if healthy else 0)
                except UnavailableError as error:
                    healthy = False
                    await outage.failed(error)
                    continue
                outage.over()
                position, healthy = batch.position, True
                if batch.lost:
                    started_at = 0
                for offset, raw in batch.records:
                    earlier = offset < started_at
                    if message := due_command(raw, earlier=earlier, unexpired_at=unexpired_at):
                        yield message

    async def create_topics(self) -> None:
        """Where they exist, the right to create them is not needed."""
        # The hub finds a cluster by its events, and must then be able to answer.
        for topic in (self._commands, self._events):
            with explained(self._config, topic):
                async with any_broker(self._config) as link:
                    await _create_if_missing(self._config, link, topic)

    async def aclose(self) -> None:
        await self._writer.close()


async def _create_if_missing(config: KafkaConfig, link: Link, topic: str) -> None:
    if await _exists(link, topic):
        return
    with contextlib.closing(await Link.open(config, [await link.controller()])) as controller:
        _, code, _ = (await controller.ask(CreateTopic(topic, _TOPIC_SETTINGS))).topic_errors[0]
    if code != errors.TopicAlreadyExistsError.errno:
        raise_for(code)
    async with asyncio.timeout(10):
        while True:
            with contextlib.suppress(errors.LeaderNotAvailableError):
                if await _exists(link, topic):
                    return
            await asyncio.sleep(0.1)


async def _exists(link: Link, topic: str) -> bool:
    try:
        leader = (await link.describe(topic)).leader
    except errors.UnknownTopicOrPartitionError:
        return False
    if leader is None:
        raise errors.LeaderNotAvailableError()
    return True
