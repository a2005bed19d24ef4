"""LowNodeUtilization and HighNodeUtilization, through `plan`. Nodes have 10 cpus."""

import pytest

from roost.domain.facts import NodeUsage, PodUsage, QueryResult
from roost.domain.selectors import HOSTNAME
from roost.journal.state import Eviction
from roost.planning.aftermath import SAMPLE_LAG_S
from roost.planning.plan import plan
from roost.scheduling.config import Profile, SchedulerConfig, ScoringStrategy
from tests.support import manifests as k
from tests.support.planning import NOW, destinations, plan_of, reasons, state_of
from tests.support.policies import policy_of

PACKING = SchedulerConfig((Profile(strategy=ScoringStrategy.MOST_ALLOCATED),))
PROVIDERS = [
    {"source": "KubernetesMetrics"},
    {"source": "Prometheus", "prometheus": {"url": "https://prometheus.example"}},
]


def nodes(names, **options):
    return [k.node(name, cpu=10, memory="10Gi", **options) for name in names]


def singles(placement, prefix="app", cpu="1", memory="1Gi", **options):
    """A workload of one pod for each letter."""
    return [
        k.running(f"{prefix}{n}", [host], cpu=cpu, memory=memory, **options)
        for n, host in enumerate(placement)
    ]


def low(resource="cpu", under=20, over=50, **args):
    bounds = {"thresholds": {resource: under}, "targetThresholds": {resource: over}}
    return policy_of({"LowNodeUtilization": bounds | args}, metricsProviders=PROVIDERS)


def high(**args):
    return policy_of({"HighNodeUtilization": {"thresholds": {"cpu": 20}} | args})


@pytest.mark.parametrize(
    ("placement", "policy", "moves"),
    [
        ("a" * 8, low(), 3),
        ("a" * 9, low(), 4),
        ("a" * 5, low(), 0),
        ("a" * 8 + "bb", low(), 3),
        ("a" * 8 + "bbb", low(), 0),
        ("a" * 8, low("memory", 12.5, 65.5), 2),
        ("a" * 8, low("pods", 1, 6), 2),
        ("a" * 8, low(numberOfNodes=1), 0),
        ("a" * 8, low(evictionLimits={"node": 2}), 2),
        ("a" * 8, low(evictableNamespaces={"exclude": ["default"]}), 0),
        ("a" * 6, low(under=10, over=10, useDeviationThresholds=True), 2),
        ("aaaabb", low(under=10, over=10, useDeviationThresholds=True), 0),
    ],
)
def test_a_busy_node_is_unloaded_to_its_target(placement, policy, moves):
    assert destinations(plan_of(nodes("ab"), singles(placement), policy=policy)) == ["b"] * moves


def test_the_lowest_priority_goes_first():
    pods = singles("aaaaa", priority=10), singles("a", "zeta", priority=1)
    assert [move.pod for move in plan_of(nodes("ab"), pods, policy=low()).moves] == ["zeta0-0"]


def test_extended_resources_count_and_pods_that_use_none_are_left():
    gpu = "example.com/gpu"
    container = {"name": "app", "image": "x", "resources": {"requests": {gpu: "1", "cpu": "1"}}}
    trainers = [k.running(f"train{n}", "a", containers=[container]) for n in range(3)]
    hosts = nodes("ab", resources={gpu: "4"})
    planned = plan_of(hosts, trainers, singles("a"), policy=low(gpu))
    assert ([move.pod for move in planned.moves], planned.held) == (["train0-0"], [])


def test_a_pod_that_selects_only_the_busy_node_is_held():
    planned = plan_of(nodes("ab"), singles("a" * 6, nodeSelector={HOSTNAME: "a"}), policy=low())
    assert (planned.moves, reasons(planned)) == ([], ["no-room"] * 6)


def test_a_pod_that_the_scheduler_would_put_back_is_held():
    pods = singles("a" * 6, affinity=k.prefers(HOSTNAME, "a"))
    planned = plan_of(nodes("ab"), pods, policy=low())
    assert (planned.moves, set(reasons(planned))) == ([], {"would-not-land"})


def test_a_pod_too_big_for_any_target_stays():
    assert plan_of(nodes("ab"), singles("a", cpu="8"), policy=low()).moves == []


def test_pods_that_are_leaving_do_not_make_a_node_busy():
    leaving = k.pod("old", "a", cpu="4", terminating=True)
    assert plan_of(nodes("ab"), singles("aaaa"), leaving, policy=low()).moves == []


