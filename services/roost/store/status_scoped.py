"""Clusters as a reader sees them who is limited to namespaces: only its own pods are counted."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Table, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.moves import MoveState
from roost.domain.scope import Scope
from roost.store.condition import condition_of
from roost.store.database import Database
from roost.store.narrowing import within
from roost.store.projections import OPEN_STATES
from roost.store.reports import Note, Status
from roost.store.status import ClusterView
from roost.store.tables import holds, moves, placements

# A note that is in neither is left out, so a new one tells nothing until it is added here.
_OF_THE_CLUSTER = frozenset((
    *("retired", "stale", "braked", "breaker-open", "no-executor", "dry-run", "window-closed"),
    *("name-clash", "steering-down", "overdue-mark", "no-surge", "capped", "disk-full"),
    *("no-policy", "policy-empty", "switch", "after-resume", "resume-stored", "resume-lapsed"),
))  # fmt: skip
_QUOTING_FILES = frozenset(("policy-rejected", "settings-rejected"))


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
            _with_own_notes(view, scope),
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


def _with_own_notes(view: ClusterView, scope: Scope) -> ClusterView:
    notes = list(_own_notes(view, scope))
    condition, level = condition_of(Status(view.mode), notes)
    settings = (
        replace(each, source="a settings file") if "/" in each.source else each
        for each in view.settings
    )
    return replace(
        view,
        notes=notes,
        condition=condition,
        level=level,
        # It may be open for one other namespace only.
        breaker_open=any(note.code == "breaker-open" for note in notes),
        settings=tuple(settings),
    )


def _own_notes(view: ClusterView, scope: Scope) -> Iterator[Note]:
    for note in view.notes:
        if note.code in _QUOTING_FILES:
            yield replace(note, text=note.text.partition(": ")[0])
        elif note.code == "set-aside":
            title = note.text.partition(" is set aside: ")[0].rpartition(" ")[2]
            if "/" in title and scope.sees_workload(title):
                yield note
        elif note.code == "paused" or (note.code in _OF_THE_CLUSTER and not scope.hides(note.text)):
            yield note
