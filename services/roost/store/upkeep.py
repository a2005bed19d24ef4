"""Pruning a journal to a snapshot, and rebuilding the queryable tables from it."""

from sqlalchemy import ColumnElement, Table, delete, exists, func, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.journal.decisions import Approved
from roost.journal.entries import Entry
from roost.journal.state import Book, State
from roost.store.chain import Head
from roost.store.database import Database
from roost.store.history import (
    check_end,
    checked_entries,
    read_base,
    read_extent,
)
from roost.store.projections import OPEN_STATES, Projection
from roost.store.queries_journal import RUN_END, read_links
from roost.store.tables import (
    clusters,
    fact_runs,
    holds,
    journal,
    moves,
    nodes,
    operations,
    orders,
    placements,
    proposals,
    samples,
    snapshots,
    weights,
)

_PRUNE_ENTRIES = 5_000
"""In one transaction, so that the cluster's own commits are not kept waiting."""


async def prune(database: Database, cluster: str, retention_s: float) -> int:
    """Drop what precedes the last snapshot older than `retention_s`; return the entries dropped.

    Age is counted back from the journal's last entry, so the hub's clock cannot empty it.
    """
    async with database.brief_read() as connection:
        head = (await read_extent(connection, cluster)).head
        old = (snapshots.c.cluster == cluster) & (snapshots.c.at <= head.at - retention_s)
        seq = await connection.scalar(select(func.max(snapshots.c.seq)).where(old))
    return await prune_to(database, cluster, seq or 0)


async def prune_to(database: Database, cluster: str, seq: int) -> int:
    """Drop what precedes the snapshot at `seq`, and whatever an earlier pruning left undone."""
    async with database.brief_write(patient=True) as connection:
        base_seq = await _raise_base(connection, cluster, seq)
    single = await _drop(database, cluster, journal, journal.c.seq, base_seq)
    return single + await _drop(database, cluster, fact_runs, RUN_END, base_seq)


async def _drop(
    database: Database, cluster: str, table: Table, end: ColumnElement[int], base_seq: int
) -> int:
    """The rows whose entries `end` by the base. Returns the number of those entries."""
    old = table.c.cluster == cluster, table.c.seq <= base_seq, end <= base_seq
    dropped = 0
    while True:
        async with database.brief_write() as connection:
            first = await connection.scalar(select(func.min(table.c.seq)).where(*old))
            if first is None:
                return dropped
            oldest = delete(table).where(*old, table.c.seq <= first + _PRUNE_ENTRIES)
            dropped += sum(await connection.scalars(oldest.returning(end - table.c.seq + 1)))


async def _raise_base(connection: AsyncConnection, cluster: str, seq: int) -> int:
    extent = await read_extent(connection, cluster)
    own = snapshots.c.cluster == cluster
    wanted = select(snapshots.c.seq, snapshots.c.at).where(
        own, snapshots.c.seq > extent.base_seq, snapshots.c.seq == seq
    )
    base = (await connection.execute(wanted)).first()
    if base is None:
        return extent.base_seq
    behind = (clusters.c.name == cluster) & (clusters.c.base_seq < base.seq)
    # The sample in force at the base stays.
    in_force = select(func.max(samples.c.at)).where(
        samples.c.cluster == cluster, samples.c.at <= int(base.at)
    )
    # An operation's moves stay for as long as it does, or its progress would go back.
    of_an_operation = exists().where(
        operations.c.cluster == cluster, operations.c.id == moves.c.operation
    )
    for statement in (
        update(clusters).where(behind).values(base_seq=base.seq),
        delete(snapshots).where(own, snapshots.c.seq < base.seq),
        delete(weights).where(weights.c.cluster == cluster, weights.c.after_seq < base.seq),
        delete(operations).where(
            operations.c.cluster == cluster,
            operations.c.changed_seq <= base.seq,
            operations.c.ended_at.is_not(None),
        ),
        delete(moves).where(
            moves.c.cluster == cluster,
            moves.c.changed_seq <= base.seq,
            moves.c.state.not_in(OPEN_STATES),
            ~of_an_operation,
        ),
        *(
            delete(table).where(
                table.c.cluster == cluster,
                table.c.changed_seq <= base.seq,
                table.c.ended_at.is_not(None),
                *more,
            )
            for table, *more in (
                (orders,),
                (proposals, func.coalesce(proposals.c.vetoed_until, 0) <= base.at),
            )
        ),
        delete(samples).where(
            samples.c.cluster == cluster, samples.c.at < in_force.correlate(None).scalar_subquery()
        ),
    ):
        await connection.execute(statement)
    return int(base.seq)


async def rebuild(database: Database, cluster: str) -> int:
    """Fill the projected tables anew. Returns the number of entries read."""
    async with database.write() as connection:
        # The row lock makes the cluster's rebalancer wait.
        await connection.execute(
            select(clusters).where(clusters.c.name == cluster).with_for_update()
        )
        return await rebuild_in(connection, cluster)


async def rebuild_in(connection: AsyncConnection, cluster: str) -> int:
    base_seq, last = await read_extent(connection, cluster)
    state, head = await read_base(connection, cluster, base_seq)
    for table in (nodes, placements, holds):
        await connection.execute(delete(table).where(table.c.cluster == cluster))
    for table in (moves, operations, proposals, orders):
        await connection.execute(
            delete(table).where(table.c.cluster == cluster, table.c.round_seq > base_seq)
        )
    await _seed(connection, cluster, state, head)
    async for page in read_links(connection, cluster, head.seq, last.seq):
        projection = Projection(cluster)
        for link, entry in checked_entries(cluster, head, page):
            projection.add(link.seq, entry)
            head = link.head
        await projection.write(connection)
    check_end(cluster, head, last)
    return last.seq - base_seq


async def _seed(connection: AsyncConnection, cluster: str, state: State, base: Head) -> None:
    projection = Projection(cluster)
    for fact in state.cluster.all_facts():
        projection.put_fact(fact)
    for hold in state.book.held.values():
        projection.put_hold(hold)
    # A row whose round was pruned knows more than the snapshot does, so it is kept.
    kept = set(await connection.scalars(select(moves.c.id).where(moves.c.cluster == cluster)))
    for open_move in state.book.open.values():
        if open_move.move.id not in kept:
            projection.put_open_move(open_move, base.seq)
    open_at_base = (operations.c.cluster == cluster) & (
        operations.c.ended_at.is_(None) | (operations.c.changed_seq > base.seq)
    )
    reopen = update(operations).where(open_at_base).values(ended_at=None)
    kept = set(await connection.scalars(reopen.returning(operations.c.id)))
    for name, current in state.book.operations.items():
        projection.operations.put_open(current, base.seq, has_row=name in kept)
    await _seed_decisions(connection, projection, cluster, state.book, base)
    await projection.write(connection)


async def _seed_decisions(
    connection: AsyncConnection, projection: Projection, cluster: str, book: Book, base: Head
) -> None:
    """Only those that have no row, as after an import."""
    kept = {
        name
        for table in (proposals, orders)
        for name in await connection.scalars(select(table.c.id).where(table.c.cluster == cluster))
    }
    for name in book.proposals.keys() - kept:
        projection.decisions.put_proposal(book.proposals[name], base.seq)
        if said := book.consents.get(name):
            projection.add(base.seq, Entry(said.at, Approved((name,), said.by, said.why)))
    for name in book.orders.keys() - kept:
        projection.decisions.put_order(book.orders[name], base.seq, base.at)
