"""Approvals, vetoes and orders as requests, on their way into the journal."""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from roost.domain.orders import TURN_S
from roost.journal.decisions import Approved, Decided, Ordered, Vetoed, VetoLifted
from roost.store.port import Action, Request

ACTIONS: dict[type[Decided], Action] = {
    Approved: Action.APPROVE,
    Vetoed: Action.VETO,
    VetoLifted: Action.LIFT_VETO,
    Ordered: Action.MOVE,
}
_read = msgspec.json.Decoder(Decided).decode


class Untaken(NamedTuple):
    cluster: str
    wall: float
    decision: Decided


def decided_by(request: Request, at: float, wall: float) -> Decided | None:
    """None if this release cannot read it. `at` is the cluster's time at `wall`."""
    try:
        decision: Decided = _read(request.details or "")
    except msgspec.DecodeError:
        return None
    if ACTIONS[type(decision)] != request.action:
        return None
    given_at = at - max(0, wall - request.wall)
    if isinstance(decision, Vetoed):
        # A rebalancer that is catching up has an old `at`, which must not shorten a veto.
        until = max(given_at, request.wall) + decision.for_s
        decision = replace(decision, for_s=max(0, round(until - at, 3)))
    if not isinstance(decision, Ordered):
        return replace(decision, by=request.author, why=request.reason)
    until = round(given_at + TURN_S, 3)
    return Ordered(replace(decision.order, by=request.author, why=request.reason, until=until))
