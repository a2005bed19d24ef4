"""Which broker is asked, among several. tests/soak has the same on real clusters."""

import asyncio
import gc
from contextlib import aclosing
from types import SimpleNamespace

import pytest
from aiokafka import errors
from aiokafka.conn import collect_hosts
from aiokafka.consumer.group_coordinator import GroupCoordinator
from structlog.testing import capture_logs

from roost.bus.kafka import link
from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.edge import KafkaEdge
from roost.bus.kafka.hub import KafkaHub
from roost.bus.kafka.requests import CreateTopic
from tests.bus.helpers import assigned, deletions, insist, publisher, unique
from tests.support.wire import BLACK_HOLE, RESET, Wire


class UnderZooKeeper:
    """A connection to one of three brokers, of which the second is the controller."""

    def __init__(self, host, topics):
        self._host, self._topics = host, topics

    async def send(self, request):
        if isinstance(request, CreateTopic):
            name, code = request._topic[0], errors.NotControllerError.errno
            if self._host == "b2":
                self._topics[name], code = iter([-1, 1, 1]), 0  # At first it has no leader.
            return SimpleNamespace(topic_errors=[(name, code, "")])
        brokers = [(node, f"b{node}", 1, None) for node in (1, 2, 3)]
        topics = [self._describe(name) for name in request._names]
        return SimpleNamespace(brokers=brokers, controller=2, topics=topics)

    def _describe(self, name):
        if name not in self._topics:
            return errors.UnknownTopicOrPartitionError.errno, name, "", False, [], 0
        return 0, name, "id", False, [(0, 0, next(self._topics[name]), 0, [1])], 0

    def close(self):
        pass


async def test_topics_are_created_at_the_controller(monkeypatch):
    topics = {}

    async def connect(config, address):
        return UnderZooKeeper(address[0], topics)

    monkeypatch.setattr(link, "_connect", connect)
    await KafkaEdge(KafkaConfig("b1:1"), "east").create_topics()
    assert sorted(topics) == ["roost.east.commands", "roost.east.events"]


@pytest.mark.parametrize("how", [BLACK_HOLE, RESET])
async def test_a_dead_broker_at_the_head_of_the_list_holds_up_nothing(kafka, monkeypatch, how):
    name = unique("c")
    await insist(KafkaEdge(KafkaConfig(kafka), name).create_topics)
    monkeypatch.setattr(link, "_CONNECT_TIMEOUT_S", 600)
    monkeypatch.setattr(link, "REQUEST_TIMEOUT_MS", 600_000)
    with Wire() as dead, dead.cut(how):
        async with aclosing(KafkaEdge(KafkaConfig(f"{dead.address},{kafka}"), name)) as edge:
            before = asyncio.all_tasks()
            await publisher(edge).publish(deletions("a"))
    await asyncio.sleep(0)
    assert asyncio.all_tasks() == before


async def test_a_request_is_repeated_once_when_the_broker_has_hung_up(kafka):
    with Wire(int(kafka.rpartition(":")[2])) as wire:
        async with link.any_broker(KafkaConfig(wire.address)) as opened:
            with wire.cut(RESET):
                pass
            assert await opened.controller()
            with wire.cut(RESET), pytest.raises((errors.KafkaConnectionError, OSError)):
                await opened.controller()


def test_an_ipv6_broker_reaches_aiokafka_whole():
    [(host, port, _)] = collect_hosts(
        link.client_options(KafkaConfig("[::1]:9"))["bootstrap_servers"]
    )
    assert (host, port) == ("::1", 9)


async def test_a_cluster_that_joins_while_the_coordinator_is_sought_is_no_outage(
    kafka, monkeypatch, caplog
):
    config, first, second = KafkaConfig(kafka, group=unique("g")), unique("c"), unique("c")
    await insist(KafkaEdge(config, first).create_topics)
    seek, sought = GroupCoordinator.ensure_coordinator_known, []

    async def slowly(coordinator):
        if coordinator not in sought:
            sought.append(coordinator)
        elif coordinator is sought[0] and coordinator.coordinator_id is None:
            await insist(KafkaEdge(config, second).create_topics)
            while f"roost.{second}.events" not in coordinator._subscription.topics:
                await coordinator._client.force_metadata_update()
        await seek(coordinator)

    monkeypatch.setattr(GroupCoordinator, "ensure_coordinator_known", slowly)
    async with aclosing(KafkaHub(config)) as hub, aclosing(hub.assignments()) as assignments:
        await assigned(assignments, {first}.issubset)
        with capture_logs() as logs:
            sought[0].coordinator_dead()
            await assigned(assignments, {first, second}.issubset)
    assert len(sought) == 2, "aiokafka no longer trips, so the way around it can go"
    sought.clear()
    gc.collect()
    assert logs == [] and "never retrieved" not in caplog.text
