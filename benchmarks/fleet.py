"""A fleet of synthetic clusters through one `roost rebalancer`, on real Kafka and Postgres.

    python -m benchmarks.fleet [--clusters 100] [--seconds 60] [--json figures.json]

Each cluster has 100 nodes and 3,000 pods. Its watcher is a stand-in that sends a full list, then
heartbeats and churn. The hub is a dry run, so its answer is its proposals.
"""

import argparse
import asyncio
import json
import random
import statistics
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, replace
from pathlib import Path

import asyncpg

from benchmarks import churn
from benchmarks.hub import HEARTBEAT, Hub, full_list
from benchmarks.measure import Figures, WrongAnswerError, cpu_seconds, expect, resident_mib
from benchmarks.synthetic import POOLS, Synthetic, Workload
from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.edge import KafkaEdge
from roost.bus.publisher import Publisher
from roost.domain.errors import RoostError
from roost.domain.events import Deleted, Event, ExecutorStatus, Upserted
from roost.domain.pods import Pod
from roost.watcher.pace import Pace

NODES = 100
PATIENCE_S = 300
POLL_S = 0.1
DAY_S = 86400
MIB = 2**20

_PROPOSALS = "SELECT cluster, pod, to_node FROM holds"
_FRESH = "SELECT count(*) FROM clusters WHERE status_wall > $1 AND status::json->'waiting' IS NULL"
_LAG = "SELECT coalesce(max((status::json->>'lag')::int), 0) FROM clusters"
_WRITTEN = """SELECT (SELECT sum(head_seq) FROM clusters), pg_total_relation_size('journal'),
    pg_current_wal_lsn() - '0/0'"""
_CONNECTIONS = """SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()"""


@dataclass(frozen=True)
class Member(Synthetic):
    """Its workloads have names of their own, or the hub would share their shapes in memory."""

    name: str = ""

    def _workload(self, number: int) -> Workload:
        workload = super()._workload(number)
        return replace(workload, name=f"{self.name}-{workload.name}")


class Edge:
    """Plays one cluster's watcher and executor, and remembers what the hub should conclude."""

    def __init__(self, cluster: Member, bus: KafkaEdge) -> None:
        self.cluster = cluster
        self.nodes_by_uid: dict[str, str | None] = {}
        self.homes_by_pod: dict[str, list[str]] = {}
        self._dice = random.Random(cluster.name)
        self._watcher = Publisher(bus, "watcher", f"uid-of-{cluster.name}", time.time)
        self._executor = Publisher(bus, "executor", f"uid-of-{cluster.name}", time.time)

    async def join(self) -> None:
        await self._publish(list(full_list(self.cluster)))
        for _ in range(self._dice.randrange(10)):
            await self.misplace()

    async def misplace(self) -> str:
        """Start a pod outside the pool that it prefers."""
        home, away = self._dice.sample(range(POOLS), 2)
        name, pools = f"{self.cluster.name}-stray-{len(self.homes_by_pod)}", self.cluster.pools
        stray = Workload(name, "team-000", (pools[away][0],), f"pool-{home}")
        self.homes_by_pod[stray.pod_name(0)] = pools[home]
        await self._publish([Upserted(fact) for fact in stray.facts()])
        return stray.pod_name(0)

    async def beat(self) -> None:
        while True:
            await asyncio.sleep(Pace.heartbeat_s * self._dice.uniform(0.5, 1.5))
            await self._watcher.publish([HEARTBEAT])
            await asyncio.sleep(0.1)  # A real executor's heartbeat does not share a fetch either.
            await self._executor.publish([ExecutorStatus()])

    async def churn(self, changes_a_second: float, stop: asyncio.Event) -> None:
        for change in churn.changes(self.cluster):
            await asyncio.sleep(self._dice.uniform(0, 2 / changes_a_second))
            if stop.is_set():
                return
            await self._publish([change.event()])

    async def _publish(self, events: Sequence[Event]) -> None:
        for event in events:
            match event:
                case Upserted(Pod() as pod):
                    self.nodes_by_uid[pod.uid] = pod.node
                case Deleted(_, uid):
                    del self.nodes_by_uid[uid]
        await self._watcher.publish(events)


