"""A cluster's counts over time, minute by minute."""

from collections import Counter
from datetime import datetime

import msgspec
from sqlalchemy import func, literal_column, select
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.scope import Scope
from roost.store.database import Database
from roost.store.history import read_extent
from roost.store.narrowing import within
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
    """The minute from `at`. Its last counts stand until the next. `misplaced` includes `moving`.

    It is counted for whole clusters only, and so is null for a token with namespaces.
    """

    at: datetime
    misplaced: int | None
    moving: int
    peak_misplaced: int | None
    peak_moving: int
    opened: int
    """Moves that were opened in it."""


async def record_sample(
    connection: AsyncConnection, cluster: str, at: float, misplaced: int, moving: int
) -> None:
    minute = _minute(at)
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


async def sample_moves(
    database: Database, cluster: str, since: float, until: float | None, scope: Scope
) -> list[Sample]:
    """As `list_samples`, from the scope's own moves alone."""
    first = _minute(since)
    query = select(moves.c.opened_at, moves.c.ended_at).where(
        moves.c.cluster == cluster,
        *within(scope, moves.c.namespace),
        moves.c.ended_at.is_(None) | (moves.c.ended_at >= first),
    )
    async with database.read() as connection:
        spans = (await connection.execute(query)).all()
    changes = [(opened_at, 1) for opened_at, _ in spans]
    changes += [(ended_at, -1) for _, ended_at in spans if ended_at is not None]
    opened = Counter(_minute(opened_at) for opened_at, _ in spans)
    found: dict[int, Sample] = {}
    moving = 0
    # Ends sort first: a move often opens in the round that ends the one before.
    for at, change in sorted(changes):
        minute = max(first, _minute(at))
        if until is not None and minute > until:
            break
        peak = found[minute].peak_moving if minute in found else moving
        moving += change
        peak = max(peak, moving)
        found[minute] = Sample(moment(minute), None, moving, None, peak, opened[minute])
    return list(found.values())


def _minute(at: float) -> int:
    return int(at // _MINUTE_S * _MINUTE_S)
