"""Each protection holds a pod that would otherwise go home, and says why."""

import pytest

from roost.domain import markers
from roost.planning.plan import plan
from roost.policy.model import Evictor
from tests.support.manifests import (
    HOSTNAME,
    mounts,
    namespace,
    node,
    pdb,
    pod,
    prefers,
    resource,
    running,
    taint,
)
from tests.support.planning import NOW, destinations, plan_of, policy_with, reasons, state_of

HOME = prefers(HOSTNAME, "home")
NODES = [node("a"), node("b"), node("home")]


def web(placement="ab", **options):
    return running("web", list(placement), affinity=HOME, **options)


def held_for(*objects, **options):
    planned = plan_of(*objects, **options)
    assert planned.moves == []
    return set(reasons(planned))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"kind": "DaemonSet"}, "daemonset"),
        ({"kind": "Job"}, "running-job"),
        ({"priority": 2_000_000_000}, "system-critical"),
        ({"annotations": {"kubernetes.io/config.mirror": "x"}}, "mirror-pod"),
        ({"labels": dict([markers.OWN_POD_LABEL])}, "own-pod"),
        ({"volumes": [{"name": "v", "emptyDir": {}}]}, "local-storage"),
        ({"annotations": {markers.HOLD: "true"}}, "opted-out"),
        ({"annotations": {markers.DO_NOT_DISRUPT: "true"}}, "opted-out"),
        ({"annotations": {markers.DO_NOT_DISRUPT: "100000h"}}, "opted-out"),
        ({"annotations": {markers.SAFE_TO_EVICT: "false"}}, "opted-out"),
        ({"annotations": {markers.EVICT: "false"}}, "opted-out"),
        ({"annotations": {markers.WINDOW: "Sun 01:00-02:00"}}, "window"),
        ({"annotations": {markers.WINDOW: "whenever"}}, "window"),
    ],
)
def test_the_pod_itself_is_protected(options, reason):
    assert held_for(NODES, web(**options)) == {reason}


@pytest.mark.parametrize(
    "options",
    [
        {"annotations": {markers.HOLD: "false"}},
        {"annotations": {markers.DO_NOT_DISRUPT: "1h30m"}},
        {"annotations": {markers.SAFE_TO_EVICT: "true"}},
        {"annotations": {markers.WINDOW: "Fri 08:30-09:30 Europe/Berlin"}},
        {"annotations": {markers.EVICT: ""}, "volumes": [{"name": "v", "emptyDir": {}}]},
    ],
)
def test_annotations_that_do_not_protect(options):
    assert destinations(plan_of(NODES, web(**options))) == ["home"] * 2


def test_a_workload_or_a_namespace_can_opt_out():
    objects = web()
    assert held_for(NODES, objects, namespace("default", annotations={markers.HOLD: ""})) == {
        "opted-out"
    }
    objects[0]["metadata"]["annotations"][markers.HOLD] = "yes"
    assert held_for(NODES, objects) == {"opted-out"}


def test_a_running_job_moves_for_a_hard_reason():
    nodes = [node("a", taints=[taint("gone-bad")]), node("b")]
    assert destinations(plan_of(nodes, running("batch", ["a"], kind="Job"))) == ["b"]


def test_unknown_and_missing_controllers():
    deployment, replica_set, one, two = web()
    assert held_for(NODES, deployment, one, two) == {"unknown-controller"}
    assert held_for(NODES, replica_set, one, two) == {"unknown-controller"}
    one["metadata"]["ownerReferences"][0]["apiVersion"] = "apps.kruise.io/v1"
    assert held_for(NODES, one) == {"unknown-controller"}


def test_nodes_and_pods_alone_are_enough_and_the_gaps_are_named():
    state = state_of(NODES, web()[2:])
    state.cluster.listed = {"Node", "Pod"}
    planned = plan(state, NOW)
    assert [(m.to, m.workload) for m in planned.moves] == [("home", "default/Deployment/web")] * 2
    assert "PodDisruptionBudgets" in planned.unchecked


@pytest.mark.parametrize(
    ("path", "value", "reason"),
    [
        ("0.metadata.generation", 2, "rollout"),
        ("0.metadata.annotations", {"deployment.kubernetes.io/revision": "2"}, "rollout"),
        ("0.spec.replicas", 3, "scaling"),
        ("1.spec.replicas", 1, "scaling"),
        ("0.metadata.deletionTimestamp", "2026-01-01T00:00:00Z", "scaling"),
        ("1.spec.template.spec.nodeName", "a", "names-node"),
    ],
)
def test_a_changing_workload_waits(path, value, reason):
    objects = web()
    index, *keys, last = path.split(".")
    target = objects[int(index)]
    for key in keys:
        target = target[key]
    target[last] = value
    assert held_for(NODES, objects) == {reason}


def test_an_outdated_stateful_set_pod_waits():
    objects = web("a", kind="StatefulSet")
    objects[1]["metadata"]["labels"]["controller-revision-hash"] = "web-old"
    assert held_for(NODES, objects) == {"rollout"}