def test_a_cordoned_node_is_not_underused():
    planned = plan_of(nodes("a"), nodes("b", cordoned=True), singles("a" * 8), policy=low())
    assert (planned.moves, planned.held) == ([], [])


METRICS = low(metricsUtilization={"source": "KubernetesMetrics"})
QUERY = {"source": "Prometheus", "prometheus": {"query": "load"}}


def measured(pods, **hosts):
    """Pods on `a` that request little, and what they and the nodes use in millicores."""
    return [
        singles("a" * len(pods), cpu="200m"),
        [PodUsage("default", f"app{n}-0", {"cpu": used}) for n, used in enumerate(pods)],
        [NodeUsage(name, {"cpu": used}) for name, used in hosts.items()],
    ]


def test_one_sample_justifies_one_move_of_a_pod_that_uses_something():
    objects = nodes("abc"), measured([0, 2000, 2000, 2000, 2000], a=8000, b=0, c=0)
    assert [move.pod for move in plan_of(objects, policy=METRICS).moves] == ["app1-0"]
    assert plan_of(objects, policy=low()).moves == []


@pytest.mark.parametrize(("age_s", "moves"), [(10, 0), (SAMPLE_LAG_S + 1, 1)])
def test_a_sample_is_not_trusted_until_it_could_show_the_last_move(age_s, moves):
    state = state_of(nodes("ab"), measured([2000] * 4, a=8000, b=0), policy=METRICS)
    state.book.evictions["m"] = Eviction(NOW - age_s, "default", "a", None, "PodLifeTime", "test")
    assert len(plan(state, NOW).moves) == moves


@pytest.mark.parametrize(
    "samples",
    [measured([6000, 0], a=8000, b=0), measured([2000] * 4, a=8000), measured([2000] * 4, b=0)],
    ids=["would overload b", "b has no sample", "a has no sample"],
)
def test_metrics_move_nothing_in_doubt(samples):
    assert plan_of(nodes("ab"), samples, policy=METRICS).moves == []


@pytest.mark.parametrize(
    ("placement", "percent", "moves"),
    [
        ("aaaa", {"a": 80, "b": 10}, 1),
        ("aaaa", {"a": 50, "b": 10}, 0),
        ("aaaa", {"a": 80, "b": 21}, 0),
        ("aaaa", {}, 0),
        ("a", {"a": 80, "b": 0}, 0),
    ],
)
def test_a_query_moves_one_pod_from_a_busy_node(placement, percent, moves):
    policy = low("MetricResource", metricsUtilization=QUERY)
    planned = plan_of(nodes("ab"), singles(placement), QueryResult("load", percent), policy=policy)
    assert destinations(planned) == ["b"] * moves


def test_a_query_does_not_chase_the_pod_that_came_last():
    newcomer = k.running("aaa", "a")
    newcomer[-1]["metadata"]["creationTimestamp"] = "2027-01-01T00:00:00Z"
    objects = nodes("ab"), singles("aaa"), newcomer, QueryResult("load", {"a": 80, "b": 0})
    [move] = plan_of(objects, policy=low("MetricResource", metricsUtilization=QUERY)).moves
    assert move.pod != "aaa-0"


@pytest.mark.parametrize(
    ("placement", "policy", "moves"),
    [
        ("aabbbbb", high(), 2),
        ("aaabbbbb", high(), 0),
        ("ab", high(), 0),
        ("aa" + "b" * 9, high(), 0),
        ("aabbbbb", high(numberOfNodes=1), 0),
        ("aabbbbb", high(evictableNamespaces={"exclude": ["default"]}), 0),
    ],
)
def test_a_quiet_node_is_emptied_into_a_busy_one(placement, policy, moves):
    planned = plan_of(nodes("ab"), singles(placement), policy=policy, scheduler=PACKING)
    assert destinations(planned) == ["b"] * moves


def test_the_default_scheduler_would_undo_packing_so_the_pod_is_held():
    planned = plan_of(nodes("ab"), singles("abbbbb"), policy=high())
    assert (planned.moves, reasons(planned)) == ([], ["would-not-land"])


@pytest.mark.parametrize(("modes", "moves"), [([], 2), (["OnlyThresholdingResources"], 1)])
def test_eviction_modes_can_spare_pods_that_request_none_of_the_resources(modes, moves):
    pods = singles("abbbbb"), singles("a", "idle", cpu=None)
    planned = plan_of(nodes("ab"), pods, policy=high(evictionModes=modes), scheduler=PACKING)
    assert len(planned.moves) == moves
