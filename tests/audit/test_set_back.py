"""Ranges of a journal whose first entries were dated by a clock far ahead."""

from roost.audit.archive import check_archive, export_journal
from roost.audit.comparison import compare
from roost.audit.times import Span
from roost.domain.events import ListEnded
from roost.domain.facts import REQUIRED_KINDS
from roost.journal.entries import Desynced, Entry
from roost.journal.evolve import evolve
from roost.policy.model import DEFAULT_POLICY
from roost.store.history import load_state
from roost.store.ownership import Append, Commit
from tests.support.manifests import node
from tests.support.recording import START, Recorder

TRUE_TIME = START - 86400


async def record(database):
    recorder = await Recorder.start(database, node("a"))
    owner, listed = recorder.owner, [ListEnded(kind) for kind in sorted(REQUIRED_KINDS)]
    for after, changes in (
        (0, [Desynced("the clock was ahead", set_back_s=86400)]),
        (1, listed),
        *((after, listed[:1]) for after in (100, 200, 300)),
    ):
        entries = [Entry(TRUE_TIME + after, change) for change in changes]
        for entry in entries:
            evolve(recorder.state, entry)
        append = Append(owner.cluster, owner.head, entries)
        await owner.commit(Commit(append, owner.bookmark), recorder.now)
        if after == 0:
            await recorder.snapshot()


def test_an_export_ends_where_a_reading_at_that_time_does(empty, tmp_path):
    async def export(database):
        await record(database)
        with (tmp_path / "range.gz").open("wb") as file:
            await export_journal(database, "prod", Span(until=TRUE_TIME + 250), file)
        return (await load_state(database, "prod", at=TRUE_TIME + 250)).head

    head = empty.run(export)
    assert check_archive(tmp_path / "range.gz").head == head and head.at == TRUE_TIME + 200


def test_a_comparison_goes_on_at_its_pace_after_the_time_went_back(empty):
    async def states_compared(database):
        await record(database)
        spans = (Span(until=TRUE_TIME + after) for after in (150, 250))
        return [
            (await compare(database, "prod", DEFAULT_POLICY, s, 60)).states_compared for s in spans
        ]

    fewer, more = empty.run(states_compared)
    assert more == fewer + 1
