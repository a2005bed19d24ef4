"""What the journals take on disk, by the database's own measure. Each entry is weighed once."""

import contextlib
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, LargeBinary, Table, cast, func, literal, select
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.store.database import Database, DiskFullError, is_postgres, sqlite_bytes
from roost.store.history import read_extent
from roost.store.rows import upsert
from roost.store.tables import clusters, fact_runs, journal, metadata, snapshots, weights

UNSERVED_S = 300
_ROWS_AT_ONCE = 100_000
_ROW_HEADER, _INDEX_HEADER = 28, 12
"""Postgres's, with the pointer to each."""


class Span(NamedTuple):
    """A snapshot and the entries up to the next. A journal is cut only between spans."""

    seq: int
    """The snapshot's, or 0 for the journal's beginning."""
    at: float
    snapshot_bytes: int
    entry_bytes: int

    @property
    def size(self) -> int:
        return self.snapshot_bytes + self.entry_bytes


class Weighed(NamedTuple):
    spans: list[Span]
    """The oldest first. There is always one."""
    entries: int
    head_at: float

    @property
    def size(self) -> int:
        return sum(span.size for span in self.spans)


async def weigh(database: Database, cluster: str) -> Weighed:
    async with database.read() as connection:
        base_seq, head = await read_extent(connection, cluster)
        kept = select(snapshots.c.seq, snapshots.c.at, _row_bytes(connection, snapshots)).where(
            snapshots.c.cluster == cluster, snapshots.c.seq >= base_seq
        )
        starts = [tuple(row) for row in await connection.execute(kept.order_by(snapshots.c.seq))]
        rows = await connection.execute(select(weights).where(weights.c.cluster == cluster))
        known = {row.after_seq: (row.last_seq, row.bytes) for row in rows}
    if not starts or starts[0][0] > base_seq:
        starts.insert(0, (base_seq, 0.0, 0))
    spans = []
    ends = [*(seq for seq, _, _ in starts[1:]), head.seq]
    for (seq, at, own), end in zip(starts, ends, strict=True):
        last, size = known.get(seq, (seq, 0))
        if last > end:  # A snapshot has split it since.
            last, size = seq, 0
        if last < end:
            size += await _entry_bytes(database, cluster, last, end)
            await _remember(database, cluster, seq, end, size)
        spans.append(Span(seq, at, own, size))
    return Weighed(spans, head.seq - base_seq, head.at)


async def sizes(database: Database) -> dict[str, int]:
    """Every cluster's, as it was last weighed."""
    async with database.read() as connection:
        found = dict.fromkeys(await connection.scalars(select(clusters.c.name)), 0)
        for table, seq, size in (
            (weights, weights.c.after_seq, weights.c.bytes),
            (snapshots, snapshots.c.seq, _row_bytes(connection, snapshots)),
        ):
            kept = (table.c.cluster == clusters.c.name) & (seq >= clusters.c.base_seq)
            summed = select(clusters.c.name, func.sum(size)).where(kept).group_by(clusters.c.name)
            for name, total in await connection.execute(summed):
                found[name] += int(total)
    return found


async def to_look_after(database: Database, own: Collection[str], wall: float) -> list[str]:
    """These clusters, and those that no rebalancer serves: their journals take room too."""
    async with database.read() as connection:
        rows = await connection.execute(select(clusters.c.name, clusters.c.status_wall))
    return sorted(name for name, seen in rows if name in own or (seen or 0) < wall - UNSERVED_S)


async def entries_ever(database: Database) -> int:
    async with database.brief_read() as connection:
        return int(await connection.scalar(select(func.sum(clusters.c.head_seq))) or 0)


class Files(NamedTuple):
    size: int
    in_use: int | None
    """Without what pruning has freed. Postgres could tell only by reading everything."""


async def files(database: Database) -> Files:
    async with database.read() as connection:
        if is_postgres(connection):
            each = (func.pg_total_relation_size(func.to_regclass(t)) for t in metadata.tables)
            return Files(sum(filter(None, (await connection.execute(select(*each))).one())), None)
        size = await sqlite_bytes(connection, "page_count")
        return Files(size, size - await sqlite_bytes(connection, "freelist_count"))


async def _entry_bytes(database: Database, cluster: str, after: int, last: int) -> int:
    size = 0
    for start in range(after, last, _ROWS_AT_ONCE):
        async with database.read() as connection:
            for table in journal, fact_runs:
                among = table.c.seq.between(start + 1, min(start + _ROWS_AT_ONCE, last))
                summed = select(func.sum(_row_bytes(connection, table)))
                size += (
                    await connection.scalar(summed.where(table.c.cluster == cluster, among)) or 0
                )
    return int(size)


async def _remember(database: Database, cluster: str, after: int, last: int, size: int) -> None:
    row = {"cluster": cluster, "after_seq": after, "last_seq": last, "bytes": size}
    with contextlib.suppress(DiskFullError):  # That is when pruning must go on.
        async with database.brief_write() as connection:
            await upsert(connection, weights, [row])


def _row_bytes(connection: AsyncConnection, table: Table) -> ColumnElement[Any]:
    """As stored, which may be compressed, and with its key once more for the index."""
    size: ColumnElement[Any] = literal(_ROW_HEADER + _INDEX_HEADER)
    for column in *table.columns, *table.primary_key.columns:
        if is_postgres(connection):
            stored = func.pg_column_size(column)
        else:
            is_blob = isinstance(column.type, LargeBinary)
            stored = func.length(column if is_blob else cast(column, LargeBinary))
        size += func.coalesce(stored, 0)
    return size
