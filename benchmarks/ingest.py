"""A backlog from Kafka into Postgres: a full list of the cluster, then churn."""

import asyncio
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import asyncpg

from benchmarks.churn import Churn
from benchmarks.feed import feeding, full_list
from benchmarks.hub import APPLY, CLUSTER, Hub
from benchmarks.lab import Lab
from benchmarks.measure import Figures, Run, cpu_seconds, expect
from benchmarks.steady import Steady
from roost.bus.ports import BATCH_RECORDS
from roost.bus.topics import events_topic

_POLL_S = 0.05
_CHANGES_A_NODE = 20


class Ingested(NamedTuple):
    figures: Figures
    replay: Run


def run(lab: Lab) -> Figures:
    return lab.of_case(ingested).figures


@contextmanager
def ingested(lab: Lab) -> Iterator[Ingested]:
    with Hub(lab.case._replace(verify=True)) as hub:
        done = Ingested(asyncio.run(_measure(lab, hub)), hub.verify())
    yield done


async def _measure(lab: Lab, hub: Hub) -> Figures:
    cluster = Steady(lab.nodes, held=lab.case.held)
    churn = Churn(cluster)
    async with feeding(hub) as feed:
        await feed.publish(full_list(cluster))
        await feed.publish(each.event() for each in islice(churn, lab.nodes * _CHANGES_A_NODE))
        await feed.publish(each.event() for each in churn.rest())
        events = feed.published
        bare_s = _bare_seconds(hub, events)
        async with feed.beating(apply=True):
            hub.start_rebalancer(*APPLY)
            seconds, cpu_s = await _follow(lab, hub, events)
            await asyncio.to_thread(hub.wait_placed, CLUSTER, churn.nodes_by_uid())
            expect("an entry for each event", hub.written().entries >= events, True)
            if not lab.case.is_baseline:
                await asyncio.to_thread(hub.wait_fresh)
                await asyncio.to_thread(hub.wait_held, {CLUSTER: cluster})
            hub.check_undisturbed()
    return {
        "events": events,
        "rate": events / seconds,
        "bare_rate": events / bare_s,
        "cpu_s": cpu_s,
    }


def _bare_seconds(hub: Hub, events: int) -> float:
    url, loop = hub.postgres.create_database(), Path(__file__).with_name("bare_ingest.py")
    arguments = hub.kafka.bootstrap, events_topic(CLUSTER), url, str(events), str(BATCH_RECORDS)
    seconds = float(hub.supervisor.run([sys.executable, "-I", loop, *arguments]))
    expect("the bare loop's rows", hub.postgres.sql(url, "SELECT count(*) FROM bare"), str(events))
    hub.postgres.sql(url, "CHECKPOINT")
    return seconds


async def _follow(lab: Lab, hub: Hub, events: int) -> tuple[float, float]:
    """Wall and CPU time from the rebalancer's claim of the cluster to its last commit."""
    database = await asyncpg.connect(hub.database_url)

    deadline = time.monotonic() + hub.build.patience_s

    async def reached(offset: int) -> tuple[float, float]:
        read = "SELECT coalesce(bus_offset, 0) >= $1 FROM clusters"
        while not await database.fetchval(read, offset):
            hub.rebalancer.ensure_running()
            expect("the backlog to be read in time", time.monotonic() < deadline, True)
            await asyncio.sleep(_POLL_S)
        return time.monotonic(), cpu_seconds(hub.rebalancer.pid)

    try:
        began, cpu_before = await reached(0)
        with lab.profiler.window():
            ended, cpu_after = await reached(events)
    finally:
        await database.close()
    return ended - began, cpu_after - cpu_before
