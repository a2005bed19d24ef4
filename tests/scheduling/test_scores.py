"""Each score follows kube-scheduler's arithmetic. The expected values are worked out by hand."""

import pytest

from roost.domain.pods import SpreadConstraint
from roost.scheduling.config import ScoringStrategy
from tests.scheduling.scenes import Scene, app, container
from tests.support.manifests import (
    HOSTNAME,
    ZONE,
    affinities,
    avoids,
    job,
    joins,
    node,
    pod,
    prefers,
    replica_set,
    resource,
    spread,
    stateful_set,
    taint,
)

FIT, BALANCE = "NodeResourcesFit", "NodeResourcesBalancedAllocation"
SPREAD, PODS = "PodTopologySpread", "InterPodAffinity"
WEB = {"app": "web"}


def test_plugins_with_nothing_to_say_are_absent_and_the_total_is_the_sum():
    placement = Scene(node("a")).place(cpu="2", memory="8Gi")
    scores = {name: each.tolist() for name, each in placement.scores.items()}
    assert scores == {"ImageLocality": [0], BALANCE: [100], FIT: [75], "TaintToleration": [300]}
    assert placement.total.tolist() == [475]


def test_soft_taints_are_counted_against_the_worst_node():
    soft = [taint(key, effect="PreferNoSchedule") for key in "xyz"]
    scene = Scene(node("a"), node("b", taints=soft[:1]), node("c", taints=soft))
    assert scene.scores("TaintToleration") == [300, 201, 0]


def test_preferences_are_normalised_over_the_feasible_nodes():
    affinity = affinities(prefers(HOSTNAME, "a", weight=30), prefers(HOSTNAME, "b", weight=90))
    assert Scene(*map(node, "abc")).scores("NodeAffinity", affinity=affinity) == [66, 200, 0]
    full = Scene(node("a"), node("b", pods=0), node("c"))
    assert full.scores("NodeAffinity", affinity=affinity) == [200, 0, 0]


@pytest.mark.parametrize(
    ("profile", "score"),
    [
        ({}, 62),
        ({"strategy": ScoringStrategy.MOST_ALLOCATED}, 37),
        ({"scored_resources": (("cpu", 3), ("memory", 1), ("x.io/gpu", 9))}, 56),
        # 50% gives 100 - 4500/70 = 36 and 25% gives 100 - 2000/70 = 72, truncating toward zero.
        ({"strategy": ScoringStrategy.RATIO, "ratio_points": ((5, 100), (75, 0))}, 54),
        # A resource that scores 0 is left out of the mean.
        ({"strategy": ScoringStrategy.RATIO, "ratio_points": ((30, 0), (40, 70))}, 70),
    ],
)
def test_scoring_strategies(profile, score):
    scene = Scene(node("a", resources={"x.io/gpu": "1"}), **profile)
    assert scene.scores(FIT, cpu="4", memory="8Gi") == [score]


def test_missing_requests_get_defaults_and_zero_allocatable_is_left_out():
    nodes = node("a", 1, "1000Mi"), node("b", 0, "1000Mi"), node("c", 0, "0")
    assert Scene(*nodes).scores(FIT, cpu=None, memory=None) == [85, 80, 0]


@pytest.mark.parametrize(("version", "score"), [((1, 31), 50), ((1, 32), 25)])
def test_a_placed_sidecar_adds_to_the_app_containers_from_1_32(version, score):
    sidecar = container("side", restartPolicy="Always", resources={"requests": {"cpu": "2"}})
    placed = pod("old", "a", cpu="4", initContainers=[sidecar])
    scene = Scene(node("a", memory="0"), placed, version=version)
    assert scene.scores(FIT, cpu="0", memory=None) == [score]


def test_a_pods_own_fit_score_ignores_its_pod_level_requests():
    whole = {"cpu": None, "memory": None, "resources": {"requests": {"cpu": "500m"}}}
    scene = Scene(node("a", 1, "1000Mi"))
    assert (scene.scores(FIT, **whole), scene.scores(BALANCE, **whole)) == ([85], [75])
    scene.add(pod("placed", "a", **whole))
    assert scene.scores(FIT, cpu="0", memory="0") == [65]


