"""Anti-affinity, pod preferences, topology spread and duplicates, through `plan`."""

from collections import Counter

import pytest

from roost.domain.selectors import HOSTNAME, ZONE
from roost.policy.model import RECOMMENDED_POLICY
from tests.support import manifests as k
from tests.support.planning import destinations, plan_of, reasons
from tests.support.policies import policy_of

ANTI = "RemovePodsViolatingInterPodAntiAffinity"
PREFERRED = "RemovePodsViolatingPreferredPodAffinity"
SPREAD = "RemovePodsViolatingTopologySpreadConstraint"
DUPLICATES = "RemoveDuplicates"
SOFT = {"constraints": ["ScheduleAnyway"]}
BOTH = {"constraints": ["DoNotSchedule", "ScheduleAnyway"]}


def nodes(names, **options):
    """Each in a zone of its own."""
    return [k.node(name, zone=f"zone-{name}", **options) for name in names]


def planned(plugin, *objects, args=None, **options):
    return plan_of(*objects, policy=policy_of({plugin: args}), **options)


def ending(placement, plan):
    counts = Counter(placement)
    for move in plan.moves:
        counts.update({move.source: -1, move.to: 1})
    return [counts[name] for name in sorted(counts)]


def spread_over(placement, *constraints, **options):
    return k.running("web", placement, topologySpreadConstraints=list(constraints), **options)


def test_of_two_replicas_that_prefer_to_part_exactly_one_moves():
    web = k.running("web", "aa", affinity=k.avoids("web", weight=100))
    plan = planned(PREFERRED, nodes("ab"), web)
    assert (destinations(plan), plan.held) == (["b"], [])


def test_a_returning_zone_gets_two_of_six():
    web = k.running("web", "aaabbb", affinity=k.avoids("web", ZONE, weight=100))
    budget = k.pdb("web", "web", min_available=4, allowed=2, healthy=6)
    plan = planned(PREFERRED, nodes("abc"), web, budget)
    assert (len(plan.moves), ending("aaabbb", plan), plan.held) == (2, [2, 2, 2], [])


@pytest.mark.parametrize("placement", ["abc", "aabc", "aabbcc"])
def test_replicas_that_are_as_far_apart_as_can_be_are_not_even_held(placement):
    web = k.running("web", placement, affinity=k.avoids("web", weight=100))
    plan = planned(PREFERRED, nodes("abc"), web)
    assert (plan.moves, plan.held) == ([], [])


def test_a_pod_joins_the_pods_it_prefers_on_any_topology_key():
    pool = "karpenter.sh/nodepool"
    ready = {"karpenter.sh/initialized": "true"}
    hosts = [k.node(name, labels={pool: name, **ready}) for name in "ab"]
    web = k.running("web", "a", affinity=k.joins("cache", pool, weight=100))
    assert destinations(planned(PREFERRED, hosts, web, k.running("cache", "b"))) == ["b"]


def test_one_companion_is_enough():
    web = k.running("web", "a", affinity=k.joins("cache", weight=100))
    plan = planned(PREFERRED, nodes("ab"), web, k.running("cache", "abb"))
    assert (plan.moves, plan.held) == ([], [])


def test_a_pod_does_not_leave_those_who_want_it_more_than_it_wants_to_go():
    web = k.running("web", "a", affinity=k.joins("cache", weight=10))
    fans = k.running("fan", "aa", affinity=k.joins("web", weight=50))
    assert planned(PREFERRED, nodes("ab"), web, fans, k.running("cache", "b")).moves == []


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_required_anti_affinity_moves_all_but_one(kind):
    plan = planned(ANTI, nodes("abc"), k.running("web", "aaa", kind, affinity=k.avoids("web")))
    assert (sorted(destinations(plan)), plan.held) == (["b", "c"], [])


def test_with_allow_pending_only_one_of_a_pair_is_evicted():
    objects = nodes("a"), k.running("web", "aa", affinity=k.avoids("web"))
    assert reasons(planned(ANTI, objects)) == ["no-room"] * 2
    assert destinations(planned(ANTI, objects, allow_pending=True)) == [None]


def test_anti_affinity_reaches_other_namespaces_only_when_the_term_says_so():
    other = k.running("db", "a", namespace="other")
    for term, expected in (({}, []), ({"namespaceSelector": {}}, ["b"])):
        web = k.running("web", "a", affinity=k.avoids("db", **term))
        assert destinations(planned(ANTI, nodes("ab"), web, other)) == expected


def test_a_terminating_pod_breaks_no_term():
    web = k.running("web", "a", affinity=k.avoids("db"))
    leaving = k.pod("db", "a", labels={"app": "db"}, terminating=True)
    plan = planned(ANTI, nodes("ab"), web, leaving)
    assert (plan.moves, plan.held) == ([], [])


def test_soft_spread_moves_only_into_real_room_and_then_rests():
    placement = "a" * 7 + "b" * 5 + "c" * 3
    web = spread_over(placement, k.spread("web", HOSTNAME, hard=False))
    plan = planned(SPREAD, nodes("ab"), nodes("c", pods=3), web, args=SOFT)
    assert (len(plan.moves), ending(placement, plan)) == (1, [6, 6, 3])
    assert set(reasons(plan)) == {"no-room"}


