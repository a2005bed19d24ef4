"""A cluster's live status, which its rebalancer writes and `roost clusters` and the API show."""

from typing import Any

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import Row, select

from roost.domain.provenance import InForce
from roost.domain.search import matches
from roost.domain.settings import Approval
from roost.store.condition import condition_of, notes_of
from roost.store.database import Database
from roost.store.pauses import Kept, PauseView, StoredResume, pause_notes, pauses_of, resumes_of
from roost.store.port import Request
from roost.store.reports import DISK_FULL, Level, Mode, Note, Status
from roost.store.requests import untaken_switches
from roost.store.tables import clusters

UNSERVED = "no rebalancer is serving it"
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
    pauses: list[PauseView]
    stored_resumes: list[StoredResume]
    unpaused: Mode | None
    """The mode once every pause at the hub is lifted."""
    unkept_because: str
    """Why the cluster has no copy of a pause. Empty while that is only on its way."""
    settings: tuple[InForce, ...]
    approval: Approval | None

    def matches(self, search: str | None) -> bool:
        return matches(search, self.name, self.mode, self.condition, *(n.text for n in self.notes))

    @property
    def pause_on_its_way(self) -> bool:
        kept = {pause.kept for pause in self.pauses}
        return Kept.STORED in kept or (Kept.AT_HUB in kept and not self.unkept_because)


_SHOWN = frozenset(ClusterView.__struct_fields__)


async def list_clusters(
    database: Database, wall: float, only: str | None = None
) -> list[ClusterView]:
    query = select(clusters).order_by(clusters.c.name)
    async with database.read() as connection:
        untaken = await untaken_switches(connection)
        # With no room at all, a rebalancer cannot even say so.
        silent = UNSERVED if await database.has_room(connection) else DISK_FULL
        rows = await connection.execute(query)
    return [
        view_of(row, untaken.get(row.name, []), wall, silent)
        for row in rows
        if only in (None, row.name)
    ]


def view_of(row: Row[Any], pending: list[Request], wall: float, silent: str) -> ClusterView:
    status = msgspec.json.decode(row.status or "{}", type=Status)
    if row.retired:
        status = replace(status, mode=Mode.RETIRED, waiting="it is retired")
    elif row.status_wall is None or wall - row.status_wall > FRESH_S:
        status = replace(status, waiting=silent)
    pauses = pauses_of(status, pending)
    resumes = resumes_of(pending, pauses, wall)
    notes = notes_of(status, *pause_notes(status, pauses, resumes, wall))
    condition, level = condition_of(status, notes)
    fields = {name: each for name, each in asdict(status).items() if name in _SHOWN}
    fields.update(notes=notes, pauses=pauses, stored_resumes=resumes)
    return ClusterView(
        row.name,
        row.uid,
        fresh=status.waiting is None,
        heartbeat_age_s=None if row.heard_wall is None else round(max(0, wall - row.heard_wall), 1),
        condition=condition,
        level=level,
        **fields,
    )
