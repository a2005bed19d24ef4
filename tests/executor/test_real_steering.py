"""Steering on the real API server and scheduler. Unsteered, these pods would stay on `a`."""

import asyncio
import socket
import ssl
from base64 import b64decode, b64encode
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

import pytest
from typer.testing import CliRunner

from roost.cli.executor import SteerOptions
from roost.cli.main import build_app
from roost.domain.events import Result
from roost.domain.markers import STEERING_GATE
from roost.domain.selectors import HOSTNAME
from roost.executor import gatekeeper
from roost.executor.certificate import Identity, renewed
from roost.executor.options import SteeringOptions
from roost.kube.client import connect
from roost.kube.pause import set_pause
from roost.kube.webhooks import webhook_entry
from roost.sandbox.manifests import resource
from roost.sandbox.processes import free_port
from tests.support.manifests import pod, prefers, running
from tests.support.operators import CNPG, operator
from tests.support.waiting import eventually

CONFIGURATION = "MutatingWebhookConfiguration"
STAYS = prefers(HOSTNAME, "a")


def at_url():
    port = free_port()
    return SteeringOptions(("127.0.0.1", port), f"https://127.0.0.1:{port}")


async def start_steering(rig):
    task = rig.start(steering=at_url(), level="steer-url")
    await rig.status(lambda status: status.steering)
    return task


def gates(cluster):
    return {
        each["metadata"]["name"]: [gate["name"] for gate in each["spec"]["schedulingGates"]]
        for each in cluster.pods()
        if each["spec"].get("schedulingGates")
    }


async def test_a_replacement_lands_on_its_nominated_node_and_no_other_pod_does(cluster, rig):
    cluster.add(running("web", ["a", "a"], affinity=STAYS))
    cluster.add(running("db", ["a", "a"], "StatefulSet", affinity=STAYS))
    await start_steering(rig)

    for app in ("web", "db"):
        assert (await rig.ask(rig.command(f"{app}-1", steer=True))).result == Result.EVICTED
        await eventually(lambda app=app: cluster.placement(app) == ["a", "b"])
    cluster.client.patch("Deployment", "web", {"spec": {"replicas": 3}})
    await eventually(lambda: cluster.placement("web") == ["a", "a", "b"])

    assert len(cluster.audit.evictions()) == 2
    await rig.stop()
    assert not cluster.client.list(CONFIGURATION)


async def test_the_api_server_reaches_the_webhook_over_ipv6(cluster, rig):
    port = free_port()
    options = SteerOptions(steer_url=f"https://[::1]:{port}", steer_listen=f":{port}")
    rig.start(steering=options.steering(), level="steer-url")
    await rig.status(lambda status: status.steering)
    socket.create_connection(("127.0.0.1", port)).close()
    await rig.stop()


async def test_an_operators_pod_is_steered_with_no_right_to_read_its_owner(cluster, rig):
    trust = {"steer": True, "controllers": (CNPG.lower(),)}
    with operator(cluster, CNPG, ["a", "a"], affinity=STAYS):
        await start_steering(rig)
        cluster.kubelet.delete_seconds = 600
        assert (await rig.ask(rig.command("db-1", **trust))).result == Result.EVICTED
        assert "db-1 is missing" in (await rig.ask(rig.command("db-0", **trust))).detail
        cluster.client.delete("Pod", "db-1", gracePeriodSeconds=0)
        await eventually(lambda: cluster.placement("db") == ["a", "b"])


async def test_the_next_executor_finishes_a_pod_that_was_left_gated(cluster, rig, monkeypatch):
    cluster.add(running("web", ["a"], affinity=STAYS))
    with monkeypatch.context() as patch:
        patch.setattr(gatekeeper, "nominate", lambda *_: asyncio.Event().wait())
        first = await start_steering(rig)
        await rig.ask(rig.command("web-0", steer=True))
        await eventually(lambda: gates(cluster))
        await rig.stop(first)

    rig.start(steering=at_url(), level="steer-url")

    await eventually(lambda: cluster.placement("web") == ["b"])
    await rig.status(lambda status: status.steering)
    assert len(cluster.audit.evictions()) == 1


