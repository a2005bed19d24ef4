"""One fenced transaction stores entries, tables, position and outbox."""

import asyncio

import pytest
from sqlalchemy import insert

from roost.domain.commands import CommandMessage, Resync
from roost.domain.errors import InputError, UnavailableError
from roost.domain.events import Deleted, Upserted
from roost.domain.facts import Node
from roost.journal.entries import Entry
from roost.store import outbox, tables
from roost.store.history import load_state
from roost.store.outbox import Notice
from roost.store.ownership import SET_ASIDE_KEPT, SILENT_CLUSTER_S, Ownership
from roost.store.port import Bookmark, FencedError, Report, RoundRefusedError, SetAside
from roost.store.requests import Action, submit
from roost.store.status import Mode, Status, list_clusters
from tests.store.journals import WALL, execute, opening, rows, store, story

STORY = story()
BEFORE, ROUND = opening(STORY)
RESYNC = CommandMessage(1, "uid-1", Resync("a gap"))
NOTICE = Notice("prod/1", "breaker.opened", "prod", 1, "three misses")


async def test_a_commit_fills_the_tables_and_the_next_owner_goes_on_from_it(database):
    owner = await Ownership.claim(database, "prod")
    bookmark = Bookmark("epoch", 2**40, '{"uid":"uid-1"}', 0, "uid-1")
    await store(owner, STORY, bookmark=bookmark, commands=[RESYNC])

    assert [node.name for node in await rows(database, tables.nodes)] == ["away", "home"]
    placed = {(row.pod, row.node) for row in await rows(database, tables.placements)}
    assert placed == {("api-0-new", "home"), ("shop-0", "away"), ("web-0", "away")}
    assert [row.pod for row in await rows(database, tables.holds)] == ["web-0"]
    landed, going = sorted(await rows(database, tables.moves), key=lambda row: row.round_seq)
    assert (landed.state, landed.landed_node, landed.replacement) == ("landed", "home", "api-0-new")
    assert landed.opened_at < landed.evicted_at < landed.ended_at
    assert STORY[landed.round_seq - 1] == ROUND
    assert (going.state, going.ended_at) == ("evicted", None)

    heir = await Ownership.claim(database, "prod")
    assert (heir.bookmark, heir.head.seq) == (bookmark, len(STORY))
    assert list((await heir.unsent()).values()) == [RESYNC]


async def test_a_commit_that_fails_half_way_stores_nothing(database):
    owner = await Ownership.claim(database, "prod")
    in_the_way = {
        "cluster": "prod",
        "seq": len(STORY),
        "at": 0,
        "type": "",
        "entry": "",
        "hash": "",
    }
    await execute(database, insert(tables.journal).values(in_the_way))
    with pytest.raises(UnavailableError):
        await store(owner, STORY, bookmark=Bookmark("epoch", 9), commands=[RESYNC])
    heir = await Ownership.claim(database, "prod")
    assert (heir.head.seq, heir.bookmark, await heir.unsent()) == (0, Bookmark(), {})
    assert len(await rows(database, tables.journal)) == 1
    assert not await rows(database, tables.fact_runs)


async def test_a_deposed_owner_can_neither_commit_nor_send(database):
    deposed = await Ownership.claim(database, "prod")
    await store(deposed, BEFORE, commands=[RESYNC])
    assert await deposed.rival() is None
    await Ownership.claim(database, "prod")
    with pytest.raises(FencedError):
        await store(deposed, [ROUND])
    with pytest.raises(FencedError):
        await deposed.unsent()
    assert await deposed.rival() is not None
    assert await rows(database, tables.moves) == []


async def test_time_cannot_go_back_in_a_journal(database):
    owner = await Ownership.claim(database, "prod")
    await store(owner, [Entry(10, Deleted("Node", "a"))])
    with pytest.raises(ValueError, match="back in time"):
        await store(owner, [Entry(9, Deleted("Node", "b"))])


async def test_no_text_from_a_cluster_can_block_it(database):
    long = "".join(chr(0x20000 + number * 7 % 40000) for number in range(5000))
    facts = [Node("a\0'; --", labels={"x": "\0"}), Node(long)]
    owner = await Ownership.claim(database, "prod")
    await store(owner, [Entry(1, Upserted(f)) for f in facts], undecodable=[SetAside("d", "\0")])
    assert list((await load_state(database, "prod")).state.cluster.all_facts()) == facts
    await store(owner, [Entry(1, Deleted("Node", fact.name)) for fact in facts])
    assert await rows(database, tables.nodes) == []


