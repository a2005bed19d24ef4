"""Reading the record of moves."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Row, Select, and_, func, or_, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.moves import Move, MoveState
from roost.domain.scope import EVERYTHING, Scope
from roost.store.database import Database
from roost.store.history import read_extent
from roost.store.narrowing import matching, within
from roost.store.tables import clusters, moves

_CHANGES_PAGE = 500
_SUMMARY = select(*(column for column in moves.c if column.name != "move"))
_NEWEST_FIRST = (moves.c.opened_at.desc(), moves.c.id.desc())


class MoveView(msgspec.Struct, frozen=True):
    """A move as it stands. `to` is the predicted node, and `landed_on` the real one."""

    id: str
    cluster: str
    namespace: str
    pod: str
    from_: str | None = msgspec.field(name="from")
    to: str | None
    state: MoveState
    workload: str
    strategy: str
    detail: str
    landed_on: str | None
    replacement: str | None
    opened_at: datetime
    evicted_at: datetime | None
    ended_at: datetime | None
    operation: str
    surge: bool
    released_at: datetime | None
    downtime: bool
    downtime_advice: str | None
    decided_by: str | None = None


class MoveFilter(NamedTuple):
    cluster: str | None = None
    namespace: str | None = None
    workload: str | None = None
    """`name`, `Kind/name`, `namespace/name` or `namespace/Kind/name`."""
    node: str | None = None
    """The source, the predicted node or the landing."""
    states: Sequence[MoveState] = ()
    since: float | None = None
    until: float | None = None
    operation: str | None = None
    """Its id, or the start of it."""
    search: str | None = None
    scope: Scope = EVERYTHING


class MoveKey(NamedTuple):
    """A move's place in the order of pages."""

    opened_at: float
    id: str


class RecordedMove(NamedTuple):
    view: MoveView
    move: Move
    round_seq: int
    outcome_seq: int | None
    changed_seq: int


def moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


async def cluster_names(database: Database, only: str | None = None) -> list[str]:
    """Every cluster, or just `only`, which must exist."""
    async with database.read() as connection:
        if only is not None:
            await read_extent(connection, only)
            return [only]
        return sorted(await connection.scalars(select(clusters.c.name)))


async def list_moves(
    database: Database, wanted: MoveFilter, limit: int | None = None, after: MoveKey | None = None
) -> tuple[list[MoveView], MoveKey | None]:
    """Moves, newest first, and the key to go on from if there are more."""
    query = _SUMMARY.where(*conditions_of(wanted)).order_by(*_NEWEST_FIRST)
    if after is not None:
        query = query.where(tuple_(moves.c.opened_at, moves.c.id) < after)
    page, key = await read_page(database, query, wanted.cluster, limit)
    return [_view(row) for row in page], key


async def read_page(
    database: Database, query: Select[Any], cluster: str | None, limit: int | None
) -> tuple[Sequence[Row[Any]], MoveKey | None]:
    async with database.read() as connection:
        if cluster is not None:
            await read_extent(connection, cluster)
        rows = (await connection.execute(query.limit(limit and limit + 1))).all()
    page = rows[:limit]
    key = MoveKey(page[-1].opened_at, page[-1].id) if len(rows) > len(page) else None
    return page, key


async def move_changes(
    database: Database, cluster: str, after: int, scope: Scope = EVERYTHING
) -> list[tuple[int, MoveView]]:
    """A page of the moves that changed after entry `after`. It never splits one entry's moves."""
    later = (
        moves.c.cluster == cluster,
        moves.c.changed_seq > after,
        *within(scope, moves.c.namespace),
    )
    page = select(moves.c.changed_seq).where(*later).order_by(moves.c.changed_seq)
    last = select(func.max(page.limit(_CHANGES_PAGE).subquery().c.changed_seq)).scalar_subquery()
    query = _SUMMARY.where(*later, moves.c.changed_seq <= last)
    async with database.read() as connection:
        rows = await connection.execute(query.order_by(moves.c.changed_seq, moves.c.id))
    return [(row.changed_seq, _view(row)) for row in rows]


async def moves_by_id(
    connection: AsyncConnection,
    cluster: str | None,
    prefix: str,
    limit: int,
    scope: Scope = EVERYTHING,
) -> list[RecordedMove]:
    named = moves.c.id.startswith(prefix, autoescape=True)
    return await _recorded(
        connection, cluster, limit, and_(named, *within(scope, moves.c.namespace))
    )


