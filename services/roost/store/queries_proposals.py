"""Reading proposals, with the decisions that are stored and not journalled yet."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Row, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.errors import InputError, NotFoundError
from roost.domain.proposals import Consent, Proposal, ProposalState, ProposedMove, Shelf
from roost.domain.reasons import Reason
from roost.domain.scope import EVERYTHING, Scope
from roost.journal.decisions import Approved, Vetoed, VetoLifted
from roost.store import rows
from roost.store.database import Database
from roost.store.decision_requests import Untaken
from roost.store.history import read_extent
from roost.store.narrowing import matching, within
from roost.store.queries import MoveFilter, moment
from roost.store.requests import untaken_decisions
from roost.store.tables import holds, proposals

_its = proposals.c
_PLACE = _its.round_seq, _its.place


class ShownMove(msgspec.Struct, frozen=True):
    """`to` is the likeliest node. It may also land on the `others`, and on `unnamed` more."""

    namespace: str
    pod: str
    from_: str | None = msgspec.field(name="from")
    to: str | None
    others: tuple[str, ...]
    unnamed: int
    workload: str
    why: str
    surge: bool
    downtime: bool
    downtime_advice: str | None


class Signed(msgspec.Struct, frozen=True):
    by: str
    at: datetime
    reason: str

    @classmethod
    def of(cls, consent: Consent | None) -> "Signed | None":
        return Signed(consent.by, moment(consent.at), consent.why) if consent else None


class VetoView(Signed, frozen=True):
    until: datetime
    in_force: bool
    lifted_by: str | None = None


class ProposalView(msgspec.Struct, frozen=True):
    """`detail` says why it ended, or what it waits for besides approval.

    With `pending`, its latest decision is stored, and no rebalancer has taken that yet.
    """

    id: str
    cluster: str
    goal: str
    moves: list[ShownMove]
    state: ProposalState
    detail: str
    strategy: str
    gain: float
    benefit: str
    downtime: bool
    nodes: tuple[str, ...]
    proposed_at: datetime
    expires_at: datetime
    ended_at: datetime | None
    approval: Signed | None
    veto: VetoView | None
    pending: bool = False
    replaced_by: str | None = None


class RecordedProposal(NamedTuple):
    view: ProposalView
    proposal: Proposal


class ProposalKey(NamedTuple):
    round_seq: int
    place: int


class ProposalFilter(NamedTuple):
    cluster: str | None = None
    shelf: Shelf = Shelf.OPEN
    namespace: str | None = None
    """It moves a pod of this one."""
    search: str | None = None
    scope: Scope = EVERYTHING
    """Nodes are in no namespace, so a limited one has only single moves."""


async def list_proposals(
    database: Database,
    wanted: ProposalFilter,
    wall: float,
    limit: int | None = None,
    after: ProposalKey | None = None,
) -> tuple[list[ProposalView], ProposalKey | None]:
    """Open ones in the order in which they would go, and others newest first."""
    ascending = wanted.shelf is Shelf.OPEN
    async with database.read() as connection:
        if wanted.cluster is not None:
            await read_extent(connection, wanted.cluster)
        stored = await untaken_decisions(connection, wanted.cluster)
        query = select(proposals).where(*_conditions(wanted), _on(wanted.shelf, stored, wall))
        if after is not None:
            query = query.where(tuple_(*_PLACE) > after if ascending else tuple_(*_PLACE) < after)
        order = (
            (_its.cluster, *_PLACE) if ascending else (_its.cluster, *(c.desc() for c in _PLACE))
        )
        found = (await connection.execute(query.order_by(*order).limit(limit and limit + 1))).all()
        page = found[:limit]
        views = [each.view for each in await _recorded(connection, page, stored, wall)]
    more = len(found) > len(page)
    return views, ProposalKey(page[-1].round_seq, page[-1].place) if more else None


async def list_vetoes(
    database: Database, wanted: MoveFilter, wall: float, limit: int | None = None
) -> list[ProposalView]:
    """The proposals that were vetoed in a period, newest first. A veto has no state of a move."""
    narrowed = ProposalFilter(wanted.cluster, namespace=wanted.namespace, search=wanted.search)
    query = select(proposals).where(*_conditions(narrowed), _its.vetoed_at >= (wanted.since or 0))
    if wanted.until is not None:
        query = query.where(_its.vetoed_at <= wanted.until)
    if wanted.states or wanted.workload or wanted.node or wanted.operation:
        return []
    async with database.read() as connection:
        found = await connection.execute(query.order_by(_its.vetoed_at.desc()).limit(limit))
        return [each.view for each in await _recorded(connection, found.all(), (), wall)]


async def find_proposal(
    database: Database, prefix: str, cluster: str | None, wall: float, scope: Scope = EVERYTHING
) -> RecordedProposal:
    """By its id, or the start of it."""
    named = _its.id.startswith(rows.text(prefix), autoescape=True)
    query = select(proposals).where(named, *_conditions(ProposalFilter(cluster, scope=scope)))
    async with database.read() as connection:
        if cluster is not None:
            await read_extent(connection, cluster)
        found = (await connection.execute(query.limit(2))).all()
        if not (prefix and found):
            raise NotFoundError(
                f"no proposal's id starts with {prefix[:80]!r}; `roost proposals` lists them"
            )
        if len(found) > 1:
            some = " and ".join(f"{row.id} in {row.cluster}" for row in found)
            raise InputError(f"{prefix!r} matches several proposals, such as {some}; type more")
        [row] = found
        [(view, proposal)] = await _recorded(
            connection, found, await untaken_decisions(connection, row.cluster), wall
        )
        return RecordedProposal(replace(view, replaced_by=await _latest(connection, row)), proposal)


def _conditions(wanted: ProposalFilter) -> list[ColumnElement[bool]]:
    found = [*within(wanted.scope, _its.namespace), *matching(wanted.search, _its.id, _its.names)]
    if wanted.cluster is not None:
        found.append(_its.cluster == wanted.cluster)
    if wanted.namespace:
        quoted = msgspec.json.encode(wanted.namespace).decode()
        found.append(_its.proposal.contains(f'"namespace":{quoted}', autoescape=True))
    return found


def _on(shelf: Shelf, stored: Sequence[Untaken], wall: float) -> ColumnElement[bool]:
    vetoed = _its.id.in_([s.decision.proposal for s in stored if isinstance(s.decision, Vetoed)])
    if shelf is Shelf.VETOED:
        return vetoed | ((_its.vetoed_until > wall) & _its.lifted_by.is_(None))
    is_open = _its.ended_at.is_(None) & ~vetoed
    return is_open if shelf is Shelf.OPEN else ~is_open


async def _latest(connection: AsyncConnection, row: Row[Any]) -> str | None:
    """The last proposal for the same thing, if this one ended undecided or unused."""
    if row.ended_at is None or row.state == ProposalState.STARTED:
        return None
    later = select(_its.id).where(
        _its.cluster == row.cluster, _its.subject == row.subject, _its.round_seq > row.round_seq
    )
    found: str | None = await connection.scalar(later.order_by(_its.round_seq.desc()).limit(1))
    return found


async def _recorded(
    connection: AsyncConnection, page: Sequence[Row[Any]], stored: Sequence[Untaken], wall: float
) -> list[RecordedProposal]:
    read = [(row, msgspec.json.decode(row.proposal, type=Proposal)) for row in page]
    uids = [p.moves[0].pod_uid for row, p in read if row.ended_at is None and not p.nodes]
    delayed = select(holds.c.cluster, holds.c.uid, holds.c.detail).where(
        holds.c.cluster.in_({row.cluster for row in page}),
        holds.c.uid.in_(uids),
        holds.c.reason != Reason.AWAITING_APPROVAL.value,
    )
    delays = {(hold.cluster, hold.uid): hold.detail for hold in await connection.execute(delayed)}
    found = []
    for row, proposal in read:
        view = _view(row, proposal, wall)
        if view.state.is_open and (delay := delays.get((row.cluster, proposal.subject))):
            view = replace(view, detail=delay)
        for each in stored:
            view = _as_decided(view, each) if each.cluster == view.cluster else view
        found.append(RecordedProposal(view, proposal))
    return found


def _as_decided(view: ProposalView, stored: Untaken) -> ProposalView:
    """As the journal will have it."""
    at = moment(stored.wall)
    match stored.decision:
        case Approved(names, by, why) if view.id in names and view.state is ProposalState.WAITING:
            signed = Signed(by, at, why)
            return replace(view, state=ProposalState.APPROVED, approval=signed, pending=True)
        case Vetoed(view.id, by, for_s, why=why):
            state = view.state if view.state is ProposalState.STARTED else ProposalState.VETOED
            veto = VetoView(by, at, why, moment(stored.wall + for_s), True)
            return replace(view, state=state, detail="", veto=veto, pending=True)
        case VetoLifted(view.id, by) if view.veto and view.veto.in_force:
            veto = replace(view.veto, until=at, in_force=False, lifted_by=by)
            return replace(view, veto=veto, pending=True)
    return view


def _view(row: Row[Any], proposal: Proposal, wall: float) -> ProposalView:
    approval = veto = None
    if row.approved_by is not None:
        approval = Signed(row.approved_by, moment(row.approved_at), row.approval_reason)
    if row.vetoed_by is not None:
        in_force = row.lifted_by is None and row.vetoed_until > wall
        signed = row.vetoed_by, moment(row.vetoed_at), row.veto_reason
        veto = VetoView(*signed, moment(row.vetoed_until), in_force, row.lifted_by)
    return ProposalView(
        id=row.id,
        cluster=row.cluster,
        goal=proposal.goal,
        moves=list(map(_move, proposal.moves)),
        state=ProposalState(row.state),
        detail=row.detail,
        strategy=proposal.strategy,
        gain=proposal.gain,
        benefit=proposal.benefit,
        downtime=any(move.downtime for move in proposal.moves),
        nodes=proposal.nodes,
        proposed_at=moment(proposal.at),
        expires_at=moment(proposal.expires_at),
        ended_at=None if row.ended_at is None else moment(row.ended_at),
        approval=approval,
        veto=veto,
    )


def _move(m: ProposedMove) -> ShownMove:
    route = m.from_node, m.to, m.others, m.unnamed
    way = m.surge, bool(m.downtime), m.downtime or None
    return ShownMove(m.namespace, m.pod, *route, m.workload, m.why, *way)
