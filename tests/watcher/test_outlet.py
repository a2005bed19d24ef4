"""A busy cluster's changes share a send, and a node's change waits for none."""

import asyncio

import pytest

from roost.bus.codec import decode_event
from roost.bus.publisher import Publisher
from roost.domain.events import Deleted, ListEnded, Upserted
from roost.runtime.health import Readiness
from roost.watcher.outlet import Outlet
from roost.watcher.pace import Pace
from tests.support.manifests import node
from tests.support.planning import facts_of


class Sends(asyncio.Queue):
    async def append(self, records):
        await self.put([decode_event(each).event for each in records])


async def sent_after_a_first(pace, events):
    sends = Sends()
    outlet = Outlet(Publisher(sends, "watcher", "uid", lambda: 1.0), pace)
    running = asyncio.create_task(outlet.run(None, None, Readiness()))
    try:
        async with asyncio.timeout(30):
            await outlet.send([Deleted("Pod", "first")])
            assert await sends.get() == [Deleted("Pod", "first")]
            for event in events:
                await outlet.send([event])
                for _ in range(5):
                    await asyncio.sleep(0)
            return await sends.get()
    finally:
        running.cancel()


def gone(count):
    return [Deleted("Pod", str(number)) for number in range(count)]


@pytest.mark.parametrize(
    "events",
    [
        [*gone(3), Upserted(facts_of(node("home"))[0])],
        [*gone(3), Deleted("Node", "home")],
        [*gone(3), ListEnded("Pod")],
        gone(200),
    ],
)
async def test_changes_wait_until_one_cannot_or_they_are_many(events):
    assert await sent_after_a_first(Pace(gather_s=3600), events) == events


async def test_a_small_backlog_that_is_full_does_not_wait():
    assert await sent_after_a_first(Pace(gather_s=3600, backlog=3), gone(3)) == gone(3)


async def test_a_lone_change_is_sent_when_the_time_is_up():
    assert await sent_after_a_first(Pace(gather_s=0.01), gone(1)) == gone(1)
