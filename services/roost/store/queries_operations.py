"""Reading the record of operations on whole nodes."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import (
    ColumnElement,
    Row,
    ScalarSelect,
    Select,
    exists,
    false,
    func,
    or_,
    select,
    tuple_,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.moves import MoveState
from roost.domain.operations import Operation
from roost.domain.scope import EVERYTHING, Scope
from roost.journal.whole_nodes import OperationState, Purpose, planned_moves, refusal_in
from roost.store.database import Database
from roost.store.narrowing import matching, within
from roost.store.queries import MoveFilter, MoveKey, conditions_of, moment, read_page
from roost.store.tables import moves, operations

_ITS_MOVES = (moves.c.cluster == operations.c.cluster) & (moves.c.operation == operations.c.id)
_NEWEST_FIRST = (operations.c.opened_at.desc(), operations.c.id.desc())


def _summary(scope: Scope, *, whole: bool = False) -> Select[Any]:
    """A limited scope needs the `whole` operation too, to count its own part of it."""

    def count(condition: ColumnElement[bool]) -> ScalarSelect[int]:
        its = select(func.count()).where(_ITS_MOVES, condition, *within(scope, moves.c.namespace))
        return its.correlate(operations).scalar_subquery()

    return select(
        *(each for each in operations.c if each.name != "operation" or whole or scope.limited),
        count(moves.c.evicted_at.is_not(None)).label("evicted"),
        count(moves.c.state == MoveState.LANDED.value).label("landed"),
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
    decided_by: str | None = None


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
    query = _summary(wanted.scope).where(*_conditions(wanted)).order_by(*_NEWEST_FIRST)
    if only_open:
        query = query.where(operations.c.ended_at.is_(None))
    if after is not None:
        query = query.where(tuple_(operations.c.opened_at, operations.c.id) < after)
    page, key = await read_page(database, query, wanted.cluster, limit)
    return [_view(row, wanted.scope) for row in page], key


async def operations_by_id(
    connection: AsyncConnection,
    cluster: str | None,
    prefix: str,
    limit: int,
    scope: Scope = EVERYTHING,
) -> list[RecordedOperation]:
    wanted = _conditions(MoveFilter(cluster, operation=prefix, scope=scope))
    query = _summary(scope, whole=True).where(*wanted)
    return [
        RecordedOperation(
            _view(r, scope),
            msgspec.json.decode(r.operation, type=Operation),
            r.round_seq,
            r.changed_seq,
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
    if wanted.scope.limited:
        yield _concerns(wanted.scope)
    yield from _search(wanted)
    of_a_move = MoveFilter(
        None, wanted.namespace, wanted.workload, wanted.node, wanted.states, scope=wanted.scope
    )
    has_move = exists().where(_ITS_MOVES, *conditions_of(of_a_move))
    if wanted.namespace or wanted.workload or wanted.states:
        yield has_move
    elif wanted.node:
        quoted = msgspec.json.encode(wanted.node).decode()
        yield has_move | operations.c.nodes.contains(quoted, autoescape=True)


def _concerns(scope: Scope) -> ColumnElement[bool]:
    """It moves a pod of the scope, plans to, is held up by one, or makes room for one."""
    named = (
        operations.c.operation.contains(f'"namespace":"{namespace}"')
        | operations.c.goal.contains(f" for {namespace}/")
        for namespace in scope.namespaces or ()
    )
    return or_(false(), *named, exists().where(_ITS_MOVES, *within(scope, moves.c.namespace)))


def _search(wanted: MoveFilter) -> list[ColumnElement[bool]]:
    its = operations.c
    sentences = () if wanted.scope.limited else (its.goal, its.detail, its.refusal)
    names = func.replace(func.replace(func.replace(its.nodes, '"', ""), "[", ""), "]", "")
    found = matching(wanted.search, its.id, its.strategy, its.state, names, *sentences)
    of_a_move = conditions_of(MoveFilter(search=wanted.search, scope=wanted.scope))
    return [each | exists().where(_ITS_MOVES, *of_a_move) for each in found]


def _view(row: Row[*tuple[Any, ...]], scope: Scope) -> NodeOperation:
    detail, planned = row.detail or row.refusal or "", row.planned_moves
    if scope.limited:
        operation = msgspec.json.decode(row.operation, type=Operation)
        detail = scope.failure(row.detail) or _own_obstacle(operation, scope)
        planned = planned_moves(operation, scope)
    return NodeOperation(
        id=row.id,
        cluster=row.cluster,
        strategy=row.strategy,
        purpose=Purpose(row.purpose),
        goal=row.goal,
        nodes=msgspec.json.decode(row.nodes, type=list[str]),
        state=OperationState(row.state),
        detail=detail,
        planned_moves=planned,
        evicted=row.evicted,
        landed=row.landed,
        opened_at=moment(row.opened_at),
        ended_at=None if row.ended_at is None else moment(row.ended_at),
        decided_by=row.decided_by,
    )


def _own_obstacle(operation: Operation, scope: Scope) -> str:
    refusal = refusal_in(operation)
    own = (pod for pod in (refusal.pods if refusal else ()) if scope.sees(pod.namespace))
    return next((f"{pod.namespace}/{pod.pod} is in the way: {pod.detail}" for pod in own), "")
