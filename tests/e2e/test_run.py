"""`roost run` on the real control plane: its switches, its policies, and being killed."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed
from tests.support.operators import CLONE_SET, STRIMZI, operator
from tests.support.policies import SAMPLES

HOME = m.prefers(m.HOSTNAME, "home")


@pytest.fixture
def roost(cluster):
    cluster.add(m.node("a"), m.node("home"))
    with deployed() as started:
        yield started


def wait_held(roost, pod, reason):
    def told():
        done = subprocess.run(
            [*roost.roost, "why", f"default/{pod}", roost.storage], capture_output=True, text=True
        )
        return reason in done.stdout

    roost.wait(told, f"{pod} to be held as {reason}")


def test_nothing_is_evicted_without_apply_and_sigterm_is_a_clean_stop(cluster, roost):
    cluster.add(m.running("web", ["a"], affinity=HOME))
    process = roost.start_run(cluster)
    wait_held(roost, "web-0", "dry-run")
    os.kill(process.pid, signal.SIGTERM)
    assert process.wait() == 0
    assert (cluster.audit.eviction_calls(), roost.moves()) == ([], [])
    assert "Traceback" not in process.log.read_text()


def test_a_pause_and_then_a_budget_hold_a_move_until_they_lift(cluster, roost):
    cluster.add(m.running("web", ["a"], affinity=HOME), m.pdb("web", min_available=1))
    kubeconfig = f"--kubeconfig={cluster.kubeconfig}"
    roost.command("pause", kubeconfig, "--reason=incident")
    roost.start_run(cluster, *EAGER)
    wait_held(roost, "web-0", "pdb")
    cluster.client.patch("PodDisruptionBudget", "web", {"spec": {"minAvailable": 0}})
    wait_held(roost, "web-0", "incident")
    assert cluster.audit.eviction_calls() == []
    roost.command("resume", kubeconfig)
    roost.wait_landed(1)
    assert len(cluster.audit.eviction_calls()) == 1


def test_a_hold_lifts_though_the_replica_set_keeps_its_copy(cluster, roost):
    def annotate(value):
        change = {"metadata": {"annotations": {"roost.dev/hold": value}}}
        cluster.client.patch("Deployment", "web", change)

    def copied():
        [replica_set] = cluster.client.list("ReplicaSet", "default")
        return "roost.dev/hold" in replica_set["metadata"]["annotations"]

    cluster.add(m.running("web", ["a"], affinity=HOME))
    annotate("true")
    roost.wait(copied, "Kubernetes to copy the annotation")
    roost.start_run(cluster, *EAGER)
    wait_held(roost, "web-0", "opted-out")
    annotate(None)
    roost.wait_landed(1)
    assert copied() and cluster.placement("web") == ["home"]


@pytest.mark.parametrize("kind", [STRIMZI, pytest.param(CLONE_SET, marks=pytest.mark.soak)])
def test_a_trusted_operators_pods_come_home_one_at_a_time(cluster, roost, kind):
    cluster.kubelet.ready_seconds = cluster.kubelet.delete_seconds = 1
    with operator(cluster, kind, ["a"] * 3, affinity=HOME), cluster.referee() as referee:
        untrusted = roost.json("plan", f"--kubeconfig={cluster.kubeconfig}", "--settle=0")
        assert [held["reason"] for held in untrusted["held"]] == ["unknown-controller"] * 3
        roost.wait_ready(roost.start_run(cluster, *EAGER, f"--controller={kind}"))
        moves = roost.wait_landed(3)
        assert referee.most_down("db") == 1
    assert [move["state"] for move in moves] == ["landed"] * 3
    assert (cluster.placement("db"), len(cluster.audit.eviction_calls())) == (["home"] * 3, 3)
    roost.command("replay", "--verify", roost.storage)


def test_an_unready_pod_leaves_a_tainted_node(cluster, roost):
    cluster.add(m.running("web", ["a", "home"]))
    unready = {"conditions": [{"type": "Ready", "status": "False"}]}
    cluster.client.set_status("Pod", "web-0", unready)
    cluster.client.patch("Node", "a", {"spec": {"taints": [m.taint("retired")]}})
    assert cluster.placement("web") == ["home"]
    roost.wait_ready(roost.start_run(cluster, *EAGER))
    roost.wait_landed(1)
    assert (cluster.placement("web"), len(cluster.audit.eviction_calls())) == (["home"] * 2, 1)


def test_openshifts_resource_brings_home_a_pod_with_an_empty_dir_and_a_claim(cluster, roost):
    volumes = [m.mounts("data"), {"name": "scratch", "emptyDir": {}}]
    cluster.add(m.volume("disk", "data"), m.claim("data"))  # The real controller binds them.
    cluster.add(m.running("web", ["a"], affinity=HOME, volumes=volumes))
    roost.start_run(cluster, "--apply", f"--policy={SAMPLES / 'kubedescheduler-affinity.yaml'}")
    roost.wait(lambda: cluster.placement("web") == ["home"], "the pod to come home")
    assert len(cluster.audit.eviction_calls()) == 1


def test_it_resumes_after_sigkill_at_any_moment(cluster, roost):
    chance = random.Random(4)
    cluster.kubelet.ready_seconds = 1
    cluster.add(m.running("web", ["a"] * 5, affinity=HOME))
    cluster.add(m.running("db", ["a"] * 4, "StatefulSet", affinity=HOME))
    evictions = cluster.audit.evictions
    with cluster.referee() as referee:
        process = roost.start_run(cluster, *EAGER)
        for linger_s in (0, chance.uniform(0, 1.5), 0):
            seen, started = len(evictions()), time.monotonic()
            roost.wait(lambda n=seen: len(evictions()) > min(n, 8), "the next eviction")
            print(f"from the start to the next eviction: {time.monotonic() - started:.1f} s")
            process.wait(timeout=linger_s)
            process.stop()
            process.start()
        moves = roost.wait_landed(9)
        assert referee.most_down() == 1
    assert (cluster.placement("web"), cluster.placement("db")) == (["home"] * 5, ["home"] * 4)
    assert len(cluster.audit.eviction_calls()) == 9
    assert [move["state"] for move in moves] == ["landed"] * 9
    roost.command("replay", "--verify", roost.storage)


@pytest.mark.server
@pytest.mark.parametrize("form", [[], ["--kafka-postgres"]], ids=["embedded", "split"])
def test_the_demo_brings_three_replicas_home_and_a_single_one_with_no_gap(form):
    demo = [sys.executable, "-m", "roost", "demo", *form]
    done = subprocess.run(demo, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "3 evictions in the API server's audit log, and at most 1 replica down" in done.stdout
    assert "The single replica of api is home: 1 eviction, and no gap." in done.stdout
