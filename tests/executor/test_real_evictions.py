"""The executor against the real API server, judged by its audit log."""

import subprocess
import sys
import time
from contextlib import aclosing
from uuid import uuid4

from msgspec.structs import replace
from prometheus_client import REGISTRY

from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.hub import KafkaHub
from roost.domain.durations import Rate
from roost.domain.events import ExecutorStatus, Outcome, Result
from roost.executor.kube_port import KubePort
from roost.executor.rules import Rules
from roost.kube.client import connect
from roost.kube.pause import clear_pause, read_pause, set_pause
from roost.sandbox.manifests import resource
from tests.executor.rig import APPLY, Rig, kubeconfig_with_rights
from tests.support.manifests import node, pdb, running
from tests.support.waiting import eventually


def evicted_total():
    labels = {"strategy": "NodeAffinity", "profile": "main", "namespace": "default", "node": "a"}
    labels["result"] = "success"
    return REGISTRY.get_sample_value("descheduler_pods_evicted_total", labels) or 0


async def test_a_command_evicts_once_and_is_announced(cluster, rig):
    cluster.add(running("web", ["a", "a"]))
    cluster.kubelet.delete_seconds = 600
    command, counted = rig.command("web-0", grace_s=7), evicted_total()
    await rig.send(rig.command("web-1", expires_at=time.time() - 3600))
    await rig.send(rig.command("web-1"), uid="another-cluster")
    rig.start()

    outcome = await rig.ask(command)

    assert outcome.result == Result.EVICTED
    assert await rig.ask(command) == outcome
    assert await rig.events(Outcome) == [outcome, outcome]
    assert [call.uid for call in cluster.audit.eviction_calls()] == [command.pod_uid]
    assert cluster.client.get("Pod", "web-0")["metadata"]["deletionGracePeriodSeconds"] == 7
    assert evicted_total() == counted + 1

    def announced():
        events = cluster.client.list("Event", fieldSelector="reason=NodeAffinity")
        subjects = [event.get("involvedObject") or event["regarding"] for event in events]
        return sorted((subject["kind"], subject["name"]) for subject in subjects)

    await eventually(lambda: announced() == [("Deployment", "web"), ("Pod", "web-0")])


async def test_budgets_refuse_in_the_executor_and_again_in_the_api_server(cluster, rig):
    cluster.add(running("web", ["a", "a"]), pdb("web", min_available=2, allowed=0, healthy=2))
    cluster.add(running("db", ["a", "a"]), pdb("db", healthy=2), pdb("db2", "db", healthy=2))
    rig.wait_for_budget("web", 0)
    rig.start()
    commands = [rig.command("web-0", report_failure=True), rig.command("db-0")]
    reasons = ["pdb", "overlapping-pdbs"]

    assert [(await rig.ask(command)).reason for command in commands] == reasons
    assert not cluster.audit.eviction_calls()
    await eventually(lambda: cluster.client.list("Event", fieldSelector="reason=EvictionFailed"))

    async with connect(cluster.kubeconfig) as client:
        port = KubePort(client, "default")
        assert [(await port.evict(command, 10)).reason for command in commands] == reasons
        assert (await port.evict(replace(commands[0], pod="gone"), 10)).result == "superseded"
    await eventually(lambda: [c.code for c in cluster.audit.eviction_calls()] == [429, 500, 404])


async def test_a_recreated_stateful_set_pod_is_untouched_and_spends_no_budget(cluster, rig):
    cluster.add(running("db", ["a", "a"], "StatefulSet"), pdb("db", healthy=2))
    command = rig.command("db-1")
    cluster.client.delete("Pod", "db-1", gracePeriodSeconds=0)
    cluster.wait_ready("db", 2)
    rig.wait_for_budget("db", 1)
    rig.start()

    assert (await rig.ask(command)).result == Result.SUPERSEDED
    assert not cluster.audit.eviction_calls()
    assert "disruptedPods" not in rig.wait_for_budget("db", 1)