def test_a_full_quota_holds_only_a_replacement_that_overlaps():
    amounts = {"requests.cpu": "200m"}
    quota = resource("v1", "ResourceQuota", "q", "default", spec={"hard": amounts})
    quota["status"] = {"hard": amounts, "used": amounts}
    assert held_for(NODES, web(), quota) == {"quota"}
    assert destinations(plan_of(NODES, web(kind="StatefulSet"), quota)) == ["home"] * 2


def test_budgets():
    assert held_for(NODES, web(), pdb("web", allowed=0)) == {"pdb"}
    assert held_for(NODES, web(), pdb("all", selector={}, allowed=0)) == {"pdb"}
    assert held_for(NODES, web(), pdb("web"), pdb("all", selector={})) == {"overlapping-pdbs"}
    assert len(plan_of(NODES, web(), pdb("web"), pdb("other", allowed=0)).moves) == 2


@pytest.mark.parametrize(
    "home",
    [
        node("home", taints=[taint("karpenter.sh/disrupted")]),
        node("home", taints=[taint("ToBeDeletedByClusterAutoscaler", "1")]),
        node(
            "home", taints=[taint("DeletionCandidateOfClusterAutoscaler", "1", "PreferNoSchedule")]
        ),
        node("home", labels={markers.NODE_POOL_LABEL: "general"}),
        node("home", ready=False),
        node("home", taints=[taint("node.kubernetes.io/disk-pressure")]),
        node("home", taints=[taint("node.cloudprovider.kubernetes.io/uninitialized", "true")]),
    ],
)
def test_a_leaving_or_unfinished_node_is_no_destination_even_if_tolerated(home):
    objects = web(tolerations=[{"operator": "Exists"}])
    assert held_for(node("a"), node("b"), home, objects) == {"node-unfit"}


def test_the_brake_holds_all_while_many_nodes_are_down():
    down = [[node(name, ready=False), pod(f"on-{name}", name)] for name in ("d1", "d2")]
    assert held_for(NODES, down, web()) == {"brake"}
    assert len(plan_of(NODES, down[:1], web()).moves) == 2


def test_the_clusters_window():
    assert held_for(NODES, web(), windows=("Sat-Sun 00:00-24:00",)) == {"window"}
    assert len(plan_of(NODES, web(), windows=("Thu 22:00-09:00",)).moves) == 2


@pytest.mark.parametrize(
    ("limit", "moved"),
    [
        ({"max_total": 0}, 0),
        ({"max_total": 3}, 3),
        ({"max_per_node": 1}, 2),
        ({"max_per_namespace": 1}, 1),
    ],
)
def test_policy_limits(limit, moved):
    planned = plan_of(NODES, web("aabb"), policy=policy_with(**limit))
    assert (len(planned.moves), reasons(planned)) == (moved, ["limit"] * (4 - moved))


@pytest.mark.parametrize(
    "evictor",
    [
        Evictor(priority_threshold=5),
        Evictor(priority_class="missing"),
        Evictor(min_age_s=1e10),
        Evictor(protect_without_budget=True),
        Evictor(honor_prefer_no_eviction=True),
    ],
)
def test_the_evictors_own_protections(evictor):
    objects = web(priority=5, annotations={markers.PREFER_NO_EVICTION: ""})
    assert held_for(NODES, objects, policy=policy_with(evictor=evictor)) == {"policy"}


def test_pods_of_a_node_that_is_down_are_left_to_kubernetes():
    planned = plan_of(node("a", ready=False), node("home"), web("a"), pod("other", "home"))
    assert (planned.moves, planned.held) == ([], [])


def test_a_replica_on_a_dead_node_does_not_count_though_it_still_says_ready():
    planned = plan_of(NODES, node("c", ready=False), web("ac"))
    assert (planned.moves, reasons(planned)) == ([], ["unready"])
    assert "web-1 is on c, which is not Ready" in planned.held[0].detail


@pytest.mark.parametrize(
    ("pods", "absent", "named"),
    [
        (web(), {"StatefulSet", "Job", "CSINode", "PersistentVolume"}, []),
        (web(kind="Job"), {"Deployment", "ReplicaSet", "Job"}, ["opt-outs of Jobs"]),
        (web()[1:], {"Deployment"}, ["rollouts and opt-outs of Deployments"]),
        (
            web()[2:],
            {"ReplicaSet"},
            ["scale changes of ReplicaSets, and the Deployments behind them"],
        ),
        (web(volumes=[mounts("data")]), {"CSINode"}, ["volume limits"]),
        (web("axy"), {"Job"}, ["the pods of node x and 1 more"]),
    ],
)
def test_only_the_gaps_that_matter_to_some_pod_are_named(pods, absent, named):
    state = state_of(NODES, pods)
    state.cluster.listed -= absent
    assert plan(state, NOW).unchecked == named
