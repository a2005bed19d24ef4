"""One cluster's state: its facts, and the book of what roost has done about them."""

import msgspec

from roost.domain.events import ExecutorStatus, Outcome, WatcherStatus
from roost.domain.facts import REQUIRED_KINDS
from roost.domain.moves import Hold, Move, MoveState
from roost.domain.pods import Pod
from roost.domain.value import Value
from roost.journal.entries import DEFAULT_CONFIGURATION, Configured, Paused
from roost.scheduling.cluster import Cluster

DEFAULT_CYCLE_S = 600


class OpenMove(msgspec.Struct, omit_defaults=True):
    move: Move
    pod: Pod
    """As it was when the move opened."""
    state: MoveState = MoveState.PLANNED
    outcome: Outcome | None = None
    evicted_at: float | None = None
    old_pod_ends_at: float | None = None
    replacement: str | None = None
    """The UID of the first new pod of the same controller."""
    owner_specs: tuple[tuple[int, str], ...] = ()
    """Each owner's size and revision when the move opened."""


class Eviction(Value, frozen=True):
    """An eviction that was made or is about to be, and that counts against limits."""

    at: float
    namespace: str
    node: str | None
    to_node: str | None
    strategy: str
    profile: str


class BackOff(Value, frozen=True):
    until: float
    count: int
    reason: str
    detail: str


class Landing(Value, frozen=True):
    node: str
    at: float


class Breaker(Value, frozen=True):
    failed: tuple[str, ...] = ()
    """The workloads that have missed or stuck since the last good landing."""
    opened_at: float | None = None

    @property
    def open(self) -> bool:
        return self.opened_at is not None


class Book(msgspec.Struct, omit_defaults=True):
    configuration: Configured = DEFAULT_CONFIGURATION
    watcher: WatcherStatus | None = None
    executor: ExecutorStatus | None = None
    paused: Paused | None = None
    breaker: Breaker = Breaker()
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

    @property
    def cycle_s(self) -> float:
        configuration = self.configuration
        return configuration.settings.cycle_s or configuration.policy.cycle_s or DEFAULT_CYCLE_S


class State:
    def __init__(self, cluster: Cluster | None = None, book: Book | None = None) -> None:
        self.cluster = Cluster() if cluster is None else cluster
        self.book = Book() if book is None else book

    @property
    def complete(self) -> bool:
        return self.cluster.listed >= REQUIRED_KINDS
