"""A real broker with TLS, SASL and exactly the ACLs that docs/kafka.md lists."""

import dataclasses
import re
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, errors
from aiokafka.protocol.admin import CreateAclsRequest
from aiokafka.protocol.fetch import FetchRequest

from roost.bus.kafka import group
from roost.bus.kafka.checks import check_topics
from roost.bus.kafka.config import DEFAULT_GROUP, KafkaConfig, SaslMechanism
from roost.bus.kafka.edge import KafkaEdge
from roost.bus.kafka.hub import KafkaHub
from roost.bus.kafka.link import any_broker, client_options, raise_for
from roost.bus.kafka.requests import CreateTopic
from roost.domain.errors import UnavailableError
from tests.bus.helpers import assigned, deletions, evict, insist, keys, publisher, read_all, soon
from tests.bus.secure import at, secure_broker
from tests.support.authority import Authority
from tests.support.oauth import Issuer, made_up_aws_credentials
from tests.support.waiting import eventually

DOCS = (Path(__file__).parents[2] / "docs/kafka.md").read_text(encoding="utf-8")
ACLS = re.findall(r"^\| (edge|hub) \| (\w+) \| `(\S+)` \| (\w+) \| (.+) \|$", DOCS, re.MULTILINE)
CODES = {"topic": 2, "group": 3, "literal": 3, "prefixed": 4, "Read": 3, "Write": 4, "Create": 5}
ALLOW = 3
pytestmark = pytest.mark.server

USERS = ["admin", "hub", "east", "west", "plain"]


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    with Issuer(tmp_path_factory.mktemp("issuer")) as running:
        yield running


@pytest.fixture(scope="module")
def clients_ca(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("kafka-user") / "ca.crt")


@pytest.fixture(scope="module")
def server(issuer, clients_ca):
    with secure_broker(USERS, issuer, clients_ca) as running:
        yield running


@pytest.fixture(scope="module")
def logins(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("passwords")
    for user in USERS:
        (folder / user).write_text(f"{user}secret\n")
    return {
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


@pytest.mark.parametrize(
    "mechanism", [each for each in SaslMechanism if each.startswith(("PLAIN", "SCRAM"))]
)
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


async def test_the_hub_and_an_edge_log_in_as_oauth_clients_and_are_held_to_their_acls(
    fleet, server, issuer
):
    hub_login, east = (at(server, "OAUTH", oauth=issuer.client(name)) for name in ("hub", "east"))
    async with aclosing(KafkaHub(hub_login)) as hub, aclosing(hub.assignments()) as assignments:
        await assigned(assignments, {"east"}.issubset)
        async with aclosing(KafkaEdge(east, "east")) as edge:
            await publisher(edge).publish(deletions("east"))
        assert set(keys((await read_all(hub, "east", 2))[0].records)) == {"east"}
    with pytest.raises(UnavailableError, match="denies access"):
        await KafkaEdge(east, "west").create_topics()


async def test_a_refused_token_is_named_and_not_offered_again(server, issuer, tmp_path):
    file = tmp_path / "token"
    for token in issuer.token("admin", -5), issuer.token("admin", 60)[:-9], "hunter2":
        file.write_text(token)
        with pytest.raises(UnavailableError, match=r"refused the login.*token is fresh") as refusal:
            await KafkaEdge(at(server, "OAUTH", token_file=file), "east").create_topics()
        assert token not in str(refusal.value)
    issuer.asked.clear()
    edge = KafkaEdge(at(server, "OAUTH", oauth=issuer.client("admin", audience="other")), "east")
    for _ in range(2):
        with pytest.raises(UnavailableError, match=r"refused the login.*audience"):
            await edge.create_topics()
    assert len(issuer.asked) == 2


async def test_a_broker_that_is_not_msk_reads_an_iam_token_and_refuses_it(
    server, monkeypatch, tmp_path
):
    made_up_aws_credentials(monkeypatch, tmp_path)
    config = at(server, "OAUTH", sasl_mechanism=SaslMechanism.AWS_MSK_IAM, aws_region="eu-west-1")
    with pytest.raises(UnavailableError, match=r"refused the login.*kafka-cluster:Connect"):
        await KafkaEdge(config, "east").create_topics()


async def test_a_renewed_certificate_in_a_strimzi_secret_is_taken_up_by_the_group(
    server, clients_ca, monkeypatch
):
    monkeypatch.setattr(group, "_PROBE_S", 0.2)
    user = clients_ca.file.with_name("user")
    certificate, key = clients_ca.issue(user)
    config = at(server, "MUTUAL", cert_file=certificate, key_file=key, group="renewed")
    async with aclosing(KafkaEdge(config, "mutual")) as edge:
        await publisher(edge).publish(deletions("a"))
    offered = []

    def consumer(**options):
        offered.append(options["ssl_context"])
        return AIOKafkaConsumer(**options)

    monkeypatch.setattr(group, "AIOKafkaConsumer", consumer)
    async with aclosing(KafkaHub(config)) as hub, aclosing(hub.assignments()) as assignments:
        await assigned(assignments, {"mutual"}.issubset)
        clients_ca.issue(user)
        await assigned(assignments, lambda clusters: "mutual" in clusters and len(offered) > 1)
    assert offered[0] is not offered[-1] is config.security()["ssl_context"]
