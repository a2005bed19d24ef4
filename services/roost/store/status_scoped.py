"""Clusters as a reader sees them who is limited to namespaces: only its own pods are counted."""

from collections import Counter, defaultdict

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Table, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.moves import MoveState
from roost.domain.scope import Scope
from roost.store.database import Database
from roost.store.narrowing import within
from roost.store.projections import OPEN_STATES
from roost.store.status import ClusterView
from roost.store.tables import holds, moves, placements


async def recounted(
    database: Database, views: list[ClusterView], scope: Scope
) -> list[ClusterView]:
    if not scope.limited:
        return views
    names = [view.name for view in views]

    async def count(
        connection: AsyncConnection, table: Table, by: str, *only: ColumnElement[bool]
    ) -> defaultdict[str, Counter[str]]:
        keys = table.c.cluster, table.c[by]
        own = table.c.cluster.in_(names), *within(scope, table.c.namespace), *only
        counts = defaultdict[str, Counter[str]](Counter)
        query = select(*keys, func.count()).where(*own).group_by(*keys)
        for cluster, key, number in await connection.execute(query):
            counts[cluster][key] = number
        return counts

    async with database.read() as connection:
        pods = await count(connection, placements, "phase")
        held = await count(connection, holds, "reason")
        moving = await count(connection, moves, "state", moves.c.state.in_(OPEN_STATES))
    return [
        replace(
            view,
            pods=pods[view.name].total(),
            misplaced=held[view.name].total() + moving[view.name].total(),
            moving=moving[view.name].total(),
            held=dict(sorted(held[view.name].items())),
            released=moving[view.name][MoveState.RELEASED],
            # The tables cannot say whose these are.
            overdue=0,
            lag=0,
        )
        for view in views
    ]
