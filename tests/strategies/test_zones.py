"""BalanceZones evens out what says nothing about zones, and leaves the rest alone."""

import random
from collections import Counter

import pytest

from roost.planning.operations import rehearsing
from roost.planning.search.survey import survey
from roost.policy import model
from roost.policy.model import Policy, Profile, Scope
from roost.safety.clock import Clock
from tests.support import manifests as k
from tests.support.manifests import HOSTNAME, ZONE
from tests.support.planning import NOW, destinations, plan_of, reasons, state_of

ZONES = Policy((Profile("test", (model.BalanceZones(),)),))
CROWDED = ["a1", "a1", "a2", "a2", "a3", "a3"]


def zone(name, size=3, **options):
    return [k.node(f"{name}{i + 1}", zone=name, **options) for i in range(size)]


def named(*objects, policy=ZONES):
    with rehearsing(state_of(*objects, policy=policy), Clock(NOW)) as rehearsal:
        return sorted(each.pod.name for batch in survey(rehearsal) for each in batch.found)


def arrivals(*objects):
    return Counter(node[0] for node in destinations(plan_of(*objects, policy=ZONES)))


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_returning_zones_get_their_share(kind):
    planned = plan_of(
        zone("a"), zone("b"), zone("c"), k.running("web", CROWDED, kind), policy=ZONES
    )
    assert sorted(node[0] for node in destinations(planned)) == list("bbcc")
    assert planned.moves[0].why == "its zone has more than its share of the replicas"
    assert planned.held == []


def test_any_skew_takes_the_fewest_moves():
    for seed in range(30):
        rng = random.Random(seed)
        names = "abcd"[: rng.randint(2, 4)]
        hosts = rng.choices(names, [rng.random() ** 2 for _ in names], k=rng.randint(2, 16))
        counts = sorted(map(hosts.count, names), reverse=True)
        share, extra = divmod(len(hosts), len(names))
        fewest = sum(max(count - share - (i < extra), 0) for i, count in enumerate(counts))
        web = k.running("web", [f"{name}1" for name in hosts])
        planned = plan_of([zone(name, 1) for name in names], web, policy=ZONES)
        assert (len(planned.moves), planned.held) == (fewest, []), seed


@pytest.mark.parametrize(
    "options",
    [
        {"topologySpreadConstraints": [k.spread("web", max_skew=6)]},
        {"topologySpreadConstraints": [k.spread("web", HOSTNAME, hard=False)]},
        {"affinity": k.joins("web", ZONE)},
        {"affinity": k.joins("db", HOSTNAME, weight=1)},
        {"affinity": k.avoids("db", ZONE, weight=1)},
        {"affinity": k.prefers(ZONE, "a")},
        {"affinity": k.requires(ZONE, "a")},
        {"nodeSelector": {ZONE: "a"}},
        {"kind": "Job"},
        {"kind": "DaemonSet"},
    ],
)
def test_a_workload_with_a_plan_of_its_own_is_not_misplaced(options):
    assert named(zone("a"), zone("b"), k.running("web", CROWDED, **options)) == []


@pytest.mark.parametrize(
    "options",
    [
        {"ready": False},
        {"cordoned": True},
        {"taints": [k.taint("gpu")]},
        {"taints": [k.taint("spare", effect="PreferNoSchedule")]},
    ],
)
def test_a_zone_out_of_reach_has_no_share(options):
    assert named(zone("a"), zone("b", **options), k.running("web", CROWDED)) == []
    assert len(named(zone("a"), zone("b", **options), zone("c"), k.running("web", CROWDED))) == 6


def test_single_replicas_and_nodes_without_a_zone_take_no_part():
    nodes = zone("a"), zone("b"), k.node("x")
    assert named(nodes, k.running("one", ["a1"]), k.running("web", ["x", "x", "x", "a1"])) == []
    assert named(nodes, k.running("web", ["a1", "a2", "x"])) == ["web-0", "web-1"]
    full = zone("a"), zone("b", pods=0), k.node("x")
    assert reasons(plan_of(full, k.running("web", ["a1", "a2"]), policy=ZONES)) == ["no-room"] * 2


