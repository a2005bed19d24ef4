"""One planning round. The same state and time always give the same round."""

from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from roost.domain.commands import Evict
from roost.journal.entries import PLANNER_VERSION, Round
from roost.journal.state import State
from roost.planning import aftermath
from roost.planning.approval.desk import Desk
from roost.planning.approval.moves import propose_moves
from roost.planning.clearing.rounds import Clearing
from roost.planning.haste import UNHURRIED, Haste
from roost.planning.limits import Pacing
from roost.planning.operations import Conductor, rehearsing
from roost.planning.orders import answer_orders
from roost.planning.search.held import Holds
from roost.planning.search.memory import Memory
from roost.planning.search.rounds import Found, next_moves, start_operations
from roost.planning.triggers import with_triggers
from roost.safety.clock import Clock
from roost.safety.mode import unknown_to


class Decision(NamedTuple):
    round: Round
    review_at: float | None
    """When time alone could next change the answer."""


def decide(
    state: State,
    now: float,
    fleet_slots: int | None = None,
    memory: Memory | None = None,
    haste: Haste = UNHURRIED,
) -> Decision:
    """Leaves the state as it was. Once a round that is not empty is evolved, decide again.

    A `memory` that earlier rounds were given saves work, and never changes the answer.
    """
    memory = memory or Memory(lasting=False)
    clock = Clock(now)
    conductor = Conductor(state, clock)
    conductor.review()
    undone = tuple(aftermath.undone(state, clock))
    reviewed = conductor.transitions or conductor.steps or conductor.ended or undone
    searched = (
        Round(PLANNER_VERSION) if reviewed else _search(conductor, fleet_slots, memory, haste)
    )
    round_ = replace(
        searched,
        transitions=tuple(conductor.transitions),
        undone=undone,
        opened=tuple(conductor.opened),
        fleet_slots=fleet_slots,
        started=tuple(conductor.started),
        steps=tuple(conductor.steps),
        ended=tuple(conductor.ended),
    )
    if not round_.empty:
        round_ = replace(round_, consequences=aftermath.consequences_of(round_, state, now))
    return Decision(round_, now if reviewed else clock.review_at)


def recompute(state: State, now: float, recorded: Round) -> Round:
    """What `decide` answers, given what only the hub knew."""
    haste = Haste(recorded.hurried, unswept=recorded.unswept)
    round_ = decide(state, now, recorded.fleet_slots, None, haste).round
    return with_triggers(round_, {each.id: each.origin.trigger for each in recorded.started})


def _search(conductor: Conductor, fleet_slots: int | None, memory: Memory, haste: Haste) -> Round:
    """All of a round that the conductor does not gather."""
    state, clock, before = conductor.state, conductor.clock, conductor.state.book.held
    idle = state.book.idle or unknown_to(state.book.executor, Evict)
    pacing = None if idle else Pacing(state.book, clock, fleet_slots)
    with rehearsing(state, clock, pacing) as rehearsal:
        rehearsal.unswept = haste.unswept
        desk = Desk(rehearsal)
        conductor.carry_on(rehearsal)
        answered = tuple(answer_orders(rehearsal, conductor))
        standing = Holds(cache(partial(memory.hold_index, state)))
        clearing = Clearing(rehearsal, conductor, desk, standing, haste)
        clearing.before_other_moves()
        if state.book.configuration.settings.only_drains:
            found = Found([], {}, set(before), state.book.sweep)
        elif idle:
            found = next_moves(rehearsal, memory.refresh(rehearsal))
        elif desk.manual:
            found = propose_moves(rehearsal, memory.refresh(rehearsal), conductor, desk)
        else:
            found = start_operations(rehearsal, memory.refresh(rehearsal), conductor)
        clearing.after_other_moves(found.after(standing), at_rest=not found.choices)
    holds = found.changed | clearing.holds | ({} if idle else desk.holds()) | conductor.holds
    if idle:
        holds |= {each.wish.pod.uid: each.proposed(idle) for each in found.choices}
    moving = {move.command.pod_uid for move in conductor.opened}
    held = (holds[uid] for uid in sorted(holds.keys() - moving) if holds[uid] != before.get(uid))
    released = (before.keys() & moving) | (found.unnamed - holds.keys())
    return Round(
        PLANNER_VERSION,
        held=tuple(held),
        released=tuple(sorted(released)),
        sweep=None if found.sweep == state.book.sweep else found.sweep,
        looks=clearing.looks,
        proposed=tuple(desk.proposed),
        closed=tuple(desk.closed),
        answered=answered,
        hurried=clearing.put_off,
        unswept=haste.unswept,
    )
