"""The routes of proposals and ordered moves. Each docstring is its description."""

import time
from typing import Annotated

import msgspec
from litestar import get, post
from litestar.params import JSONBody, QueryParameter

from roost.api.access import operators_only
from roost.api.paging import (
    DEFAULT_PAGE,
    Cursor,
    Limit,
    Search,
    read_cursor,
    write_cursor,
)
from roost.api.routes import CLUSTER, Body, Call, Name, Namespace, Remark, Shared
from roost.api.scoping import SCOPED, require
from roost.domain.orders import DEFAULT_STAY
from roost.domain.proposals import DEFAULT_VETO, Shelf
from roost.store import deciding
from roost.store.deciding import Signature, Wanted, parse_lasting
from roost.store.queries_orders import OrderView, find_order
from roost.store.queries_proposals import (
    ProposalFilter,
    ProposalKey,
    ProposalView,
    RecordedProposal,
    find_proposal,
    list_proposals,
)

_PROPOSAL = f"{CLUSTER}/proposals/{{proposal:str}}"
_Short = Annotated[str, msgspec.Meta(min_length=1, max_length=253)]


class Proposals(msgspec.Struct):
    proposals: list[ProposalView]
    next: str | None = None


class Approving(Remark, kw_only=True):
    proposals: Annotated[list[_Short], msgspec.Meta(min_length=1, max_length=500)]


class Vetoing(Remark):
    for_: _Short = msgspec.field(name="for", default=DEFAULT_VETO)


class Ordering(Remark, kw_only=True):
    namespace: _Short
    pod: _Short
    to: _Short | None = None
    stay: _Short = DEFAULT_STAY
    allow_downtime: bool = False


@get(f"{CLUSTER}/proposals", opt=SCOPED)
async def proposals(
    request: Call,
    hub: Shared,
    name: Name,
    show: Annotated[Shelf, QueryParameter(description="vetoed: while in force.")] = Shelf.OPEN,
    namespace: Namespace = None,
    search: Search = None,
    limit: Limit = DEFAULT_PAGE,
    cursor: Cursor = None,
) -> Proposals:
    """Open proposals in the order in which they would go, or others newest first."""
    wanted = ProposalFilter(name, show, namespace, search, request.user.scope)
    after = read_cursor(cursor, ProposalKey)
    page, key = await list_proposals(hub.database, wanted, time.time(), limit, after)
    return Proposals(page, write_cursor(key))


@get(_PROPOSAL, opt=SCOPED)
async def one_proposal(request: Call, hub: Shared, name: Name, proposal: Name) -> ProposalView:
    """One proposal, by its id or the start of it."""
    return (await _find(request, hub, name, proposal)).view


@post(f"{CLUSTER}/approvals", guards=[operators_only], status_code=202, opt=SCOPED)
async def approve(request: Call, hub: Shared, name: Name, data: JSONBody[Approving]) -> Proposals:
    """Approve these proposals. If one has closed, the answer is 409 and none is approved."""
    names = dict.fromkeys(data.proposals)
    views = [(await _find(request, hub, name, each)).view for each in names]
    await deciding.approve(hub.database, views, _signed(request, data))
    return Proposals([(await _find(request, hub, name, view.id)).view for view in views])


@post(f"{_PROPOSAL}/veto", guards=[operators_only], status_code=202, opt=SCOPED)
async def veto(
    request: Call, hub: Shared, name: Name, proposal: Name, data: JSONBody[Vetoing | None] = None
) -> ProposalView:
    """Refuse it, and keep strategies from moving its pods or freeing its nodes `for` a time."""
    found, for_s = (
        await _find(request, hub, name, proposal),
        parse_lasting((data or Vetoing()).for_),
    )
    return await deciding.veto(hub.database, found, for_s, _signed(request, data))


@post(f"{_PROPOSAL}/lift-veto", guards=[operators_only], status_code=202, opt=SCOPED)
async def lift_veto(
    request: Call, hub: Shared, name: Name, proposal: Name, data: Body = None
) -> ProposalView:
    """End its veto now."""
    view, _ = await _find(request, hub, name, proposal)
    return await deciding.lift_veto(hub.database, view, _signed(request, data))


@post(f"{CLUSTER}/orders", guards=[operators_only], status_code=202, opt=SCOPED)
async def order_move(request: Call, hub: Shared, name: Name, data: JSONBody[Ordering]) -> OrderView:
    """Order one move. Read the order again to learn whether it has started or is refused."""
    require(request.user.scope, data.namespace)
    stay_s = parse_lasting(data.stay)
    wanted = Wanted(data.namespace, data.pod, data.to, stay_s, data.allow_downtime)
    given = await deciding.order_move(hub.database, name, wanted, _signed(request, data))
    return await find_order(hub.database, given, name)


@get(f"{CLUSTER}/orders/{{order:str}}", opt=SCOPED)
async def one_order(request: Call, hub: Shared, name: Name, order: Name) -> OrderView:
    """An ordered move: why it waits or was refused, or else the move that it became."""
    return await find_order(hub.database, order, name, request.user.scope)


async def _find(request: Call, hub: Shared, name: str, proposal: str) -> RecordedProposal:
    return await find_proposal(hub.database, proposal, name, time.time(), request.user.scope)


def _signed(request: Call, remark: Remark | None) -> Signature:
    return Signature(request.user.name, remark.reason if remark else "", time.time())


DECISION_ROUTES = (proposals, one_proposal, approve, veto, lift_veto, order_move, one_order)
