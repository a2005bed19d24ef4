"""Loading and saving a real cluster."""

import pytest

from roost.cli import snapshot
from roost.domain.errors import RoostError
from roost.domain.facts import REQUIRED_KINDS
from roost.domain.pods import Pod
from roost.domain.usage import UsageQueries
from roost.kube.loading import load_files, load_live
from tests.support import manifests as m
from tests.support.facts import fact_from_manifest


def load(cluster):
    return load_live(cluster.kubeconfig, None, lambda _: UsageQueries(), lambda _: None)


def test_a_snapshot_holds_the_same_facts_as_the_cluster_and_no_secret(cluster, tmp_path):
    app = {"name": "app", "image": "app", "args": ["s3cret"], "env": [{"name": "s3cret"}]}
    cluster.controller_manager.stop()
    cluster.add(
        m.node("a"),
        m.running("web", ["a"], containers=[app], annotations={"note": "s3cret"}),
        m.running("db", ["a"], "StatefulSet", volumes=[m.mounts("data")]),
        m.running("batch", ["a"], "Job", affinity=m.avoids("web", namespaceSelector={})),
        m.running("agent", ["a"], "DaemonSet", volumes=[{"name": "tmp", "emptyDir": {}}]),
        m.pdb("budget", "web"),
        m.volume("disk", "data", zone="z1"),
        m.claim("data", "disk"),
    )
    file = tmp_path / "snapshot.json"
    snapshot.command(str(file), cluster.kubeconfig)
    live, saved = load(cluster), load_files([str(file)], lambda _: None)
    assert len(saved.cluster.pods) == 4
    assert list(saved.cluster.all_facts()) == list(live.cluster.all_facts())
    assert saved.cluster.listed == live.cluster.listed == REQUIRED_KINDS
    assert saved.cluster.version == live.cluster.version
    assert saved.now <= live.now
    assert "s3cret" not in file.read_text()


def test_a_hand_written_pod_gets_the_defaults_that_the_api_server_gives_it(cluster):
    app = {
        "name": "app",
        "image": "app",
        "ports": [{"containerPort": 80}],
        "resources": {"limits": {"cpu": "1500u"}},
    }
    written = m.pod(
        "p",
        labels={"rev": "7"},
        containers=[app],
        resources={"limits": {"cpu": "1", "memory": "1Gi"}},
        hostNetwork=True,
        priorityClassName="system-node-critical",
        affinity=m.avoids("web", matchLabelKeys=["rev"]),
        topologySpreadConstraints=[m.spread("web", matchLabelKeys=["rev"])],
        tolerations=[{"operator": "Exists"}],
    )
    stored = cluster.client.create(written)
    assert fact_from_manifest(stored).shape == fact_from_manifest(written).shape
    assert fact_from_manifest(written).shape.qos == stored["status"]["qosClass"]


def test_a_finished_resize_is_still_known(cluster):
    cluster.add(m.pod("p", schedulingGates=[{"name": "wait"}]))
    assert not fact_from_manifest(cluster.client.get("Pod", "p")).shape.resized
    containers = cluster.client.get("Pod", "p")["spec"]["containers"]
    containers[0]["resources"]["requests"]["cpu"] = "200m"
    cluster.client.patch("Pod", "p", {"spec": {"containers": containers}}, subresource="resize")
    (pod,) = load(cluster).cluster.of(Pod).values()
    assert (pod.shape.resized, pod.shape.requests["cpu"]) == (True, 200)


def test_a_missing_right_is_one_line_and_spoils_no_earlier_snapshot(cluster, tmp_path):
    file = tmp_path / "snapshot.json"
    file.write_text("earlier")
    with pytest.raises(RoostError, match=r"^cannot list (nodes|pods): .*nobody.*ClusterRole.*$"):
        snapshot.command(str(file), cluster.kubeconfig_for("nobody"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
