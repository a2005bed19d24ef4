"""The rebalancer: one task for each cluster that the bus assigns to this process."""

import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

import msgspec
import structlog

from roost.bus.ports import HubBus
from roost.domain.errors import RoostError, UnavailableError
from roost.rebalancer import metrics, metrics_storage
from roost.rebalancer.core import Core
from roost.rebalancer.host import Host
from roost.rebalancer.housekeeping import Housekeeper
from roost.rebalancer.notify.sender import run_notifier
from roost.rebalancer.options import RebalancerOptions
from roost.rebalancer.progress import Progress
from roost.rebalancer.reporter import Reporter
from roost.rebalancer.worker import Shared, Worker
from roost.runtime.health import Readiness
from roost.runtime.retry import Outage, retry
from roost.runtime.supervise import run_together
from roost.store import requests
from roost.store.database import Database, DiskFullError
from roost.store.history import Loaded, load_state
from roost.store.ownership import Ownership
from roost.store.packing import pack_state
from roost.store.port import FencedError, Tenure
from roost.store.reports import DISK_FULL, REPORT_EVERY_S
from roost.store.schema import check_schema

POLL_S = 1.0
RIVAL_SILENT_S = 2.5 * REPORT_EVERY_S
BROKEN_RETRY_S = 30
"""Loading is costly, and a fault that is not an outage will most likely come again."""

log = structlog.get_logger()


async def run_rebalancer(
    bus: HubBus, database: Database, options: RebalancerOptions, readiness: Readiness
) -> None:
    """Run until cancelled, waiting out outages. `database` is from `serve_database`."""
    await _Rebalancer(Shared(bus, options), database, readiness).run()


def take_over(shared: Shared, tenure: Tenure[Any], loaded: Loaded, host: Host) -> Worker:
    """A worker that goes on from what is stored."""
    progress = msgspec.json.decode(tenure.bookmark.progress or "{}", type=Progress)
    memory = allowance.memory if (allowance := shared.options.allowance) else sys.maxsize
    core = Core(loaded.state, loaded.head.at, progress, last_seq=loaded.head.seq, most_bytes=memory)
    receivers = [each.name for each in shared.options.receivers]
    reporter = Reporter(
        tenure.cluster, core, receivers, lambda: shared.storage_notes.get(tenure.cluster, ())
    )
    return Worker(shared, tenure, core, reporter, host, loaded.snapshot)


class _Rebalancer:
    def __init__(self, shared: Shared, database: Database, readiness: Readiness) -> None:
        self._shared, self._database, self._readiness = shared, database, readiness
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._housekeeper = Housekeeper(shared, database, self._tasks.keys())

    async def run(self) -> None:
        try:
            await run_together(
                self._follow_assignments(),
                self._poll_requests(),
                self._housekeeper.run(),
                run_notifier(self._database, self._shared.options.receivers),
            )
        finally:
            await self._release(set(self._tasks))

    async def _follow_assignments(self) -> None:
        async with aclosing(self._shared.bus.assignments()) as assignments:
            async for clusters in assignments:
                await self._release(self._tasks.keys() - clusters)
                self._shared.turns.clusters = len(clusters)
                for cluster in sorted(clusters - self._tasks.keys()):
                    self._tasks[cluster] = asyncio.create_task(self._serve(cluster))

    async def _release(self, clusters: set[str]) -> None:
        tasks = [self._tasks[cluster] for cluster in clusters]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for cluster in clusters:
            del self._tasks[cluster]
            metrics.forget(cluster)
            metrics_storage.forget(cluster)

    async def _poll_requests(self) -> None:
        """One query for the whole fleet, which also tells whether the database is up."""
        while True:
            self._shared.latest_request = await retry(
                "database", lambda: requests.latest_id(self._database), self._readiness
            )
            await asyncio.sleep(POLL_S)

    async def _serve(self, cluster: str) -> None:
        """Whatever goes wrong here stays here, and the state is loaded anew."""
        structlog.contextvars.bind_contextvars(cluster=cluster)
        outage = Outage("database")
        # With a thread of its own, a cluster never queues behind another's round.
        thread = ThreadPoolExecutor(1, f"cluster-{cluster}")
        try:
            while True:
                metrics.start(cluster)
                try:
                    await self._hold(cluster, thread, outage)
                except UnavailableError as error:
                    metrics_storage.DISK_FULL.labels(cluster).set(isinstance(error, DiskFullError))
                    metrics.start(cluster)
                    await outage.failed(error)
                except Exception as error:
                    log.error(str(error), exc_info=not isinstance(error, RoostError))
                    metrics.start(cluster)
                    await asyncio.sleep(BROKEN_RETRY_S)
                metrics.FAILURES.labels(cluster).inc()
        finally:
            thread.shutdown(wait=False, cancel_futures=True)

    async def _hold(self, cluster: str, thread: ThreadPoolExecutor, outage: Outage) -> None:
        await check_schema(self._database)
        ownership = await Ownership.claim(self._database, cluster)
        async with self._shared.turns.bulk:
            loaded = await load_state(self._database, cluster, seq=ownership.head.seq)
        log.info("took the cluster", epoch=ownership.epoch, entries=ownership.head.seq)
        host = Host(thread)
        try:
            if cluster in self._shared.snapshots_due and loaded.head.seq > loaded.snapshot.seq:
                # On a full disk the worker gets no further than its first commit.
                packed = await host.compute(partial(pack_state, loaded.state))
                await ownership.save_snapshot(loaded.head, packed)
                loaded = loaded._replace(snapshot=loaded.head)
                self._shared.snapshots_due.discard(cluster)
            worker = take_over(self._shared, ownership, loaded, host)
            while True:
                await worker.step()
                outage.over()
                metrics_storage.DISK_FULL.labels(cluster).set(0)
        except DiskFullError:
            with suppress(UnavailableError):
                await ownership.report_stop(DISK_FULL, time.time())
            raise
        except FencedError:
            log.warning("another rebalancer took the cluster, or the database was restored")
        metrics.forget(cluster)
        await _outlast_rival(ownership)


async def _outlast_rival(ownership: Ownership) -> None:
    """The bus revokes the cluster from one of two owners. If that is the rival, it falls silent."""
    seen, since = None, time.monotonic()
    while sign := await ownership.rival():
        if sign != seen:
            seen, since = sign, time.monotonic()
        elif time.monotonic() - since > RIVAL_SILENT_S:
            return
        await asyncio.sleep(POLL_S)