@pytest.mark.parametrize("fault", ["dead", "slow"])
async def test_pods_are_scheduled_past_a_broken_webhook(cluster, rig, fault):
    cluster.add(running("web", ["a"], affinity=STAYS))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if fault == "slow":
            silent.listen()
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        rig.start(steering=SteeringOptions(("127.0.0.1", 0), url), level="steer-url")
        await eventually(lambda: cluster.client.list(CONFIGURATION))

        assert (await rig.ask(rig.command("web-0", steer=True))).reason == "needs-steering"
        cluster.client.patch("Deployment", "web", {"spec": {"replicas": 2}})
        await eventually(lambda: cluster.placement("web") == ["a", "a"])


async def test_behind_a_service_replicas_share_a_renewed_certificate(cluster, rig):
    host = "roost-steering.default.svc"
    old = renewed(Identity(), host, 1_000_000_000)
    data = {"tls.crt": b64encode(old.certificate).decode(), "tls.key": b64encode(old.key).decode()}
    target = {"service": {"namespace": "default", "name": "roost-steering", "path": "/steer"}}
    # The sandbox has no Service network, so the API server must never call this one.
    entry = webhook_entry(target, "default") | {"rules": []}
    cluster.client.create(resource("v1", "Secret", "roost-steering-tls", "default", data=data))
    cluster.client.create(
        resource(
            "admissionregistration.k8s.io/v1", CONFIGURATION, "roost-steering", webhooks=[entry]
        )
    )
    ports = [free_port(), free_port()]
    for port in ports:
        rig.start(steering=SteeringOptions(("127.0.0.1", port)), level="steer")

    def registered():
        return cluster.client.get(CONFIGURATION, "roost-steering")["webhooks"][0]["clientConfig"]

    bundle = b64decode(await eventually(lambda: registered().get("caBundle")))
    assert bundle.endswith(old.certificate) and registered()["service"]["name"] == "roost-steering"
    trust = ssl.create_default_context(cadata=bundle.decode())

    async def handshake(port):
        with suppress(OSError):
            _, writer = await asyncio.open_connection(
                "127.0.0.1", port, ssl=trust, server_hostname=host
            )
            writer.close()
            return True

    for port in ports:
        await eventually(lambda port=port: handshake(port), "a trusted handshake")


async def test_the_watch_for_gates_does_not_start_with_a_pass_over_all_pods(cluster, rig):
    """A busy API server drops such a watch before it has begun, again and again."""
    cluster.add(running("web", ["a"], affinity=STAYS))
    executor = await start_steering(rig)
    await rig.ask(rig.command("web-0", steer=True))
    await eventually(lambda: cluster.placement("web") == ["b"])
    await rig.stop(executor)

    def versions_watched_from():
        asked = (urlsplit(each["requestURI"]) for each in cluster.audit.requests())
        queries = (parse_qs(each.query) for each in asked if each.path == "/api/v1/pods")
        return [int(query["resourceVersion"][0]) for query in queries if "watch" in query]

    await eventually(versions_watched_from)
    assert min(versions_watched_from()) > 0


async def test_a_paused_standby_lifts_an_overdue_gate_and_no_other(cluster, rig):
    both = [{"name": "other.example/gate"}, {"name": STEERING_GATE}]
    cluster.load([pod("old", schedulingGates=both)])
    rig.start()  # It acts, but has no right to lift a gate.
    await rig.status()
    async with connect(cluster.kubeconfig) as client:
        await set_pause(client, "default", "on-call", "an incident")
    assert gates(cluster) == {"old": ["other.example/gate", STEERING_GATE]}

    rig.start(level="steer")

    await eventually(lambda: gates(cluster) == {"old": ["other.example/gate"]})


def test_ungate_lifts_roosts_gate_from_every_pod(cluster):
    ours, theirs = {"name": STEERING_GATE}, {"name": "other.example/gate"}
    for name, held_by in {"one": [ours], "two": [ours, theirs], "three": [theirs]}.items():
        cluster.client.create(pod(name, schedulingGates=held_by))

    result = CliRunner().invoke(
        build_app("ungate"), ["ungate", f"--kubeconfig={cluster.kubeconfig}"]
    )

    assert (result.exit_code, result.output) == (0, "default/one ungated\ndefault/two ungated\n")
    assert gates(cluster) == {"two": [theirs["name"]], "three": [theirs["name"]]}
