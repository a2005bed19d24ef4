"""A cluster's counts over time, minute by minute."""

from datetime import datetime

import msgspec
from sqlalchemy import func, literal_column, select
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.store.database import Database
from roost.store.history import read_extent
from roost.store.queries import moment
from roost.store.rows import upsert
from roost.store.tables import moves, samples

_MINUTE_S = 60
# Release 0.1.0 kept no peaks.
_PEAKS = (
    func.coalesce(samples.c.peak_misplaced, samples.c.misplaced),
    func.coalesce(samples.c.peak_moving, samples.c.moving),
)


class Sample(msgspec.Struct, frozen=True):
    """The minute from `at`. Its last counts stand until the next. `misplaced` includes `moving`."""

    at: datetime
    misplaced: int
    moving: int
    peak_misplaced: int
    peak_moving: int
    opened: int
    """Moves that were opened in it."""


async def record_sample(
    connection: AsyncConnection, cluster: str, at: float, misplaced: int, moving: int
) -> None:
    minute = int(at // _MINUTE_S * _MINUTE_S)
    so_far = select(*_PEAKS).where(samples.c.cluster == cluster, samples.c.at == minute)
    most_misplaced, most_moving = (await connection.execute(so_far)).first() or (0, 0)
    row = {"cluster": cluster, "at": minute, "misplaced": misplaced, "moving": moving}
    peaks = {
        "peak_misplaced": max(misplaced, most_misplaced),
        "peak_moving": max(moving, most_moving),
    }
    await upsert(connection, samples, [row | peaks])


async def list_samples(
    database: Database, cluster: str, since: float, until: float | None
) -> list[Sample]:
    """The minutes of a range in which something happened, after the one that stood at its start."""
    own = samples.c.cluster == cluster
    standing = select(func.max(samples.c.at)).where(own, samples.c.at <= int(since))
    counts = select(samples.c.at, samples.c.misplaced, samples.c.moving, *_PEAKS).where(own)
    # Not a parameter, or Postgres would not see that both uses are the same.
    number = func.floor(moves.c.opened_at / literal_column(str(_MINUTE_S)))
    opened = select(number, func.count()).where(moves.c.cluster == cluster).group_by(number)
    if until is not None:
        counts = counts.where(samples.c.at <= int(until))
        opened = opened.where(moves.c.opened_at < (until // _MINUTE_S + 1) * _MINUTE_S)
    async with database.read() as connection:
        await read_extent(connection, cluster)
        first = await connection.scalar(standing) or int(since)
        rows = await connection.execute(counts.where(samples.c.at >= first))
        counted = {at: tuple(rest) for at, *rest in rows}
        minutes = await connection.execute(opened.where(moves.c.opened_at >= first))
        opened_in = {int(minute) * _MINUTE_S: count for minute, count in minutes}
    found, last = [], (0, 0)
    for at in sorted(counted.keys() | opened_in.keys()):
        misplaced, moving, most_misplaced, most_moving = counted.get(at, last + last)
        last = misplaced, moving
        found.append(Sample(moment(at), *last, most_misplaced, most_moving, opened_in.get(at, 0)))
    return found
