"""Which pod the webhook gates, how it answers the rest, and its certificate and options."""

import asyncio
import io
import json
from base64 import b64decode

import pytest
from aiohttp.test_utils import TestClient, TestServer
from cryptography import x509
from msgspec.structs import replace

from roost.cli.executor import SteerOptions
from roost.domain.errors import InputError
from roost.domain.markers import PROBE_LABEL, STEERING_GATE
from roost.domain.owners import StatefulSet
from roost.executor import admission
from roost.executor.certificate import Identity, renewed
from roost.executor.claims import bind, claim
from roost.executor.core import execute
from roost.executor.options import SteeringOptions
from roost.executor.rules import Rules
from tests.executor.fake_cluster import MONDAY_NOON

DAY_S = 86_400
GATE = {"name": STEERING_GATE}


async def evict(fake, name="web-0", steer=True):
    await execute(fake.command(name, steer=steer), fake, Rules(apply=True, steering=True))


def review(spec=None, labels=None, controller=True, **request):
    owners = [{"uid": "web", "controller": controller}]
    metadata = {"generateName": "web-", "ownerReferences": owners, "labels": labels or {}}
    pod = {"kind": "Pod", "metadata": metadata, "spec": spec or {}}
    call = {"uid": "call", "operation": "CREATE", "namespace": "default", "object": pod}
    return {"request": call | request}


@pytest.fixture
async def webhook(fake):
    await evict(fake)
    app = admission.webhook(lambda *pod: claim(fake, *pod))
    async with TestClient(TestServer(app)) as client:
        yield client


async def patch_for(webhook, body):
    response = (await (await webhook.post(admission.PATH, json=body)).json())["response"]
    assert (response["uid"], response["allowed"]) == ("call", True)
    return json.loads(b64decode(response["patch"])) if "patch" in response else None


async def test_of_many_new_pods_at_once_one_is_gated(webhook):
    patches = await asyncio.gather(*(patch_for(webhook, review()) for _ in range(5)))
    assert list(filter(None, patches)) == [
        [{"op": "add", "path": "/spec/schedulingGates", "value": [GATE]}]
    ]


async def test_another_controllers_gate_is_kept(webhook):
    patch = await patch_for(webhook, review({"schedulingGates": [{"name": "theirs"}]}))
    assert patch == [{"op": "add", "path": "/spec/schedulingGates/-", "value": GATE}]


@pytest.mark.parametrize(
    "body",
    [
        review({"nodeName": "a"}),
        review({"schedulingGates": [GATE]}),
        review(controller=None),
        review(dryRun=True),
        review(namespace="other"),
        review(operation="UPDATE"),
        review(object=None),
    ],
)
async def test_any_other_pod_passes_unchanged_and_claims_nothing(webhook, body):
    assert await patch_for(webhook, body) is None
    assert await patch_for(webhook, review())


async def test_the_probe_is_gated_only_in_a_dry_run(webhook):
    probe = {"labels": {PROBE_LABEL: "true"}, "controller": None}
    assert await patch_for(webhook, review(**probe, dryRun=True))
    assert await patch_for(webhook, review(**probe)) is None


async def test_a_pod_passes_when_the_ledger_cannot_be_read(webhook, fake):
    fake.broken = {"read_ledger"}
    assert await patch_for(webhook, review()) is None


@pytest.mark.parametrize(
    "body",
    [b"", b"\xff", b"[]", b'{"request": {"uid": 1}}', b'{"a":' * 100_000, b" " * (4 * 2**20 + 1)],
    ids=["empty", "binary", "list", "mistyped", "deep", "huge"],
)
async def test_a_bad_body_is_an_http_error_and_never_a_denial(webhook, body):
    response = await webhook.post(admission.PATH, data=io.BytesIO(body))
    assert response.status in (400, 413) and "allowed" not in await response.text()


async def test_a_claim_runs_out_unless_its_pod_appears(fake):
    await evict(fake)
    new, other = (replace(fake.pods["web-1"], uid=uid) for uid in ("new", "other"))
    assert await bind(fake, new) is None
    assert await claim(fake, "default", "web", "")
    fake.time += 10
    assert await claim(fake, "default", "web", "")
    assert [await bind(fake, pod) for pod in (new, new, other)] == [
        *[("move-uid-web-0", "home")] * 2,
        None,
    ]
    fake.time += 10
    assert not await claim(fake, "default", "web", "")


async def test_a_claim_during_another_command_is_kept_and_costs_no_second_look(fake):
    await evict(fake)
    fake.add("db")
    _, claimed = await asyncio.gather(evict(fake, "db-0"), claim(fake, "default", "web", ""))
    assert claimed and not await claim(fake, "default", "web", "")
    assert len(fake.evictions) == fake.calls.count("read_scene") == 2


@pytest.mark.parametrize(("steer", "delay_s"), [(False, 0), (True, 30)])
async def test_a_pod_is_not_gated_for_an_unsteered_or_long_past_eviction(fake, steer, delay_s):
    await evict(fake, steer=steer)
    fake.time += delay_s
    assert not await claim(fake, "default", "web", "")


async def test_a_stateful_sets_replacement_is_known_by_name_however_late(fake):
    fake.add("db", owner_type=StatefulSet)
    await evict(fake, "db-0")
    fake.time += 300
    assert [await claim(fake, "default", "db", name) for name in ("db-2", "db-0")] == [False, True]


def test_a_certificate_is_kept_until_near_its_end_and_then_still_trusted():
    first = renewed(Identity(), "10.0.0.5", MONDAY_NOON)
    assert renewed(first, "10.0.0.5", MONDAY_NOON + 270 * DAY_S) == first
    second = renewed(first, "10.0.0.5", MONDAY_NOON + 280 * DAY_S)
    assert second.key != first.key and len(x509.load_pem_x509_certificates(second.bundle)) == 2


def test_replicas_with_different_hosts_settle_on_one_certificate():
    shared = renewed(renewed(Identity(), "one.example", MONDAY_NOON), "::1", MONDAY_NOON)
    assert {renewed(shared, host, MONDAY_NOON) for host in ("one.example", "::1")} == {shared}


def test_a_certificate_with_the_wrong_key_is_replaced():
    one, other = (renewed(Identity(), "a.example", MONDAY_NOON) for _ in range(2))
    mixed = Identity(one.certificate, other.key)
    assert renewed(mixed, "a.example", MONDAY_NOON).certificate != one.certificate


@pytest.mark.parametrize(
    ("given", "options"),
    [
        ({}, None),
        ({"steer": True}, SteeringOptions(("::", 8443))),
        ({"steer": True, "steer_listen": ":94"}, SteeringOptions(("::", 94))),
        ({"steer_url": "HTTPS://Host:94/"}, SteeringOptions(("host", 94), "https://host:94")),
        ({"steer": True, "steer_listen": "[::1]:94"}, SteeringOptions(("::1", 94))),
    ],
)
def test_steering_options_are_read_as_typed(given, options):
    assert SteerOptions(**given).steering() == options


@pytest.mark.parametrize("url", ["h:1", "http://h:1", "https://", "https://h", "https://h:99999"])
def test_a_bad_steer_url_is_named(url):
    with pytest.raises(InputError, match="--steer-url"):
        SteerOptions(steer_url=url).steering()
