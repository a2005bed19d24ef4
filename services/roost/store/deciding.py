"""A person approves, vetoes or orders a move. The command line and the API check it alike."""

import secrets
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import select

from roost.domain.durations import format_duration, format_moment, parse_duration
from roost.domain.errors import ConflictError, InputError, NotFoundError
from roost.domain.orders import MoveOrder
from roost.domain.proposals import ProposalState
from roost.journal.decisions import Approved, Decided, Ordered, VetoLifted, veto_of
from roost.store import rows
from roost.store.database import Database
from roost.store.decision_requests import ACTIONS
from roost.store.queries_proposals import ProposalView, RecordedProposal, find_proposal
from roost.store.requests import submit
from roost.store.status import list_clusters
from roost.store.tables import nodes, placements

LONGEST_S = 366 * 86400


class Signature(NamedTuple):
    by: str
    why: str
    wall: float


class Wanted(NamedTuple):
    namespace: str
    pod: str
    to: str | None
    stay_s: float
    allow_downtime: bool = False


def parse_lasting(text: str) -> float:
    """How long a veto or a stay lasts."""
    if (seconds := parse_duration(text)) > LONGEST_S:
        raise InputError(f"{text[:60]!r} is longer than {format_duration(LONGEST_S)}")
    return seconds


def why_not_approvable(view: ProposalView) -> str | None:
    """Approving twice is no fault, and changes nothing."""
    if view.state.is_open:
        return None
    if view.state is ProposalState.STARTED:
        return f"proposal {view.id} has started already"
    if view.veto and view.veto.in_force:
        return f"{view.veto.by} has vetoed proposal {view.id}; lift that for a new one to come"
    said = {ProposalState.CHANGED: "has changed", ProposalState.EXPIRED: "has expired"}
    text = f"proposal {view.id} {said.get(view.state, f'was {view.state}')}"
    text += f": {view.detail}" if view.detail else ""
    return f"{text}. Proposal {view.replaced_by} has taken its place" if view.replaced_by else text


async def approve(database: Database, views: Sequence[ProposalView], signed: Signature) -> None:
    """These and no others, whatever is proposed meanwhile. If one cannot be approved, none is."""
    if why := next(filter(None, map(why_not_approvable, views)), None):
        raise ConflictError(why)
    waiting = (view for view in views if view.state is ProposalState.WAITING)
    for cluster, its in groupby(sorted(waiting, key=lambda v: v.cluster), lambda v: v.cluster):
        names = tuple(dict.fromkeys(view.id for view in its))
        await _submit(database, cluster, Approved(names, ""), signed)


async def veto(
    database: Database, found: RecordedProposal, for_s: float, signed: Signature
) -> ProposalView:
    """It holds even if the proposal has been replaced since it was seen."""
    view, proposal = found
    if for_s < 1:
        raise InputError("a veto lasts at least 1s")
    if (first := view.veto) and first.in_force and first.until.timestamp() > signed.wall + for_s:
        until = format_moment(first.until.timestamp())
        raise ConflictError(
            f"{first.by} has vetoed proposal {view.id} until {until}; lift that to shorten it"
        )
    await _check_in_time(database, view, signed.wall)
    await _submit(database, view.cluster, veto_of(proposal, "", for_s), signed)
    # No move opens once the request is stored, but one may have just before.
    view, _ = await find_proposal(database, view.id, view.cluster, signed.wall)
    await _check_in_time(database, view, signed.wall)
    return view


async def _check_in_time(database: Database, view: ProposalView, wall: float) -> None:
    """An operation on whole nodes can be stopped between its moves."""
    latest, which = view, f"proposal {view.id}"
    if view.replaced_by:
        latest = (await find_proposal(database, view.replaced_by, view.cluster, wall)).view
        which = f"proposal {latest.id}, which took the place of {view.id},"
    if latest.state is ProposalState.STARTED and not view.nodes:
        raise ConflictError(f"{which} has started already, so it is too late for a veto")


async def lift_veto(database: Database, view: ProposalView, signed: Signature) -> ProposalView:
    if not (view.veto and view.veto.in_force):
        raise ConflictError(f"no veto of proposal {view.id} is in force")
    await _submit(database, view.cluster, VetoLifted(view.id, ""), signed)
    return (await find_proposal(database, view.id, view.cluster, signed.wall)).view


async def order_move(database: Database, cluster: str, wanted: Wanted, signed: Signature) -> str:
    """Gives the order's id. It is for the pod that has this name now."""
    await _check_served(database, cluster, signed.wall)
    namespace, pod, to, stay_s, allow_downtime = wanted
    named = (placements.c.namespace == rows.text(namespace)) & (placements.c.pod == rows.text(pod))
    async with database.read() as connection:
        uids = select(placements.c.uid).where(placements.c.cluster == cluster, named)
        if (uid := await connection.scalar(uids)) is None:
            raise NotFoundError(f"there is no pod {namespace[:70]}/{pod[:260]} in {cluster}")
        known = select(nodes.c.name).where(nodes.c.cluster == cluster)
        if to is not None and not await connection.scalar(
            known.where(nodes.c.name == rows.text(to))
        ):
            raise NotFoundError(f"there is no node {to[:260]!r} in {cluster}")
    name = secrets.token_hex(8)
    order = MoveOrder(name, namespace, pod, uid, to, "", "", stay_s, allow_downtime)
    await _submit(database, cluster, Ordered(order), signed)
    return name


async def _check_served(database: Database, cluster: str, wall: float) -> None:
    """Release 0.1.0 takes any request that is not a pause for a resume. It makes no proposals, and
    takes on no cluster after a migration, so only an order could reach it."""
    [view] = await list_clusters(database, wall, cluster)
    if not view.fresh:
        raise ConflictError(f"nothing moves in {cluster} now: {view.waiting}")
    if view.approval is None:
        raise ConflictError(f"the rebalancer of {cluster} is too old for ordered moves; upgrade it")


async def _submit(database: Database, cluster: str, decision: Decided, signed: Signature) -> None:
    """The request's own columns say who and why."""
    await submit(database, ACTIONS[type(decision)], cluster, *signed, details=decision)
