"""A move, from the decision to its end, and the pods that are held instead."""

from enum import StrEnum

from roost.domain.blockers import Blocker
from roost.domain.commands import Evict
from roost.domain.orders import MoveOrder
from roost.domain.pods import OwnerRef
from roost.domain.proposals import Consent
from roost.domain.value import Value


class MoveState(StrEnum):
    PLANNED = "planned"
    RELEASED = "released"
    EVICTED = "evicted"
    LANDED = "landed"
    REFUSED = "refused"
    EXPIRED = "expired"
    SUPERSEDED = "superseded"
    MISSED = "missed"
    STUCK = "stuck"

    @property
    def ends(self) -> bool:
        return self not in (MoveState.PLANNED, MoveState.RELEASED, MoveState.EVICTED)


class Candidate(Value, frozen=True):
    """A node that the scheduler would weigh, as it stood when the move was decided."""

    node: str
    scores: dict[str, int]
    good: bool


class Move(Value, frozen=True):
    """A decision to evict one pod, with its evidence."""

    command: Evict
    workload: str
    """`namespace/Kind/name` of the top owner."""
    controller: OwnerRef | None
    opened_at: float
    gain: float = 0
    confidence: float = 1
    landings: tuple[str, ...] = ()
    """The likeliest nodes, `to_node` first. A long list is cut short."""
    candidates: tuple[Candidate, ...] = ()
    operation: str = ""
    """Empty in a move of release 0.1.0, which is an operation by itself, with the same id."""
    lead: int | None = None
    """By how many points a good node led all others. None if steered, or if no other fitted."""
    surge_until: float | None = None
    """Set if the replacement starts first: when the old pod is taken back at the latest."""
    downtime: str = ""
    """Set if the workload will have no Ready replica for a while: how to avoid that."""
    parent: str = ""
    """The operation on whole nodes that it is a part of."""
    consent: Consent | None = None
    order: MoveOrder | None = None

    @property
    def decided_by(self) -> str | None:
        """Who approved or ordered it."""
        return signed.by if (signed := self.consent or self.order) else None

    @property
    def id(self) -> str:
        return self.command.move


class Hold(Value, frozen=True):
    """A misplaced pod that stays for now. In a dry run, `to` is the move that is proposed."""

    uid: str
    namespace: str
    pod: str
    node: str | None
    workload: str
    strategy: str
    reason: str
    detail: str
    to: str | None = None
    blocker: Blocker | None = None
    """None in a hold of release 0.1.0."""
    downtime: bool = False
    """The proposed move would leave its workload with no Ready replica."""
    surge: bool = False
    """The proposed move would start its replacement first."""


def way_sentence(surge: bool, downtime_advice: str | None) -> str:
    """Empty for a plain move that leaves other replicas Ready."""
    if downtime_advice:
        return f"The move leaves its workload with no Ready replica for a while: {downtime_advice}."
    return "The move is a surge: the replacement starts first." if surge else ""
