"""A cluster's live status, which its rebalancer writes and `roost clusters` and the API show."""

from typing import Any

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import Row, select

from roost.store.condition import condition_of, notes_of
from roost.store.database import Database
from roost.store.reports import Level, Mode, Note, Status
from roost.store.tables import clusters

FRESH_S = 30
"""A heartbeat, or a rebalancer's report, older than this counts for nothing."""


class ClusterView(msgspec.Struct, frozen=True):
    """The fields of `Status`, with what only the reader's clock can tell."""

    name: str
    uid: str | None
    mode: Mode
    fresh: bool
    heartbeat_age_s: float | None
    waiting: str | None
    lag: int
    nodes: int
    pods: int
    misplaced: int
    moving: int
    held: dict[str, int]
    breaker_open: bool
    paused: str | None
    refused_uid: str | None
    server_version: str
    steering_down: bool
    released: int
    overdue: int
    no_surge: str | None
    overdue_marks: int
    condition: str
    """`healthy`, `retired`, or the code of the first note that is more than information."""
    level: Level
    notes: list[Note]
    """The gravest first."""


async def list_clusters(database: Database, wall: float) -> list[ClusterView]:
    async with database.read() as connection:
        rows = await connection.execute(select(clusters).order_by(clusters.c.name))
    return [_view(row, wall) for row in rows]


def _view(row: Row[Any], wall: float) -> ClusterView:
    status = msgspec.json.decode(row.status or "{}", type=Status)
    if row.retired:
        status = replace(status, mode=Mode.RETIRED, waiting="it is retired")
    elif row.status_wall is None or wall - row.status_wall > FRESH_S:
        status = replace(status, waiting="no rebalancer is serving it")
    notes = notes_of(status)
    condition, level = condition_of(status, notes)
    own: dict[str, Any] = {"notes": notes}
    return ClusterView(
        row.name,
        row.uid,
        fresh=status.waiting is None,
        heartbeat_age_s=None if row.heard_wall is None else round(max(0, wall - row.heard_wall), 1),
        condition=condition,
        level=level,
        **(asdict(status) | own),
    )
