"""A fleet of synthetic clusters through one `roost rebalancer`, on real Kafka and Postgres.

Each cluster has 100 nodes and 3,000 pods. Its watcher is a stand-in that sends a full list, then
heartbeats and churn. The hub is a dry run, so its answer is its proposals and its holds.
"""

import asyncio
import json
import random
import statistics
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated

import asyncpg
import typer

from benchmarks.churn import Churn
from benchmarks.feed import Feed, feeding, full_list
from benchmarks.hub import Hub
from benchmarks.lab import Lab
from benchmarks.measure import Figures, WrongAnswerError, cpu_seconds, expect, named, resident_mib
from benchmarks.steady import Deployment, Steady
from benchmarks.synthetic import POOL
from roost.domain.errors import RoostError
from roost.domain.events import Upserted
from roost.runtime.terminal import fail, print_table
from roost.sandbox.manifests import prefers, uid_of

NODES = 100
POLL_S = 0.1
DAY_S = 86400
MIB = 2**20

_PROPOSALS = "SELECT cluster, pod, to_node FROM holds WHERE pod LIKE '%stray%'"
_FRESH = "SELECT count(*) FROM clusters WHERE status_wall > $1 AND status::json->'waiting' IS NULL"
_LAG = "SELECT coalesce(max((status::json->>'lag')::int), 0) FROM clusters"
_CONNECTIONS = """SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()"""


class Edge:
    """Plays one cluster, and remembers what the hub should conclude."""

    def __init__(self, name: str, feed: Feed, held: bool) -> None:
        self.name, self.feed = name, feed
        self.cluster = Steady(NODES, held=held, prefix=f"{name}-")
        self.churn = Churn(self.cluster, at_once=1)
        self.homes_by_pod: dict[str, list[str]] = {}
        self._dice = random.Random(name)

    async def join(self) -> None:
        await self.feed.publish(full_list(self.cluster))
        for _ in range(self._dice.randrange(10)):
            await self.misplace()

    async def misplace(self) -> str:
        """Start a Deployment's one pod outside the pool that it prefers."""
        home, away = self._dice.sample(self.cluster.roomy_pools, 2)
        name, pools = f"{self.name}-stray-{len(self.homes_by_pod)}", self.cluster.pools
        rules = {"affinity": prefers(POOL, f"pool-{home}")}
        stray = Deployment(name, "team-000", (pools[away][0],), rules=rules)
        self.homes_by_pod[stray.pod_name(0)] = pools[home]
        await self.feed.publish(map(Upserted, stray.facts()))
        return stray.pod_name(0)

    async def change(self, changes_a_second: float, stop: asyncio.Event) -> None:
        while not stop.is_set():
            await asyncio.sleep(self._dice.uniform(0, 2 / changes_a_second))
            await self.feed.publish([next(self.churn).event()])
        await self.feed.publish(each.event() for each in self.churn.rest())


