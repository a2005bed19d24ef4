"""Journal entries: everything that can change a cluster's state."""

from roost.domain.commands import StepCommand
from roost.domain.events import (
    Deleted,
    ExecutorStatus,
    ListEnded,
    ListStarted,
    Outcome,
    Tagged,
    Upserted,
    WatcherStatus,
)
from roost.domain.moves import Hold, Move, MoveState
from roost.domain.operations import Operation, StepState
from roost.domain.proposals import Proposal
from roost.domain.provenance import Provenance
from roost.domain.settings import Settings
from roost.domain.value import Value
from roost.journal.consequences import Consequences, Look, Sweep
from roost.journal.decisions import Answered, Closed, Decided
from roost.policy.model import DEFAULT_POLICY, Policy
from roost.scheduling.config import SchedulerConfig

PLANNER_VERSION = 4
"""Raise this whenever `decide` may answer differently for the same state."""


class Configured(Tagged, frozen=True):
    """The policy and options for every round up to the next such entry."""

    policy: Policy
    settings: Settings
    scheduler: SchedulerConfig
    provenance: Provenance = Provenance()


DEFAULT_CONFIGURATION = Configured(DEFAULT_POLICY, Settings(), SchedulerConfig())


class Desynced(Tagged, frozen=True):
    """Messages may have been lost, so no kind counts as listed until it is listed again."""

    why: str
    set_back_s: float = 0
    """Earlier entries were dated this far ahead. Only here does the journal's time go back."""


class ExecutorLost(Tagged, frozen=True):
    """Its heartbeats have stopped."""


class Paused(Tagged, frozen=True):
    by: str
    why: str = ""
    id: str = ""
    """Earlier releases gave none, and their pause takes the place of the one before."""
    at: float = 0
    """Its author's clock."""
    in_cluster: bool = False
    """It was found in the cluster, where a hub had it kept."""


class Resumed(Tagged, frozen=True):
    """Lifts pauses and closes the breaker."""

    by: str
    why: str = ""
    pauses: tuple[str, ...] | None = None
    """Their ids. Earlier releases named none, and lifted what stood."""
    in_cluster: bool = False
    """The cluster's copy says that they were lifted. The breaker stays as it is."""


class Lapsed(Tagged, frozen=True):
    """A resume waited so long for a rebalancer that its author may no longer mean it."""

    by: str
    at: float
    """Its author's clock."""


class Declined(Tagged, frozen=True):
    """An operator asked for an action that this release does not know. It changes nothing."""

    action: str
    by: str


class Retired(Tagged, frozen=True):
    """No round will follow, so this ends the open `moves` and releases the `held` pods.

    Nothing more can be sent to the cluster, so open operations are dropped as they stand.
    """

    why: str
    moves: tuple[str, ...]
    held: tuple[str, ...]


class Transition(Value, frozen=True):
    """An open move's step to `released`, to `evicted` or to one of its ends."""

    move: str
    state: MoveState
    detail: str = ""
    node: str | None = None
    """Where the replacement is."""
    replacement: str | None = None
    nomination_ignored: bool = False


class Undone(Value, frozen=True):
    """An autoscaler is removing the node that a workload was just moved to."""

    workload: str
    node: str


class StepChange(Value, frozen=True):
    """An operation's step begins or is being undone, by `command`, or waits, or is done."""

    operation: str
    step: int
    state: StepState
    command: StepCommand | None = None
    failure: str = ""


class Ended(Value, frozen=True):
    """An operation is done or, with a `failure`, undone as far as its steps can be."""

    operation: str
    failure: str = ""


class Round(Tagged, frozen=True):
    """What `decide` answered. `held` and `released` are changes to the list of held pods."""

    planner: int
    transitions: tuple[Transition, ...] = ()
    undone: tuple[Undone, ...] = ()
    opened: tuple[Move, ...] = ()
    held: tuple[Hold, ...] = ()
    released: tuple[str, ...] = ()
    fleet_slots: int | None = None
    """How many moves the fleet-wide cap let this round open."""
    started: tuple[Operation, ...] = ()
    steps: tuple[StepChange, ...] = ()
    ended: tuple[Ended, ...] = ()
    consequences: Consequences | None = None
    """None in a round of release 0.1.0, which has no operations either."""
    sweep: Sweep | None = None
    """None leaves the book's as it is."""
    looks: dict[str, Look | None] = {}
    """Changes to the book's. None removes one."""
    proposed: tuple[Proposal, ...] = ()
    closed: tuple[Closed, ...] = ()
    answered: tuple[Answered, ...] = ()
    hurried: bool = False
    """Something was pressing, and it left a search over whole nodes to a later round."""
    unswept: bool = False
    """Other clusters had the hub's time for sweeps, so only a node's return could start one."""

    @property
    def commands(self) -> list[StepCommand]:
        return [step.command for step in self.steps if step.command]

    @property
    def acts(self) -> bool:
        """It does more than note why pods stay."""
        moves = self.transitions or self.undone or self.opened
        asked = self.proposed or self.closed or self.answered
        return bool(moves or asked or self.steps or self.ended)

    @property
    def empty(self) -> bool:
        return not (self.acts or self.held or self.released or self.sweep or self.looks)


Change = (
    Upserted
    | Deleted
    | ListStarted
    | ListEnded
    | WatcherStatus
    | ExecutorStatus
    | ExecutorLost
    | Outcome
    | Desynced
    | Configured
    | Paused
    | Resumed
    | Lapsed
    | Declined
    | Decided
    | Retired
    | Round
)


class Entry(Value, frozen=True):
    """`at` is the API server's clock. For a round it is the `now` that `decide` was given."""

    at: float
    change: Change

    @property
    def sets_time_back(self) -> bool:
        return isinstance(self.change, Desynced) and self.change.set_back_s > 0
