"""`roost drain` on the real control plane, by itself and through a roost that runs."""

import json
import os
import signal

import pytest

from roost.sandbox.install import install
from tests.support import manifests as m
from tests.surge.stage import NEVER

NODES = [m.node(name, cpu=4, labels={"old": str(name in "ab")}) for name in "abc"]


def keeping_its_one(yard, app="web"):
    yard.place(app, "a")
    yard.cluster.add(m.pdb(app, min_available=1))


def test_it_names_all_that_is_in_the_way_and_then_drains_with_their_flags(cluster, yard):
    cluster.add(NODES, m.pod("bare", "a"), m.running("log", ["a"], "DaemonSet"))
    keeping_its_one(yard)
    yard.place("cache", "ab", volumes=[{"name": "tmp", "emptyDir": {}}])
    cluster.wait_ready("web", 1)
    before = yard.nodes()

    status, said = yard.drain("-l", "old=True", "--ignore-daemonsets")
    flags = "--force", "--delete-emptydir-data", "--surge"
    assert status == 1 and all(flag in said for flag in flags)
    assert (yard.nodes(), yard.evictions()) == (before, [])

    plan = yard.roost.json("drain", "a", "node/b", yard.kubeconfig, *flags)
    assert (plan["emptied"], len(plan["moves"]), yard.nodes()) == (["a", "b"], 4, before)

    with cluster.referee() as referee:
        status, said = yard.drain("a", "b", *flags)
        assert referee.most_down("web") == referee.most_down("cache") == 0
    assert status == 0 and "(4 of 4)" in said, said
    assert yard.evictions() == ["bare", "cache-0", "cache-1", "web-0"]
    assert (yard.on("a"), yard.on("b"), yard.cordoned()) == (["log-0"], [], ["a", "b"])
    assert yard.marks() == {}
    assert len({move["operation"] for move in yard.roost.moves()}) == 1
    yard.verify()


def test_interrupted_or_late_it_leaves_the_cluster_as_it_was(cluster, yard):
    cluster.add(m.node("a"), m.node("b", cordoned=True), m.node("c"))
    yard.place("web", "a")
    cluster.kubelet.ready_seconds = NEVER
    process = yard.start_drain("a", "b", "--surge")
    yard.wait_released("web")
    os.kill(process.pid, signal.SIGINT)
    status, said = yard.ended(process)
    assert status == 130 and "web-0" in said.partition("1 pod left")[2], said
    yard.wait_at_rest()
    assert (yard.cordoned(), yard.marks(), yard.evictions()) == (["b"], {}, [])

    yard.roost.storage += "-second"
    status, said = yard.drain("a", "--surge", "--timeout=6s")
    assert status == 1 and "longer than --timeout 6s" in said, said
    yard.wait_at_rest()
    assert (yard.cordoned(), yard.marks(), yard.evictions()) == (["b"], {}, [])


@pytest.mark.soak
def test_killed_after_any_step_the_same_command_goes_on(cluster, yard):
    cluster.add(NODES)
    yard.place("web", "aab")
    cluster.kubelet.ready_seconds = cluster.kubelet.delete_seconds = 1
    with cluster.referee() as referee:
        process = yard.start_drain("a", "b", "--surge")
        yard.kill_at(process, yard.cordoned, yard.a_pod_is_ending, lambda: not yard.on("a"))
        status, said = yard.ended(process)
        assert referee.most_down() == 0
    assert status == 0, said
    assert (yard.evictions(), yard.marks()) == (["web-0", "web-1", "web-2"], {})
    yard.verify()


def test_a_running_roost_takes_orders_and_unblocks_kubectl(cluster, yard):
    cluster.add(NODES, m.node("d", cpu=1), m.namespace("ops"))
    keeping_its_one(yard)
    yard.place("big", "bc", cpu=3)
    yard.place("small", "d")
    yard.run("--namespace=ops", "--enable=UnblockDrains")
    yard.wait(lambda: cluster.client.list("Lease", "ops"), "the executor's Lease")

    status, said = yard.drain("b", "c")
    assert status == 1 and "Room is missing for 1 pod: 3000m cpu" in said, said
    assert (yard.cordoned(), yard.marks()) == ([], {})

    status, said = yard.drain("d", "-o", "json")
    assert status == 0 and "namespace ops does the work" in said, said
    assert json.loads(said[said.index("{") :])["state"] == "done"

    kubectl = install(f"kubectl-{cluster.version}", [f"kubernetes-client={cluster.version}"])
    command = (
        kubectl / "bin/kubectl",
        yard.kubeconfig,
        f"--cache-dir={yard.roost.supervisor.folder}",
    )
    with cluster.referee() as referee:
        yard.roost.supervisor.run([*command, "drain", "a", "--timeout=60s"])
        assert referee.most_down("web") == 0

    cluster.add(m.node("e"))
    yard.roost.supervisor.run([*command, "annotate", "node", "b", "roost.dev/drain=true"])
    yard.wait(lambda: yard.marks() == {"b": {"drain-status"}}, "the annotation's drain")
    assert (yard.on("b"), yard.cordoned()) == ([], ["a", "b", "d"])
    yard.verify()


def test_ungate_lifts_the_cordons_of_a_roost_that_never_returns(cluster, yard):
    cluster.add(m.node("a"), m.node("b", cordoned=True), m.node("c"))
    yard.place("web", "a")
    cluster.kubelet.ready_seconds = NEVER
    process = yard.start_drain("a", "b", "--surge")
    yard.wait_released("web")
    process.stop()
    yard.roost.command("ungate", yard.kubeconfig)
    yard.wait_at_rest()
    assert (yard.cordoned(), yard.marks()) == (["b"], {name: {"drain-status"} for name in "ab"})
