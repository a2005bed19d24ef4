"""A surge whose replacement the scheduler would not bring home by itself."""

import pytest

from roost.sandbox.processes import free_port
from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed


@pytest.mark.alone
def test_the_replacement_is_steered_while_the_old_pod_serves(cluster):
    cluster.add(m.node("away", cpu=64), m.node("home", cpu=1))
    # The other term matches both nodes, and leaves `home` too small a lead to beat an emptier node.
    wishes = m.affinities(
        m.prefers(m.HOSTNAME, "home", weight=1), m.prefers(m.HOSTNAME, "away", "home")
    )
    cluster.add(m.running("web", ["away"], affinity=wishes, cpu="900m"))
    with deployed() as roost, cluster.referee() as referee:
        unaided = roost.json("plan", f"--kubeconfig={cluster.kubeconfig}", "--surge")
        assert [held["reason"] for held in unaided["held"]] == ["would-not-land"]
        url = f"--steer-url=https://127.0.0.1:{free_port()}"
        roost.start_run(cluster, *EAGER, "--surge", "--steer", url)
        roost.wait(cluster.audit.evictions, "the eviction")
        moves = roost.wait_landed(1)
        roost.command("replay", "--verify", roost.storage)
    assert (cluster.placement("web"), len(moves), referee.most_down("web")) == (["home"], 1, 0)