@pytest.mark.parametrize("allow_pending", [False, True])
def test_the_survivors_of_a_dead_zone_stay(allow_pending):
    web = spread_over(["a", "a", None], k.spread("web"))
    plan = planned(SPREAD, nodes("a"), nodes("b", ready=False), web, allow_pending=allow_pending)
    assert (plan.moves, plan.held) == ([], [])


def test_host_spread_is_held_where_hard_zone_spread_bars_every_better_node():
    hosts = [k.node("a", zone="1"), *(k.node(name, zone="2") for name in "bcd")]
    web = spread_over("aaabcd", k.spread("web"), k.spread("web", HOSTNAME, hard=False))
    plan = planned(SPREAD, hosts, web, args=BOTH)
    assert plan.moves == []
    assert [held.node for held in plan.held] == ["a"] * 3


@pytest.mark.parametrize(
    ("placement", "constraint", "args", "expected"),
    [
        ("aaaaaa", {}, None, [2, 2, 2]),
        ("aaaaaa", {}, {"topologyBalanceNodeFit": False}, [2, 2, 2]),
        ("aaaaaa", {}, SOFT, [6]),
        ("aaaaaa", {"hard": False}, None, [6]),
        ("aaaaaa", {"hard": False}, SOFT, [2, 2, 2]),
        ("aaabc", {"max_skew": 2}, None, [3, 1, 1]),
        ("aaaabc", {"max_skew": 2}, None, [3, 2, 1]),
    ],
)
def test_spread_acts_on_the_chosen_kinds_until_the_skew_is_allowed(
    placement, constraint, args, expected
):
    web = spread_over(placement, k.spread("web", **constraint))
    plan = planned(SPREAD, nodes("abc"), web, args=args)
    assert sorted(ending(placement, plan), reverse=True) == expected
    assert (len(plan.moves), plan.held) == (placement.count("a") - expected[0], [])


def test_spread_counts_protected_pods_and_only_the_domains_that_the_pod_may_use():
    bare = [k.pod(f"bare-{n}", "b", labels={"app": "web"}) for n in range(2)]
    web = spread_over("aa", k.spread("web"), affinity=k.requires(HOSTNAME, "a", "b"))
    plan = planned(SPREAD, nodes("abc"), web, bare)
    assert (plan.moves, plan.held) == ([], [])


def test_a_node_without_the_label_is_no_cure_for_skew():
    web = spread_over("aaab", k.spread("web", hard=False))
    assert planned(SPREAD, nodes("a"), nodes("b", pods=1), k.node("c"), web, args=SOFT).moves == []


@pytest.mark.parametrize("other", [{"pods": 0}, {"taints": [k.taint("gpu")]}, {"cordoned": True}])
def test_duplicates_stay_when_the_other_node_cannot_take_them(other):
    assert planned(DUPLICATES, nodes("a"), nodes("b", **other), k.running("web", "aa")).moves == []


@pytest.mark.parametrize(("placement", "moves"), [("aaa", 2), ("aaaa", 2), ("aaabbbc", 0)])
def test_duplicates_move_until_no_node_has_more_than_its_share(placement, moves):
    plan = planned(DUPLICATES, nodes("abc"), k.running("web", placement))
    assert (len(plan.moves), plan.held) == (moves, [])


@pytest.mark.parametrize(("placement", "moves"), [("aabb", 1), ("aaabbbc", 1), ("aabbc", 0)])
def test_the_recommended_policy_leaves_no_node_two_behind_another(placement, moves):
    plan = plan_of(nodes("abc"), k.running("web", placement), policy=RECOMMENDED_POLICY)
    assert (destinations(plan), plan.held) == (["c"] * moves, [])


def test_excluded_owner_kinds_are_not_duplicates():
    objects = nodes("ab"), k.running("web", "aa"), k.running("db", "aa", "StatefulSet")
    plan = planned(DUPLICATES, objects, args={"excludeOwnerKinds": ["ReplicaSet"]})
    assert [move.workload for move in plan.moves] == ["default/StatefulSet/db"]


def test_duplicates_do_not_undo_a_node_preference():
    policy = policy_of(
        {
            DUPLICATES: None,
            "RemovePodsViolatingNodeAffinity": {
                "nodeAffinityType": ["preferredDuringSchedulingIgnoredDuringExecution"]
            },
        }
    )
    web = k.running("web", "aab", affinity=k.prefers(HOSTNAME, "a"))
    assert destinations(plan_of(nodes("ab"), web, policy=policy)) == ["a"]


SCOPES = [
    ({"namespaces": {"include": ["default"]}}, 1),
    ({"namespaces": {"include": ["other"]}}, 0),
    ({"namespaces": {"exclude": ["default"]}}, 0),
    ({"labelSelector": {"matchLabels": {"app": "web"}}}, 1),
    ({"labelSelector": {"matchLabels": {"app": "db"}}}, 0),
]


@pytest.mark.parametrize(
    ("plugin", "args", "moves"),
    [
        (plugin, *scope)
        for plugin in (ANTI, PREFERRED, SPREAD, DUPLICATES)
        for scope in (SCOPES[:3] if plugin == DUPLICATES else SCOPES)
    ],
)
def test_a_plugin_moves_only_pods_in_its_scope(plugin, args, moves):
    apart = k.affinities(k.avoids("web"), k.avoids("web", weight=1))
    web = spread_over("aa", k.spread("web"), affinity=apart)
    assert len(planned(plugin, nodes("ab"), web, args=args).moves) == moves
