"""The journal gives back any past state, shows up damage, and survives pruning."""

import pytest
from sqlalchemy import delete, func, select, update

from roost.audit.walk import Walk
from roost.domain.errors import InputError
from roost.journal.snapshot import dump_state
from roost.store import tables
from roost.store.chain import Head
from roost.store.history import DamagedJournalError, load_state
from roost.store.ownership import Ownership
from roost.store.packing import pack_state
from roost.store.port import FencedError
from roost.store.tables import journal
from roost.store.upkeep import prune, rebuild
from tests.store.journals import execute, folded, links, opening, rows, store, story, unpack_runs

STORY = story()
CUT = len(opening(STORY)[0]) + 1
"""The first move has just opened."""
PROJECTIONS = (tables.nodes, tables.placements, tables.moves, tables.holds)


@pytest.fixture
async def owner(database):
    """Its journal holds the story, with a snapshot at CUT."""
    owner = await Ownership.claim(database, "prod")
    await store(owner, STORY[:CUT])
    await owner.save_snapshot(owner.head, pack_state(folded(STORY[:CUT])))
    for entry in STORY[CUT:]:
        await store(owner, [entry])
    return owner


async def projections(database):
    return [await rows(database, table) for table in PROJECTIONS]


async def test_a_snapshot_and_its_tail_give_the_state_at_any_entry_or_time(database, owner):
    for seq in range(CUT - 2, len(STORY) + 1):
        loaded = await load_state(database, "prod", seq=seq)
        assert dump_state(loaded.state) == dump_state(folded(STORY[:seq]))
        assert (loaded.head.seq, loaded.snapshot.seq) == (seq, CUT if seq >= CUT else 0)
    for at in {entry.at + shift for entry in STORY for shift in (-0.5, 0)}:
        loaded = await load_state(database, "prod", at=at)
        assert loaded.head.seq == sum(entry.at <= at for entry in STORY)
    with pytest.raises(FencedError):
        await owner.save_snapshot(Head(CUT, "another history", 0), b"")


async def test_an_edited_missing_or_cut_off_entry_is_found(database, owner):
    last = len(STORY)
    await unpack_runs(database)
    edit = update(journal).values(entry=func.replace(journal.c.entry, '"at":1', '"at":2'))
    for damage, found in [
        (delete(journal).where(journal.c.seq == last), f"entry {last} is missing"),
        (delete(journal).where(journal.c.seq == CUT + 3), f"entry {CUT + 3} is missing"),
        (edit.where(journal.c.seq == CUT + 1), f"entry {CUT + 1} was changed"),
        (update(tables.snapshots).values(state=b"\x1f\x8b rot"), "snapshot at .* is unreadable"),
    ]:
        await execute(database, damage)
        with pytest.raises(DamagedJournalError, match=found):
            await load_state(database, "prod")


async def walk_to_the_end(database, cluster):
    async with database.read() as connection:
        walk = await Walk.start(connection, cluster, None)
        async for page in walk.pages(connection):
            list(walk.through(page))


LATE = journal.c.seq == CUT + 1
DAMAGE = {
    "is missing": delete(journal).where(LATE),
    "was changed": update(journal).where(LATE).values(entry=journal.c.entry + " "),
    "the time or type": update(journal).where(LATE).values(type="Paused"),
    "time or type of": update(journal).where(LATE).values(at=1),
    "not the recorded head": update(tables.clusters).values(head_hash="x"),
    f"snapshot at {CUT + 1} is missing": update(tables.clusters).values(base_seq=CUT + 1),
}


@pytest.mark.parametrize("found", DAMAGE)
async def test_every_reader_gives_the_same_verdict(database, owner, found):
    await unpack_runs(database)
    await execute(database, DAMAGE[found])
    verdicts = set()
    for read in load_state, rebuild, walk_to_the_end:
        with pytest.raises(DamagedJournalError, match=found) as raised:
            await read(database, "prod")
        verdicts.add(str(raised.value))
    assert len(verdicts) == 1


async def test_the_tables_can_be_rebuilt_from_the_journal(database, owner):
    before = await projections(database)
    await execute(database, delete(tables.placements))
    await execute(database, update(tables.moves).values(state="stuck", landed_node="moon"))
    assert await rebuild(database, "prod") == len(STORY)
    assert await projections(database) == before


async def test_pruning_stops_at_a_snapshot_and_leaves_the_rest_whole(database, owner):
    before, age_s = await projections(database), STORY[-1].at - STORY[CUT - 1].at
    assert await prune(database, "prod", age_s + 1) == 0
    assert await prune(database, "prod", age_s) == CUT
    assert (await links(database))[0].seq == CUT + 1
    assert dump_state((await load_state(database, "prod")).state) == dump_state(folded(STORY))
    with pytest.raises(InputError, match="no longer reaches back"):
        await load_state(database, "prod", seq=CUT - 1)
    await rebuild(database, "prod")
    assert await projections(database) == before

    await execute(database, delete(tables.moves))
    await rebuild(database, "prod")
    assert {row.state for row in await rows(database, tables.moves)} == {"landed", "evicted"}

    await owner.save_snapshot(owner.head, pack_state(folded(STORY)))
    await prune(database, "prod", 0)
    assert [row.state for row in await rows(database, tables.moves)] == ["evicted"]
    assert [row.seq for row in await rows(database, tables.snapshots)] == [len(STORY)]
    assert dump_state((await load_state(database, "prod")).state) == dump_state(folded(STORY))


@pytest.mark.parametrize("address", ["postgres"], indirect=True)
@pytest.mark.parametrize(("size", "kept"), [(1000, True), (2**20, False)])
async def test_a_connection_that_sent_a_large_snapshot_is_closed(database, owner, size, kept):
    async def backend():
        async with database.glance() as connection:
            return await connection.scalar(select(func.pg_backend_pid()))

    before = await backend()
    await owner.save_snapshot(owner.head, bytes(size))
    assert (await backend() == before) is kept
    assert bytes(size) in [row.state for row in await rows(database, tables.snapshots)]
