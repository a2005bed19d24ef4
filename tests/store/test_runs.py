"""Facts that share a row read back, are searched and show up damage as if each had its own."""

from hashlib import sha256
from itertools import product

import pytest
from sqlalchemy import delete, update

from roost.domain.events import Deleted, Upserted
from roost.journal.entries import Entry, Paused
from roost.store.chain import GENESIS, Head, chain_hash, extend
from roost.store.history import DamagedJournalError, checked_entries, load_state
from roost.store.ownership import Ownership
from roost.store.packing import pack_state
from roost.store.queries_journal import last_row, latest_links, read_links
from roost.store.run_dictionary import DICTIONARY
from roost.store.runs import LONGEST_RUN, pack, split, unpack
from roost.store.tables import fact_runs
from roost.store.upkeep import prune_to
from tests.store.journals import execute, folded, links, rows, store, story, unpack_runs
from tests.support.manifests import node
from tests.support.planning import facts_of

NODES = [facts_of(node(f"n{number}"))[0] for number in range(7)]


def change(seq):
    if seq in (20, 21, 600):
        return Paused("n3")
    return Upserted(NODES[seq % 7]) if seq % 5 else Deleted("Node", "n3")


ENTRIES = [Entry(seq / 2, change(seq)) for seq in range(1, 651)]
LINKS = extend(Head(), ENTRIES)


@pytest.fixture
async def owner(database):
    """The first entries have a row each, as after an upgrade. Then come long runs and short."""
    owner = await Ownership.claim(database, "prod")
    await store(owner, ENTRIES[:10])
    await unpack_runs(database)
    await store(owner, ENTRIES[10:630])
    for entry in ENTRIES[630:]:
        await store(owner, [entry])
    return owner


def test_the_dictionary_that_stored_runs_need_is_unchanged():
    assert sha256(DICTIONARY).hexdigest()[:16] == "7280c150268b2cef"


def test_a_pod_alone_in_its_run_takes_under_half_of_its_text():
    pods = [link for link in extend(Head(), story()) if '"kind":"Pod","uid"' in link.entry]
    assert pods and all(len(pack(GENESIS, [x]).entries) < len(x.entry) / 2 for x in pods)


def test_an_entry_of_several_lines_keeps_a_row_of_its_own():
    text = LINKS[1].entry.replace(",", ",\n")
    spread = LINKS[1]._replace(entry=text, hash=chain_hash(LINKS[0].hash, 2, text))
    single, [run] = split(GENESIS, [LINKS[0], spread])
    assert (single, list(unpack(run))) == ([spread], LINKS[:1])


def test_a_change_to_any_entry_of_a_run_or_to_its_checks_is_named():
    some = LINKS[:19]
    whole = pack(GENESIS, some)

    def named(run, seq):
        with pytest.raises(DamagedJournalError, match=f"entry {seq} was changed"):
            list(checked_entries("prod", Head(), unpack(run)))

    for index, link in enumerate(some):
        for text in link.entry + " ", "rot":
            edited = [*some[:index], link._replace(entry=text), *some[index + 1 :]]
            named(whole._replace(entries=pack(GENESIS, edited).entries), link.seq)
    for index in range(len(whole.checks)):
        checks = bytearray(whole.checks)
        checks[index] ^= 1
        named(whole._replace(checks=bytes(checks)), 1 + index // 8)
    named(whole._replace(previous=b"x" * 32), 1)
    named(whole._replace(entries=b"\xff rot"), 1)


async def test_a_lost_run_a_cut_one_and_a_cut_tail_are_named(database, owner):
    second = 22 + LONGEST_RUN
    cut = pack(LINKS[20].hash, LINKS[21:30])
    for damage, missing in [
        (delete(fact_runs).where(fact_runs.c.seq == 650), 650),
        (delete(fact_runs).where(fact_runs.c.seq == second), second),
        (update(fact_runs).where(fact_runs.c.seq == 22).values(entries=cut.entries), 31),
    ]:
        await execute(database, damage)
        with pytest.raises(DamagedJournalError, match=f"entry {missing} is missing"):
            await load_state(database, "prod")


async def test_any_stretch_is_read_and_searched_as_a_list_of_the_entries_would_be(database, owner):
    assert max(len(row.checks) for row in await rows(database, fact_runs)) == 8 * LONGEST_RUN
    stretches = range(1, 651), range(5, 25), range(277, 279), range(533, 640), range(9, 9)
    searches = [
        {},
        {"types": ["Deleted"]},
        {"types": ["Paused", "Upserted"], "containing": '"n3"'},
        {"types": ["Upserted"], "containing": '"kind":"Node","name":"n3"', "is_subject": True},
    ]
    async with database.read() as connection:
        assert await last_row(connection, "prod") == 650
        for seqs in stretches:
            pages = read_links(connection, "prod", seqs.start - 1, seqs.stop - 1)
            assert [x async for page in pages for x in page] == [LINKS[n - 1] for n in seqs]
        for seqs, search, limit in product(stretches, searches, (1, 30, 1000)):
            wanted = [
                link
                for link in (LINKS[seq - 1] for seq in reversed(seqs))
                if link.type in search.get("types", [link.type])
                and search.get("containing", "") in link.entry
            ]
            found = await latest_links(connection, "prod", seqs, limit=limit, **search)
            assert found == wanted[:limit]


async def test_pruning_keeps_a_run_that_reaches_past_the_base(database, owner):
    await owner.save_snapshot(LINKS[299].head, pack_state(folded(ENTRIES[:300])))
    dropped = await prune_to(database, "prod", 300)
    assert dropped == 21 + LONGEST_RUN
    assert await links(database) == LINKS[dropped:]
    assert pack_state((await load_state(database, "prod")).state) == pack_state(folded(ENTRIES))
