import asyncio

import pytest

from roost.bus.memory import MemoryBus
from roost.bus.ports import BATCH_RECORDS
from roost.domain.errors import UnavailableError
from tests.bus.helpers import deletions, keys, publisher


async def test_a_full_bus_holds_the_publisher_until_the_hub_moves_on():
    bus = MemoryBus(capacity=2)
    events = publisher(bus.edge("a"))
    await events.publish(deletions(1, 2))
    held = asyncio.create_task(events.publish(deletions(3)))
    first = await bus.read("a", None, 0)
    assert keys((await bus.read("a", first.position, 10)).records) == ["3"]
    await held


async def test_a_bus_that_nobody_reads_refuses_more_and_the_gap_shows():
    bus = MemoryBus(capacity=2, deadline_s=0.01)
    events = publisher(bus.edge("a"))
    await events.publish(deletions(1, 2))
    with pytest.raises(UnavailableError, match="not reading"):
        await events.publish(deletions(3))
    position = (await bus.read("a", None, 0)).position
    await bus.read("a", position, 0)
    await events.publish(deletions(4))
    assert [r.message.number for r in (await bus.read("a", position, 0)).records] == [4]


async def test_a_hub_that_read_ahead_and_failed_to_store_loses_nothing():
    bus = MemoryBus()
    await publisher(bus.edge("a")).publish(deletions(*range(3 * BATCH_RECORDS)))
    stored = (await bus.read("a", None, 0)).position
    unstored = await bus.read("a", stored, 0)
    ahead = await bus.read("a", unstored.position, 0)
    assert keys(ahead.records)[0] == str(2 * BATCH_RECORDS)
    assert await bus.read("a", stored, 0) == unstored


async def test_a_hub_that_gathered_several_reads_for_one_commit_can_read_them_again():
    bus = MemoryBus()
    events = publisher(bus.edge("a"))
    stored = position = (await bus.read("a", None, 0)).position
    for number in range(3):
        await events.publish(deletions(number))
        position = (await bus.read("a", position, 0)).position
    again = await bus.read("a", stored, 0)
    assert (again.lost, keys(again.records)) == (None, ["0", "1", "2"])


async def test_each_run_is_a_new_epoch():
    position = (await MemoryBus().read("a", None, 0)).position
    assert "new epoch" in (await MemoryBus().read("a", position, 0)).lost
