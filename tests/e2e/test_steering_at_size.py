"""Only steering gets a pod to a node that the scheduler does not sample, or scores lower."""

import json

import pytest

from roost.sandbox.processes import free_port
from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed
from tests.support.policies import document

APPS = {f"app{i}": f"node-{50 * i + 7:03}" for i in range(20)}


def test_a_steered_pod_lands_on_a_good_node_that_the_scheduler_scores_lowest(cluster, tmp_path):
    cluster.add(m.node(name, cpu=10) for name in ("quiet", "busy", "empty"))
    cluster.add(m.running("web", ["quiet"], cpu="1"), m.running("big", ["busy"], cpu="7"))
    file = tmp_path / "policy.json"
    file.write_text(json.dumps(document({"HighNodeUtilization": {"thresholds": {"cpu": 20}}})))
    policy = f"--policy={file}"
    with deployed() as roost:
        unaided = roost.json("explain", "default/web", f"--kubeconfig={cluster.kubeconfig}", policy)
        assert min(unaided["nodes"], key=lambda node: node["total"])["name"] == "busy"
        assert unaided["reason"] == "would-not-land"

        url = f"--steer-url=https://127.0.0.1:{free_port()}"
        roost.wait_ready(roost.start_run(cluster, *EAGER, policy, "--steer", url))
        roost.wait_landed(1)
    assert (cluster.placement("web"), len(cluster.audit.eviction_calls())) == (["busy"], 1)


@pytest.mark.alone
def test_forty_pods_are_held_without_steering_and_get_home_with_it(cluster):
    # Not a bulk load, after which the scheduler can lack some of the nodes.
    cluster.add(m.node(f"node-{i:03}") for i in range(1000))
    cluster.add(
        *(
            m.running(app, ["node-000", "node-001"], affinity=m.prefers(m.HOSTNAME, home))
            for app, home in APPS.items()
        )
    )
    with deployed() as roost:
        unaided = roost.json("plan", f"--kubeconfig={cluster.kubeconfig}")
        assert unaided["moves"] == []
        assert [held["reason"] for held in unaided["held"]] == ["needs-steering"] * 40

        url = f"--steer-url=https://127.0.0.1:{free_port()}"
        roost.start_run(cluster, *EAGER, "--steer", url)
        roost.wait(lambda: len(cluster.audit.evictions()) >= 40, "forty evictions")
        moves = roost.wait_landed(40)
    assert {app: cluster.placement(app) for app in APPS} == {a: [h, h] for a, h in APPS.items()}
    assert (len(cluster.audit.eviction_calls()), len(moves)) == (40, 40)
