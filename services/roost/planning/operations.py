"""The life of an operation: one step at a time, each checked again, and undone in reverse."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.moves import Hold, Move, MoveState
from roost.domain.operations import Operation, Origin, Step, StepState
from roost.domain.orders import MoveOrder
from roost.domain.proposals import Consent
from roost.journal.entries import Ended, StepChange, Transition
from roost.journal.state import OpenOperation, State
from roost.planning.limits import Pace
from roost.planning.rehearsal import Rehearsal
from roost.planning.steps import evict, surge
from roost.planning.steps.base import PATIENCE_S, Begun, Blocked, Ids
from roost.planning.steps.registry import KINDS
from roost.planning.trial import Trial
from roost.planning.wishes import Choice
from roost.safety.clock import Clock
from roost.safety.mode import unknown_to

UNDO_RETRY_S = 30
_UNDER_WAY = StepState.BEGUN, StepState.WAITING


def new_id(*seeds: object) -> str:
    return blake2b(" ".join(map(str, seeds)).encode(), digest_size=8).hexdigest()


def steps_of(choice: Choice) -> tuple[Step, ...]:
    return surge.steps_of(choice) if choice.surge else evict.steps_of(choice)


@contextmanager
def rehearsing(state: State, clock: Clock, pacing: Pace | None = None) -> Iterator[Rehearsal]:
    """The cluster as it will be once all that is under way has been placed."""
    with Trial(state.cluster) as trial:
        rehearsal = Rehearsal(state, clock, trial, pacing)
        for _, operation in sorted(state.book.operations.items()):
            if operation.state in _UNDER_WAY:
                KINDS[type(operation.operation.steps[operation.step])].resume(operation, rehearsal)
        rehearsal.place_pending()
        for _, operation in sorted(state.book.operations.items()):
            if operation.state is not StepState.UNDOING:
                _reserve(operation.operation, operation.step + 1, rehearsal)
        yield rehearsal


def _reserve(operation: Operation, first: int, rehearsal: Rehearsal) -> None:
    for step in operation.steps[first:]:
        KINDS[type(step)].reserve(step, rehearsal)


@dataclass
class Conductor:
    """Gathers what one round does to operations."""

    state: State
    clock: Clock
    started: list[Operation] = field(default_factory=list)
    steps: list[StepChange] = field(default_factory=list)
    ended: list[Ended] = field(default_factory=list)
    opened: list[Move] = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)
    holds: dict[str, Hold] = field(default_factory=dict)

    def review(self) -> None:
        """Note how each command that is out has fared."""
        for name, current in sorted(self.state.book.operations.items()):
            if current.state is StepState.DONE:
                continue
            operation, index = current.operation, current.step
            review = KINDS[type(operation.steps[index])].review(current, self.state, self.clock)
            if review.transition:
                self.transitions.append(review.transition)
            if current.state is StepState.UNDOING:
                retry_at = current.outcome and current.outcome.retry_at
                again_at = max(current.since + UNDO_RETRY_S, retry_at or 0)
                if review.done or (review.failure and self.clock.reached(again_at)):
                    self._undo(operation, index - review.done, current.failure)
            elif review.failure:
                self._undo(operation, index, review.failure)
            elif review.done and index + 1 < len(operation.steps):
                self.steps.append(StepChange(name, index, StepState.DONE))
            elif review.done:
                self.ended.append(Ended(name))

    def carry_on(self, rehearsal: Rehearsal) -> None:
        """Begin the steps whose turn it is, before any new operation can take their place."""
        for _, current in sorted(self.state.book.operations.items()):
            if current.state is StepState.DONE:
                self._begin_next(current, rehearsal)
        for _, current in sorted(self.state.book.operations.items()):
            if current.state in _UNDER_WAY:
                self._advance(current, rehearsal)

    def start(self, operation: Operation, rehearsal: Rehearsal) -> None:
        """Its first step must be one that nothing blocks."""
        step = operation.steps[0]
        first = KINDS[type(step)].begin(step, Ids(operation.id, operation.id), rehearsal)
        assert isinstance(first, Begun)
        self.started.append(operation)
        self._note_begun(operation, 0, first, rehearsal)

    def start_move(self, rehearsal: Rehearsal, parent: str, choice: Choice) -> None:
        wish = choice.wish
        name = new_id(wish.pod.uid, f"{self.clock.now:.6f}")
        consent = self.state.book.operations[parent].operation.origin.consent if parent else None
        origin = Origin(wish.strategy.name, parent=parent, consent=consent)
        self._start_move(name, origin, choice, rehearsal)

    def start_decided(
        self, rehearsal: Rehearsal, choice: Choice, word: Consent | MoveOrder
    ) -> None:
        """It takes the id that the person knows it by."""
        strategy = choice.wish.strategy.name
        if isinstance(word, Consent):
            self._start_move(word.proposal, Origin(strategy, consent=word), choice, rehearsal)
        else:
            self._start_move(word.id, Origin(strategy, order=word), choice, rehearsal)

    def _start_move(self, name: str, origin: Origin, choice: Choice, rehearsal: Rehearsal) -> None:
        self.started.append(operation := Operation(name, choice.wish.why, origin, steps_of(choice)))
        ids = Ids(name, name, origin.parent)
        first = (surge if choice.surge else evict).begin(choice, ids, rehearsal)
        self._note_begun(operation, 0, first, rehearsal)

    def _advance(self, current: OpenOperation, rehearsal: Rehearsal) -> None:
        operation, index = current.operation, current.step
        start = partial(self.start_move, rehearsal, operation.id)
        blocked, patience_s, holds = KINDS[type(operation.steps[index])].advance(
            current, rehearsal, start
        )
        self.holds |= {hold.uid: hold for hold in holds}
        if bool(blocked) != (current.state is StepState.WAITING):
            state = StepState.WAITING if blocked else StepState.BEGUN
            self.steps.append(StepChange(operation.id, index, state, failure=blocked))
        elif blocked and patience_s is not None and self.clock.reached(current.since + patience_s):
            self._undo(operation, index, blocked)

    def _begin_next(self, current: OpenOperation, rehearsal: Rehearsal) -> None:
        operation, index, book = current.operation, current.step + 1, self.state.book
        step = operation.steps[index]
        kind, ids = KINDS[type(step)], self._ids(operation, index)
        for later in operation.steps[index:]:
            KINDS[type(later)].release(later, rehearsal)
        idle = book.idle or unknown_to(book.executor, kind.command)
        answer = Blocked(idle) if idle else kind.begin(step, ids, rehearsal)
        if isinstance(answer, Begun):
            self._note_begun(operation, index, answer, rehearsal)
        elif self._gives_up(current, answer.blocker):
            self._give_up(operation, index - 1, answer.blocker.detail)
        else:
            _reserve(operation, index, rehearsal)
            if answer.hold:
                self.holds[answer.hold.uid] = answer.hold

    def _give_up(self, operation: Operation, last: int, failure: str) -> None:
        """A move can span several steps, and must not outlive its operation."""
        for name, move in sorted(self.state.book.open.items()):
            if move.move.operation == operation.id:
                self.transitions.append(Transition(name, MoveState.SUPERSEDED, failure))
        self._undo(operation, last, failure)

    def _gives_up(self, current: OpenOperation, blocker: Blocker) -> bool:
        """Its turn under the rate and the caps will come, as it goes before any new operation."""
        if blocker.cause is Cause.BEHIND_MOVES:
            return False
        return not blocker.cause.passes or self.clock.reached(current.since + PATIENCE_S)

    def _note_begun(
        self, operation: Operation, index: int, begun: Begun, rehearsal: Rehearsal
    ) -> None:
        self.steps.append(StepChange(operation.id, index, StepState.BEGUN, begun.command))
        if begun.move:
            origin = operation.origin
            self.opened.append(replace(begun.move, consent=origin.consent, order=origin.order))
        _reserve(operation, index + 1, rehearsal)

    def _undo(self, operation: Operation, last: int, failure: str) -> None:
        for index in range(last, -1, -1):
            step, ids = operation.steps[index], self._ids(operation, index)
            if command := KINDS[type(step)].undo(step, ids, self.state, self.clock.now, failure):
                undoing = StepChange(operation.id, index, StepState.UNDOING, command, failure)
                self.steps.append(undoing)
                return
        self.ended.append(Ended(operation.id, failure))

    def _ids(self, operation: Operation, index: int) -> Ids:
        """Two rounds can share a time, but not the command that they follow."""
        before = self.state.book.operations[operation.id].command
        command = new_id(operation.id, index, self.clock.now, before and before.move)
        return Ids(operation.id, command, operation.origin.parent)
