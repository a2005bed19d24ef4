"""What operators ask for. The rebalancer that owns a cluster puts each request in its journal."""

from typing import Any

import msgspec
from sqlalchemy import Row, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.errors import InputError
from roost.domain.pauses import MAX_AUTHOR, MAX_REASON
from roost.domain.value import Value
from roost.store.database import Database, Lock, lock
from roost.store.decision_requests import ACTIONS, Untaken, decided_by
from roost.store.history import read_extent
from roost.store.port import Action as Action
from roost.store.port import Request
from roost.store.rows import text
from roost.store.tables import clusters, requests

_KNOWN = {action.value: action for action in Action}


async def submit(
    database: Database,
    action: Action,
    cluster: str | None,
    author: str,
    reason: str,
    wall: float,
    details: Value | None = None,
) -> int:
    """Store a request and return its id. `cluster` None is the fleet, later members too.

    Once this returns, no move is opened or sent until the request is in the journal.
    """
    if not author.strip() or len(author) > MAX_AUTHOR or len(reason) > MAX_REASON:
        raise InputError(
            f"give an author of 1 to {MAX_AUTHOR} characters and a reason of at most {MAX_REASON}"
        )
    row = insert(requests).values(
        cluster=cluster,
        action=action.value,
        author=_typed(author),
        reason=_typed(reason),
        created_wall=wall,
        details=None if details is None else msgspec.json.encode(details).decode(),
    )
    async with database.brief_write() as connection:
        # Under the lock, ids commit in order, so a reader that remembers the last one misses none.
        await lock(connection, Lock.FLEET)
        if cluster is not None:
            await read_extent(connection, _typed(cluster))
        request_id: int = (await connection.execute(row.returning(requests.c.id))).scalar_one()
    if action is Action.RETIRE:
        # Its topic may be gone, and then no rebalancer will ever take the request up.
        # A commit locks the row and then the fleet, so this must not be done under that lock.
        async with database.brief_write() as connection:
            await connection.execute(
                update(clusters).where(clusters.c.name == cluster).values(retired=True)
            )
    return request_id


_LATEST_ID = select(func.max(requests.c.id))


async def latest_id(database: Database) -> int:
    async with database.glance() as connection:
        return await connection.scalar(_LATEST_ID) or 0


async def pending(connection: AsyncConnection, cluster: str, after: int) -> list[Request]:
    binding = (requests.c.cluster == cluster) | requests.c.cluster.is_(None)
    rows = await connection.execute(
        select(requests).where(binding, requests.c.id > after).order_by(requests.c.id)
    )
    return list(map(_request, rows))


async def untaken_switches(connection: AsyncConnection) -> dict[str, list[Request]]:
    """By cluster, the pauses and resumes that are not yet in its journal."""
    binding = (requests.c.cluster == clusters.c.name) | requests.c.cluster.is_(None)
    query = (
        select(clusters.c.name, requests)
        .join(requests, binding & (requests.c.id > clusters.c.last_request))
        .where(requests.c.action.in_((Action.PAUSE, Action.RESUME)))
    )
    found: dict[str, list[Request]] = {}
    for row in await connection.execute(query.order_by(requests.c.id)):
        found.setdefault(row.name, []).append(_request(row))
    return found


async def untaken_decisions(connection: AsyncConnection, cluster: str | None) -> list[Untaken]:
    """The approvals, vetoes and orders that are not yet in the journal, in order."""
    later = (requests.c.cluster == clusters.c.name) & (requests.c.id > clusters.c.last_request)
    query = select(requests).join(clusters, later).where(requests.c.action.in_(ACTIONS.values()))
    if cluster is not None:
        query = query.where(clusters.c.name == cluster)
    return [
        Untaken(row.cluster, row.created_wall, decision)
        for row in await connection.execute(query.order_by(requests.c.id))
        if (decision := decided_by(_request(row), row.created_wall, row.created_wall))
    ]


async def before_joining(connection: AsyncConnection) -> int:
    """The last request that does not concern a new cluster: only standing fleet pauses do."""
    resumed, pauses = await _since_fleet_resumed(connection)
    return pauses[0].id - 1 if pauses else resumed


async def fleet_pauses(database: Database) -> set[str]:
    """The ids of those that a cluster would get on joining."""
    async with database.read() as connection:
        _, pauses = await _since_fleet_resumed(connection)
    return {request.pause.id for request in pauses}


async def _since_fleet_resumed(connection: AsyncConnection) -> tuple[int, list[Request]]:
    for_all = requests.c.cluster.is_(None)
    last = select(func.max(requests.c.id)).where(for_all, requests.c.action == Action.RESUME)
    resumed = await connection.scalar(last) or 0
    later = select(requests).where(
        for_all, requests.c.action == Action.PAUSE, requests.c.id > resumed
    )
    return resumed, list(map(_request, await connection.execute(later.order_by(requests.c.id))))


def _request(row: Row[Any]) -> Request:
    action = _KNOWN.get(row.action, row.action)
    return Request(row.id, action, row.author, row.reason, row.details, row.created_wall)


def _typed(value: str) -> str:
    """A command line can hold bytes that are not UTF-8."""
    return text(value.encode(errors="replace").decode())
