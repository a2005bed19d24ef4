"""The writes of the rebalancer that owns a cluster. Each fails once another has taken over."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

import msgspec
from msgspec.structs import replace
from sqlalchemy import bindparam, delete, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.commands import CommandMessage
from roost.journal.entries import Entry, Round
from roost.store import requests
from roost.store.chain import GENESIS, Head, extend
from roost.store.database import Database, DiskFullError, Lock, drop_after_sending, lock
from roost.store.journal_rows import JournalRows
from roost.store.outbox import done
from roost.store.port import Bookmark, Commit, FencedError, Request, RoundRefusedError, SetAside
from roost.store.projections import OPEN_STATES, Projection
from roost.store.queries_journal import link_at
from roost.store.reports import Status
from roost.store.rows import Row, text, upsert
from roost.store.samples import record_sample
from roost.store.tables import clusters, moves, outbox, set_aside, snapshots

SET_ASIDE_KEPT = 100
SILENT_CLUSTER_S = 900
"""After this long, the open moves of a silent cluster stop counting against the fleet's cap."""

# A restored backup can have this epoch with an earlier head.
_MINE = (
    (clusters.c.name == bindparam("my_name"))
    & (clusters.c.owner_epoch == bindparam("my_epoch"))
    & (clusters.c.head_hash == bindparam("my_head"))
)
_UPDATE_MINE = update(clusters).where(_MINE)
"""Building it costs as much as running it."""


class Append:
    """Entries made ready to store. Making one is CPU work; storing it is I/O."""

    def __init__(self, cluster: str, head: Head, entries: Sequence[Entry] = ()) -> None:
        links = extend(head, entries)
        self.head = links[-1].head if links else head
        self.rows = JournalRows(cluster, head.hash, links)
        self.projection = Projection(cluster)
        for seq, entry in enumerate(entries, head.seq + 1):
            self.projection.add(seq, entry)
        self.opened = sum(len(e.change.opened) for e in entries if isinstance(e.change, Round))

    async def write(self, connection: AsyncConnection) -> None:
        if self.rows:
            await self.rows.write(connection)
            await self.projection.write(connection)


