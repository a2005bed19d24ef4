"""What each release wrote, in a folder named after it, means the same to this one."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from roost import __version__
from roost.audit.archive import check_archive, import_journal
from roost.audit.replay import replay
from roost.bus.codec import decode_command, decode_event
from roost.journal.entries import PLANNER_VERSION
from roost.store import tables, upkeep
from roost.store.address import SqliteAddress
from roost.store.chain import decode_entry
from roost.store.history import load_state
from roost.store.schema import open_database
from tests.formats.examples import defaults
from tests.formats.record import CLUSTER, ENDS, STORED_TYPES, one_at_a_time
from tests.rebalancer.fleet import Edge, Fleet, running
from tests.store.journals import rows

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
MIGRATED = {"OpenMove.outcome", "OpenMove.replacement"}
"""Read from old snapshots into other fields, which `test_journals_replay` holds to."""


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
async def migrated(release, tmp_path):
    path = tmp_path / "roost.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((release / "roost.sql").read_text(encoding="utf-8"))
    async with open_database(SqliteAddress(path), migrate=True) as database:
        yield database


async def verified(database):
    report = await replay(database, CLUSTER, verify=True)
    assert report.problem is None
    planners = report.rounds_of_other_planners
    assert report.rounds_recomputed == report.rounds - sum(planners.values())
    assert report.rounds >= 3 and PLANNER_VERSION not in planners
    return report


def test_this_release_has_its_samples():
    assert __version__ in [folder.name for folder in RELEASES], (
        "run: python -m tests.formats.record"
    )


@pytest.mark.parametrize(
    ("name", "decode"),
    [("events", decode_event), ("commands", decode_command), ("entries", decode_entry)],
)
def test_every_type_is_decoded_and_no_field_is_dropped(release, name, decode):
    lines = (release / f"{name}.jsonl").read_bytes().splitlines()
    assert lines
    for line in lines:
        assert json.loads(msgspec.json.encode(decode(line))) == json.loads(line)


def test_a_field_that_was_left_out_still_means_the_same(release):
    then, now = json.loads((release / "defaults.json").read_bytes()), defaults(*STORED_TYPES)
    assert then["Evict.steer"] is False
    kept = {field: then[field] for field in then.keys() - MIGRATED}
    assert {field: now.get(field, "gone") for field in kept} == kept


async def test_its_database_verifies_and_its_tables_follow_from_its_journal(migrated):
    report = await verified(migrated)
    assert report.snapshots_checked and report.moves_by_end == dict.fromkeys(ENDS, 1)
    derived = (tables.moves, tables.holds, tables.nodes, tables.placements)
    stored = [await rows(migrated, table) for table in derived]
    await upkeep.rebuild(migrated, CLUSTER)
    assert all(stored) and [await rows(migrated, table) for table in derived] == stored


async def test_a_rebalancer_finishes_the_move_that_it_left_open(migrated):
    loaded = await load_state(migrated, CLUSTER)
    [left_open] = loaded.state.book.open.values()
    async with Fleet(migrated) as fleet:
        edge = Edge(fleet.bus.edge(CLUSTER), CLUSTER, list(loaded.state.cluster.all_facts()))
        edge.skew_s = loaded.head.at + 1 - time.time()
        async with running(edge.run()), fleet.rebalancer(one_at_a_time):
            assert await edge.command() == left_open.move.command
            await edge.carry_out(left_open.move.command)
            await fleet.until_states(*ENDS, "landed")
    assert (await verified(migrated)).entries > loaded.head.seq


async def test_its_export_imports_as_the_journal_that_it_came_from(release, migrated, tmp_path):
    export = release / "journal.jsonl.gz"
    async with open_database(SqliteAddress(tmp_path / "imported.db"), migrate=True) as imported:
        await import_journal(imported, export, check_archive(export).cluster)
        assert (await verified(imported)).head == (await verified(migrated)).head
        assert await rows(imported, tables.moves) == await rows(migrated, tables.moves)
