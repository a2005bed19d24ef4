"""The model and the real kube-scheduler find the same nodes and give the same scores.

DIFFERENTIAL_PLACEMENTS, DIFFERENTIAL_SEED and DIFFERENTIAL_KUBERNETES turn this into a soak.
"""

import os
from collections import Counter

import pytest
from msgspec.structs import replace

from roost.policy.scheduler_config import scheduler_config_of
from roost.sandbox.control_plane import DEFAULT_VERSION, ControlPlane
from roost.sandbox.manifests import IMAGE
from roost.scheduling.scheduler import Scheduler
from tests.scheduling.differential import coverage
from tests.scheduling.differential.dice import Dice
from tests.scheduling.differential.random_clusters import RandomCluster
from tests.scheduling.differential.random_profiles import PROFILES, random_configuration
from tests.scheduling.differential.real_scheduler import RealScheduler, modelled_scores
from tests.support.manifests import node, pod

pytestmark = pytest.mark.server

PLACEMENTS = int(os.environ.get("DIFFERENTIAL_PLACEMENTS", "500"))
SEED = os.environ.get("DIFFERENTIAL_SEED", "1")
KUBERNETES = os.environ.get("DIFFERENTIAL_KUBERNETES", DEFAULT_VERSION)
PER_CLUSTER = 50

DOCUMENT = random_configuration(Dice(SEED))
CONFIG = scheduler_config_of(DOCUMENT)


@pytest.fixture(scope="module")
def real():
    with ControlPlane(
        KUBERNETES,
        controllers=False,
        kubelet=False,
        scheduler_verbosity=10,
        scheduler_config=DOCUMENT,
    ) as plane:
        yield RealScheduler(plane)


def predict(cluster, pending):
    return Scheduler(cluster, CONFIG).place(
        pending.shape, uid=pending.uid, nominated_node=pending.nominated_node
    )


def assert_agree(cluster, pending, placement, choice):
    names, model = cluster.nodes.names, modelled_scores(cluster, placement)
    refusals = {name: placement.refused_by(row) for row, name in enumerate(names)}
    context = f"seed {SEED}\n{pending}\n{choice.message}\n{refusals}"
    if choice.scores:
        assert model.keys() == choice.scores.keys(), context
        for name, scores in model.items():
            assert scores == choice.scores[name], f"on {name} with {context}"
    elif choice.node is None or choice.node != pending.nominated_node:
        assert list(model) == ([choice.node] if choice.node else []), context
    if choice.node:
        assert placement.winners[names.index(choice.node)], context
        assert placement.unpredictable is None, context


def place_random_pods(real, number, count, tally):
    dice = Dice(f"{SEED}/{number}")
    scene = RandomCluster(dice, real.version)
    real.set_scene(list(scene.manifests()))
    cluster = real.facts()
    for index in range(count):
        profile = dice.maybe(0.5, dice.choice(PROFILES))
        nominated = dice.maybe(0.08, dice.choice(scene.node_names))
        pending = real.submit(scene.pod(f"new-{number}-{index}", schedulerName=profile), nominated)
        placement, choice = predict(cluster, pending), real.choice(pending)
        assert_agree(cluster, pending, placement, choice)
        tally.update(set(coverage.exercised(cluster, CONFIG, pending, placement, tally)))
        if placement.winners.sum() > 1:
            # The scheduler breaks ties at random, and the seed must decide all that follows.
            real.remove_placed(pending)
        elif choice.node:
            cluster.put(replace(pending, node=choice.node))
        if index % 10 == 0:
            waiting = scene.pod(f"nominee-{index}")
            cluster.put(real.submit(waiting, dice.choice(scene.node_names), gated=True))


@pytest.mark.timeout(300 + PLACEMENTS)
def test_random_pods_on_random_clusters_agree_and_exercise_every_rule(real):
    tally = Counter()
    for number, done in enumerate(range(0, PLACEMENTS, PER_CLUSTER)):
        count = min(PER_CLUSTER, PLACEMENTS - done)
        place_random_pods(real, number, count, tally)
        print(f"{done + count} placements agree", flush=True)
    print(f"Kubernetes {KUBERNETES}, seed {SEED}. Placements that exercised each rule:")
    print(*(f"{count:6} {rule}" for rule, count in sorted(tally.items())), sep="\n")
    assert coverage.expected(real.version) - tally.keys() == set()


def test_the_scheduler_scores_as_many_nodes_as_the_model_expects(real):
    real.set_scene([node(f"n{number:03}") for number in range(260)])
    cluster, pending = real.facts(), real.submit(pod("sampled"))
    assert len(real.choice(pending).scores) == predict(cluster, pending).sample == 124


def test_a_stale_image_count_departs_from_the_model_until_the_node_changes(real):
    """The one quirk that cannot be seen from outside, so the model uses the true count."""

    def holder(name):
        built = node(name)
        built["status"]["images"] = [{"names": [IMAGE], "sizeBytes": 800 * 2**20}]
        return built

    def image_scores(name, only_on):
        pending = real.submit(pod(name, nodeSelector=only_on))
        cluster, choice = real.facts(), real.choice(pending)
        cluster.remove("Pod", pending.uid)
        model = modelled_scores(cluster, predict(cluster, pending))
        return [scores.get("a", {}).get("ImageLocality") for scores in (choice.scores, model)]

    real.set_scene([holder("a"), node("b"), node("c")])
    image_scores("first-cycle", {"kubernetes.io/hostname": "b"})
    real.add_node(holder("d"))
    stale, true = image_scores("second-holder", None)
    assert (stale, true) == (18, 38)
    image_scores("change", {"kubernetes.io/hostname": "a"})
    assert image_scores("refreshed", None) == [38, 38]
