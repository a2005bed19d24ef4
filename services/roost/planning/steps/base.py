"""What a kind of step is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from roost.domain.blockers import Blocker
from roost.domain.commands import StepCommand
from roost.domain.moves import Hold, Move
from roost.domain.operations import Step
from roost.journal.entries import Transition
from roost.journal.state import OpenOperation, State
from roost.planning.rehearsal import Rehearsal
from roost.planning.wishes import Choice
from roost.safety.clock import Clock

S = TypeVar("S", bound=Step)

PATIENCE_S = 600
"""How long an operation waits for a blocker that can clear by itself."""


class Ids(NamedTuple):
    operation: str
    command: str
    """The executor's ledger answers each id once, so no two commands share one."""
    parent: str = ""


class Begun(NamedTuple):
    command: StepCommand | None
    """None for a step that works through other operations, and goes on by `advance`."""
    move: Move | None = None
    """The move that this step opens."""


class Blocked(NamedTuple):
    blocker: Blocker
    hold: Hold | None = None
    """The pod to list as held meanwhile."""


class Review(NamedTuple):
    """With no field set, the step goes on as it was."""

    transition: Transition | None = None
    done: bool = False
    failure: str = ""


class Progress(NamedTuple):
    blocked: str = ""
    """Why the step cannot go on for now."""
    patience_s: float | None = None
    """How long it may be blocked. None is for ever."""
    holds: Sequence[Hold] = ()


class StepKind(ABC, Generic[S]):
    """One kind owns its effect on a trial, its command, how its end shows, and its undo."""

    command: type[StepCommand]

    @abstractmethod
    def reserve(self, step: S, rehearsal: Rehearsal) -> None:
        """Keep others from taking what a later step will need."""

    @abstractmethod
    def release(self, step: S, rehearsal: Rehearsal) -> None:
        """Take back `reserve`."""

    @abstractmethod
    def begin(self, step: S, ids: Ids, rehearsal: Rehearsal) -> Begun | Blocked:
        """Check the step again and, if it holds, put it under way in the rehearsal."""

    @abstractmethod
    def resume(self, operation: OpenOperation, rehearsal: Rehearsal) -> None:
        """Put a step that an earlier round began under way in this rehearsal."""

    @abstractmethod
    def review(self, operation: OpenOperation, state: State, clock: Clock) -> Review:
        """How the operation's command has fared, be it the step's own or its undo's."""

    def advance(
        self, operation: OpenOperation, rehearsal: Rehearsal, start: Callable[[Choice], None]
    ) -> Progress:
        """In each round while it is under way. `start` opens a move as a part of the operation."""
        return Progress()

    def undo(self, step: S, ids: Ids, state: State, now: float, why: str) -> StepCommand | None:
        """None if nothing of the step is left to take back. It may have been done only in part."""
        return None
