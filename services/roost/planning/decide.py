"""One planning round. The same state and time always give the same round."""

from typing import NamedTuple

from msgspec.structs import replace

from roost.domain.commands import Evict
from roost.domain.moves import Hold
from roost.journal import first_release
from roost.journal.entries import PLANNER_VERSION, Round
from roost.journal.state import State
from roost.planning import aftermath
from roost.planning.limits import Pacing
from roost.planning.operations import Conductor, rehearsing
from roost.planning.search import next_moves, start_operations
from roost.planning.triggers import with_triggers
from roost.safety.clock import Clock
from roost.safety.mode import unknown_to


class Decision(NamedTuple):
    round: Round
    review_at: float | None
    """When time alone could next change the answer."""


def decide(state: State, now: float, fleet_slots: int | None = None) -> Decision:
    """Leaves the state as it was. Once a round that is not empty is evolved, decide again."""
    clock, book = Clock(now), state.book
    conductor = Conductor(state, clock)
    conductor.review()
    undone = tuple(aftermath.undone(state, clock))
    reviewed = conductor.transitions or conductor.steps or conductor.ended or undone
    held, released = ((), ()) if reviewed else _changes(book.held, _search(conductor, fleet_slots))
    round_ = Round(
        PLANNER_VERSION,
        tuple(conductor.transitions),
        undone,
        tuple(conductor.opened),
        held,
        released,
        fleet_slots,
        tuple(conductor.started),
        tuple(conductor.steps),
        tuple(conductor.ended),
    )
    if not round_.empty:
        round_ = replace(round_, consequences=aftermath.consequences_of(round_, state, now))
    return Decision(round_, now if reviewed else clock.review_at)


def recompute(state: State, now: float, recorded: Round) -> Round:
    """What `decide` answers, given what only the hub knew and in the form that was recorded."""
    round_ = decide(state, now, recorded.fleet_slots).round
    if recorded.consequences is None:
        return first_release.as_recorded_then(round_)
    return with_triggers(round_, {each.id: each.origin.trigger for each in recorded.started})


def _search(conductor: Conductor, fleet_slots: int | None) -> dict[str, Hold]:
    state, clock = conductor.state, conductor.clock
    idle = state.book.idle or unknown_to(state.book.executor, Evict)
    pacing = None if idle else Pacing(state.book, clock, fleet_slots)
    with rehearsing(state, clock, pacing) as rehearsal:
        conductor.carry_on(rehearsal)
        if idle is None:
            return start_operations(rehearsal, conductor) | conductor.holds
        choices, holds = next_moves(rehearsal)
    return holds | {each.wish.pod.uid: each.wish.held(idle, each.to) for each in choices}


def _changes(
    before: dict[str, Hold], holds: dict[str, Hold]
) -> tuple[tuple[Hold, ...], tuple[str, ...]]:
    held = (holds[uid] for uid in sorted(holds) if _is_news(holds[uid], before.get(uid)))
    return tuple(held), tuple(sorted(before.keys() - holds.keys()))


def _is_news(hold: Hold, before: Hold | None) -> bool:
    """A hold of release 0.1.0 has no blocker to compare."""
    return hold != before and not (
        before and before.blocker is None and before == replace(hold, blocker=None)
    )
