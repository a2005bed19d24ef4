"""Outages, lost records and lost members, on a real broker."""

import asyncio
import gc
import signal
import sys
from asyncio.subprocess import PIPE
from contextlib import AsyncExitStack, aclosing
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete

from roost.bus.kafka.checks import check_topics
from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.edge import KafkaEdge
from roost.bus.kafka.hub import KafkaHub
from roost.domain.errors import UnavailableError
from roost.runtime.health import Readiness
from tests.bus.helpers import (
    assigned,
    deletions,
    evict,
    insist,
    keys,
    publisher,
    read_all,
    soon,
    unique,
)
from tests.support.waiting import eventually

MEMBER = """
import asyncio, sys
from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.hub import KafkaHub

async def main():
    async for clusters in KafkaHub(KafkaConfig(sys.argv[1], group=sys.argv[2])).assignments():
        print(*clusters, flush=True)

asyncio.run(main())
"""


@pytest.fixture
async def bus(kafka):
    """A hub that has read a cluster's three events."""
    config, name = KafkaConfig(kafka, group=unique("group")), unique("c")
    bus = SimpleNamespace(config=config, name=name, at_edge=Readiness(), at_hub=Readiness())
    async with AsyncExitStack() as stack:
        bus.hub = await stack.enter_async_context(aclosing(KafkaHub(config, bus.at_hub)))
        edge = KafkaEdge(config, name, bus.at_edge, deadline_s=2)
        bus.edge = await stack.enter_async_context(aclosing(edge))
        events = publisher(edge)
        bus.publish = lambda *names: events.publish(deletions(*names))
        await insist(edge.create_topics)
        await insist(lambda: bus.publish("a", "b", "c"))
        bus.position = (await read_all(bus.hub, name, 3))[-1].position
        bus.admin = AIOKafkaAdminClient(bootstrap_servers=kafka)
        await bus.admin.start()
        stack.push_async_callback(bus.admin.close)
        yield bus


async def delete_topics(bus):
    await bus.admin.delete_topics([f"roost.{bus.name}.events", f"roost.{bus.name}.commands"])

    async def gone():
        return all(check.problem for check in await check_topics(bus.config, bus.name, "hub"))

    await eventually(gone)


async def test_a_restart_fails_writes_by_their_deadline_and_then_everything_resumes(
    bus, broker, caplog
):
    assignments, commands = bus.hub.assignments(), bus.edge.commands(0)
    await assigned(assignments, lambda clusters: bus.name in clusters)
    await bus.hub.send(bus.name, [evict("before")])
    assert await soon(anext(commands)) == evict("before")
    next_command = asyncio.create_task(anext(commands))

    await asyncio.to_thread(broker.process.stop)
    for attempt in (bus.publish("dropped"), bus.hub.read(bus.name, bus.position, 1)):
        with pytest.raises(UnavailableError, match=f"Kafka at {broker.bootstrap}"):
            await soon(attempt)
    await eventually(lambda: not bus.at_edge.ready and not bus.at_hub.ready)
    await asyncio.to_thread(broker.process.start)

    await insist(lambda: bus.publish("after"))
    batch = await insist(lambda: bus.hub.read(bus.name, bus.position, 10))
    assert (set(keys(batch.records)), batch.lost) == ({"after"}, None)
    assert batch.records[0].message.number > 4, "the dropped event must show as a gap"
    await insist(lambda: bus.hub.send(bus.name, [evict("after")]))
    assert await soon(next_command) == evict("after")
    await assigned(assignments, lambda clusters: bus.name in clusters)
    assert bus.at_edge.ready and bus.at_hub.ready

    for part in (commands, assignments, bus.hub, bus.edge):
        await part.aclose()
    await bus.admin.close()
    await eventually(lambda: asyncio.all_tasks() == {asyncio.current_task()}, "no task left")
    gc.collect()
    assert [record.message for record in caplog.records if record.name == "asyncio"] == []


@pytest.mark.parametrize("count", [1, 3, 10], ids=["shorter", "as long", "longer"])
async def test_a_recreated_topic_is_a_new_epoch_however_far_it_has_grown(bus, count):
    await delete_topics(bus)
    async with aclosing(KafkaEdge(bus.config, bus.name)) as edge:
        await publisher(edge).publish(deletions(*range(count)))
    batch = await insist(lambda: bus.hub.read(bus.name, bus.position, 0))
    assert "new epoch" in batch.lost
    assert batch.position.epoch != bus.position.epoch
    assert keys(batch.records) == [str(n) for n in range(count)]


async def test_running_services_recover_from_deleted_topics_unaided(bus):
    await bus.hub.send(bus.name, [evict("old")])
    async with aclosing(bus.edge.commands(0)) as commands:
        await soon(anext(commands))
        await delete_topics(bus)
        next_command = asyncio.create_task(anext(commands))
        await insist(lambda: bus.publish("new"))
        await insist(lambda: bus.hub.send(bus.name, [evict("new")]))
        assert await soon(next_command) == evict("new")
    batch = await insist(lambda: bus.hub.read(bus.name, bus.position, 0))
    assert (set(keys(batch.records)), batch.lost) == ({"new"}, "the bus has a new epoch")


async def test_expired_offsets_are_a_gap(bus):
    await insist(lambda: bus.publish("expired", "kept"))
    first = bus.position.offset
    partition = TopicPartition(f"roost.{bus.name}.events", 0)
    await bus.admin.delete_records({partition: RecordsToDelete(before_offset=first + 1)})
    batch = await bus.hub.read(bus.name, bus.position, 0)
    assert f"offsets {first} to {first} expired" in batch.lost
    assert (keys(batch.records), batch.position.epoch) == (["kept"], bus.position.epoch)


async def test_two_hubs_share_the_clusters_and_a_killed_ones_move(bus):
    for _ in range(3):
        await KafkaEdge(bus.config, unique("c")).create_topics()
    topics = await bus.admin.list_topics()
    every = {topic.split(".")[1] for topic in topics if topic.endswith(".events")}
    async with aclosing(bus.hub.assignments()) as assignments:
        await assigned(assignments, lambda clusters: clusters == every)
        arguments = ["-c", MEMBER, bus.config.servers, bus.config.group]
        other = await asyncio.create_subprocess_exec(sys.executable, *arguments, stdout=PIPE)
        try:
            theirs = set()
            while not theirs:
                theirs = set((await soon(other.stdout.readline())).decode().split())
            mine = await assigned(assignments, lambda clusters: clusters == every - theirs)
            assert abs(len(mine) - len(theirs)) <= 1
        finally:
            other.send_signal(signal.SIGKILL)
            await other.wait()
        await assigned(assignments, lambda clusters: clusters == every)