async def test_only_the_latest_undecodable_messages_are_kept(database):
    quiet, noisy = [await Ownership.claim(database, name) for name in ("quiet", "noisy")]
    await store(quiet, undecodable=[SetAside("once", "bad")])
    for start in (0, 150):
        await store(noisy, undecodable=[SetAside(str(n), "bad") for n in range(start, start + 150)])
    kept = [row.digest for row in await rows(database, tables.set_aside)]
    assert kept == ["once", *map(str, range(300 - SET_ASIDE_KEPT, 300))]


async def test_racing_clusters_cannot_pass_the_fleet_cap(database):
    owners = [await Ownership.claim(database, f"c{number}") for number in range(6)]
    for owner in owners:
        await store(owner, BEFORE, report=Report(Status(), WALL))
    attempts = (store(owner, [ROUND], fleet_cap=2) for owner in owners)
    results = await asyncio.gather(*attempts, return_exceptions=True)
    assert sorted(type(result).__name__ for result in results) == [
        *["NoneType"] * 2,
        *["RoundRefusedError"] * 4,
    ]
    assert await owners[0].fleet_slots(2, WALL) == 0
    await submit(database, Action.RETIRE, owners[results.index(None)].cluster, "ana", "", WALL)
    assert await owners[0].fleet_slots(2, WALL) == 1
    assert await owners[0].fleet_slots(2, WALL + SILENT_CLUSTER_S + 1) == 2


async def test_once_a_pause_is_stored_nothing_opens_or_is_sent(database):
    owner = await Ownership.claim(database, "prod")
    await store(owner, BEFORE, commands=[RESYNC])
    await submit(database, Action.PAUSE, "prod", "ana", "incident\0\udcff", WALL)
    with pytest.raises(RoundRefusedError):
        await store(owner, [ROUND])
    assert await owner.unsent() == {}
    [request] = await owner.requests()
    assert (request.action, request.author, request.reason) == ("pause", "ana", "incident\ufffd?")


async def test_only_a_standing_fleet_pause_binds_a_cluster_that_joins_later(database):
    for action in (Action.PAUSE, Action.RESUME, Action.PAUSE):
        await submit(database, action, None, "ana", "", WALL)
    during = await Ownership.claim(database, "during")
    assert [request.action for request in await during.requests()] == ["pause"]
    await submit(database, Action.RESUME, None, "ana", "", WALL)
    await submit(database, Action.PAUSE, "during", "ana", "", WALL)
    assert await (await Ownership.claim(database, "after")).requests() == []
    with pytest.raises(InputError, match="no cluster named 'typo'"):
        await submit(database, Action.PAUSE, "typo", "ana", "", WALL)


async def test_each_receiver_claims_its_own_copy_until_it_is_done(database):
    owner = await Ownership.claim(database, "prod")
    await store(owner, notices=[("slack", NOTICE), ("webhook", NOTICE)])
    [first] = await outbox.claim(database, "slack", WALL, lease_s=30)
    assert await outbox.claim(database, "slack", WALL + 29, lease_s=30) == []
    await outbox.retry(database, [first.id], WALL + 5)
    [again] = await outbox.claim(database, "slack", WALL + 5, lease_s=30)
    assert (again.notice, again.attempts) == (NOTICE, 2)
    await outbox.done(database, [again.id])
    assert [row.receiver for row in await rows(database, tables.outbox)] == ["webhook"]
    assert await owner.unsent() == {}
    assert await outbox.give_up(database, WALL + 60) == 0
    assert await outbox.give_up(database, WALL + outbox.GIVE_UP_AFTER_S + 1) == 1


async def test_a_status_that_nobody_renews_stops_looking_fresh(database):
    owner = await Ownership.claim(database, "prod")
    await store(owner, BEFORE, report=Report(Status(Mode.APPLY, misplaced=3), WALL - 2))
    [view] = await list_clusters(database, WALL + 1)
    assert (view.fresh, view.mode, view.misplaced, view.heartbeat_age_s) == (True, "apply", 3, 3)
    [view] = await list_clusters(database, WALL + 60)
    assert (view.fresh, view.waiting) == (False, "no rebalancer is serving it")
    assert [row.misplaced for row in await rows(database, tables.samples)] == [3]