class Trial:
    def __init__(self, hub: Hub, database: asyncpg.Pool, edges: Sequence[Edge]) -> None:
        self._hub, self._database, self._edges = hub, database, edges

    async def catch_up(self) -> Figures:
        """From the start of a rebalancer until every cluster is fresh and has its proposals."""
        started = time.time()
        self._hub.start_rebalancer()

        async def caught_up() -> bool:
            fresh = await self._database.fetchval(_FRESH, started)
            return fresh == len(self._edges) and not await self._wrong_proposals()

        await self._until(caught_up, "every cluster to be fresh and have its proposals")
        return {"wall_s": time.time() - started, "cpu_s": cpu_seconds(self._hub.rebalancer.pid)}

    async def steady(self, seconds: float) -> Figures:
        """Each cluster gets one more misplaced pod meanwhile, which times the whole way."""
        hub, clusters = self._hub, len(self._edges)
        written, planning_s = hub.written(), hub.metric("roost_round_seconds_sum")
        pid, started = hub.rebalancer.pid, time.monotonic()
        cpu_s, delays = cpu_seconds(pid), [seconds * n / clusters for n in range(clusters)]
        probes = asyncio.gather(*map(self._probe, self._edges, delays))
        lags, fresh = [], []
        while time.monotonic() - started < seconds or not probes.done():
            await asyncio.sleep(1)
            lags.append(await self._database.fetchval(_LAG))
            fresh.append(await self._database.fetchval(_FRESH, time.time() - 30))
        reactions, elapsed = sorted(await probes), time.monotonic() - started
        cores, written = (cpu_seconds(pid) - cpu_s) / elapsed, hub.written().since(written)
        cluster_days = clusters * elapsed / DAY_S
        return {
            "cores": cores,
            "planning_cores": (hub.metric("roost_round_seconds_sum") - planning_s) / elapsed,
            "resident_mib": resident_mib(pid),
            "threads": len(list(Path(f"/proc/{pid}/task").iterdir())),
            "open_files": len(list(Path(f"/proc/{pid}/fd").iterdir())),
            "database_connections": await self._database.fetchval(_CONNECTIONS),
            "most_lag_messages": max(lags),
            "fewest_fresh_clusters": min(fresh),
            "proposal_median_s": statistics.median(reactions),
            "proposal_p95_s": reactions[len(reactions) * 95 // 100],
            "proposal_slowest_s": reactions[-1],
            "entries_a_cluster_day": written.entries / cluster_days,
            "journal_mib_a_cluster_day": written.journal / MIB / cluster_days,
            "wal_mib_a_cluster_day": written.wal / MIB / cluster_days,
        }

    async def stored(self) -> Figures:
        snapshot = await self._database.fetchval("SELECT avg(length(state)) FROM snapshots")
        return {
            "journal_mib_a_cluster": self._hub.written().journal / MIB / len(self._edges),
            "snapshot_mib": float(snapshot) / MIB,
        }

    async def all_held(self) -> None:
        clusters = {edge.name: edge.cluster for edge in self._edges}
        await asyncio.to_thread(self._hub.wait_held, clusters)

    async def check(self) -> None:
        """The hub must have reached the truth without starting over."""
        for edge in self._edges:
            await asyncio.to_thread(self._hub.wait_placed, edge.name, edge.churn.nodes_by_uid())
        await self.all_held()

        async def right() -> bool:
            return not await self._wrong_proposals()

        await self._until(right, "the right proposals")
        self.check_undisturbed()

    def check_undisturbed(self) -> None:
        self._hub.check_undisturbed()
        expect("full lists asked for", self._hub.metric("roost_resyncs_total"), 0)

    async def _wrong_proposals(self) -> list[str]:
        proposed: dict[str, dict[str, str]] = {edge.name: {} for edge in self._edges}
        for cluster, pod, node in await self._database.fetch(_PROPOSALS):
            proposed[cluster][pod] = node
        return [
            edge.name
            for edge, found in zip(self._edges, proposed.values(), strict=True)
            if found.keys() != edge.homes_by_pod.keys()
            or any(node not in edge.homes_by_pod[pod] for pod, node in found.items())
        ]

    async def _probe(self, edge: Edge, delay_s: float) -> float:
        await asyncio.sleep(delay_s)
        started, pod = time.monotonic(), await edge.misplace()
        query = "SELECT to_node FROM holds WHERE cluster = $1 AND uid = $2"
        uid = uid_of("Pod", pod, "team-000")
        await self._until(
            lambda: self._database.fetchval(query, edge.name, uid),
            f"a proposal for {pod}",
            POLL_S / 5,
        )
        return time.monotonic() - started

    async def _until(
        self, check: Callable[[], Awaitable[object]], what: str, pause_s: float = POLL_S
    ) -> None:
        """Asks less often as time passes, so that asking takes little from the hub."""
        started, patience_s = time.monotonic(), self._hub.build.patience_s
        while not await check():
            self._hub.rebalancer.ensure_running()
            if (waited_s := time.monotonic() - started) > patience_s:
                raise WrongAnswerError(f"gave up waiting for {what} after {patience_s} s")
            await asyncio.sleep(max(pause_s, waited_s / 20))


async def _measure(lab: Lab, hub: Hub, rate: float) -> Figures:
    async with AsyncExitStack() as stack:
        edges = []
        for name in (f"c{number:03}" for number in range(lab.clusters)):
            feed = await stack.enter_async_context(feeding(hub, name))
            edges.append(Edge(name, feed, lab.case.held))
            await edges[-1].join()
        for edge in edges:
            await stack.enter_async_context(edge.feed.beating(apply=False))
        pool = asyncpg.create_pool(hub.database_url, min_size=1, max_size=1)
        trial = Trial(hub, await stack.enter_async_context(pool), edges)
        figures: Figures = {"clusters": lab.clusters, "changes_a_second_each": rate}
        figures |= named("first_lists", await trial.catch_up())
        await trial.all_held()
        stop = asyncio.Event()
        churns = asyncio.gather(*(edge.change(rate, stop) for edge in edges))
        try:
            await asyncio.sleep(lab.watch_s / 6)
            with lab.profiler.window():
                figures |= await trial.steady(lab.watch_s)
            figures |= await trial.stored()
            trial.check_undisturbed()
            if not lab.case.is_baseline:
                await asyncio.to_thread(hub.rebalancer.stop)
                figures |= named("restart", await trial.catch_up())
        finally:
            stop.set()
            await churns
        await trial.check()
    return figures


def run(lab: Lab, changes_a_second: float = 0.5) -> Figures:
    with Hub(lab.case) as hub:
        figures = asyncio.run(_measure(lab, hub, changes_a_second))
        hub.verify()
    return figures


def main(
    clusters: Annotated[int, typer.Option(min=1)] = Lab.clusters,
    seconds: Annotated[float, typer.Option(min=1, help="Of steady churn.")] = Lab.watch_s,
    changes_a_second: Annotated[float, typer.Option(min=0.01, help="In each cluster.")] = 0.5,
    file: Annotated[Path | None, typer.Option("--json", help="Gets the figures too.")] = None,
) -> None:
    """The settled case of the benchmark `fleet`, at any rate of change."""
    try:
        figures = run(Lab(NODES, clusters=clusters, watch_s=seconds), changes_a_second)
    except RoostError as error:
        fail(str(error))
        raise typer.Exit(1) from None
    print_table(["figure", "value"], ((name, f"{value:,.2f}") for name, value in figures.items()))
    if file:
        file.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    typer.run(main)
