"""Under `--approval manual`, what a strategy would start waits as a proposal."""

from enum import StrEnum

from roost.domain.value import Value

LIFE_S = 3600
"""Approved or not, a proposal of this age starts no more."""
DEFAULT_VETO = "24h"


class Way(StrEnum):
    """From the gentlest to the roughest."""

    SURGE = "surge"
    PLAIN = "plain"
    DOWNTIME = "downtime"

    @classmethod
    def of(cls, surge: bool, downtime: str) -> "Way":
        return cls.SURGE if surge else cls.DOWNTIME if downtime else cls.PLAIN

    def is_rougher_than(self, other: "Way") -> bool:
        return list(Way).index(self) > list(Way).index(other)

    @property
    def words(self) -> str:
        return {
            Way.SURGE: "with its replacement first",
            Way.PLAIN: "by being evicted first",
            Way.DOWNTIME: "with downtime",
        }[self]


class ProposedMove(Value, frozen=True):
    namespace: str
    pod: str
    pod_uid: str
    workload: str
    from_node: str | None
    to: str | None
    strategy: str
    profile: str
    why: str
    gain: float = 0
    surge: bool = False
    downtime: str = ""
    """As `Move.downtime`."""
    others: tuple[str, ...] = ()
    """Nodes that are good too, and that the scheduler may pick instead."""
    unnamed: int = 0
    """How many more of those there are."""

    @property
    def way(self) -> Way:
        return Way.of(self.surge, self.downtime)


class Seat(Value, frozen=True):
    """The pod that room is made for."""

    namespace: str
    pod: str
    pod_uid: str


class Proposal(Value, frozen=True):
    """It never changes. The operation that it becomes has its id."""

    id: str
    place: int
    """Each is planned as if those with a lower place had been carried out."""
    at: float
    subject: str
    """Shared with those that take its place: the pod's UID, or else `Origin.subject`."""
    strategy: str
    goal: str
    gain: float
    benefit: str
    """The gain in words."""
    moves: tuple[ProposedMove, ...]
    nodes: tuple[str, ...] = ()
    """Those that it marks. Without any it is a single move."""
    seat: Seat | None = None
    renews: str = ""
    """A proposal that differed from this one only in its age."""

    @property
    def expires_at(self) -> float:
        return self.at + LIFE_S

    @property
    def frees_nodes(self) -> bool:
        return bool(self.nodes) and self.seat is None


class Consent(Value, frozen=True):
    """A person's word that a proposal may start."""

    proposal: str
    by: str
    at: float
    why: str = ""


class Veto(Value, frozen=True):
    """No strategy moves these `pods`, by UID, or frees these `nodes`."""

    by: str
    until: float
    pods: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    why: str = ""


class ProposalState(StrEnum):
    WAITING = "waiting"
    APPROVED = "approved"
    """And not started yet."""
    STARTED = "started"
    VETOED = "vetoed"
    CHANGED = "changed"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"

    @property
    def is_open(self) -> bool:
        return self in (ProposalState.WAITING, ProposalState.APPROVED)


class Shelf(StrEnum):
    OPEN = "open"
    VETOED = "vetoed"
    """While the veto is in force."""
    CLOSED = "closed"
