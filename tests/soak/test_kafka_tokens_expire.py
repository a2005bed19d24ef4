"""Tokens expire again and again under a busy edge and hub, and the broker ends their sessions."""

import asyncio
from contextlib import aclosing

import pytest
from aiokafka import errors
from structlog.testing import capture_logs

from roost.bus.kafka.edge import KafkaEdge
from roost.bus.kafka.hub import KafkaHub
from roost.bus.kafka.link import any_broker
from roost.bus.kafka.requests import DescribeTopics
from tests.bus.helpers import assigned, deletions, evict, insist, keys, publisher, soon
from tests.bus.secure import at, secure_broker
from tests.support.authority import Authority
from tests.support.oauth import Issuer

LIFE_S = 12


async def outlive_sessions(config, count):
    for _ in range(count):
        async with any_broker(config) as link:
            with pytest.raises(errors.KafkaConnectionError):
                for _ in range(20 * LIFE_S):
                    await link._connection.send(DescribeTopics())
                    await asyncio.sleep(0.1)


@pytest.mark.server
async def test_nothing_fails_and_nothing_is_logged(tmp_path):
    with (
        Issuer(tmp_path) as issuer,
        secure_broker(["admin"], issuer, Authority(tmp_path / "ca.crt")) as server,
    ):
        issuer.life_s = LIFE_S
        config = at(server, "OAUTH", oauth=issuer.client("admin"))
        await insist(KafkaEdge(config, "east").create_topics)
        async with (
            aclosing(KafkaEdge(config, "east")) as edge,
            aclosing(edge.commands(0)) as commands,
            aclosing(KafkaHub(config)) as hub,
            aclosing(hub.assignments()) as assignments,
        ):
            await assigned(assignments, {"east"}.issubset)
            events, position, number = publisher(edge), None, 0
            with capture_logs() as logs:
                sessions = asyncio.create_task(outlive_sessions(config, 3))
                while not sessions.done():
                    number += 1
                    await events.publish(deletions(number))
                    batch = await hub.read("east", position, 10)
                    assert keys(batch.records) == [str(number)]
                    position = batch.position
                    await hub.send("east", [evict(str(number))])
                    assert await soon(anext(commands)) == evict(str(number))
                    await asyncio.sleep(0.1)
                await sessions
                await KafkaEdge(config, "west").create_topics()
                await assigned(assignments, {"east", "west"}.issubset)
    assert logs == []
    assert 3 <= len(issuer.asked) < number / 5
