"""A rebalancer with more work than it can do at once takes turns, and fails nothing."""

import asyncio

import pytest

from roost.rebalancer.turns import (
    BULK_AT_ONCE,
    BULK_ENTRIES,
    LONGEST_SHARED_REST_S,
    SWEEPS_CORES,
    Rest,
    Turns,
)
from roost.store.address import locate
from roost.store.database import CONNECTIONS, Database


@pytest.mark.parametrize("clusters", [1, 10, 100])
@pytest.mark.parametrize(
    ("kind", "least", "most"), [("pressing", 0.2, 0.45), ("routine", 0.02, 0.25)]
)
def test_the_rounds_of_busy_clusters_leave_most_of_the_core_and_starve_none(
    clusters, kind, least, most
):
    turns, cost_s, now, rounds = Turns(), 0.01, 0.0, [0] * clusters
    rests = dict.fromkeys(range(clusters), Rest())
    while now < 120:
        cluster = min(rests, key=lambda each: getattr(rests[each], kind))
        now = max(now, getattr(rests[cluster], kind)) + cost_s
        rests[cluster] = turns.rest(rests[cluster], cost_s, now)
        rounds[cluster] += 1
    assert least < sum(rounds) * cost_s / now < most
    assert min(rounds) >= 120 / (LONGEST_SHARED_REST_S + 1)


@pytest.mark.parametrize("clusters", [10, 100])
def test_the_sweeps_of_busy_clusters_share_one_budget(clusters):
    turns, cost_s, now, sweeps = Turns(), 0.02, 0.0, 0
    due = dict.fromkeys(map(str, range(clusters)), 0.0)
    while now < 1200:
        cluster = min(due, key=due.get)
        now = max(now, due[cluster]) + cost_s
        due[cluster] = now + turns.sweep_rest_s(cluster, cost_s, now)
        sweeps += 1
    assert sweeps * cost_s / now == pytest.approx(SWEEPS_CORES, rel=0.2)


def test_a_cluster_that_is_busy_alone_is_not_rationed():
    turns = Turns()
    turns.sweep_rest_s("quiet since", 1, 0)
    assert [turns.sweep_rest_s("busy", 1, now) for now in (100, 101)] == [0, 0]


def test_a_pressing_round_need_not_wait_out_a_routine_one():
    rest = Turns().rest(Rest(), 0.1, 100)
    assert rest.pressing < 100 < 102 <= rest.routine


async def test_backlogs_queue_while_a_live_cluster_goes_straight_on():
    turns, inside = Turns(), []

    async def ingest(entries):
        async with turns.to_ingest(entries):
            inside.append(entries)
            await asyncio.Event().wait()

    tasks = [asyncio.create_task(ingest(entries)) for entries in [BULK_ENTRIES] * 10 + [1]]
    await asyncio.sleep(0)
    assert inside == [BULK_ENTRIES] * BULK_AT_ONCE + [1]
    for task in tasks:
        task.cancel()


async def test_a_long_wait_for_a_connection_is_not_an_outage(postgres_url, tmp_path):
    async with Database(locate(postgres_url, tmp_path)) as database:
        database._engine.pool._timeout = 0.01

        async def backend():
            async with database.read() as connection:
                rows = await connection.exec_driver_sql("SELECT pg_backend_pid(), pg_sleep(0.1)")
                return rows.scalar()

        backends = await asyncio.gather(*(backend() for _ in range(2 * CONNECTIONS)))
    assert len(set(backends)) == CONNECTIONS