class Trial:
    def __init__(self, hub: Hub, database: asyncpg.Pool, edges: Sequence[Edge]) -> None:
        self._hub, self._database, self._edges = hub, database, edges

    async def catch_up(self) -> Figures:
        """From the start of a rebalancer until every cluster is fresh and has its proposals."""
        started = time.time()
        self._hub.start_rebalancer()

        async def caught_up() -> bool:
            self._hub.rebalancer.ensure_running()
            fresh = await self._database.fetchval(_FRESH, started)
            return fresh == len(self._edges) and not await self._wrong_proposals()

        await until(caught_up, "every cluster to be fresh and have its proposals")
        pid = self._hub.rebalancer.pid
        return {"wall_s": time.time() - started, "cpu_s": cpu_seconds(pid)}

    async def steady(self, seconds: float) -> Figures:
        """Each cluster gets one more misplaced pod meanwhile, which times the whole way."""
        pid, started = self._hub.rebalancer.pid, time.monotonic()
        cpu_s, written = cpu_seconds(pid), await self._database.fetchrow(_WRITTEN)
        planning_s = self._hub.metric("roost_round_seconds_sum")
        delays = [seconds * n / len(self._edges) for n in range(len(self._edges))]
        probes = asyncio.gather(*map(self._probe, self._edges, delays))
        lags, fresh = [], []
        while time.monotonic() - started < seconds or not probes.done():
            await asyncio.sleep(1)
            lags.append(await self._database.fetchval(_LAG))
            fresh.append(await self._database.fetchval(_FRESH, time.time() - 30))
        reactions, elapsed = sorted(await probes), time.monotonic() - started
        entries, journal, wal = (
            float(after - before) * DAY_S / elapsed / len(self._edges)
            for before, after in zip(written, await self._database.fetchrow(_WRITTEN), strict=True)
        )
        return {
            "cpu_cores": (cpu_seconds(pid) - cpu_s) / elapsed,
            "planning_cores": (self._hub.metric("roost_round_seconds_sum") - planning_s) / elapsed,
            "resident_mib": resident_mib(pid),
            "threads": len(list(Path(f"/proc/{pid}/task").iterdir())),
            "open_files": len(list(Path(f"/proc/{pid}/fd").iterdir())),
            "database_connections": await self._database.fetchval(_CONNECTIONS),
            "most_lag_messages": max(lags),
            "fewest_fresh_clusters": min(fresh),
            "proposal_median_s": statistics.median(reactions),
            "proposal_p95_s": reactions[len(reactions) * 95 // 100],
            "proposal_slowest_s": reactions[-1],
            "entries_a_cluster_day": entries,
            "journal_mib_a_cluster_day": journal / MIB,
            "wal_mib_a_cluster_day": wal / MIB,
        }

    async def stored(self) -> Figures:
        journal = await self._database.fetchval("SELECT pg_total_relation_size('journal')")
        snapshot = await self._database.fetchval("SELECT avg(length(state)) FROM snapshots")
        return {
            "journal_mib_a_cluster": journal / MIB / len(self._edges),
            "snapshot_mib": float(snapshot) / MIB,
        }

    async def check(self) -> None:
        """The hub must have reached the truth without starting over."""
        for edge in self._edges:
            await self._check_picture(edge)
        expect("clusters with wrong proposals", await self._wrong_proposals(), [])
        self.check_undisturbed()

    def check_undisturbed(self) -> None:
        for name in ("roost_resyncs_total", "roost_cluster_failures_total"):
            expect(name, self._hub.metric(name), 0)

    async def _check_picture(self, edge: Edge) -> None:
        name = edge.cluster.name

        async def same_pods() -> bool:
            query = "SELECT uid, node FROM placements WHERE cluster = $1"
            return dict(await self._database.fetch(query, name)) == edge.nodes_by_uid

        await until(same_pods, f"the pods of {name} to be right")
        nodes = await self._database.fetchval("SELECT count(*) FROM nodes WHERE cluster = $1", name)
        expect(f"the nodes of {name}", nodes, NODES)

    async def _wrong_proposals(self) -> list[str]:
        proposed: dict[str, dict[str, str]] = {edge.cluster.name: {} for edge in self._edges}
        for cluster, pod, node in await self._database.fetch(_PROPOSALS):
            proposed[cluster][pod] = node
        return [
            edge.cluster.name
            for edge, found in zip(self._edges, proposed.values(), strict=True)
            if found.keys() != edge.homes_by_pod.keys()
            or any(node not in edge.homes_by_pod[pod] for pod, node in found.items())
        ]

    async def _probe(self, edge: Edge, delay_s: float) -> float:
        await asyncio.sleep(delay_s)
        started, pod = time.monotonic(), await edge.misplace()
        query = "SELECT to_node FROM holds WHERE cluster = $1 AND pod = $2"
        await until(
            lambda: self._database.fetchval(query, edge.cluster.name, pod),
            f"a proposal for {pod}",
            POLL_S / 5,
        )
        return time.monotonic() - started


async def until(check: Callable[[], Awaitable[object]], what: str, pause_s: float = POLL_S) -> None:
    """Asks less often as time passes, so that asking takes little from the hub."""
    started = time.monotonic()
    while not await check():
        waited_s = time.monotonic() - started
        if waited_s > PATIENCE_S:
            raise WrongAnswerError(f"gave up waiting for {what} after {PATIENCE_S} s")
        await asyncio.sleep(max(pause_s, waited_s / 20))


async def measure(hub: Hub, clusters: int, seconds: float, rate: float) -> dict[str, Figures]:
    async with AsyncExitStack() as stack:
        edges = []
        for number in range(clusters):
            cluster = Member(NODES, name=f"c{number:03}")
            bus = KafkaEdge(KafkaConfig(hub.kafka.bootstrap), cluster.name)
            edges.append(Edge(cluster, await stack.enter_async_context(aclosing(bus))))
            await edges[-1].join()
        pool = asyncpg.create_pool(hub.database_url, min_size=1, max_size=1)
        trial = Trial(hub, await stack.enter_async_context(pool), edges)
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        beats, stop = [tasks.create_task(edge.beat()) for edge in edges], asyncio.Event()
        churns = [tasks.create_task(edge.churn(rate, stop)) for edge in edges]

        size = {"clusters": clusters, "nodes_each": NODES, "pods_each": cluster.pods}
        figures: dict[str, Figures] = {"fleet": {**size, "changes_a_second_each": rate}}
        figures["first_lists"] = await trial.catch_up()
        figures["steady"] = await trial.steady(seconds)
        figures["stored"] = await trial.stored()
        trial.check_undisturbed()
        await asyncio.to_thread(hub.rebalancer.stop)
        figures["restart"] = await trial.catch_up()
        stop.set()
        await asyncio.gather(*churns)
        await trial.check()
        for beat in beats:
            beat.cancel()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--clusters", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=60, help="of steady churn")
    parser.add_argument("--changes-a-second", type=float, default=0.5, help="in each cluster")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    options = parser.parse_args()
    if min(options.clusters, options.seconds, options.changes_a_second) <= 0:
        parser.error("every number must be above zero")
    try:
        with Hub() as hub:
            run = measure(hub, options.clusters, options.seconds, options.changes_a_second)
            figures = asyncio.run(run)
    except* RoostError as failed:
        sys.exit(str(failed.exceptions[0]))
    for part, values in figures.items():
        print(part)
        for name, value in values.items():
            print(f"  {name:<28}{round(value, 2):>12,}")
    if options.json:
        options.json.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    main()