async def test_one_of_two_replicas_acts_and_the_rate_outlives_it(cluster, rig):
    cluster.add(running("web", ["a"]), running("db", ["a"]))
    rules = replace(APPLY, rate=Rate(1, 3600))
    first = rig.start(rules)
    await rig.status()
    rig.start(rules)
    evicted = await rig.ask(rig.command("web-0"))
    await rig.status()
    assert len({message.source for message in rig.messages}) == 1

    await rig.stop(first)
    refused = await rig.ask(rig.command("db-0"))

    assert refused.reason == "rate" and abs(refused.retry_at - evicted.evicted_at - 3601) < 0.1
    assert len(cluster.audit.eviction_calls()) == 1


async def test_a_bare_config_map_pauses_and_only_a_clear_no_resumes(cluster, rig):
    cluster.add(running("web", ["a"]))
    rig.start()
    assert (await rig.status()).paused is None
    cluster.client.create(resource("v1", "ConfigMap", "roost-pause", "default"))
    await rig.status(lambda status: status.paused)
    assert (await rig.ask(rig.command("web-0"))).reason == "paused"

    async with connect(cluster.kubeconfig) as client:
        for value, paused in [("flase", True), ("", True), (" False\n", False)]:
            cluster.client.patch("ConfigMap", "roost-pause", {"data": {"paused": value}})
            assert bool(await read_pause(client, "default")) == paused
        await set_pause(client, "default", "on-call", "an\nincident")
        await rig.status(lambda status: status.paused == "paused by on-call: an incident")
        assert [bool(await clear_pause(client, "default")) for _ in range(2)] == [True, False]
    assert (await rig.ask(rig.command("web-0"))).result == Result.EVICTED


async def test_a_dry_run_needs_only_read_rights(cluster, rig):
    cluster.add(running("web", ["a"]))
    rig.start(Rules(), level="dry-run")

    commands = "Evict", "Restore", "Mark", "Unmark"
    assert await rig.status() == ExecutorStatus(rate=Rate(10, 60), commands=commands)
    assert (await rig.ask(rig.command("web-0"))).reason == "dry-run"
    calls = [call for call in cluster.audit.requests() if "executor" in call["user"]["username"]]
    assert calls and {call["verb"] for call in calls} <= {"get", "watch"}


async def test_a_damaged_ledger_stops_evictions_and_names_the_cure(cluster, rig):
    ledger = resource("v1", "ConfigMap", "roost-ledger", "default", data={"ledger.json": "[oops"})
    cluster.add(running("web", ["a"]), ledger)
    rig.start()
    outcome = await rig.ask(rig.command("web-0", expires_at=time.time() + 1))
    assert "delete it" in outcome.detail and not cluster.audit.eviction_calls()


async def test_the_command_takes_over_from_its_killed_self(cluster, kafka):
    cluster.add(node("a"), node("b"), running("web", ["a"]), running("db", ["a"]))
    name, kubeconfig = uuid4().hex, kubeconfig_with_rights(cluster, "apply")
    line = [sys.executable, "-c", "from roost.cli.main import main; main()", "executor", "--apply"]
    line += ["--rate=1/h", "--listen=127.0.0.1:0", f"--cluster={name}", f"--kafka={kafka}"]
    outcomes = []
    async with aclosing(KafkaHub(KafkaConfig(kafka, group=name))) as hub:
        rig = Rig(cluster, hub, name)
        for pod in ("web-0", "db-0"):
            with subprocess.Popen([*line, f"--kubeconfig={kubeconfig}"]) as executor:
                try:
                    await rig.status()
                    outcomes.append(await rig.ask(rig.command(pod)))
                finally:
                    executor.kill()

    assert [(each.result, each.reason) for each in outcomes] == [
        ("evicted", ""),
        ("refused", "rate"),
    ]
    assert len(cluster.audit.eviction_calls()) == 1


async def test_a_budget_that_workloads_share_is_met_by_all_their_pods(cluster, rig):
    shared = pdb("all", selector={}, min_available=2)
    cluster.add(running("web", ["a"]), running("db", ["a", "a"]), shared)
    rig.wait_for_budget("all", 1)
    rig.start()
    assert (await rig.ask(rig.command("web-0"))).result == Result.EVICTED