@dataclass
class Ownership:
    """A `Tenure` in the database."""

    database: Database
    cluster: str
    epoch: int
    head: Head
    bookmark: Bookmark
    _sampled: tuple[int, int] | None = field(default=None, init=False)

    @classmethod
    async def claim(cls, database: Database, cluster: str) -> Self:
        """Depose the last owner. An unknown cluster joins the fleet."""
        take = (
            update(clusters)
            .where(clusters.c.name == cluster)
            .values(owner_epoch=clusters.c.owner_epoch + 1)
            .returning(clusters)
        )
        async with database.brief_write() as connection:
            row = (await connection.execute(take)).first()
            if row is None:
                known = await requests.before_joining(connection)
                await connection.execute(
                    insert(clusters).values(name=cluster, head_hash=GENESIS, last_request=known)
                )
                row = (await connection.execute(take)).one()
        head = Head(row.head_seq, row.head_hash, row.head_at)
        bookmark = Bookmark(*(getattr(row, name) for name in Bookmark._fields))
        return cls(database, cluster, row.owner_epoch, head, bookmark)

    def prepare(self, entries: Sequence[Entry]) -> Append:
        return Append(self.cluster, self.head, entries)

    async def commit(self, commit: Commit[Append], wall: float) -> None:
        head = commit.append.head
        values = commit.bookmark._asdict()
        values.update(head_seq=head.seq, head_hash=head.hash, head_at=head.at)
        if report := commit.report:
            values.update(status=_json(report.status), status_wall=wall)
            if report.heard_wall is not None:
                values.update(heard_wall=report.heard_wall)
        async with self.database.brief_write() as connection:
            taken = await connection.execute(_UPDATE_MINE, values | self._claim())
            if not taken.rowcount:
                raise FencedError
            if commit.append.rows and not await self.database.has_room(connection):
                raise DiskFullError(self.database.address)
            if commit.append.opened:
                await self._admit(connection, commit, wall)
            await commit.append.write(connection)
            await self._queue(connection, commit, wall)
            await self._set_aside(connection, commit.undecodable, wall)
            if report:
                await self._sample(connection, report.status, head.at)
        self.head, self.bookmark = head, commit.bookmark

    async def unsent(self) -> dict[int, CommandMessage]:
        waiting = select(outbox.c.id, outbox.c.body).where(
            outbox.c.receiver.is_(None), outbox.c.cluster == self.cluster
        )
        async with self.database.brief_read() as connection:
            await self._check(connection)
            if await requests.pending(connection, self.cluster, self.bookmark.last_request):
                return {}
            rows = await connection.execute(waiting.order_by(outbox.c.id))
        return {row.id: msgspec.json.decode(row.body, type=CommandMessage) for row in rows}

    async def sent(self, ids: Collection[int]) -> None:
        await done(self.database, ids)

    async def requests(self) -> list[Request]:
        async with self.database.brief_read() as connection:
            return await requests.pending(connection, self.cluster, self.bookmark.last_request)

    async def fleet_slots(self, cap: int, wall: float) -> int:
        async with self.database.brief_read() as connection:
            return max(0, cap - await _open_in_fleet(connection, wall))

    async def save_snapshot(self, head: Head, packed: bytes) -> None:
        row = {"cluster": self.cluster, **head._asdict(), "state": packed}
        async with self.database.brief_write() as connection:
            link = await link_at(connection, self.cluster, head.seq)
            if link is None or link.hash != head.hash:
                raise FencedError
            await upsert(connection, snapshots, [row])
            await drop_after_sending(connection, len(packed))

    async def report_stop(self, why: str, wall: float) -> None:
        """Have the views say why nothing is decided. It needs next to no room."""
        async with self.database.brief_write() as connection:
            last = await connection.scalar(select(clusters.c.status).where(_MINE), self._claim())
            status = replace(msgspec.json.decode(last or "{}", type=Status), waiting=why)
            stop = update(clusters).values(status=_json(status), status_wall=wall)
            await connection.execute(stop.where(_MINE), self._claim())

    async def rival(self) -> tuple[int, float | None] | None:
        """A sign of life from a later owner, which changes with each of its reports."""
        later = select(clusters.c.owner_epoch, clusters.c.status_wall).where(
            clusters.c.name == self.cluster, clusters.c.owner_epoch > self.epoch
        )
        async with self.database.brief_read() as connection:
            row = (await connection.execute(later)).first()
        return None if row is None else (row.owner_epoch, row.status_wall)

    def _claim(self) -> Row:
        return {"my_name": self.cluster, "my_epoch": self.epoch, "my_head": self.head.hash}

    async def _check(self, connection: AsyncConnection) -> None:
        if await connection.scalar(select(clusters.c.name).where(_MINE), self._claim()) is None:
            raise FencedError

    async def _admit(
        self, connection: AsyncConnection, commit: Commit[Append], wall: float
    ) -> None:
        await lock(connection, Lock.FLEET)
        if await requests.pending(connection, self.cluster, commit.bookmark.last_request):
            raise RoundRefusedError
        cap = commit.fleet_cap
        if cap is not None and await _open_in_fleet(connection, wall) + commit.append.opened > cap:
            raise RoundRefusedError

    async def _queue(
        self, connection: AsyncConnection, commit: Commit[Append], wall: float
    ) -> None:
        stamp: Row = {"cluster": self.cluster, "created_wall": wall, "due_wall": wall}
        items = [*((None, command) for command in commit.commands), *commit.notices]
        if rows := [{**stamp, "receiver": to, "body": _json(body)} for to, body in items]:
            await connection.execute(insert(outbox), rows)

    async def _set_aside(
        self, connection: AsyncConnection, messages: Sequence[SetAside], wall: float
    ) -> None:
        if not messages:
            return
        rows = [
            {"cluster": self.cluster, "digest": digest, "error": text(error), "created_wall": wall}
            for digest, error in messages[-SET_ASIDE_KEPT:]
        ]
        await connection.execute(insert(set_aside), rows)
        own = set_aside.c.cluster == self.cluster
        kept = select(set_aside.c.id).where(own).order_by(set_aside.c.id.desc())
        await connection.execute(
            delete(set_aside).where(own, set_aside.c.id.not_in(kept.limit(SET_ASIDE_KEPT)))
        )

    async def _sample(self, connection: AsyncConnection, status: Status, at: float) -> None:
        counts = status.misplaced, status.moving
        if counts != self._sampled and at:
            await record_sample(connection, self.cluster, at, *counts)
            self._sampled = counts


async def _open_in_fleet(connection: AsyncConnection, wall: float) -> int:
    heard = select(clusters.c.name).where(
        ~clusters.c.retired, func.coalesce(clusters.c.heard_wall, wall) > wall - SILENT_CLUSTER_S
    )
    count = select(func.count()).where(moves.c.state.in_(OPEN_STATES), moves.c.cluster.in_(heard))
    return await connection.scalar(count) or 0


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
