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

from benchmarks import churn
from benchmarks.hub import CLUSTER, Hub, feeding, full_list
from benchmarks.lab import PATIENCE_S, Lab
from benchmarks.measure import Figures, cpu_seconds, expect
from benchmarks.synthetic import Synthetic
from roost.bus.ports import BATCH_RECORDS
from roost.bus.topics import events_topic

_POLL_S = 0.05


class Ingested(NamedTuple):
    hub: Hub
    figures: Figures


def run(lab: Lab) -> Figures:
    return lab.shared(ingested).figures


@contextmanager
def ingested(lab: Lab) -> Iterator[Ingested]:
    cluster = Synthetic(lab.nodes)
    with Hub() as hub:
        with feeding(hub) as feed:
            feed.publish(full_list(cluster))
            changes = islice(churn.changes(cluster), lab.nodes * churn.CYCLE // 2)
            feed.publish(change.event() for change in changes)
        events = feed.published
        bare_s = _bare_seconds(hub, events)
        hub.start_rebalancer()
        seconds, cpu_s = asyncio.run(_follow(hub, events))
        hub.rebalancer.stop()
        expect("pods", hub.number("SELECT count(*) FROM placements"), cluster.pods)
        facts = "SELECT count(*) FROM journal WHERE type NOT IN ('Configured', 'Round', 'Desynced')"
        expect("journalled events", hub.number(facts), events)
        figures = {"events": events, "rate": events / seconds, "bare_rate": events / bare_s}
        yield Ingested(hub, figures | {"cpu_s": cpu_s})


def _bare_seconds(hub: Hub, events: int) -> float:
    url, loop = hub.postgres.create_database(), Path(__file__).with_name("bare_ingest.py")
    arguments = hub.kafka.bootstrap, events_topic(CLUSTER), url, str(events), str(BATCH_RECORDS)
    seconds = float(hub.supervisor.run([sys.executable, "-I", loop, *arguments]))
    expect("the bare loop's rows", hub.postgres.sql(url, "SELECT count(*) FROM bare"), str(events))
    hub.postgres.sql(url, "CHECKPOINT")
    return seconds


async def _follow(hub: Hub, events: int) -> tuple[float, float]:
    """Wall and CPU time from the rebalancer's claim of the cluster to its last commit."""
    database = await asyncpg.connect(hub.database_url)

    async def reached(offset: int) -> tuple[float, float]:
        read = "SELECT coalesce(bus_offset, 0) >= $1 FROM clusters"
        while not await database.fetchval(read, offset):
            hub.rebalancer.ensure_running()
            await asyncio.sleep(_POLL_S)
        return time.monotonic(), cpu_seconds(hub.rebalancer.pid)

    async with asyncio.timeout(PATIENCE_S):
        (began, cpu_before), (ended, cpu_after) = await reached(0), await reached(events)
    await database.close()
    return ended - began, cpu_after - cpu_before
