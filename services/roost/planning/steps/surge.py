"""The two steps of a surge: release the pod, and evict it once its replacement is available.

Releasing takes away the label by which its ReplicaSet knows it, so the ReplicaSet starts another
while it goes on serving. The undo puts the label back, and the ReplicaSet drops the surplus.
"""

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Evict, Release, Restore, release_id
from roost.domain.events import CLOCK_ERROR_S, Outcome, Result
from roost.domain.moves import MoveState
from roost.domain.operations import EvictReleased, ReleasePod, Step
from roost.domain.pods import Pod
from roost.journal.entries import Transition
from roost.journal.state import OpenMove, OpenOperation, State
from roost.planning.rehearsal import Rehearsal, guard_of
from roost.planning.steps import evict, move_ends
from roost.planning.steps.base import Begun, Blocked, Ids, Review, StepKind
from roost.planning.steps.evict import COMMAND_LIFE_S
from roost.planning.wishes import Choice
from roost.safety.clock import Clock
from roost.safety.guard import Guard
from roost.safety.owners import OVERTAKEN, owners_of

_LAST_CALL_S = COMMAND_LIFE_S + move_ends.LATE_MARGIN_S
"""No eviction is sent this close to the deadline, from which any edge may take the pod back."""
UNPLACED_S = 30
"""The room that was foreseen has gone. Waiting longer would only have an autoscaler add a node."""
_TAKEN_BACK = "the old pod is taken back"


def steps_of(choice: Choice) -> tuple[Step, ...]:
    [step] = evict.steps_of(choice)
    return ReleasePod(step), EvictReleased(step.pod_uid)


def begin(choice: Choice, ids: Ids, rehearsal: Rehearsal) -> Begun:
    """The move bears the id of its eviction, as every move does, though that is sent last."""
    pod, now = choice.wish.pod, rehearsal.clock.now
    wait_s = max(owner.min_ready_s for owner in owners_of(rehearsal.state.cluster, pod))
    move = evict.open_move(choice, ids, rehearsal)
    until = now + move_ends.STUCK_AFTER_S + wait_s + _LAST_CALL_S
    command = Release(release_id(move.id), now + COMMAND_LIFE_S, until, move.command)
    rehearsal.guard.promise(pod, disrupts=False)
    return Begun(command, replace(move, surge_until=until))


class Releasing(StepKind[ReleasePod]):
    command = Release

    def reserve(self, step: ReleasePod, rehearsal: Rehearsal) -> None:
        evict.Evicting().reserve(step.eviction, rehearsal)

    def release(self, step: ReleasePod, rehearsal: Rehearsal) -> None:
        evict.Evicting().release(step.eviction, rehearsal)

    def begin(self, step: ReleasePod, ids: Ids, rehearsal: Rehearsal) -> Begun | Blocked:
        choice = evict.choose_again(step.eviction, rehearsal)
        if isinstance(choice, Blocked):
            return choice
        return begin(choice, ids, rehearsal) if choice.surge else Blocked(Cause.OVERTAKEN())

    def resume(self, operation: OpenOperation, rehearsal: Rehearsal) -> None:
        move = _move_of(operation.operation.id, rehearsal.state)
        evict.book(move, rehearsal)
        rehearsal.guard.promise(move.pod, disrupts=False)

    def review(self, operation: OpenOperation, state: State, clock: Clock) -> Review:
        if isinstance(operation.command, Restore):
            return _restored(operation.command, operation.outcome, state, clock)
        assert isinstance(operation.command, Release)
        move = _move_of(operation.operation.id, state)
        if move.state is MoveState.PLANNED:
            step = _released(move, operation.command, operation.outcome, state, clock)
        elif (step := _given_up(move, state, clock)) is None:
            return Review(done=_may_go(move, state, clock))
        return move_ends.review_of(step)

    def undo(
        self, step: ReleasePod, ids: Ids, state: State, now: float, why: str
    ) -> Restore | None:
        """The facts may not show the release yet, so only the executor's word rules it out."""
        planned, sender = step.eviction, state.book.operations[ids.operation]
        pod, outcome = state.cluster.pods.get(planned.pod_uid), sender.outcome
        refused = (
            isinstance(sender.command, Release) and outcome and outcome.result in move_ends.ENDS
        )
        if pod is None or pod.terminating or (refused and pod.released is None):
            return None
        which = pod.namespace, pod.name, pod.uid
        if isinstance(last := sender.command, Restore):
            return replace(last, move=ids.command, expires_at=now + COMMAND_LIFE_S)
        move = _move_of(ids.operation, state).move
        return Restore(ids.command, now + COMMAND_LIFE_S, *which, move.id)


