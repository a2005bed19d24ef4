"""The one rule for a cluster's notes and condition. The CLI, the API and the pages only show them.

A new note needs nothing of them: add it to `Status.notes` in the rebalancer, or here.
"""

from collections.abc import Iterator, Sequence

from roost.domain.blockers import Cause
from roost.runtime.terminal import counted
from roost.store.reports import DISK_FULL, Level, Mode, Note, Status

HEALTHY = "healthy"


def notes_of(status: Status, *more: Note) -> list[Note]:
    """The gravest first. `more` are those that only a reader can tell."""
    if status.mode is Mode.RETIRED:
        return [Note(Mode.RETIRED.value, Level.INFO, "it is retired")]
    notes = [*_from_fields(status), *more, *status.notes]
    return sorted(notes, key=lambda note: list(Level).index(note.level))


def condition_of(status: Status, notes: Sequence[Note]) -> tuple[str, Level]:
    if notes and (notes[0].level is not Level.INFO or status.mode is Mode.RETIRED):
        return notes[0].code, notes[0].level
    return HEALTHY, Level.INFO


def _from_fields(status: Status) -> Iterator[Note]:
    if status.waiting == DISK_FULL:
        text = f"{DISK_FULL}, so nothing moves: give it more room, or lower --journal-size"
        yield Note("disk-full", Level.BAD, text)
    elif status.waiting:
        text = f"stale: {status.waiting}, so nothing moves and the counts may be old"
        yield Note("stale", Level.BAD, text)
    if status.breaker_only:
        text = (
            f"moves of {', '.join(status.breaker_only)} failed in a row, so their namespace waits"
        )
        yield Note("breaker-open", Level.WARN, f"{text}: look at them before you resume")
    elif status.breaker_open:
        text = "the breaker is open, as moves failed in a row: look at them before you resume"
        yield Note("breaker-open", Level.BAD, text)
    if status.overdue:
        text = f"{counted(status.overdue, 'release')} overdue: run `roost ungate`"
        yield Note("overdue-release", Level.BAD, text)
    if status.refused_uid:
        text = f"refusing a second cluster, {status.refused_uid}, that sends under this name"
        yield Note("name-clash", Level.WARN, text)
    if status.steering_down:
        yield Note("steering-down", Level.WARN, Cause.NOMINATIONS_IGNORED().detail)
    if status.overdue_marks:
        nodes = counted(status.overdue_marks, "node")
        text = f"{nodes} with an overdue mark: if that lasts, run `roost ungate`"
        yield Note("overdue-mark", Level.WARN, text)
    for each in status.set_aside_named:
        yield Note("set-aside", Level.WARN, f"{each.title} is set aside: {each.why}")
    if sum(status.set_aside.values()) > len(status.set_aside_named):
        yield Note("set-aside", Level.WARN, "more objects are set aside: `roost plan` lists all")
    if status.no_surge:
        yield Note("no-surge", Level.WARN, status.no_surge)
