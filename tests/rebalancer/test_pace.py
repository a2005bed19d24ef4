"""What is pressing gets its round at once, and what is routine costs little."""

import asyncio
import threading
import time
from itertools import count

import pytest

from roost.audit.replay import replay
from roost.domain.events import Upserted
from roost.journal.entries import Configured, Round
from roost.planning.clearing import rounds as clearing
from roost.planning.clearing.consolidation import Consolidation
from roost.policy import model
from roost.rebalancer import turns, worker
from roost.rebalancer.core import Core
from roost.rebalancer.host import Host
from roost.store.address import locate
from roost.store.history import load_state
from roost.store.ownership import Ownership
from roost.store.schema import open_database
from tests.rebalancer.fleet import Fleet
from tests.support.hub import configured
from tests.support.manifests import HOSTNAME, node, pod, prefers, running
from tests.support.planning import facts_of, policy_with
from tests.support.waiting import eventually

_SERIAL = count()


@pytest.fixture
async def fleet(tmp_path):
    async with open_database(locate(None, tmp_path), migrate=True) as db, Fleet(db) as fleet:
        yield fleet


def seen(*objects):
    return list(map(Upserted, facts_of(*objects)))


def routine():
    return seen(pod(f"passing-{next(_SERIAL)}", "away", namespace="other", cpu="0", memory="0"))


async def cordoned_home(fleet):
    edge = await fleet.join("prod")
    edge.facts[:1] = facts_of(node("home", cordoned=True))
    await edge.watcher.publish(seen(edge.facts[0]))
    return edge


async def test_churn_waits_out_the_rest_and_a_returned_node_does_not(fleet, monkeypatch):
    monkeypatch.setattr(turns, "REST_PER_ROUTINE", 10**6)
    monkeypatch.setattr(turns, "LONGEST_ROUTINE_REST_S", 3600)
    rounds = []
    monkeypatch.setattr(Host, "timed", lambda _, work: (rounds.append(1) or work(), 0.01))
    edge = await cordoned_home(fleet)
    async with fleet.rebalancer(lambda *_: configured(settle_s=0)):
        await fleet.until_status("prod", lambda view: view.held == {"no-room": 1})
        before = len(rounds)
        await edge.watcher.publish(routine())
        await fleet.until_status("prod", lambda view: view.pods == 2)
        assert len(rounds) == before
        await edge.watcher.publish(seen(node("home")))
        await edge.command()


@pytest.mark.parametrize("event", [routine, lambda: seen(node("away", cpu=8 + next(_SERIAL)))])
async def test_rounds_take_a_bounded_share_of_the_time_under_churn(fleet, monkeypatch, event):
    starts = []
    monkeypatch.setattr(turns, "CREDIT_S", 0)
    monkeypatch.setattr(turns, "REST_PER_ROUTINE", 5)
    monkeypatch.setattr(Host, "timed", lambda _, work: (starts.append(time.time()) or work(), 0.05))
    edge = await cordoned_home(fleet)
    async with fleet.rebalancer():
        while len(starts) < 4:
            await edge.watcher.publish(event())
            await asyncio.sleep(0.005)
    assert starts[3] - starts[0] >= 3 * 0.05 * turns.REST_PER_ROUND


async def test_routine_changes_share_a_commit_and_none_is_lost(fleet, monkeypatch):
    sizes, commit = [], Ownership.commit

    async def counting(self, what, wall):
        sizes.append(what.append.head.seq - self.head.seq)
        await commit(self, what, wall)

    edge = await cordoned_home(fleet)
    async with fleet.rebalancer(lambda *_: configured(settle_s=0)):
        await eventually(lambda: _held(fleet))
        monkeypatch.setattr(turns.Turns, "linger_s", 3600)
        monkeypatch.setattr(Ownership, "commit", counting)
        for _ in range(20):
            await edge.watcher.publish(routine())
            await asyncio.sleep(0.005)
        await edge.watcher.publish(seen(node("home")))
        await edge.command()
    assert sizes[:2] == [21, 1]


async def test_a_new_hold_shares_a_commit_with_its_facts(fleet, monkeypatch):
    sizes, commit = [], Ownership.commit

    async def counting(self, what, wall):
        sizes.append(what.append.head.seq - self.head.seq)
        await commit(self, what, wall)

    edge = await cordoned_home(fleet)
    async with fleet.rebalancer(lambda *_: configured(settle_s=0)):
        await fleet.until_status("prod", lambda view: view.held == {"no-room": 1})
        monkeypatch.setattr(turns.Turns, "linger_s", 3600)
        monkeypatch.setattr(Ownership, "commit", counting)
        more = seen(running("cart", ["away"], affinity=prefers(HOSTNAME, "home")))
        accepted, accept = threading.Event(), Core.accept
        monkeypatch.setattr(Core, "accept", lambda *each: (accept(*each), accepted.set()))
        await edge.watcher.publish(more)
        await eventually(accepted.is_set, "the round")
        monkeypatch.setattr(turns.Turns, "linger_s", 0)
        await fleet.until_status("prod", lambda view: view.held == {"no-room": 2})
    assert [size for size in sizes if size] == [len(more) + 1]
    assert (await replay(fleet.database, "prod", verify=True)).problem is None


async def _held(fleet):
    await fleet.until_status("prod", lambda _: True)
    return (await load_state(fleet.database, "prod")).state.book.held


async def test_a_consolidations_search_gives_way_to_a_returned_node_and_all_replays(
    fleet, monkeypatch
):
    monkeypatch.setattr(worker, "MANY_PODS", 0)
    monkeypatch.setattr(clearing, "MANY_PODS", 0)
    searching, endless, find = threading.Event(), threading.Event(), Consolidation.find

    def without_end(self, *arguments, **options):
        while endless.is_set():
            searching.set()
            self._rehearsal.exert(0)
            time.sleep(0.001)
        return find(self, *arguments, **options)

    monkeypatch.setattr(Consolidation, "find", without_end)
    usual = configured(settle_s=0)
    consolidating = Configured(policy_with(model.Consolidate()), usual.settings, usual.scheduler)
    edge = await cordoned_home(fleet)
    endless.set()
    try:
        async with fleet.rebalancer(lambda *_: consolidating):
            await eventually(searching.is_set, "the search")
            await edge.watcher.publish([*routine(), *seen(node("home"))])
            await edge.command()
    finally:
        endless.clear()
    report = await replay(fleet.database, "prod", verify=True)
    assert (report.problem, report.rounds_recomputed) == (None, report.rounds)
    assert report.entries_by_type[Round.__name__] >= 2