async def moves_of_pod(
    connection: AsyncConnection, cluster: str | None, namespace: str, pod: str, limit: int
) -> list[RecordedMove]:
    """The moves that evicted a pod of this name or that it came from, newest first."""
    named = or_(moves.c.pod == pod, moves.c.replacement == pod)
    return await _recorded(connection, cluster, limit, named & (moves.c.namespace == namespace))


async def moves_of_operation(
    connection: AsyncConnection, cluster: str, operation: str, limit: int, scope: Scope = EVERYTHING
) -> list[MoveView]:
    """Newest first."""
    query = _SUMMARY.where(
        moves.c.cluster == cluster,
        moves.c.operation == operation,
        *within(scope, moves.c.namespace),
    )
    rows = await connection.execute(query.order_by(*_NEWEST_FIRST).limit(limit))
    return [_view(row) for row in rows]


async def previous_move(
    connection: AsyncConnection, move: RecordedMove
) -> tuple[int, MoveView] | None:
    """The same workload's move before this one, and the entry that ended it."""
    query = _SUMMARY.where(
        moves.c.cluster == move.view.cluster,
        moves.c.workload == move.view.workload,
        moves.c.round_seq < move.round_seq,
        moves.c.changed_seq <= move.round_seq,
    )
    row = (await connection.execute(query.order_by(moves.c.changed_seq.desc()).limit(1))).first()
    return None if row is None else (row.changed_seq, _view(row))


async def _recorded(
    connection: AsyncConnection, cluster: str | None, limit: int, condition: ColumnElement[bool]
) -> list[RecordedMove]:
    query = select(moves).where(condition, *conditions_of(MoveFilter(cluster)))
    rows = await connection.execute(query.order_by(*_NEWEST_FIRST).limit(limit))
    return [
        RecordedMove(
            _view(r),
            msgspec.json.decode(r.move, type=Move),
            r.round_seq,
            r.outcome_seq,
            r.changed_seq,
        )
        for r in rows
    ]


def conditions_of(wanted: MoveFilter) -> list[ColumnElement[bool]]:
    conditions = [*within(wanted.scope, moves.c.namespace), *_search(wanted)]
    if wanted.cluster is not None:
        conditions.append(moves.c.cluster == wanted.cluster)
    if wanted.namespace:
        conditions.append(moves.c.namespace == wanted.namespace)
    if wanted.workload:
        conditions.append(_is_workload(wanted.workload.lower()))
    if wanted.node:
        places = moves.c.from_node, moves.c.to_node, moves.c.landed_node
        conditions.append(or_(*(place == wanted.node for place in places)))
    if wanted.states:
        conditions.append(moves.c.state.in_(sorted({state.value for state in wanted.states})))
    if wanted.since is not None:
        conditions.append(moves.c.opened_at >= wanted.since)
    if wanted.until is not None:
        conditions.append(moves.c.opened_at <= wanted.until)
    if wanted.operation:
        operation = func.coalesce(moves.c.operation, moves.c.id)
        conditions.append(operation.startswith(wanted.operation, autoescape=True))
    return conditions


def _search(wanted: MoveFilter) -> list[ColumnElement[bool]]:
    its = moves.c
    return matching(
        wanted.search,
        *(its.namespace + "/" + pod for pod in (its.pod, its.replacement)),
        *(its.id, its.workload, its.strategy, its.state),
        *(its.from_node, its.to_node, its.landed_node),
        *(() if wanted.scope.limited else (its.detail,)),
    )


def _is_workload(text: str) -> ColumnElement[bool]:
    workload = func.lower(moves.c.workload, type_=moves.c.workload.type)
    namespace, _, name = text.partition("/")
    return or_(
        workload == text,
        workload.endswith(f"/{text}", autoescape=True),
        (moves.c.namespace == namespace) & workload.endswith(f"/{name}", autoescape=True),
    )


def _view(row: Row[Any]) -> MoveView:
    return MoveView(
        id=row.id,
        cluster=row.cluster,
        namespace=row.namespace,
        pod=row.pod,
        from_=row.from_node,
        to=row.to_node,
        state=MoveState(row.state),
        workload=row.workload,
        strategy=row.strategy,
        detail=row.detail,
        landed_on=row.landed_node,
        replacement=row.replacement,
        opened_at=moment(row.opened_at),
        evicted_at=None if row.evicted_at is None else moment(row.evicted_at),
        ended_at=None if row.ended_at is None else moment(row.ended_at),
        operation=row.operation or row.id,
        surge=bool(row.surge),
        released_at=None if row.released_at is None else moment(row.released_at),
        downtime=row.downtime is not None,
        downtime_advice=row.downtime,
        decided_by=row.decided_by,
    )
