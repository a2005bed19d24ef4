"""One cluster's state: its facts, and the book of what roost has done about them."""

import msgspec

from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import StepCommand
from roost.domain.events import ExecutorStatus, Outcome, WatcherStatus
from roost.domain.facts import REQUIRED_KINDS
from roost.domain.moves import Hold, Move, MoveState
from roost.domain.operations import Operation, StepState
from roost.domain.orders import MoveOrder
from roost.domain.pauses import Pause, Pauses, pause_id
from roost.domain.pods import OwnerSpecs, Pod
from roost.domain.proposals import Consent, Proposal, Veto
from roost.journal.consequences import (
    BackOff,
    Breaker,
    Distrust,
    Eviction,
    Landing,
    Look,
    Stay,
    Sweep,
    Upset,
)
from roost.journal.entries import DEFAULT_CONFIGURATION, Configured, Paused
from roost.safety import mode
from roost.scheduling.cluster import Cluster

DEFAULT_CYCLE_S = 600


class OpenOperation(msgspec.Struct, omit_defaults=True):
    """It stands at `step`, in `state`, `since` then."""

    operation: Operation
    since: float
    step: int = -1
    state: StepState = StepState.DONE
    command: StepCommand | None = None
    outcome: Outcome | None = None
    failure: str = ""
    """Why it waits, or is being undone."""
    surge: Move | None = None
    """The last that it opened. The move ends before its undo does."""


class OpenMove(msgspec.Struct, omit_defaults=True):
    move: Move
    pod: Pod
    """As it was when the move opened."""
    state: MoveState = MoveState.PLANNED
    evicted_at: float | None = None
    old_pod_ends_at: float | None = None
    arrivals: list[str] = []
    """The UIDs of the pods that its controller has made since, in the order of their coming."""
    owner_specs: OwnerSpecs = ()


class Book(msgspec.Struct, omit_defaults=True):
    configuration: Configured = DEFAULT_CONFIGURATION
    watcher: WatcherStatus | None = None
    executor: ExecutorStatus | None = None
    paused: Paused | None = None
    """The oldest of `pauses`, or else an earlier release's."""
    breaker: Breaker = Breaker()
    operations: dict[str, OpenOperation] = {}
    """By id."""
    open: dict[str, OpenMove] = {}
    """By move id."""
    evictions: dict[str, Eviction] = {}
    """By move id."""
    held: dict[str, Hold] = {}
    """By pod UID."""
    failures: dict[str, BackOff] = {}
    """By workload: it missed, stuck, was undone or had an unready pod cleaned up."""
    refusals: dict[str, BackOff] = {}
    """By workload: a command was refused or came too late."""
    landings: dict[str, Landing] = {}
    """By workload: its latest landing, while an autoscaler might still undo it."""
    usable_since: dict[str, float] = {}
    """By node: when it last came back from a cordon or a taint."""
    upsets: dict[str, Upset] = {}
    """By scheduler name."""
    distrust: Distrust = Distrust()
    sweep: Sweep = Sweep()
    looks: dict[str, Look] = {}
    """By subject."""
    proposals: dict[str, Proposal] = {}
    """By id, those that wait or are approved."""
    consents: dict[str, Consent] = {}
    """By proposal id, as are the vetoes."""
    vetoes: dict[str, Veto] = {}
    orders: dict[str, MoveOrder] = {}
    """By id, those that have not been answered."""
    stays: dict[str, Stay] = {}
    """By workload."""
    pauses: Pauses = Pauses()

    @property
    def standing_pauses(self) -> tuple[Pause, ...]:
        if self.pauses.standing or self.paused is None:
            return self.pauses.standing
        unnamed = Pause("", self.paused.by, self.paused.why)
        return (msgspec.structs.replace(unnamed, id=pause_id(str(unnamed))),)

    @property
    def cycle_s(self) -> float:
        configuration = self.configuration
        return configuration.settings.cycle_s or configuration.policy.cycle_s or DEFAULT_CYCLE_S

    @property
    def idle(self) -> Blocker | None:
        """Why no step may begin now."""
        configured, pause = self.configuration, None
        # The executor refuses for as long as the cluster's copy stands.
        kept = self.executor.pauses.standing if self.executor else ()
        if paused := self.paused or next(iter(kept), None):
            pause = Cause.PAUSED_AT_HUB(paused.by, paused.why and f" ({paused.why})")
        elif configured.provenance.holds:
            pause = Cause.SETTINGS_REJECTED()
        return mode.why_idle(configured.settings, configured.policy, self.executor, pause)

    @property
    def steers(self) -> bool:
        settings = self.configuration.settings
        return mode.steers(settings, self.executor, live=self.watcher is not None)

    def is_going_on(self, operation: str) -> bool:
        found = self.operations.get(operation)
        return found is not None and found.state is not StepState.UNDOING

    def sender_of(self, command_id: str) -> OpenOperation | None:
        """The operation whose current command this is."""
        operations = self.operations.values()
        return next((o for o in operations if o.command and o.command.move == command_id), None)


class State:
    def __init__(self, cluster: Cluster | None = None, book: Book | None = None) -> None:
        self.cluster = Cluster() if cluster is None else cluster
        self.book = Book() if book is None else book
        self.hold_changes: set[str] | None = None
        """Give it a set, and it gets the UID of each pod whose hold changes from then on."""

    @property
    def complete(self) -> bool:
        return self.cluster.listed >= REQUIRED_KINDS