@pytest.mark.parametrize("steer", [False, True])
def test_with_a_full_zone_the_others_are_evened_out(steer):
    nodes = zone("a"), zone("b"), zone("c", pods=0)
    planned = plan_of(nodes, k.running("web", CROWDED), policy=ZONES, steer=steer)
    assert [node[0] for node in destinations(planned)] == list("bbb")
    assert reasons(planned) == ["no-room"] * 3


def test_no_detour_is_taken_while_the_emptiest_zone_has_room_but_must_wait():
    nodes = zone("a"), zone("b"), zone("c", taints=[k.taint("ToBeDeletedByClusterAutoscaler")])
    tolerant = {"tolerations": [{"operator": "Exists"}]}
    web = k.running("web", ["a1", "a1", "a2", "a3", "b1", "b2"], **tolerant)
    planned = plan_of(nodes, web, policy=ZONES, steer=True)
    assert (planned.moves, reasons(planned)) == ([], ["node-unfit"] * 4)


def test_a_detour_does_not_put_replicas_together_that_avoid_each_other():
    web = k.running("web", ["a1", "b1", "b2", "b3", "b4"], affinity=k.avoids("web", weight=1))
    nodes = zone("a", 1), zone("b", 4), zone("c", 4, pods=0)
    assert plan_of(nodes, web, policy=ZONES, steer=True).moves == []


def test_of_equal_moves_those_that_also_part_replicas_are_made():
    web = k.running("web", ["a1", "a2", "a3", "a3", "b1", "b2", "b3", "b3", "a2"])
    nodes = zone("a"), zone("b"), zone("c")
    planned = plan_of(nodes, web, policy=model.RECOMMENDED_POLICY, steer=True)
    assert sorted(move.source for move in planned.moves) == ["a2", "a3", "b3"]


def test_replicas_are_evened_out_among_the_nodes_that_they_prefer():
    web = k.running("web", CROWDED, affinity=k.prefers(ZONE, "a", "b"))
    assert arrivals(zone("a"), zone("b"), zone("c"), web) == {"b": 3}
    web = k.running("web", CROWDED, affinity=k.prefers(HOSTNAME, "a1", "a2", "a3", "b1"))
    assert arrivals(zone("a"), zone("b", 1, pods=0), k.node("b2", zone="b"), web) == {}


@pytest.mark.parametrize("weight", [None, 100])
def test_replicas_that_avoid_each_other_are_not_crowded_into_a_small_zone(weight):
    web = k.running("web", [f"a{i + 1}" for i in range(6)], affinity=k.avoids("web", weight=weight))
    planned = plan_of(zone("a", 6), zone("b", 1), web, policy=ZONES)
    assert (destinations(planned), planned.held) == (["b1"], [])


def test_a_replica_with_a_zonal_volume_counts_and_stays():
    owner = k.stateful_set("db", 4)
    pods = [k.pod(f"db-{i}", "a1", owner, volumes=[k.mounts(f"data-{i}")]) for i in range(4)]
    claims = [k.claim(f"data-{i}", f"pv-{i}") for i in range(4)]
    volumes = [k.volume(f"pv-{i}", f"data-{i}", zone="a" if i else None) for i in range(4)]
    planned = plan_of(zone("a"), zone("b"), owner, pods, claims, volumes, policy=ZONES)
    assert ([move.pod for move in planned.moves], planned.held) == (["db-0"], [])


def test_the_scope_chooses_the_pods_that_may_move():
    scene = zone("a"), zone("b"), k.running("web", CROWDED)
    elsewhere = Policy((Profile("test", (model.BalanceZones(Scope(exclude=("default",))),)),))
    assert named(scene, policy=elsewhere) == []