@pytest.mark.parametrize(
    ("version", "requests", "scores"),
    [
        ((1, 32), (None, None), [75]),
        ((1, 33), (None, None), None),
        ((1, 35), ("0", "16Gi"), [100]),
        ((1, 36), ("0", "16Gi"), [87]),
        ((1, 36), ("2", "8Gi"), [75]),
    ],
)
def test_balanced_allocation_follows_the_version(version, requests, scores):
    scene = Scene(node("a"), pod("old", "a", cpu="4", memory="0"), version=version)
    assert scene.scores(BALANCE, cpu=requests[0], memory=requests[1]) == scores


def test_three_balanced_resources_use_the_standard_deviation_of_those_a_node_has():
    nodes = node("a", resources={"ephemeral-storage": "1Gi"}), node("b")
    scene = Scene(*nodes, balanced_resources=("cpu", "memory", "ephemeral-storage"))
    assert scene.scores(BALANCE, cpu="8", memory="16Gi") == [59, 75]


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("build", [replica_set, stateful_set])
def test_default_spread_follows_the_controller_even_if_that_was_not_read(build, listed):
    owner = build("web")
    manifests = node("a", zone="1"), node("b", zone="1"), node("c"), pod("web-0", "a", owner)
    scene = Scene(*manifests, owner) if listed else Scene(*manifests, listed=("Node", "Pod"))
    # Raw: ln 5 + 2 + ln 4 + 4 = 9, 2 + ln 4 + 4 = 7, and 2 for the node without a zone.
    assert scene.scores(SPREAD, owner=owner) == [44, 88, 200]


def test_default_spread_needs_a_service_or_a_spreading_controller():
    owner = job("web")
    scene = Scene(node("a"), node("b"), owner, pod("old", "a", owner))
    assert scene.scores(SPREAD, owner=owner) is None
    scene.add(resource("v1", "Service", "web", "default", spec={"selector": WEB}))
    assert scene.scores(SPREAD, owner=owner) == [132, 200]
    own = [spread("web", HOSTNAME, max_skew=9)]
    assert scene.scores(SPREAD, owner=owner, topologySpreadConstraints=own) is None


def test_own_or_listed_constraints_ignore_nodes_without_the_label():
    owner = replica_set("web")
    manifests = node("a", zone="1"), node("b", zone="2"), node("c"), owner, pod("x", "a", owner)
    own = [spread("web", hard=False, max_skew=2)]
    assert Scene(*manifests).scores(SPREAD, topologySpreadConstraints=own) == [100, 200, 0]
    listed = Scene(*manifests, default_spread=(SpreadConstraint(ZONE, 2, hard=False),))
    assert listed.scores(SPREAD, owner=owner) == [100, 200, 0]


def test_inter_pod_scores_are_divided_as_floats():
    scene = Scene(*map(node, "abc"), app("x", "a", "x"), app("y", "b", "y"))
    affinity = affinities(joins("x", weight=29), joins("y", weight=100))
    assert scene.scores(PODS, affinity=affinity) == [2 * 28, 200, 0]


def test_other_pods_terms_draw_and_repel():
    manifests = (
        *map(node, "abc"),
        pod("repels", "a", affinity=avoids("web", weight=3), terminating=True),
        pod("needs", "b", affinity=joins("web")),
    )
    assert Scene(*manifests).scores(PODS, labels=WEB) == [0, 200, 150]
    assert Scene(*manifests, hard_pod_affinity_weight=0).scores(PODS, labels=WEB) == [0, 200, 200]
    assert Scene(*manifests, ignore_existing_preferences=True).scores(PODS, labels=WEB) is None
    assert Scene(*manifests).scores(PODS) is None


def image_scene(version=(1, 34)):
    holder = node("a")
    holder["status"]["images"] = [{"names": ["host:5000/app:latest"], "sizeBytes": 1000 * 2**20}]
    return Scene(holder, node("b"), version=version)


@pytest.mark.parametrize(("image", "score"), [("host:5000/app", 48), ("app:latest", 0)])
def test_an_image_counts_by_its_full_name_and_its_share_of_nodes(image, score):
    assert image_scene().scores("ImageLocality", containers=[container(image=image)]) == [score, 0]


@pytest.mark.parametrize(("version", "score"), [((1, 35), 0), ((1, 36), 48), ((1, 37), 24)])
def test_image_volumes_follow_the_version(version, score):
    volumes = [{"name": "model", "image": {"reference": "host:5000/app"}}]
    assert image_scene(version).scores("ImageLocality", volumes=volumes) == [score, 0]
