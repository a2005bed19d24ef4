"""What people decide, and what a round makes of it: the entries for proposals and orders."""

from roost.domain.blockers import Blocker
from roost.domain.events import Tagged
from roost.domain.orders import MoveOrder
from roost.domain.proposals import Proposal, ProposalState
from roost.domain.value import Value


class Approved(Tagged, frozen=True):
    """Those of the `proposals` that no longer wait are left as they are."""

    proposals: tuple[str, ...]
    by: str
    why: str = ""


class Vetoed(Tagged, frozen=True):
    """It names what it keeps, so it also holds if the proposal has been replaced meanwhile."""

    proposal: str
    by: str
    for_s: float
    pods: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    why: str = ""


def veto_of(proposal: Proposal, by: str, for_s: float, why: str = "") -> Vetoed:
    """Consolidate's keeps the nodes. Any other keeps the pods that would have had to move."""
    if proposal.frees_nodes:
        return Vetoed(proposal.id, by, for_s, nodes=proposal.nodes, why=why)
    return Vetoed(proposal.id, by, for_s, tuple(move.pod_uid for move in proposal.moves), why=why)


class VetoLifted(Tagged, frozen=True):
    proposal: str
    by: str
    why: str = ""


class Ordered(Tagged, frozen=True):
    order: MoveOrder


Decided = Approved | Vetoed | VetoLifted | Ordered


class Closed(Value, frozen=True):
    """A proposal stands no more."""

    proposal: str
    end: ProposalState
    detail: str = ""


class Answered(Value, frozen=True):
    """An order has started or, with a `refusal`, never will."""

    order: str
    refusal: Blocker | None = None
