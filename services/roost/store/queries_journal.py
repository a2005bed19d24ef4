"""Finding entries in both of the journal's tables. Nothing here checks the chain."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence

from sqlalchemy import ColumnElement, Integer, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.store.chain import Head, Link
from roost.store.database import is_postgres
from roost.store.runs import CHECK_BYTES, FACT_TYPES, LONGEST_RUN, Run, subject_tag, unpack
from roost.store.tables import fact_runs, journal, snapshots

Connection = AsyncConnection

RUN_END = fact_runs.c.seq + func.length(fact_runs.c.checks, type_=Integer) // CHECK_BYTES - 1
"""The `seq` of a run's last entry."""

_PAGE = 5000
_LINKS = select(*(journal.c[name] for name in Link._fields))
_RUNS = select(*(fact_runs.c[name] for name in Run._fields))


async def read_links(
    connection: Connection, cluster: str, after: int, last: int
) -> AsyncIterator[list[Link]]:
    """Pages of the entries with `after < seq <= last`."""
    for start in range(after + 1, last + 1, _PAGE):
        seqs = range(start, min(start + _PAGE, last + 1))
        single = await connection.execute(_LINKS.where(*_rows_among(cluster, seqs)))
        runs = await connection.execute(_RUNS.where(*_runs_among(cluster, seqs)))
        facts = await asyncio.to_thread(_links_in, [Run(*row) for row in runs], seqs)
        yield sorted([*(Link(*row) for row in single), *facts])


async def link_at(connection: Connection, cluster: str, seq: int) -> Link | None:
    return next(iter(await latest_links(connection, cluster, range(seq, seq + 1))), None)


async def latest_links(
    connection: Connection,
    cluster: str,
    seqs: range,
    *,
    types: Sequence[str] = (),
    containing: str = "",
    is_subject: bool = False,
    limit: int = 1,
) -> list[Link]:
    """The last entries among `seqs` that are of one of `types` and contain a text, newest first.

    Say so if the text `is_subject` of the facts that are wanted: then only their runs are opened.
    """
    query = _LINKS.where(*_rows_among(cluster, seqs))
    if types:
        query = query.where(journal.c.type.in_(types))
    if containing:
        query = query.where(journal.c.entry.contains(containing, autoescape=True))
    rows = await connection.execute(query.order_by(journal.c.seq.desc()).limit(limit))
    found = [Link(*row) for row in rows]
    if types and FACT_TYPES.isdisjoint(types):
        return found
    if len(found) == limit:
        seqs = range(found[-1].seq + 1, seqs.stop)
    facts: list[Link] = []
    async for runs in _latest_runs(connection, cluster, seqs, containing if is_subject else ""):
        for link in await asyncio.to_thread(_links_in, runs, seqs):
            if link.type in (types or FACT_TYPES) and containing in link.entry:
                facts.append(link)
        if len(facts) >= limit:
            break
    return sorted(found + facts, reverse=True)[:limit]


async def last_row(connection: Connection, cluster: str) -> int:
    """The highest `seq` that is stored, whatever the recorded head says."""
    single = select(func.max(journal.c.seq)).where(journal.c.cluster == cluster)
    run = select(RUN_END).where(fact_runs.c.cluster == cluster).order_by(fact_runs.c.seq.desc())
    return max([await connection.scalar(query) or 0 for query in (single, run.limit(1))])


async def snapshot_heads(connection: Connection, cluster: str) -> list[Head]:
    query = select(snapshots.c.seq, snapshots.c.hash, snapshots.c.at)
    rows = await connection.execute(query.where(snapshots.c.cluster == cluster))
    return sorted(Head(*row) for row in rows)


async def _latest_runs(
    connection: Connection, cluster: str, seqs: range, subject: str
) -> AsyncIterator[list[Run]]:
    """Pages that grow, since most searches end in the first."""
    query = _RUNS.where(*_runs_among(cluster, seqs)).order_by(fact_runs.c.seq.desc())
    if subject:
        find = func.pg_catalog.position if is_postgres(connection) else func.instr
        query = query.where(find(fact_runs.c.checks, subject_tag(subject)) > 0)
    before, count = seqs.stop, 2
    while seqs:
        rows = await connection.execute(query.where(fact_runs.c.seq < before).limit(count))
        runs = [Run(*row) for row in rows]
        yield runs
        if len(runs) < count:
            return
        before = runs[-1].seq
        count = min(2 * count, 1 + _PAGE * count // (1 + sum(len(run.seqs) for run in runs)))


def _rows_among(cluster: str, seqs: range) -> list[ColumnElement[bool]]:
    return [journal.c.cluster == cluster, journal.c.seq >= seqs.start, journal.c.seq < seqs.stop]


def _runs_among(cluster: str, seqs: range) -> list[ColumnElement[bool]]:
    near = fact_runs.c.seq > seqs.start - LONGEST_RUN, fact_runs.c.seq < seqs.stop
    return [fact_runs.c.cluster == cluster, *near, seqs.start <= RUN_END]


def _links_in(runs: Iterable[Run], seqs: range) -> list[Link]:
    return [link for run in runs for link in unpack(run) if link.seq in seqs]
