"""Storing a journal that was recorded elsewhere."""

from collections.abc import Iterable, Sequence

from sqlalchemy import insert, select, update

from roost.domain.errors import InputError
from roost.store.chain import Head, Link
from roost.store.database import Database
from roost.store.journal_rows import JournalRows
from roost.store.tables import clusters, snapshots
from roost.store.upkeep import rebuild_in


async def store_journal(
    database: Database, cluster: str, base: Head, packed: bytes, pages: Iterable[Sequence[Link]]
) -> None:
    """All or nothing. The cluster is stored as retired, so no rebalancer acts on it."""
    own = clusters.c.name == cluster
    async with database.write() as connection:
        if await connection.scalar(select(clusters.c.name).where(own)) is not None:
            raise InputError(
                f"the database already has a cluster named {cluster!r}; import under another "
                "name with --cluster, or into another --data-dir"
            )
        row = {"name": cluster, "retired": True, "base_seq": base.seq, "head_hash": base.hash}
        await connection.execute(insert(clusters).values(row))
        if base.seq:
            snapshot = {"cluster": cluster, "state": packed, **base._asdict()}
            await connection.execute(insert(snapshots).values(snapshot))
        head = base
        for page in pages:
            await JournalRows(cluster, head.hash, page).write(connection)
            head = page[-1].head
        ends = {"head_seq": head.seq, "head_hash": head.hash, "head_at": head.at}
        await connection.execute(update(clusters).where(own).values(ends))
        await rebuild_in(connection, cluster)
