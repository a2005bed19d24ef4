"""Messages from a cluster to the hub, on `roost.<cluster>.events`."""

from enum import StrEnum

from roost.domain.durations import Rate
from roost.domain.facts import Fact
from roost.domain.pauses import Pause, Pauses
from roost.domain.value import Value

MESSAGE_VERSION = 1
CLOCK_ERROR_S = 1.0
"""How far apart two processes may read the API server's clock. Limits allow for it."""


class Tagged(Value, frozen=True, tag=True):
    """A member of a union, told apart on the wire by `type`."""


class Upserted(Tagged, frozen=True):
    fact: Fact


class StandIn(Tagged, frozen=True):
    """As `Upserted`, for a stand-in that would mislead a hub which does not see its mark.

    Such a hub cannot decode this, and so decides nothing.
    """

    fact: Fact


class Deleted(Tagged, frozen=True):
    kind: str
    key: str


class ListStarted(Tagged, frozen=True):
    """Every object of this kind follows. What is not among them at the end is gone."""

    kind: str


class ListEnded(Tagged, frozen=True):
    kind: str


class WatcherStatus(Tagged, frozen=True):
    """The watcher's heartbeat."""

    server_version: str
    """Such as `1.34.3`."""
    problems: dict[str, str] = {}
    """Why a kind is not being watched at this moment. A healthy kind is absent."""
    commands: tuple[str, ...] = ()
    """The types of command that it obeys. Release 0.1.0 names none, and obeys `Resync`."""


class ExecutorStatus(Tagged, frozen=True):
    """The acting executor's heartbeat."""

    apply: bool = False
    paused: str | None = None
    """Who set the in-cluster switch, and why."""
    steering: bool = False
    """A probe has just reached the webhook."""
    rate: Rate | None = None
    windows: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    """The types of command that it obeys. Release 0.1.0 names none, and obeys `Evict`."""
    switch: tuple[Pause, ...] = ()
    """`paused`, author by author and with the times."""
    pauses: Pauses = Pauses()
    """The cluster's copy of the hub's."""
    pauses_problem: str = ""
    """Why that copy cannot be read or written."""

    @property
    def knows(self) -> tuple[str, ...]:
        return self.commands or ("Evict",)


class Result(StrEnum):
    EVICTED = "evicted"
    IN_BACKGROUND = "in-background"
    """Another controller took the request and will remove the pod."""
    RELEASED = "released"
    RESTORED = "restored"
    MARKED = "marked"
    UNMARKED = "unmarked"
    REFUSED = "refused"
    EXPIRED = "expired"
    SUPERSEDED = "superseded"
    """The pod was gone or going, or its workload had changed, before roost acted."""
    UNKNOWN = "unknown"


class Outcome(Tagged, frozen=True):
    move: str
    result: Result
    reason: str = ""
    """For a refusal, a `roost.domain.reasons.Reason`."""
    detail: str = ""
    evicted_at: float | None = None
    """When the rate token was spent."""
    retry_at: float | None = None


Event = (
    Upserted
    | StandIn
    | Deleted
    | ListStarted
    | ListEnded
    | WatcherStatus
    | ExecutorStatus
    | Outcome
)


class EventMessage(Value, frozen=True):
    version: int
    source: str
    """One run of one producer: `watcher-<random>` or `executor-<random>`."""
    number: int
    """Counts from 1 within `source`, which shows up duplicates and gaps."""
    at: float
    """The API server's clock."""
    cluster_uid: str
    """The UID of `kube-system`, which tells two clusters under one name apart."""
    event: Event
