"""Notifications that were stored with their cause and wait to be sent, each at least once."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec
from sqlalchemy import delete, select, update

from roost.store.database import Database
from roost.store.reports import Notice
from roost.store.tables import outbox

GIVE_UP_AFTER_S = 24 * 3600


class Claimed(NamedTuple):
    id: int
    notice: Notice
    attempts: int
    """Counts this one."""


async def claim(
    database: Database, receiver: str, wall: float, lease_s: float, limit: int = 20
) -> list[Claimed]:
    """A receiver's oldest due notices. No other sender gets them for `lease_s`."""
    due = (
        select(outbox)
        .where(outbox.c.receiver == receiver, outbox.c.due_wall <= wall)
        .order_by(outbox.c.id)
        .limit(limit)
        .with_for_update(skip_locked=True)
    )
    async with database.brief_write() as connection:
        rows = (await connection.execute(due)).all()
        if rows:
            await connection.execute(
                update(outbox)
                .where(outbox.c.id.in_([row.id for row in rows]))
                .values(due_wall=wall + lease_s, attempts=outbox.c.attempts + 1)
            )
    return [Claimed(r.id, msgspec.json.decode(r.body, type=Notice), r.attempts + 1) for r in rows]


async def done(database: Database, ids: Collection[int]) -> None:
    async with database.brief_write() as connection:
        await connection.execute(delete(outbox).where(outbox.c.id.in_(ids)))


async def retry(database: Database, ids: Collection[int], due_wall: float) -> None:
    async with database.brief_write() as connection:
        await connection.execute(
            update(outbox).where(outbox.c.id.in_(ids)).values(due_wall=due_wall)
        )


async def give_up(database: Database, wall: float) -> int:
    """Drop what has waited a day, so that a dead or removed receiver cannot fill the table."""
    old = delete(outbox).where(outbox.c.created_wall < wall - GIVE_UP_AFTER_S)
    async with database.brief_write() as connection:
        return (await connection.execute(old)).rowcount
