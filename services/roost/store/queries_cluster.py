"""Reading a cluster as it stands: its held pods and its nodes."""

from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Row, func, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.blockers import Blocker, BlockerView
from roost.domain.scope import EVERYTHING, Scope
from roost.domain.search import matches
from roost.store.database import Database
from roost.store.history import read_extent
from roost.store.narrowing import matching, within
from roost.store.tables import holds, nodes, placements

_FINISHED = ("Succeeded", "Failed")
_BY_NAME = (holds.c.namespace, holds.c.pod, holds.c.uid)


class HoldKey(NamedTuple):
    """A held pod's place in the order of pages."""

    namespace: str
    pod: str
    uid: str


class HoldView(msgspec.Struct, frozen=True):
    """A misplaced pod that stays for now.

    With `would_move`, only the mode or the pace holds it, and `to` is where it would go.
    """

    cluster: str
    namespace: str
    pod: str
    node: str | None
    workload: str
    strategy: str
    reason: str
    detail: str
    to: str | None
    blocker: BlockerView | None
    downtime: bool
    surge: bool
    would_move: bool


class Held(NamedTuple):
    page: list[HoldView]
    next: HoldKey | None
    by_reason: dict[str, int]


class NodeView(msgspec.Struct, frozen=True):
    """`pods` leaves out those that have finished. `mark` is draining, making-room or emptied."""

    name: str
    zone: str | None
    ready: bool
    cordoned: bool
    pods: int
    held: int
    mark: str | None


async def list_held(
    database: Database,
    cluster: str,
    *,
    namespace: str | None,
    node: str | None,
    reason: str | None,
    limit: int,
    after: HoldKey | None,
    search: str | None = None,
    scope: Scope = EVERYTHING,
) -> Held:
    """A page in the order of names. The counts ignore `reason` and paging."""
    its = holds.c
    fields = its.namespace + "/" + its.pod, its.workload, its.node, its.to_node, its.strategy
    wanted = [its.cluster == cluster, *within(scope, its.namespace)]
    wanted += matching(search, *fields, its.reason, *(() if scope.limited else (its.detail,)))
    if namespace:
        wanted.append(holds.c.namespace == namespace)
    if node:
        wanted.append(holds.c.node == node)
    query = select(holds).where(*wanted).order_by(*_BY_NAME).limit(limit + 1)
    if reason:
        query = query.where(holds.c.reason == reason)
    if after is not None:
        query = query.where(tuple_(*_BY_NAME) > after)
    async with database.read() as connection:
        await read_extent(connection, cluster)
        rows = (await connection.execute(query)).all()
        by_reason = await _count_by(connection, holds.c.reason, *wanted)
    page = rows[:limit]
    key = HoldKey(page[-1].namespace, page[-1].pod, page[-1].uid) if len(rows) > limit else None
    return Held([_hold_view(row) for row in page], key, by_reason)


async def clusters_of_pod(
    connection: AsyncConnection, cluster: str | None, namespace: str, pod: str
) -> dict[str, bool]:
    """Those that have a pod of this name, and whether a round has held it."""
    found: dict[str, bool] = {}
    for table in (placements, holds):
        query = select(table.c.cluster).where(table.c.namespace == namespace, table.c.pod == pod)
        if cluster is not None:
            query = query.where(table.c.cluster == cluster)
        found |= dict.fromkeys(await connection.scalars(query), table is holds)
    return found


async def list_nodes(
    database: Database, cluster: str, search: str | None = None, scope: Scope = EVERYTHING
) -> list[NodeView]:
    query = select(nodes.c.name, nodes.c.zone, nodes.c.ready, nodes.c.cordoned, nodes.c.mark)
    running = placements.c.cluster == cluster, placements.c.phase.not_in(_FINISHED)
    async with database.read() as connection:
        await read_extent(connection, cluster)
        rows = await connection.execute(query.where(nodes.c.cluster == cluster))
        pods = await _count_by(
            connection, placements.c.node, *running, *within(scope, placements.c.namespace)
        )
        held = await _count_by(
            connection, holds.c.node, holds.c.cluster == cluster, *within(scope, holds.c.namespace)
        )
    return [
        NodeView(name, zone, ready, cordoned, pods.get(name, 0), held.get(name, 0), mark)
        for name, zone, ready, cordoned, mark in sorted(rows)
        if matches(search, name, zone, mark)
    ]


async def _count_by(
    connection: AsyncConnection, column: ColumnElement[str], *conditions: ColumnElement[bool]
) -> dict[str, int]:
    query = select(column, func.count()).where(column.is_not(None), *conditions).group_by(column)
    return dict(sorted((key, count) for key, count in await connection.execute(query)))


def _hold_view(row: Row[Any]) -> HoldView:
    return HoldView(
        cluster=row.cluster,
        namespace=row.namespace,
        pod=row.pod,
        node=row.node,
        workload=row.workload,
        strategy=row.strategy,
        reason=row.reason,
        detail=row.detail,
        to=row.to_node,
        blocker=msgspec.json.decode(row.blocker, type=Blocker).view if row.blocker else None,
        downtime=bool(row.downtime),
        surge=bool(row.surge),
        would_move=row.to_node is not None,
    )
