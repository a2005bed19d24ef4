"""On 1,000 real node objects the scheduler samples, so only steered replacements get home."""

import pytest

from roost.sandbox.processes import free_port
from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed

APPS = {f"app{i}": f"node-{50 * i + 7:03}" for i in range(20)}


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
