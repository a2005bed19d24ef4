"""Publishes one kind of measured usage for as long as the policy needs it."""

import asyncio
import contextlib
from collections.abc import Callable

import structlog

from roost.domain.errors import RoostError
from roost.domain.events import Deleted, Event, ListEnded, ListStarted, Upserted
from roost.domain.facts import Fact
from roost.domain.usage import UsageQueries
from roost.kube.client import KubeClient
from roost.kube.decode import Resource
from roost.kube.usage import is_needed, read_samples
from roost.watcher.follower import Send
from roost.watcher.metrics import FAILURES, HEALTHY, OBJECTS
from roost.watcher.pace import Pace
from roost.watcher.steadying import Steadier

_FAILURES_BORNE = 2

log = structlog.get_logger()


class Sampler:
    """Samples that cannot be renewed are withdrawn. That stops only the strategy that uses them."""

    def __init__(
        self,
        client: KubeClient,
        resource: Resource,
        queries: Callable[[], UsageQueries],
        send: Send,
        pace: Pace,
    ) -> None:
        self._client, self._resource, self._queries, self._send = client, resource, queries, send
        self._every_s = pace.node_sample_s if resource.kind == "NodeUsage" else pace.sample_s
        self._look_s = pace.heartbeat_s
        self._steadier = Steadier()
        self._failures = 0
        self._list_wanted = asyncio.Event()
        self._list_wanted.set()

    def list_in_full(self) -> None:
        self._list_wanted.set()

    async def run(self) -> None:
        while True:
            queries, before = self._queries(), self._steadier.facts
            needed = is_needed(self._resource, queries)
            if needed:
                await self._sample(queries)
            else:
                self._failures = 0
                self._steadier.take([])
            HEALTHY.labels(self._resource.kind).set(not self._failures)
            OBJECTS.labels(self._resource.kind).set(len(self._steadier.facts))
            await self._send(self._events(before))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._every_s if needed else self._look_s):
                    await self._list_wanted.wait()

    async def _sample(self, queries: UsageQueries) -> None:
        samples: list[Fact] = []
        try:
            await read_samples(
                self._client,
                queries,
                self._resource,
                lambda _, objects: samples.extend(fact for _, fact in objects if not fact.aside),
            )
        except RoostError as error:
            FAILURES.labels(self._resource.kind).inc()
            if not self._failures:
                log.warning(str(error), waiting_for=self._resource.kind)
            self._failures += 1
            if self._failures > _FAILURES_BORNE:
                self._steadier.take([])
        else:
            if self._failures:
                log.info("recovered", part=self._resource.kind)
            self._failures = 0
            self._steadier.take(samples)

    def _events(self, before: dict[str, Fact]) -> list[Event]:
        kind, facts = self._resource.kind, self._steadier.facts
        if self._list_wanted.is_set():
            self._list_wanted.clear()
            return [ListStarted(kind), *map(Upserted, facts.values()), ListEnded(kind)]
        return [
            *(Upserted(fact) for key, fact in facts.items() if before.get(key) is not fact),
            *(Deleted(kind, key) for key in before if key not in facts),
        ]
