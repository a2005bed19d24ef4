"""One `roost run` plays many outage-and-return scenes at once, and wastes no eviction."""

from collections import Counter
from types import SimpleNamespace

import pytest

from tests.support.deployed import EAGER, deployed
from tests.support.policies import SAMPLES
from tests.support.scenes import SCENES


def allowed_by(cluster, budget):
    return cluster.client.get("PodDisruptionBudget", budget)["status"]["disruptionsAllowed"]


@pytest.fixture(scope="module")
def played(control_plane):
    cluster = control_plane
    cluster.reset()
    cluster.kubelet.delete_seconds = 0.5
    cluster.add(*(each.objects for each in SCENES))
    policy = f"--policy={SAMPLES / 'policy-preferred-affinity.yaml'}"
    with deployed() as roost, cluster.referee() as referee:
        roost.wait(lambda: allowed_by(cluster, "budget"), "the budget's status")

        def plan():
            return roost.json("plan", f"--kubeconfig={cluster.kubeconfig}", "--settle=0", policy)

        before = plan()
        roost.start_run(cluster, policy, *EAGER)
        roost.wait(lambda: len(cluster.audit.evictions()) >= len(before["moves"]), "the evictions")
        moves = roost.wait_landed(len(before["moves"]))
        return SimpleNamespace(
            before=before,
            after=plan(),
            moves=moves,
            calls=cluster.audit.eviction_calls(),
            placement={each.name: cluster.placement(each.name) for each in SCENES},
            most_down={each.name: referee.most_down(each.name) for each in SCENES},
        )


def scene_of(pod):
    return pod.partition("-")[0]


@pytest.mark.parametrize("each", SCENES, ids=lambda each: each.name)
def test_each_eviction_brings_one_pod_home(played, each):
    placement = played.placement[each.name]
    assert (len(placement), placement.count(f"{each.name}-home")) == (each.replicas, each.goes_home)
    assert Counter(scene_of(call.pod) for call in played.calls)[each.name] == each.goes_home
    assert played.most_down[each.name] == min(each.goes_home, 1)


def test_plan_foretold_it_and_now_holds_the_rest(played):
    expected = {each.name: each.goes_home for each in SCENES if each.goes_home}
    assert Counter(scene_of(move["pod"]) for move in played.before["moves"]) == expected
    assert played.after["moves"] == []
    assert len(played.after["held"]) == sum(each.replicas - each.goes_home for each in SCENES)


def test_every_call_names_a_uid_and_every_move_landed(played):
    assert all(call.uid and call.code == 201 for call in played.calls)
    assert {move["state"] for move in played.moves} == {"landed"}
