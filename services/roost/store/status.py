"""A cluster's live status, which its rebalancer writes and `roost clusters` and the API show."""

import msgspec
from sqlalchemy import select

from roost.store.database import Database
from roost.store.reports import Mode, Status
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


async def list_clusters(database: Database, wall: float) -> list[ClusterView]:
    async with database.read() as connection:
        rows = await connection.execute(select(clusters).order_by(clusters.c.name))
    views = []
    for row in rows:
        fields = msgspec.structs.asdict(msgspec.json.decode(row.status or "{}", type=Status))
        age_s = None if row.heard_wall is None else round(max(0, wall - row.heard_wall), 1)
        if row.retired:
            fields.update(mode=Mode.RETIRED, waiting="it is retired")
        elif row.status_wall is None or wall - row.status_wall > FRESH_S:
            fields.update(waiting="no rebalancer is serving it")
        fresh = fields["waiting"] is None
        views.append(ClusterView(row.name, row.uid, fresh=fresh, heartbeat_age_s=age_s, **fields))
    return views
