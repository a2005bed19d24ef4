"""What operators ask for. The rebalancer that owns a cluster puts each request in its journal."""

import msgspec
from sqlalchemy import func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.errors import InputError
from roost.domain.value import Value
from roost.store.database import Database, Lock, lock
from roost.store.history import read_extent
from roost.store.port import Action as Action
from roost.store.port import Request
from roost.store.rows import text
from roost.store.tables import clusters, requests

MAX_AUTHOR = 200
MAX_REASON = 1000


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


async def latest_id(database: Database) -> int:
    async with database.brief_read() as connection:
        return await connection.scalar(select(func.max(requests.c.id))) or 0


async def pending(connection: AsyncConnection, cluster: str, after: int) -> list[Request]:
    binding = (requests.c.cluster == cluster) | requests.c.cluster.is_(None)
    rows = await connection.execute(
        select(requests).where(binding, requests.c.id > after).order_by(requests.c.id)
    )
    return [
        Request(r.id, _KNOWN.get(r.action, r.action), r.author, r.reason, r.details) for r in rows
    ]


async def before_joining(connection: AsyncConnection) -> int:
    """The last request that does not concern a new cluster: only a standing fleet pause does."""
    for_all = requests.c.cluster.is_(None) & requests.c.action.in_(_KNOWN)
    latest = select(requests).where(for_all).order_by(requests.c.id.desc())
    row = (await connection.execute(latest.limit(1))).first()
    if row is None:
        return 0
    return int(row.id - 1 if row.action == Action.PAUSE else row.id)


def _typed(value: str) -> str:
    """A command line can hold bytes that are not UTF-8."""
    return text(value.encode(errors="replace").decode())
