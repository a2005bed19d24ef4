"""One planning round. The same state and time always give the same round."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from roost.domain.commands import Evict
from roost.domain.moves import Hold
from roost.journal.consequences import Look, Sweep
from roost.journal.entries import PLANNER_VERSION, Round
from roost.journal.state import State
from roost.planning import aftermath
from roost.planning.clearing.rounds import Clearing
from roost.planning.limits import Pacing
from roost.planning.operations import Conductor, rehearsing
from roost.planning.search.passes import Found, next_moves, start_operations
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
    held, released, sweep, looks = (
        ((), (), book.sweep, {}) if reviewed else _search(conductor, fleet_slots)
    )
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
        sweep=None if sweep == book.sweep else sweep,
        looks=looks,
    )
    if not round_.empty:
        round_ = replace(round_, consequences=aftermath.consequences_of(round_, state, now))
    return Decision(round_, now if reviewed else clock.review_at)


def recompute(state: State, now: float, recorded: Round) -> Round:
    """What `decide` answers, given what only the hub knew."""
    round_ = decide(state, now, recorded.fleet_slots).round
    return with_triggers(round_, {each.id: each.origin.trigger for each in recorded.started})


def _search(
    conductor: Conductor, fleet_slots: int | None
) -> tuple[tuple[Hold, ...], tuple[str, ...], Sweep, dict[str, Look | None]]:
    """The new or changed holds, the pods that are held no more, the sweep and the looks."""
    state, clock, before = conductor.state, conductor.clock, conductor.state.book.held
    idle = state.book.idle or unknown_to(state.book.executor, Evict)
    pacing = None if idle else Pacing(state.book, clock, fleet_slots)
    with rehearsing(state, clock, pacing) as rehearsal:
        conductor.carry_on(rehearsal)
        clearing = Clearing(rehearsal, conductor)
        clearing.before_other_moves()
        if state.book.configuration.settings.only_drains:
            found = Found([], {}, set(), state.book.sweep)
        else:
            found = next_moves(rehearsal) if idle else start_operations(rehearsal, conductor)
        clearing.after_other_moves(partial(found.standing, before), at_rest=not found.choices)
    holds = found.changed | clearing.holds | conductor.holds
    if idle:
        holds |= {each.wish.pod.uid: each.proposed(idle) for each in found.choices}
    held = tuple(holds[uid] for uid in sorted(holds) if holds[uid] != before.get(uid))
    moving = before.keys() & {move.command.pod_uid for move in conductor.opened}
    released = moving | (before.keys() - found.named - holds.keys())
    return held, tuple(sorted(released)), found.sweep, clearing.looks
