"""What a report adds up. The database does the adding, so that no move is read by itself."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Row, case, func, literal_column, select
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.blockers import Blocker
from roost.domain.moves import Hold, MoveState
from roost.domain.operations import Operation
from roost.domain.scope import Scope
from roost.journal.whole_nodes import OperationState, Purpose
from roost.store.history import read_extent
from roost.store.narrowing import within
from roost.store.queries_journal import link_at
from roost.store.tables import holds, journal, moves, operations, snapshots

_READY_AGAIN = moves.c.state.in_([MoveState.LANDED.value, MoveState.MISSED.value]) & (
    moves.c.replacement.is_not(None)
)
_HOLDS_PAGE = 5000

Rows = Sequence[Row[*tuple[Any, ...]]]


class Wanted(NamedTuple):
    cluster: str
    scope: Scope
    since: float
    until: float | None

    def moves(self) -> list[ColumnElement[bool]]:
        own = moves.c.cluster == self.cluster, *within(self.scope, moves.c.namespace)
        return [*own, *self.during(moves.c.opened_at)]

    def during(self, at: ColumnElement[float]) -> list[ColumnElement[bool]]:
        return [at >= self.since, *([] if self.until is None else [at <= self.until])]


class Reach(NamedTuple):
    """What a journal holds. `first_at` is None while that is nothing."""

    seqs: range
    first_at: float | None
    last_at: float
    pruned: bool


async def read_reach(connection: AsyncConnection, cluster: str) -> Reach:
    base_seq, head = await read_extent(connection, cluster)
    if base_seq:
        base = (snapshots.c.cluster == cluster) & (snapshots.c.seq == base_seq)
        first_at = await connection.scalar(select(snapshots.c.at).where(base))
    else:
        first_at = await time_of(connection, cluster, 1) or None
    return Reach(range(base_seq + 1, head.seq + 1), first_at, head.at, base_seq > 0)


async def time_of(connection: AsyncConnection, cluster: str, seq: int) -> float:
    link = await link_at(connection, cluster, seq)
    return link.at if link else 0


async def seqs_during(connection: AsyncConnection, wanted: Wanted, seqs: range) -> range:
    """By halving: entries are in the order of time, and only their numbers have an index."""

    async def first(limit: float, *, after: bool) -> int:
        low, high = seqs.start, seqs.stop
        while low < high:
            at = await time_of(connection, wanted.cluster, middle := (low + high) // 2)
            reached = at > limit if after else at >= limit
            low, high = (low, middle) if reached else (middle + 1, high)
        return low

    stop = seqs.stop if wanted.until is None else await first(wanted.until, after=True)
    return range(await first(wanted.since, after=False), stop)


async def count_moves(connection: AsyncConnection, wanted: Wanted) -> Rows:
    """`unmarked` were evicted by release 0.1.0, which did not say which moves meant downtime."""
    evicted, keys = moves.c.evicted_at, (moves.c.namespace, moves.c.strategy, moves.c.state)
    waited = case((_READY_AGAIN & moves.c.surge.is_(None), moves.c.ended_at - evicted))
    query = select(
        *keys,
        func.count().label("moves"),
        func.count(evicted).label("evicted"),
        func.count(case((moves.c.surge.is_not(None), evicted))).label("surged"),
        func.count(case((moves.c.operation.is_(None), evicted))).label("unmarked"),
        func.count(waited).label("waits"),
        func.coalesce(func.sum(waited), 0).label("waited_s"),
    )
    return (await connection.execute(query.where(*wanted.moves()).group_by(*keys))).all()


async def count_by_time(connection: AsyncConnection, wanted: Wanted, step_s: int) -> Rows:
    # Postgres would take a parameter in the columns and in GROUP BY for two.
    step = func.floor(moves.c.opened_at / literal_column(f"{step_s:d}")).label("step")
    query = select(step, moves.c.state, func.count().label("moves")).where(*wanted.moves())
    return (await connection.execute(query.group_by(step, moves.c.state))).all()


async def sum_downtime(connection: AsyncConnection, wanted: Wanted, last_at: float) -> Rows:
    """By workload: from the executor's word that it has evicted, to the end of the move."""
    outcome = (journal.c.cluster == moves.c.cluster) & (journal.c.seq == moves.c.outcome_seq)
    began = case((journal.c.at < moves.c.evicted_at, journal.c.at), else_=moves.c.evicted_at)
    lasted = func.coalesce(moves.c.ended_at, last_at) - began
    query = select(
        moves.c.namespace,
        moves.c.workload,
        func.count().label("moves"),
        func.sum(lasted).label("seconds"),
        func.count(case((~_READY_AGAIN, 1))).label("unended"),
        func.max(moves.c.downtime).label("advice"),
    ).select_from(moves.outerjoin(journal, outcome))
    down = moves.c.downtime.is_not(None), moves.c.evicted_at.is_not(None)
    query = query.where(*wanted.moves(), *down).group_by(moves.c.namespace, moves.c.workload)
    return (await connection.execute(query)).all()


async def done_operations(connection: AsyncConnection, wanted: Wanted) -> list[Operation]:
    query = select(operations.c.operation).where(
        operations.c.cluster == wanted.cluster,
        operations.c.state == OperationState.DONE.value,
        operations.c.purpose != Purpose.ANSWER.value,
        *wanted.during(operations.c.ended_at),
    )
    return [msgspec.json.decode(text, type=Operation) for text in await connection.scalars(query)]


async def current_holds(connection: AsyncConnection, wanted: Wanted) -> AsyncIterator[list[Hold]]:
    names = "uid", "namespace", "pod", "node", "workload", "strategy", "reason", "detail", "blocker"
    query = select(*(holds.c[name] for name in names)).where(
        holds.c.cluster == wanted.cluster, *within(wanted.scope, holds.c.namespace)
    )
    decode = msgspec.json.Decoder(Blocker).decode
    for page in (await connection.execute(query)).partitions(_HOLDS_PAGE):
        yield [replace(Hold(*row[:-1]), blocker=row[-1] and decode(row[-1])) for row in page]
