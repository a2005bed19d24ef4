"""A stand-in for a cluster's watcher and executor, with no control plane behind it."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import aclosing, asynccontextmanager
from itertools import islice

from benchmarks.hub import CLUSTER, Hub
from benchmarks.synthetic import Synthetic
from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.edge import KafkaEdge
from roost.bus.publisher import Publisher
from roost.domain.durations import Rate
from roost.domain.events import Event, ListEnded, ListStarted, Upserted, WatcherStatus
from roost.domain.facts import REQUIRED_KINDS, kind_of
from roost.executor.rules import Rules
from roost.sandbox.control_plane import DEFAULT_VERSION
from roost.watcher.pace import Pace

_EVENTS_A_CALL = 5000


class Feed:
    def __init__(self, bus: KafkaEdge, name: str) -> None:
        self._watcher = Publisher(bus, "watcher", f"uid-of-{name}", time.time)
        self._executor = Publisher(bus, "executor", f"uid-of-{name}", time.time)
        self._dice = random.Random(name)
        self.published = 0

    async def publish(self, events: Iterable[Event]) -> None:
        remaining = iter(events)
        while batch := list(islice(remaining, _EVENTS_A_CALL)):
            await self._watcher.publish(batch)
            self.published += len(batch)

    @asynccontextmanager
    async def beating(self, *, apply: bool) -> AsyncIterator[None]:
        status = Rules(apply, Rate(1000, 60), steering=True, surge=True).status(None)

        async def beat() -> None:
            while True:
                await asyncio.sleep(Pace.heartbeat_s * self._dice.uniform(0.5, 1.5))
                await self._watcher.publish([WatcherStatus(DEFAULT_VERSION)])
                await asyncio.sleep(0.1)  # A real executor's heartbeat does not share a fetch.
                await self._executor.publish([status])

        beats = asyncio.create_task(beat())
        try:
            yield
        finally:
            if not beats.cancel():
                beats.result()


@asynccontextmanager
async def feeding(hub: Hub, name: str = CLUSTER) -> AsyncIterator[Feed]:
    async with aclosing(KafkaEdge(KafkaConfig(hub.kafka.bootstrap), name)) as bus:
        yield Feed(bus, name)


def full_list(cluster: Synthetic) -> Iterator[Event]:
    by_kind = defaultdict(list)
    for fact in cluster.facts():
        by_kind[kind_of(fact)].append(fact)
    for kind in sorted(REQUIRED_KINDS):
        yield ListStarted(kind)
        yield from map(Upserted, by_kind[kind])
        yield ListEnded(kind)
