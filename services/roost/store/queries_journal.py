"""Reading a journal for an audit: searching it, and finding what lies outside its chain."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.store.chain import Head, Link
from roost.store.tables import journal, snapshots

Connection = AsyncConnection


async def latest_links(
    connection: Connection,
    cluster: str,
    seqs: range,
    *,
    types: Sequence[str] = (),
    containing: str | None = None,
    limit: int = 1,
) -> list[Link]:
    """The last rows among `seqs` that are of one of `types` and contain a text, newest first."""
    query = select(*(journal.c[name] for name in Link._fields)).where(
        journal.c.cluster == cluster, journal.c.seq >= seqs.start, journal.c.seq < seqs.stop
    )
    if types:
        query = query.where(journal.c.type.in_(types))
    if containing is not None:
        query = query.where(journal.c.entry.contains(containing, autoescape=True))
    rows = await connection.execute(query.order_by(journal.c.seq.desc()).limit(limit))
    return [Link(*row) for row in rows]


async def last_row(connection: Connection, cluster: str) -> int:
    """The highest `seq` in the table, whatever the recorded head says."""
    query = select(func.max(journal.c.seq)).where(journal.c.cluster == cluster)
    return await connection.scalar(query) or 0


async def snapshot_heads(connection: Connection, cluster: str) -> list[Head]:
    query = select(snapshots.c.seq, snapshots.c.hash, snapshots.c.at)
    rows = await connection.execute(query.where(snapshots.c.cluster == cluster))
    return sorted(Head(*row) for row in rows)
