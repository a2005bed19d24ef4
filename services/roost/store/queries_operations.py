"""Reading the record of operations on whole nodes."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Row, ScalarSelect, exists, func, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.moves import MoveState
from roost.domain.operations import Operation
from roost.journal.whole_nodes import OperationState, Purpose
from roost.store.database import Database
from roost.store.queries import MoveFilter, MoveKey, conditions_of, moment, read_page
from roost.store.tables import moves, operations

_ITS_MOVES = (moves.c.cluster == operations.c.cluster) & (moves.c.operation == operations.c.id)
_NEWEST_FIRST = (operations.c.opened_at.desc(), operations.c.id.desc())


def _count(condition: ColumnElement[bool]) -> ScalarSelect[int]:
    return select(func.count()).where(_ITS_MOVES, condition).correlate(operations).scalar_subquery()


_SUMMARY = select(
    *(column for column in operations.c if column.name != "operation"),
    _count(moves.c.evicted_at.is_not(None)).label("evicted"),
    _count(moves.c.state == MoveState.LANDED.value).label("landed"),
)


class NodeOperation(msgspec.Struct, frozen=True):
    """`evicted` and `landed` count its moves. Pods that come later can add to those planned."""

    id: str
    cluster: str
    strategy: str
    purpose: Purpose
    goal: str
    nodes: list[str]
    state: OperationState
    detail: str
    planned_moves: int
    evicted: int
    landed: int
    opened_at: datetime
    ended_at: datetime | None


class RecordedOperation(NamedTuple):
    view: NodeOperation
    operation: Operation
    round_seq: int
    changed_seq: int


async def list_operations(
    database: Database,
    wanted: MoveFilter,
    limit: int | None = None,
    after: MoveKey | None = None,
    *,
    only_open: bool = False,
) -> tuple[list[NodeOperation], MoveKey | None]:
    """As `list_moves`. What only a move has, one of the operation's moves must have."""
    query = _SUMMARY.where(*_conditions(wanted)).order_by(*_NEWEST_FIRST)
    if only_open:
        query = query.where(operations.c.ended_at.is_(None))
    if after is not None:
        query = query.where(tuple_(operations.c.opened_at, operations.c.id) < after)
    page, key = await read_page(database, query, wanted.cluster, limit)
    return [_view(row) for row in page], key


async def operations_by_id(
    connection: AsyncConnection, cluster: str | None, prefix: str, limit: int
) -> list[RecordedOperation]:
    wanted = _conditions(MoveFilter(cluster, operation=prefix))
    query = _SUMMARY.add_columns(operations.c.operation).where(*wanted)
    return [
        RecordedOperation(
            _view(r), msgspec.json.decode(r.operation, type=Operation), r.round_seq, r.changed_seq
        )
        for r in await connection.execute(query.order_by(*_NEWEST_FIRST).limit(limit))
    ]


def _conditions(wanted: MoveFilter) -> Iterator[ColumnElement[bool]]:
    if wanted.cluster is not None:
        yield operations.c.cluster == wanted.cluster
    if wanted.operation:
        yield operations.c.id.startswith(wanted.operation, autoescape=True)
    if wanted.since is not None:
        yield operations.c.opened_at >= wanted.since
    if wanted.until is not None:
        yield operations.c.opened_at <= wanted.until
    of_a_move = MoveFilter(None, wanted.namespace, wanted.workload, wanted.node, wanted.states)
    has_move = exists().where(_ITS_MOVES, *conditions_of(of_a_move))
    if wanted.namespace or wanted.workload or wanted.states:
        yield has_move
    elif wanted.node:
        quoted = msgspec.json.encode(wanted.node).decode()
        yield has_move | operations.c.nodes.contains(quoted, autoescape=True)


def _view(row: Row[*tuple[Any, ...]]) -> NodeOperation:
    return NodeOperation(
        id=row.id,
        cluster=row.cluster,
        strategy=row.strategy,
        purpose=Purpose(row.purpose),
        goal=row.goal,
        nodes=msgspec.json.decode(row.nodes, type=list[str]),
        state=OperationState(row.state),
        detail=row.detail or row.refusal or "",
        planned_moves=row.planned_moves,
        evicted=row.evicted,
        landed=row.landed,
        opened_at=moment(row.opened_at),
        ended_at=None if row.ended_at is None else moment(row.ended_at),
    )
