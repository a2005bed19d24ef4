"""Simulated journals that each release recorded, with its snapshots from the middle of moves."""

import gzip
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from roost.audit.replay import replay
from roost.audit.story import story_of
from roost.audit.walk import Walk
from roost.store.address import SqliteAddress
from roost.store.queries import MoveFilter, cluster_names, list_moves
from roost.store.schema import open_database

RECORDINGS = sorted(
    Path(__file__).with_name("journals").glob("*.sql.gz"),
    key=lambda path: list(map(int, path.name.split(".")[:3])),
)


def opened(recording, folder):
    path = folder / f"{recording.name}.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(gzip.decompress(recording.read_bytes()).decode())
    return open_database(SqliteAddress(path), migrate=True)


async def reports_of(database):
    return [await replay(database, name, verify=True) for name in await cluster_names(database)]


async def opens_a_breaker(database, cluster):
    async with database.read() as connection:
        walk = await Walk.start(connection, cluster, None)
        async for page in walk.pages(connection):
            if any(walk.state.book.breaker.open for _ in walk.through(page)):
                return True
    return False


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.name)
async def test_a_recording_verifies_and_has_every_kind_of_trouble(recording, tmp_path):
    async with opened(recording, tmp_path) as database:
        reports = await reports_of(database)
        assert any([await opens_a_breaker(database, each.cluster) for each in reports])
    assert [each.problem for each in reports if each.problem] == []
    assert all(each.snapshots_checked for each in reports)
    seen = sum((Counter(each.moves_by_end | each.entries_by_type) for each in reports), Counter())
    assert {"landed", "missed", "stuck", "refused", "expired", "Paused", "Resumed"} <= set(seen)


async def test_every_round_of_the_latest_recording_is_recomputed(tmp_path):
    async with opened(RECORDINGS[-1], tmp_path) as database:
        reports = await reports_of(database)
    recomputed = sum(each.rounds_recomputed for each in reports)
    assert recomputed == sum(each.rounds for each in reports) > 50, (
        "a new planner version needs its own recording: python -m tests.formats.record"
    )


async def test_a_move_of_the_first_release_reads_as_an_operation_of_one_step(tmp_path):
    async with opened(RECORDINGS[0], tmp_path) as database:
        [move], _ = await list_moves(database, MoveFilter(), limit=1)
        story = await story_of(database, move.id, move.cluster)
    assert move.operation == story.operation.id == move.id
    assert (story.operation.steps, story.trigger.recorded) == (["EvictPod"], False)
