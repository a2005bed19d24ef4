"""A `roost rebalancer` process on Kafka and Postgres, and a stand-in for a cluster's watcher."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.lab import PATIENCE_S, POLICY
from benchmarks.synthetic import Synthetic
from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.edge import KafkaEdge
from roost.bus.publisher import Publisher
from roost.domain.events import Event, ListEnded, ListStarted, Upserted, WatcherStatus
from roost.domain.facts import REQUIRED_KINDS, kind_of
from roost.sandbox.control_plane import DEFAULT_VERSION
from roost.sandbox.kafka import Kafka
from roost.sandbox.postgres import Postgres
from roost.sandbox.processes import Service, wait_until
from roost.sandbox.services import ROOST, start_service

CLUSTER = "bench"
HEARTBEAT = WatcherStatus(DEFAULT_VERSION)
_EVENTS_A_CALL = 5000


class Hub(Service):
    """A broker and a database of its own, since a rebalancer takes every cluster on its bus."""

    def start_rebalancer(self, *options: str) -> None:
        # A new group does not wait for the last rebalancer's session to run out.
        group = f"--kafka-group={secrets.token_hex(4)}"
        arguments = [self.bus, group, self.database, f"--policy={POLICY}", *options]
        self.rebalancer, self._url = start_service(self.supervisor, "rebalancer", *arguments)

    def metric(self, name: str) -> float:
        """The sum of a rebalancer's metric over its labels; 0 until it serves them."""
        self.rebalancer.ensure_running()
        with suppress(urllib3.exceptions.HTTPError):
            page = urllib3.request("GET", f"{self._url}/metrics", retries=False, timeout=30).data
            families = text_string_to_metric_families(page.decode())
            return sum(s.value for family in families for s in family.samples if s.name == name)
        return 0

    def wait_fresh(self) -> None:
        wait_until(lambda: self.metric("roost_cluster_fresh"), "a complete picture", PATIENCE_S)

    def number(self, query: str) -> int:
        return int(self.postgres.sql(self.database_url, query) or 0)

    def _start(self, stack: ExitStack) -> None:
        self.kafka = stack.enter_context(Kafka())
        self.postgres = stack.enter_context(Postgres(fsync=True))
        self.database_url = self.postgres.create_database()
        self.bus, self.database = (
            f"--kafka={self.kafka.bootstrap}",
            f"--database={self.database_url}",
        )
        self.supervisor.run([*ROOST, "db", "upgrade", self.database])


class Feed:
    """Publishes events as a watcher would, without a control plane behind it."""

    def __init__(self, runner: asyncio.Runner, edge: KafkaEdge) -> None:
        self._runner = runner
        self._publisher = Publisher(edge, "watcher", f"uid-of-{CLUSTER}", time.time)
        self.published = 0

    def publish(self, events: Iterable[Event]) -> None:
        remaining = iter(events)
        while batch := list(islice(remaining, _EVENTS_A_CALL)):
            self._runner.run(self._publisher.publish(batch))
            self.published += len(batch)


@contextmanager
def feeding(hub: Hub) -> Iterator[Feed]:
    with asyncio.Runner() as runner:
        edge = KafkaEdge(KafkaConfig(hub.kafka.bootstrap), CLUSTER)
        try:
            yield Feed(runner, edge)
        finally:
            runner.run(edge.aclose())


def full_list(cluster: Synthetic) -> Iterator[Event]:
    by_kind = defaultdict(list)
    for fact in cluster.facts():
        by_kind[kind_of(fact)].append(fact)
    for kind in sorted(REQUIRED_KINDS):
        yield ListStarted(kind)
        yield from map(Upserted, by_kind[kind])
        yield ListEnded(kind)
    yield HEARTBEAT
