"""Three real brokers: Kafka 2.8 under ZooKeeper, and today's under KRaft. `-s` shows the times."""

import asyncio
import itertools
import os
import signal
import time
from contextlib import AsyncExitStack, aclosing

import pytest
from aiokafka import errors

from roost.bus.kafka.checks import check_topics
from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.edge import KafkaEdge
from roost.bus.kafka.hub import KafkaHub
from roost.bus.kafka.link import Link, any_broker
from roost.bus.kafka.requests import CreateTopic, DescribeTopics
from roost.domain.errors import UnavailableError
from tests.bus.helpers import assigned, deletions, evict, insist, keys, publisher, soon
from tests.soak.brokers import Brokers
from tests.support.waiting import eventually

pytestmark = [pytest.mark.server, pytest.mark.timeout(900)]


@pytest.fixture(scope="module", params=["zookeeper", "kraft"])
def brokers(request):
    with Brokers(zookeeper=request.param == "zookeeper") as cluster:
        cluster.kind = request.param
        yield cluster


@pytest.fixture
async def config(brokers):
    """All three are up and know each other, and every replica is in sync."""
    config = KafkaConfig(brokers.bootstrap)

    async def whole():
        try:
            for address in brokers.processes:
                async with any_broker(KafkaConfig("{}:{}".format(*address))) as link:
                    answer = await link.ask(DescribeTopics("__consumer_offsets"))
                in_sync = [len(partition[5]) for partition in answer.topics[0][4]]
                if len(answer.brokers) < 3 or answer.controller < 0 or in_sync not in ([], [3]):
                    return False
        except (errors.KafkaError, OSError):
            return False
        return True

    await eventually(whole, "three brokers", 180)
    return config


async def test_an_edge_creates_its_topics_through_any_broker(brokers, config):
    refusals = 0
    for number, address in enumerate(brokers.processes):
        link = await Link.open(config, [address])
        code = (await link.ask(CreateTopic(f"direct-{number}", {}))).topic_errors[0][1]
        link.close()
        refusals += code == errors.NotControllerError.errno
        one = KafkaConfig("{}:{}".format(*address))
        await KafkaEdge(one, f"through-{number}").create_topics()
        checks = await check_topics(one, f"through-{number}", "edge")
        assert [(check.problem, check.warning) for check in checks] == [(None, None)] * 2
    assert refusals == (2 if brokers.kind == "zookeeper" else 0)


class Traffic:
    """An edge that writes without a break, and a hub that reads."""

    def __init__(self, edge, hub, name):
        self.acknowledged, self.failed, self.read, self.times = [], [], [], []
        self.losses = []
        self._events, self._hub, self._name = publisher(edge), hub, name

    async def write(self):
        for first in itertools.count(0, 20):
            batch = [str(number) for number in range(first, first + 20)]
            try:
                await self._events.publish(deletions(*batch))
            except UnavailableError:
                self.failed += batch
                await asyncio.sleep(0.25)
            else:
                self.acknowledged += batch
                self.times.append(time.monotonic())
            await asyncio.sleep(0.01)

    async def follow(self):
        position = None
        while True:
            batch = await insist(lambda at=position: self._hub.read(self._name, at, 1))
            self.losses += [batch.lost] if position and batch.lost else []
            self.read += keys(batch.records)
            position = batch.position

    async def flows(self):
        goal = len(self.acknowledged) + 400
        await eventually(lambda: len(self.acknowledged) > goal, "writes", 120)
        last = self.acknowledged[-1]
        await eventually(lambda: last in self.read, "reads", 120)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
async def test_no_record_is_lost_or_doubled_when_the_leader_goes(brokers, config, blow):
    name = blow.name.lower()
    async with AsyncExitStack() as stack:
        await insist(KafkaEdge(config, name).create_topics)
        async with any_broker(config) as link:
            leader = (await link.describe(f"roost.{name}.events")).leader
        # The worst place for it: the head of the list.
        ordered = sorted(brokers.processes, key=lambda address: address != leader)
        config = KafkaConfig(",".join("{}:{}".format(*each) for each in ordered), group=name)
        edge = await stack.enter_async_context(aclosing(KafkaEdge(config, name)))
        hub = await stack.enter_async_context(aclosing(KafkaHub(config)))
        assignments = await stack.enter_async_context(aclosing(hub.assignments()))
        await assigned(assignments, {name}.issubset)
        traffic = Traffic(edge, hub, name)
        for work in traffic.write(), traffic.follow():
            stack.callback(asyncio.create_task(work).cancel)
        await traffic.flows()

        victim = brokers.processes[leader]
        os.kill(victim.pid, blow)
        try:
            await traffic.flows()
            await insist(lambda: hub.send(name, [evict("after")]))
            async with aclosing(edge.commands(0)) as commands:
                assert await soon(anext(commands)) == evict("after")
            await insist(KafkaEdge(config, "through-0").create_topics)
        finally:
            if blow == signal.SIGSTOP:
                os.kill(victim.pid, signal.SIGCONT)
            await asyncio.to_thread(victim.start)
        await insist(KafkaEdge(config, f"{name}-later").create_topics)
        await assigned(assignments, {name, f"{name}-later"}.issubset)
        await traffic.flows()

    numbers = list(map(int, traffic.read))
    assert numbers == sorted(set(numbers)), "doubled, or out of order"
    assert {key for key in traffic.acknowledged if int(key) <= numbers[-1]} <= set(traffic.read)
    assert traffic.losses == []
    pause_s = max(later - earlier for earlier, later in itertools.pairwise(traffic.times))
    print(
        f"\n{brokers.kind}, {blow.name}: {len(numbers)} records, writes paused for {pause_s:.1f} s,"
        f" {len(traffic.failed)} records were reported as failed"
    )
