"""Owners, nodes, budgets, quotas and storage as facts."""

import pytest

from roost.domain import facts
from roost.domain.errors import InputError
from roost.domain.selectors import Requirement, Taint
from roost.kube.decode import RESOURCES
from tests.support.facts import fact_from_manifest


def fact(kind, spec=None, status=None, api_version="", **metadata):
    metadata = {"name": "x", "resourceVersion": "1"} | metadata
    body = {"metadata": metadata, "spec": spec or {}, "status": status}
    return fact_from_manifest({"apiVersion": api_version, "kind": kind, **body})


def progressing(reason):
    return {"conditions": [{"type": "Progressing", "reason": reason}]}


def test_every_kind_of_fact_has_a_source():
    assert RESOURCES.keys() == facts.KINDS.keys()


def test_other_kinds_and_other_groups_are_ignored():
    assert fact("Secret") is None
    assert fact("Service", api_version="serving.knative.dev/v1") is None


DONE = progressing("NewReplicaSetAvailable")
TWO_REVISIONS = {"currentRevision": "a", "updateRevision": "b"}


@pytest.mark.parametrize(
    ("kind", "strategy", "status", "rolling_out"),
    [
        ("Deployment", "", {"replicas": 2, "updatedReplicas": 2} | DONE, False),
        ("Deployment", "", {"replicas": 4, "updatedReplicas": 3} | DONE, True),
        ("Deployment", "", progressing("ReplicaSetUpdated"), True),
        ("StatefulSet", "", {"replicas": 3, "currentRevision": "a", "updateRevision": "a"}, False),
        ("StatefulSet", "RollingUpdate", TWO_REVISIONS, True),
        ("StatefulSet", "OnDelete", TWO_REVISIONS, False),
        ("StatefulSet", "OnDelete", TWO_REVISIONS | {"currentReplicas": 1}, True),
        ("DaemonSet", "", {"currentNumberScheduled": 2, "updatedNumberScheduled": 2}, False),
        ("DaemonSet", "", {"currentNumberScheduled": 3, "updatedNumberScheduled": 2}, True),
    ],
)
def test_a_rollout_is_told_from_one_missing_pod(kind, strategy, status, rolling_out):
    spec = {"replicas": 3, "updateStrategy": {"type": strategy}}
    assert fact(kind, spec, status).rolling_out is rolling_out


def test_made_up_uids_link_a_pod_to_its_owner():
    owner = {"kind": "ReplicaSet", "name": "x", "controller": True}
    controller = fact("Pod", {"containers": []}, ownerReferences=[owner]).shape.controller
    assert (controller.uid, controller.group) == (fact("ReplicaSet").uid, "apps")
    assert fact("ReplicaSet", namespace="other").uid != controller.uid


def test_a_job_is_always_observed_and_may_wait_for_its_pod_to_end():
    job = fact("Job", {"parallelism": 4, "podReplacementPolicy": "Failed"}, generation=2)
    assert (job.observed, job.desired, job.replaces_after_end) == (True, 4, True)
    assert not fact("ReplicaSet", generation=2, status={"observedGeneration": 1}).observed


def test_a_budget_allows_nothing_while_its_status_lags_and_keeps_null_apart_from_empty():
    status = {"observedGeneration": 1, "disruptionsAllowed": 2}
    current = fact("PodDisruptionBudget", {"selector": {}}, status, generation=1)
    lagging = fact("PodDisruptionBudget", {}, status, generation=2)
    assert (current.allowed, current.selector) == (2, ())
    assert (lagging.allowed, lagging.selector) == (0, None)


def test_a_quota_gives_its_room():
    status = {
        "hard": {"limits.cpu": "2", "pods": "3"},
        "used": {"limits.cpu": "1500m", "pods": "4"},
    }
    quota = fact("ResourceQuota", {"scopes": ["BestEffort"]}, status)
    assert quota.room == {"limits.cpu": 500, "pods": -1}
    assert quota.scopes == (Requirement("BestEffort", "Exists"),)


def test_a_node_falls_back_on_its_capacity_and_is_ready_only_if_it_says_so():
    status = {"capacity": {"cpu": 2}, "images": [{"names": ["a", "b"], "sizeBytes": 5}]}
    node = fact("Node", status=status)
    assert (node.allocatable, node.images, node.ready) == ({"cpu": 2000}, {"a": 5, "b": 5}, False)
    assert fact("Node", resourceVersion=None).ready


def test_storage():
    assert not fact("PersistentVolumeClaim", {"volumeName": "v"}).bound
    done = {"pv.kubernetes.io/bind-completed": "yes"}
    assert fact("PersistentVolumeClaim", {"volumeName": "v"}, annotations=done).bound
    zone = {"topology.kubernetes.io/zone": "z"}
    volume = fact("PersistentVolume", {"cinder": {"volumeID": "7"}}, labels=zone | {"a": "b"})
    assert volume == facts.PersistentVolume("x", zone, None, "cinder.csi.openstack.org", "7")
    drivers = [{"name": "a", "allocatable": {"count": 0}}, {"name": "b"}]
    assert fact("CSINode", {"drivers": drivers}).limits == {"a": 0}
    attachment = {"attacher": "a", "nodeName": "n", "source": {"persistentVolumeName": "v"}}
    assert fact("VolumeAttachment", attachment) == facts.VolumeAttachment("x", "n", "a", "v")


def test_a_node_pool_folds_its_labels_into_its_requirements():
    spec = {
        "requirements": [{"key": "cpu", "operator": "Gte", "values": ["5"], "minValues": 2}],
        "taints": [{"key": "gpu", "effect": "NoSchedule"}],
    }
    pool = fact("NodePool", {"template": {"metadata": {"labels": {"team": "a"}}, "spec": spec}})
    assert list(map(str, pool.requirements)) == ["cpu Gt 4", "team=a"]
    assert pool.taints == (Taint("gpu", "NoSchedule"),)


def test_a_kube_descheduler_keeps_only_its_policy():
    spec = {"profiles": ["AffinityAndTaints"], "unsupportedConfigOverrides": {"key": "s3cret"}}
    assert fact("KubeDescheduler", spec).spec == '{"profiles":["AffinityAndTaints"]}'


@pytest.mark.parametrize(
    "metadata", [{"annotations": {"roost.dev/hold": True}}, {"labels": {"version": 1.5}}]
)
def test_an_unquoted_label_or_annotation_is_refused_with_the_cure(metadata):
    with pytest.raises(InputError, match=r"Namespace shop: .*put the value in quotes"):
        fact_from_manifest({"kind": "Namespace", "metadata": {"name": "shop", **metadata}})
