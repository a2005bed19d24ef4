"""The control plane plays scenes faithfully, and its referees report what really happened."""

import json

import pytest

from roost.sandbox.client import ApiError, Client
from roost.sandbox.kubelet import NEVER_READY
from roost.sandbox.watch import is_ready
from tests.support import manifests as m
from tests.support.waiting import wait_until


def evict(cluster, pod, **options):
    name = pod["metadata"]["name"]
    body = m.resource("policy/v1", "Eviction", name, "default", deleteOptions=options)
    cluster.client.request("POST", cluster.client.path("Pod", name, "default") + "/eviction", body)


@pytest.mark.parametrize("kind", ["Deployment", "ReplicaSet", "StatefulSet"])
def test_real_controllers_adopt_a_described_workload_and_replace_its_pods(cluster, kind):
    home = m.prefers(m.HOSTNAME, "b")
    cluster.add(m.node("a"), m.node("b"), m.running("web", ["a", "a"], kind, affinity=home))
    assert cluster.placement("web") == ["a", "a"]
    pods = cluster.pods("web")
    assert [pod["metadata"]["name"] for pod in pods] == ["web-0", "web-1"]
    assert all(pod["metadata"]["ownerReferences"] for pod in pods)

    with cluster.referee() as referee:
        evict(cluster, pods[0])
        wait_until(lambda: cluster.placement("web") == ["a", "b"])
    assert referee.most_down("web") == 1


def test_the_referee_sees_two_replicas_down_at_once(cluster):
    cluster.add(m.node("a"), m.running("web", ["a"] * 3), m.running("db", ["a"]))
    cluster.kubelet.never_ready = True
    with cluster.referee() as referee:
        for pod in cluster.pods("web")[:2]:
            evict(cluster, pod)
        assert (referee.most_down("web"), referee.most_down("db"), referee.most_down()) == (2, 0, 2)


def test_the_audit_log_tells_evictions_from_dry_runs_and_refusals(cluster):
    cluster.add(m.node("a"), m.pod("solo", "a"))
    (pod,) = cluster.pods()
    uid = pod["metadata"]["uid"]
    evict(cluster, pod, dryRun=["All"])
    with pytest.raises(ApiError):
        evict(cluster, pod, preconditions={"uid": "another"})
    evict(cluster, pod, preconditions={"uid": uid})

    assert [(call.code, call.dry_run) for call in cluster.audit.eviction_calls()] == [
        (201, True),
        (409, False),
        (201, False),
    ]
    assert [(each.pod, each.uid) for each in cluster.audit.evictions()] == [("solo", uid)]


def test_pods_start_only_on_nodes_that_are_up(cluster):
    cluster.add(m.node("a"), m.node("b"))
    cluster.node_down("b")
    cluster.client.create(m.pod("late", "b", labels={"app": "late"}))
    cluster.add(m.deployment("web", 2, affinity=m.prefers(m.HOSTNAME, "b")))
    wait_until(lambda: cluster.placement("web") == ["a", "a"])
    assert cluster.placement("late") == []
    cluster.node_up("b")
    cluster.wait_ready("late", 1)
    assert not cluster.client.get("Node", "b")["spec"].get("taints")


def test_an_annotated_pod_runs_but_is_never_ready(cluster):
    cluster.add(m.node("a"), m.pod("sick", annotations={NEVER_READY: "true"}))
    (pod,) = wait_until(lambda: cluster.client.list("Pod", fieldSelector="status.phase=Running"))
    assert not is_ready(pod)


def test_a_service_account_has_only_the_rights_bound_to_it(cluster):
    token = json.loads(cluster.kubeconfig_for("edge").read_text())["users"][0]["user"]["token"]
    with pytest.raises(ApiError, match=r"403.*system:serviceaccount:default:edge"):
        Client(cluster.url, token, cluster.ca_file).list("Pod")


def test_bulk_loading_keeps_uids_and_times(cluster):
    cluster.load([m.node("a"), *(m.pod(f"p-{i}", "a") for i in range(600))])
    assert len(cluster.pods()) == 600
    metadata = cluster.client.get("Pod", "p-7")["metadata"]
    assert (metadata["uid"], metadata["creationTimestamp"]) == (m.uid_of("Pod", "p-7"), m.LONG_AGO)


def test_every_builder_is_accepted_and_reset_removes_it_all(cluster):
    rules = m.affinities(m.requires(m.ZONE, "z"), m.avoids("db", weight=5), m.joins("web"))
    scene = [
        m.namespace("shop"),
        m.node("a", zone="z", cordoned=True, taints=[m.taint("gpu")]),
        m.volume("disk", "data", zone="z"),
        m.claim("data", "disk"),
        m.pdb("web"),
        m.pod("p", affinity=rules, topologySpreadConstraints=[m.spread("web")]),
        m.pod("q", "a", phase="Failed", volumes=[m.mounts("data")]),
        *m.running("agent", ["a"], "DaemonSet", tolerations=[m.toleration("gpu")]),
        *m.running("web", ["a"], namespace="shop"),
        *m.running("batch", ["a"], "Job"),
    ]
    cluster.add(scene)
    evict(cluster, cluster.client.get("Pod", "q"))
    cluster.client.patch("Namespace", "default", {"metadata": {"labels": {"team": "x"}}})

    cluster.reset()
    for kind in {each["kind"] for each in scene} - {"Namespace"}:
        assert cluster.client.list(kind) == []
    assert cluster.client.list("Namespace", labelSelector="team") == []
    assert len(cluster.client.list("Namespace")) == 4
    assert cluster.audit.eviction_calls() == []


def test_a_custom_kind_is_served_with_its_status(cluster):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Nest", "plural": "nests"},
        "versions": [version | {"subresources": {"status": {}}}],
    }
    definition = ("apiextensions.k8s.io/v1", "CustomResourceDefinition", "nests.example.com")
    cluster.client.apply(m.resource(*definition, spec=spec))
    cluster.add(m.resource("example.com/v1", "Nest", "one", "default", status={"eggs": 3}))
    assert cluster.client.get("Nest", "one")["status"] == {"eggs": 3}


def test_the_kubelet_and_the_referee_outlast_a_restart_of_the_api_server(cluster):
    cluster.add(m.node("a"), m.running("web", ["a", "a"]))
    with cluster.referee() as referee:
        cluster.api_server.restart()
        cluster.client.create(m.pod("new", "a", labels={"app": "new"}))
        cluster.wait_ready("new", 1)
        assert referee.most_down("web") == 0
        evict(cluster, cluster.pods("web")[0])
        assert referee.most_down("web") == 1
