"""What both adapters promise."""

import asyncio
from contextlib import AsyncExitStack, aclosing
from types import SimpleNamespace

import pytest

from roost.bus.codec import MAX_RECORD_BYTES, OversizeError
from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.edge import KafkaEdge
from roost.bus.kafka.hub import KafkaHub
from roost.bus.memory import MemoryBus
from roost.bus.ports import BATCH_RECORDS, Position, Undecodable
from roost.domain.errors import InputError
from tests.bus.helpers import (
    assigned,
    deletions,
    evict,
    keys,
    publisher,
    read_all,
    resync,
    soon,
    unique,
)


@pytest.fixture(params=["memory", "kafka"])
async def bus(request):
    """A hub, and one cluster that has published the event `first`."""
    async with AsyncExitStack() as stack:
        if request.param == "memory":
            hub = MemoryBus()
            join = hub.edge
        else:
            config = KafkaConfig(request.getfixturevalue("kafka"), group=unique("group"))
            hub = await stack.enter_async_context(aclosing(KafkaHub(config)))

            def join(name):
                edge = KafkaEdge(config, name)
                stack.push_async_callback(edge.aclose)
                return edge

        name = unique("c")
        edge = join(name)
        events = publisher(edge)
        await events.publish(deletions("first"))
        [first] = await read_all(hub, name, 1)
        yield SimpleNamespace(
            hub=hub, join=join, name=name, edge=edge, publish=events.publish, first=first
        )


async def test_events_arrive_stamped_in_order_and_in_bounded_batches(bus):
    count = 12_000
    await bus.publish(deletions(*range(count)))
    batches = await read_all(bus.hub, bus.name, count, bus.first.position)
    records = [record for batch in batches for record in batch.records]
    assert keys(records) == [str(n) for n in range(count)]
    assert [record.message.number for record in records] == list(range(2, count + 2))
    assert {(r.message.version, r.message.at, r.message.cluster_uid) for r in records} == {
        (1, 1000.0, "uid-1")
    }
    assert max(len(batch.records) for batch in batches) == BATCH_RECORDS
    assert [batch.lag for batch in batches] == [count + 1 - b.position.offset for b in batches]
    assert not any(batch.lost for batch in batches)


async def test_tasks_that_share_a_publisher_keep_its_numbers_in_order(bus):
    await asyncio.gather(*(bus.publish(deletions(*range(50))) for _ in range(6)))
    batches = await read_all(bus.hub, bus.name, 300, bus.first.position)
    assert [r.message.number for b in batches for r in b.records] == list(range(2, 302))


async def test_a_quiet_cluster_gives_an_empty_batch_and_a_waiting_read_wakes(bus):
    quiet = await bus.hub.read(bus.name, bus.first.position, 0.05)
    assert (quiet.records, quiet.position, quiet.lag) == ([], bus.first.position, 0)
    assert quiet.lost is None
    waiting = asyncio.create_task(bus.hub.read(bus.name, quiet.position, 10))
    await bus.publish(deletions("next"))
    assert keys((await waiting).records) == ["next"]


async def test_a_batch_that_was_not_stored_can_be_read_again(bus):
    await bus.publish(deletions(*range(BATCH_RECORDS + 5)))
    once = await bus.hub.read(bus.name, bus.first.position, 10)
    assert await bus.hub.read(bus.name, bus.first.position, 10) == once
    assert keys(once.records)[0] == "0"


async def test_a_cancelled_read_loses_nothing(bus):
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(bus.hub.read(bus.name, bus.first.position, 10), 0.05)
    await bus.publish(deletions("next"))
    assert keys((await bus.hub.read(bus.name, bus.first.position, 10)).records) == ["next"]


async def test_a_position_that_is_not_in_the_log_is_reported_as_lost(bus):
    assert "not been read" in bus.first.lost
    for position, why in [
        (Position("another", 0), "new epoch"),
        (Position(bus.first.position.epoch, 99), "ends at offset 1"),
    ]:
        batch = await bus.hub.read(bus.name, position, 0)
        assert why in batch.lost
        assert (keys(batch.records), batch.position) == (["first"], bus.first.position)


async def test_an_undecodable_record_keeps_its_bytes_and_blocks_nothing(bus):
    await bus.edge.append([b"\xffnot json"])
    await bus.publish(deletions("after"))
    batches = await read_all(bus.hub, bus.name, 2, bus.first.position)
    bad, good = [record for batch in batches for record in batch.records]
    assert isinstance(bad.message, Undecodable)
    assert bad.message.raw == b"\xffnot json"
    assert keys([good]) == ["after"]


async def test_the_largest_record_passes_and_a_larger_one_stores_nothing(bus):
    with pytest.raises(OversizeError):
        await bus.publish(deletions("small", "x" * MAX_RECORD_BYTES))
    large = "x" * (MAX_RECORD_BYTES - 200)
    await bus.publish(deletions("a", large, "b"))
    batches = await read_all(bus.hub, bus.name, 3, bus.first.position)
    assert [key for batch in batches for key in keys(batch.records)] == ["a", large, "b"]
    assert batches[0].records[0].message.number == 2


async def test_a_cluster_that_is_not_read_delays_no_other(bus):
    await bus.publish(deletions(*range(10_000)))
    await bus.hub.read(bus.name, bus.first.position, 10)
    other = unique("c")
    await publisher(bus.join(other)).publish(deletions("mine"))
    [batch] = await read_all(bus.hub, other, 1)
    assert keys(batch.records) == ["mine"]


async def test_a_new_cluster_is_assigned_without_a_restart(bus):
    async with aclosing(bus.hub.assignments()) as assignments:
        await assigned(assignments, lambda clusters: bus.name in clusters)
        late = unique("c")
        await publisher(bus.join(late)).publish(deletions("hello"))
        assert bus.name in await assigned(assignments, lambda clusters: late in clusters)


async def test_a_starting_executor_sees_only_unexpired_evictions_and_then_everything(bus):
    await bus.hub.send(bus.name, [evict("stale", 900), resync(), evict("fresh", 1100)])
    async with aclosing(bus.edge.commands(unexpired_at=1000)) as commands:
        assert await soon(anext(commands)) == evict("fresh", 1100)
        await bus.hub.send(bus.name, [evict("late", 900), resync()])
        assert [await soon(anext(commands)) for _ in range(2)] == [evict("late", 900), resync()]


async def test_every_reader_sees_new_commands_and_a_watcher_no_old_ones(bus):
    await bus.hub.send(bus.name, [evict("old"), resync("old")])
    async with aclosing(bus.edge.commands()) as one, aclosing(bus.edge.commands()) as two:
        seen = asyncio.gather(soon(anext(one)), soon(anext(two)))
        while not seen.done():
            await bus.hub.send(bus.name, [resync("new")])
            await asyncio.wait([seen], timeout=0.1)
        assert seen.result() == [resync("new")] * 2


@pytest.mark.parametrize("name", ["", "Prod", "a.b", "-a", "a_b", "a\n", "x" * 64])
def test_a_bad_cluster_name_is_refused(name):
    for join in (MemoryBus().edge, lambda name: KafkaEdge(KafkaConfig("127.0.0.1:1"), name)):
        with pytest.raises(InputError, match="not a cluster name"):
            join(name)
