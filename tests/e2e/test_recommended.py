"""`roost run --policy recommended` on the real control plane."""

from collections import Counter

from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed


def test_zones_are_evened_out_and_a_pod_rejoins_its_companion(cluster):
    cluster.add(
        [m.node(f"{zone}{i}", zone=zone) for zone in "abc" for i in (1, 2)],
        m.running("web", ["a1", "a1", "a1", "a2", "a2", "a2"]),
        m.running("cache", ["b1"]),
        m.running("api", ["a1"], affinity=m.joins("cache")),
    )
    with deployed() as roost:
        given = f"--kubeconfig={cluster.kubeconfig}", "--settle=0"
        assert roost.json("plan", *given)["recommended"]["workloads"] == 2
        roost.start_run(cluster, "--policy=recommended", *EAGER)
        even = ["a1", "a2", "b1", "b2", "c1", "c2"]
        roost.wait(lambda: cluster.placement("web") == even, "one replica on each node")
        roost.wait(lambda: cluster.placement("api") == ["b1"], "api to join its cache")
        after = roost.json("plan", *given, "--policy=recommended")
        moves = Counter(move["strategy"] for move in roost.moves())
    assert (after["moves"], after["held"]) == ([], [])
    assert (moves["BalanceZones"], moves["RemovePodsViolatingPodAffinity"]) == (4, 1)
