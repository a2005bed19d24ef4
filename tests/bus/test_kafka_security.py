"""A real broker with TLS, SASL and exactly the ACLs that docs/messages.md lists."""

import dataclasses
import re
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, errors
from aiokafka.protocol.admin import CreateAclsRequest
from aiokafka.protocol.fetch import FetchRequest

from roost.bus.kafka.checks import check_topics
from roost.bus.kafka.config import DEFAULT_GROUP, KafkaConfig, SaslMechanism
from roost.bus.kafka.edge import KafkaEdge
from roost.bus.kafka.hub import KafkaHub
from roost.bus.kafka.link import any_broker, client_options, raise_for
from roost.bus.kafka.requests import CreateTopic
from roost.domain.errors import UnavailableError
from roost.sandbox.kafka import Kafka
from tests.bus.helpers import assigned, deletions, evict, insist, keys, publisher, read_all, soon
from tests.support.waiting import eventually

DOCS = (Path(__file__).parents[2] / "docs/messages.md").read_text(encoding="utf-8")
ACLS = re.findall(r"^\| (edge|hub) \| (\w+) \| `(\S+)` \| (\w+) \| (.+) \|$", DOCS, re.MULTILINE)
CODES = {"topic": 2, "group": 3, "literal": 3, "prefixed": 4, "Read": 3, "Write": 4, "Create": 5}
ALLOW = 3
pytestmark = pytest.mark.server

USERS = ["admin", "hub", "east", "west", "plain"]


@pytest.fixture(scope="module")
def logins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passwords")
    with Kafka({user: f"{user}secret" for user in USERS}) as server:
        for user in USERS:
            (folder / user).write_text(f"{user}secret\n")
        yield {
            user: KafkaConfig(
                server.bootstrap, ca_file=server.ca_file, username=user, password_file=folder / user
            )
            for user in USERS
        }


async def grant(logins, user, role, without=()):
    async with any_broker(logins["admin"]) as link:
        for _, resource, name, pattern, operations in (acl for acl in ACLS if acl[0] == role):
            for operation in set(operations.split(", ")).difference(without):
                what = (CODES[resource], name.replace("<cluster>", user), CODES[pattern])
                request = CreateAclsRequest(*what, f"User:{user}", "*", CODES[operation], ALLOW)
                raise_for((await link.ask(request)).creation_responses[0][0])


@pytest.fixture
async def fleet(logins):
    """The hub's rights, and two clusters that have each published their name."""
    await grant(logins, "hub", "hub")
    for name in ("east", "west"):
        await grant(logins, name, "edge")
        async with aclosing(KafkaEdge(logins[name], name)) as edge:
            await insist(lambda edge=edge, name=name: publisher(edge).publish(deletions(name)))
    return logins


@asynccontextmanager
async def running(client):
    try:
        await client.start()
        yield client
    finally:
        await client.stop()


async def test_the_listed_acls_are_enough_for_the_edges_and_the_hub(fleet):
    async with aclosing(KafkaHub(fleet["hub"])) as hub, aclosing(hub.assignments()) as assignments:
        await assigned(assignments, {"east", "west"}.issubset)
        for name in ("east", "west"):
            assert set(keys((await read_all(hub, name, 1))[0].records)) == {name}
            await hub.send(name, [evict(name)])
            async with aclosing(KafkaEdge(fleet[name], name).commands(0)) as commands:
                assert await soon(anext(commands)) == evict(name)
    for login, end in [("east", "edge"), ("hub", "hub")]:
        assert [c.problem for c in await check_topics(fleet[login], "east", end)] == [None, None]


async def test_one_clusters_credentials_can_neither_read_nor_write_anothers_topics(fleet):
    denied = errors.TopicAuthorizationFailedError
    theirs = ["roost.west.events", "roost.west.commands"]
    async with any_broker(fleet["east"]) as link:
        for topic in theirs:
            answer = await link.ask(FetchRequest(0, 1, 1000, 0, [(topic, [(0, 0, 1000)])]))
            assert answer.topics[0][1][0][1] == denied.errno
        answer = await link.ask(CreateTopic("roost.north.events", {}))
        assert answer.topic_errors[0][1] == denied.errno
    for topic in [*theirs, "roost.east.commands"]:
        async with running(AIOKafkaProducer(**client_options(fleet["east"]))) as producer:
            with pytest.raises(denied):
                await producer.send_and_wait(topic, b"{}")
    member = AIOKafkaConsumer(
        "roost.east.commands", group_id=DEFAULT_GROUP, **client_options(fleet["east"])
    )
    with pytest.raises(errors.GroupAuthorizationFailedError):
        async with running(member):
            pass


async def test_a_missing_right_is_named_with_its_cure(fleet):
    async with aclosing(KafkaEdge(fleet["east"], "west")) as edge:
        with pytest.raises(UnavailableError, match=r"denies access to roost\.west.*grant the ACLs"):
            await edge.append([b"{}"])
    events, _ = await check_topics(fleet["east"], "east", "hub")
    assert "no Read right on roost.east.events" in events.problem


async def test_an_edge_needs_no_right_to_create_topics_that_exist(logins):
    await grant(logins, "plain", "edge", without=["Create"])

    async def problems():
        return [
            check.problem or "" for check in await check_topics(logins["plain"], "plain", "edge")
        ]

    async def only_the_topics_are_missing():
        return all("has no topic" in problem for problem in await problems())

    await eventually(only_the_topics_are_missing)
    async with aclosing(KafkaEdge(logins["plain"], "plain")) as edge:
        with pytest.raises(UnavailableError, match="denies access"):
            await edge.append([b"{}"])
        await KafkaEdge(logins["admin"], "plain").create_topics()
        await insist(lambda: edge.append([b"{}"]))
    assert await problems() == ["", ""]


@pytest.mark.parametrize("mechanism", SaslMechanism)
async def test_a_wrong_password_is_named_and_a_rotated_one_is_picked_up(
    logins, tmp_path, mechanism
):
    file = tmp_path / "password"
    file.write_text("hunter2")
    config = dataclasses.replace(logins["admin"], password_file=file, sasl_mechanism=mechanism)
    async with aclosing(KafkaEdge(config, "rotated")) as edge:
        with pytest.raises(UnavailableError, match="refused the login") as refusal:
            await edge.append([b"{}"])
        assert "hunter2" not in str(refusal.value)
        file.write_bytes(b"\xef\xbb\xbfadminsecret\r\n")
        await edge.append([b"{}"])


@pytest.mark.parametrize(
    ("change", "cure"),
    [
        ({"ca_file": None, "tls": True}, "not trusted.*--kafka-ca-file"),
        ({"ca_file": None}, "TLS and SASL options"),
        ({"username": None, "password_file": None}, "TLS and SASL options"),
    ],
)
async def test_wrong_security_options_are_named(logins, change, cure):
    with pytest.raises(UnavailableError, match=cure):
        await KafkaEdge(dataclasses.replace(logins["east"], **change), "east").create_topics()