class EvictingReleased(StepKind[EvictReleased]):
    command = Evict

    def reserve(self, step: EvictReleased, rehearsal: Rehearsal) -> None:
        """The move that the release opened holds all that this needs."""

    def release(self, step: EvictReleased, rehearsal: Rehearsal) -> None:
        pass

    def begin(self, step: EvictReleased, ids: Ids, rehearsal: Rehearsal) -> Begun | Blocked:
        state, clock = rehearsal.state, rehearsal.clock
        move = _move_of(ids.operation, state)
        if gave_up := _given_up(move, state, clock):
            return Blocked(Cause.GIVEN_UP(gave_up.detail))
        blocker = _against_evicting(move, state.cluster.pods[step.pod_uid], rehearsal.guard)
        evict.book(move, rehearsal)
        if blocker:
            return Blocked(blocker)
        rehearsal.guard.promise(move.pod)
        expires_at = clock.now + COMMAND_LIFE_S
        return Begun(replace(move.move.command, expires_at=expires_at, steer=False, released=True))

    def resume(self, operation: OpenOperation, rehearsal: Rehearsal) -> None:
        evict.Evicting().resume(operation, rehearsal)

    def review(self, operation: OpenOperation, state: State, clock: Clock) -> Review:
        return evict.Evicting().review(operation, state, clock)


def _move_of(operation: str, state: State) -> OpenMove:
    return next(move for move in state.book.open.values() if move.move.operation == operation)


def _released(
    move: OpenMove, command: Release, outcome: Outcome | None, state: State, clock: Clock
) -> Transition | None:
    pod = state.cluster.pods.get(move.pod.uid)
    if outcome and outcome.result in move_ends.ENDS:
        detail = outcome.detail or outcome.reason
        return Transition(move.move.id, move_ends.ENDS[outcome.result], detail)
    if pod and pod.released and pod.released.move == move.move.id:
        return Transition(move.move.id, MoveState.RELEASED, "its ReplicaSet starts another")
    if not clock.reached(command.expires_at + move_ends.LATE_MARGIN_S):
        return None
    if outcome and outcome.result is Result.RELEASED:
        return Transition(move.move.id, MoveState.SUPERSEDED, "the pod did not stay released")
    return Transition(move.move.id, MoveState.EXPIRED, "no executor released the pod in time")


def _given_up(move: OpenMove, state: State, clock: Clock) -> Transition | None:
    """Whether the released pod must be taken back, or is no longer roost's to evict."""
    old, new = state.cluster.pods.get(move.pod.uid), move_ends.replacement_of(move, state.cluster)
    name, idle = move.move.id, state.book.idle
    if old is None or not old.active:
        return Transition(name, MoveState.SUPERSEDED, "something else removed the pod")
    if move_ends.is_overtaken(move, state.cluster):
        return Transition(name, MoveState.SUPERSEDED, OVERTAKEN)
    if old.released is None:
        return Transition(name, MoveState.SUPERSEDED, "the cluster's own roost took the pod back")
    if (parent := move.move.parent) and not state.book.is_going_on(parent):
        return Transition(name, MoveState.SUPERSEDED, f"its operation was given up; {_TAKEN_BACK}")
    if new and _finds_no_room(new, clock):
        detail = f"the replacement {new.name} finds no room; {_TAKEN_BACK}"
        return Transition(name, MoveState.SUPERSEDED, detail)
    guard = guard_of(state, clock)
    blocker = idle or guard.outside_window(old) or _against_evicting(move, old, guard)
    if blocker and (not blocker.cause.passes or blocker.cause is Cause.WINDOW_CLOSED):
        return Transition(name, MoveState.REFUSED, f"{blocker.detail}; {_TAKEN_BACK}")
    if new and new.active and new.node and not move_ends.is_good(move, new, state, clock, old):
        detail = f"the replacement went to {new.node}, which is no better; {_TAKEN_BACK}"
        return move_ends.judged(move, MoveState.MISSED, detail, state)
    assert move.move.surge_until is not None
    if not clock.reached(move.move.surge_until - _LAST_CALL_S):
        return None
    if new and new.serving and blocker:
        return Transition(name, MoveState.EXPIRED, f"{blocker.detail}; {_TAKEN_BACK}")
    detail = f"{move_ends.stuck_detail(None, new, move)}; {_TAKEN_BACK}"
    return move_ends.judged(move, MoveState.STUCK, detail, state)


def _finds_no_room(new: Pod, clock: Clock) -> bool:
    return new.node is None and new.unschedulable and clock.reached(new.created + UNPLACED_S)


def _may_go(move: OpenMove, state: State, clock: Clock) -> bool:
    """By the executor's clock too, since its refusal would undo the whole surge."""
    old, new = state.cluster.pods[move.pod.uid], move_ends.replacement_of(move, state.cluster)
    guard = guard_of(state, clock.behind(CLOCK_ERROR_S))
    return bool(new and new.serving) and not (
        state.book.idle or _against_evicting(move, old, guard)
    )


def _against_evicting(move: OpenMove, old: Pod, guard: Guard) -> Blocker | None:
    return guard.lasting(old, move.move.command.waivers) or guard.passing(old, unhealthy=False)


def _restored(command: Restore, outcome: Outcome | None, state: State, clock: Clock) -> Review:
    if outcome and outcome.result in (Result.RESTORED, Result.SUPERSEDED):
        return Review(done=True)
    if outcome is None and not clock.reached(command.expires_at + move_ends.LATE_MARGIN_S):
        return Review()
    pod = state.cluster.pods.get(command.pod_uid)
    # Right after a refusal, the facts may not show the release yet.
    settled = clock.reached(command.expires_at)
    if settled and (pod is None or pod.terminating or pod.released is None):
        return Review(done=True)
    return Review(failure="the pod is still released") if pod and pod.released else Review()
