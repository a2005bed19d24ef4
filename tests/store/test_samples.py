"""A minute's sample keeps its peak, whoever writes it."""

from sqlalchemy import update

from roost.store import tables
from roost.store.ownership import Ownership
from roost.store.samples import list_samples, record_sample
from tests.store.journals import execute
from tests.support.recording import record_homecoming

MINUTE = 1_780_000_020


async def test_a_peak_outlasts_its_minutes_later_counts(database):
    await Ownership.claim(database, "prod")
    async with database.brief_write() as connection:
        for second, misplaced, moving in (0, 0, 0), (5, 12, 1), (9, 7, 4), (59, 0, 0), (60, 2, 0):
            await record_sample(connection, "prod", MINUTE + second, misplaced, moving)
    found = await list_samples(database, "prod", MINUTE, None)
    assert [(s.misplaced, s.peak_misplaced, s.peak_moving) for s in found] == [
        (0, 12, 4),
        (2, 2, 0),
    ]
    await execute(database, update(tables.samples).values(peak_misplaced=None, peak_moving=None))
    assert [s.peak_misplaced for s in await list_samples(database, "prod", MINUTE, None)] == [0, 2]


async def test_every_move_is_counted_in_the_minute_in_which_it_opened(database):
    await record_homecoming(database)
    found = await list_samples(database, "prod", 0, None)
    assert [each.opened for each in found if each.opened] == [2, 1]
    early = await list_samples(database, "prod", 0, found[-1].at.timestamp() - 1)
    assert early == found[:-1]
