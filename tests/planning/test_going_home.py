"""A pod goes to the node it prefers, and only when it would get there."""

import pytest

from roost.journal.snapshot import dump_state
from roost.planning.plan import plan
from roost.policy.model import Evictor
from tests.support.manifests import (
    HOSTNAME,
    ZONE,
    affinities,
    avoids,
    claim,
    mounts,
    node,
    pdb,
    pod,
    prefers,
    requires,
    running,
    spread,
    taint,
    volume,
)
from tests.support.planning import NOW, destinations, plan_of, policy_with, reasons, state_of

HOME = prefers(HOSTNAME, "home")
AWAY = [node("a"), node("b"), node("c")]


def web(placement="abc", **options):
    return running("web", list(placement), **({"affinity": HOME} | options))


def test_three_replicas_go_home():
    planned = plan_of(AWAY, node("home"), web())
    assert [(m.pod, m.source, m.to) for m in planned.moves] == [
        ("web-0", "a", "home"),
        ("web-1", "b", "home"),
        ("web-2", "c", "home"),
    ]
    assert planned.held == []


def test_planning_leaves_the_state_as_it_was():
    state = state_of(AWAY, node("home"), web(), pod("waiting"))
    before = dump_state(state)
    assert plan(state, NOW).moves
    assert dump_state(state) == before


def test_a_lone_replica_moves_unless_a_budget_or_min_replicas_forbids():
    cluster = [AWAY, node("home"), web("a")]
    assert destinations(plan_of(cluster)) == ["home"]
    assert reasons(plan_of(cluster, pdb("web", allowed=0, healthy=1))) == ["pdb"]
    guarded = plan_of(cluster, policy=policy_with(evictor=Evictor(min_replicas=2)))
    assert guarded.moves == []
    assert "minReplicas" in guarded.held[0].detail


def test_a_pod_without_a_controller_is_held():
    planned = plan_of(AWAY, node("home"), pod("bare", "a", affinity=HOME))
    assert (planned.moves, reasons(planned)) == ([], ["no-controller"])


@pytest.mark.parametrize(
    ("home", "cause"),
    [
        (node("home", cpu="50m"), "Insufficient cpu"),
        (node("home", cordoned=True), "cordoned"),
        (node("home", taints=[taint("dedicated", "db")]), "dedicated"),
        (node("home", ready=False), "unreachable"),
    ],
)
def test_a_preferred_node_that_cannot_take_it_holds_the_pod(home, cause):
    planned = plan_of(AWAY, home, web())
    assert (planned.moves, reasons(planned)) == ([], ["no-room"] * 3)
    assert cause in planned.held[0].detail


def test_room_for_two_of_ten_moves_two():
    planned = plan_of(AWAY, node("home", pods=2), web("abcabcabca"))
    assert (destinations(planned), reasons(planned)) == (["home"] * 2, ["no-room"] * 8)


def test_it_takes_the_family_and_later_the_type():
    affinity = affinities(prefers("type", "m5.big"), prefers("family", "m5", weight=50))
    family = node("family", labels={"family": "m5"})

    def exact(cpu):
        return node("exact", cpu, labels={"family": "m5", "type": "m5.big"})

    first = plan_of(AWAY, family, exact("10m"), web("a", affinity=affinity))
    assert (destinations(first), reasons(first)) == (["family"], []), "never moved and held"
    second = plan_of(AWAY, family, exact("8"), web(["family"], affinity=affinity))
    assert destinations(second) == ["exact"]


@pytest.mark.parametrize("key", ["example.com/tier", "karpenter.ibm.sh/instance-cpu"])
@pytest.mark.parametrize(
    ("operator", "values", "here", "there"),
    [
        ("In", ["8"], "4", "8"),
        ("NotIn", ["4"], "4", "8"),
        ("NotIn", ["4"], "4", None),
        ("Exists", [], None, "8"),
        ("DoesNotExist", [], "4", None),
        ("Gt", ["9"], "9", "10"),
        ("Gt", ["9"], "many", "10"),
        ("Lt", ["10"], "10", "9"),
        ("Lt", ["10"], None, "9"),
    ],
)
def test_every_operator_reads_as_the_scheduler_reads_it(key, operator, values, here, there):
    nodes = [node(n, labels={key: v} if v else {}) for n, v in (("a", here), ("b", there))]
    affinity = prefers(key, *values, operator=operator)
    assert destinations(plan_of(nodes, web("a", affinity=affinity))) == ["b"]
    assert plan_of(nodes, web("b", affinity=affinity)).moves == []


def test_zero_allocatable_takes_only_a_pod_without_requests():
    empty = node("home", cpu=0, memory="0")
    assert destinations(plan_of(AWAY, empty, web("a", cpu=None, memory=None))) == ["home"]
    assert reasons(plan_of(AWAY, empty, web("a"))) == ["no-room"]


@pytest.mark.parametrize("rival", [{"nominated": "home"}, {"affinity": HOME}])
def test_a_pending_pod_keeps_the_last_room(rival):
    planned = plan_of(AWAY, node("home", cpu=1), web("a", cpu="1"), pod("rival", cpu="1", **rival))
    assert (planned.moves, reasons(planned)) == ([], ["no-room"])


def test_a_pending_pod_that_may_or_may_not_take_the_last_room_is_waited_for():
    nodes = [node("a"), *(node(name, cpu=1, labels={"pool": "x"}) for name in ("b", "home"))]
    rival = pod("rival", cpu="1", nodeSelector={"pool": "x"})
    [held] = plan_of(nodes, web("a", cpu="1"), rival).held
    assert held.reason == "waiting"
    assert "a Pending pod" in held.detail


def test_a_node_must_settle_first():
    cluster = [AWAY, node("home", since="2027-01-15T07:59:30Z"), web("a")]
    assert reasons(plan_of(cluster)) == ["settling"]
    assert destinations(plan_of(cluster, now=NOW + 90)) == ["home"]


def test_a_pod_is_held_when_the_schedulers_total_favours_another_node():
    planned = plan_of(AWAY, node("home", taints=[taint("x", effect="PreferNoSchedule")]), web("a"))
    assert (planned.moves, reasons(planned)) == ([], ["would-not-land"])


@pytest.mark.parametrize(("zone", "to"), [("z1", ["home"]), ("z2", [])])
def test_a_volume_keeps_a_pod_in_its_zone(zone, to):
    storage = [volume("disk", "data", zone="z1"), claim("data", "disk")]
    nodes = [node("a", zone="z1"), node("home", zone=zone)]
    planned = plan_of(nodes, storage, web("a", kind="StatefulSet", volumes=[mounts("data")]))
    assert (destinations(planned), len(planned.held)) == (to, 1 - len(to))


@pytest.mark.parametrize(
    "troubled",
    [node("a", cordoned=True), node("a", taints=[taint("node.kubernetes.io/memory-pressure")])],
)
def test_a_cordon_is_not_a_drain(troubled):
    planned = plan_of(troubled, node("b"), running("web", ["a", "a"]))
    assert (planned.moves, planned.held) == ([], [])


def test_a_thousand_nodes_need_steering():
    cluster = [[node(f"n{i}") for i in range(999)], node("home"), web(["n1"])]
    assert reasons(plan_of(cluster)) == ["needs-steering"]
    [move] = plan_of(cluster, steer=True).moves
    assert (move.to, move.steered) == ("home", True)


def test_a_pool_that_every_sample_meets_needs_no_steering():
    nodes = [node(f"n{i:03}", labels={"pool": str(i % 10)}) for i in range(300)]
    [move] = plan_of(nodes, web(["n001"], affinity=prefers("pool", "7"))).moves
    assert move.to.endswith("7")
    assert not move.steered


def test_steering_never_overrides_the_scores():
    tainted = node("home", taints=[taint("x", effect="PreferNoSchedule")])
    assert reasons(plan_of(AWAY, tainted, web("a"), steer=True)) == ["would-not-land"]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"affinity": affinities(HOME, avoids("web"))}, 1),
        ({"topologySpreadConstraints": [spread("web", HOSTNAME)]}, 1),
        ({"containers": [{"name": "c", "ports": [{"containerPort": 80, "hostPort": 80}]}]}, 1),
    ],
)
def test_other_constraints_limit_who_returns(options, count):
    assert destinations(plan_of(AWAY, node("home"), web(**options))) == ["home"] * count


def test_the_old_pod_bars_its_own_zone_only_while_it_overlaps_its_replacement():
    nodes = [node("a", zone="z1"), node("home", zone="z1"), node("c", zone="z2")]
    affinity = affinities(HOME, avoids("web", ZONE))
    planned = plan_of(nodes, web("a", affinity=affinity))
    assert planned.moves == []
    assert planned.held[0].detail.endswith("while the old pod is terminating")
    assert destinations(plan_of(nodes, web("a", affinity=affinity, kind="StatefulSet"))) == ["home"]


def test_the_largest_gain_gets_the_room():
    rivals = [
        running(name, ["a"], affinity=prefers(HOSTNAME, "home", weight=weight))
        for name, weight in (("keen", 90), ("idle", 10))
    ]
    assert [move.pod for move in plan_of(AWAY, node("home", pods=1), rivals).moves] == ["keen-0"]


def test_gain_is_what_a_pod_can_get_and_not_what_it_wishes():
    dreamer = affinities(prefers(HOSTNAME, "full"), prefers(HOSTNAME, "home", weight=10))
    rivals = [
        running("dreamer", ["a"], affinity=dreamer),
        running("modest", ["a"], affinity=prefers(HOSTNAME, "home", weight=50)),
    ]
    planned = plan_of(AWAY, node("full", pods=0), node("home", pods=1), rivals)
    assert [move.pod for move in planned.moves] == ["modest-0"]


def test_hard_violations_move_and_may_go_pending_only_if_allowed():
    violating = running("web", ["a"], affinity=requires("disk", "ssd"))
    assert destinations(plan_of(AWAY, node("ssd", labels={"disk": "ssd"}), violating)) == ["ssd"]
    assert reasons(plan_of(AWAY, violating)) == ["no-room"]
    assert destinations(plan_of(AWAY, violating, allow_pending=True)) == [None]


def test_allow_pending_does_not_risk_a_preemption():
    ssd = [node("ssd", pods=1, labels={"disk": "ssd"}), pod("lowly", "ssd", priority=-5)]
    violating = running("web", ["a"], affinity=requires("disk", "ssd"))
    assert plan_of(AWAY, ssd, violating, allow_pending=True).moves == []


def test_an_untolerated_taint_moves_a_pod():
    nodes = [node("a", taints=[taint("dedicated", "db")]), node("b")]
    [move] = plan_of(nodes, running("web", ["a"])).moves
    assert (move.to, move.strategy) == ("b", "RemovePodsViolatingNodeTaints")


@pytest.mark.parametrize(
    "options",
    [
        {"schedulerName": "volcano"},
        {"resourceClaims": [{"name": "gpu"}]},
        {"volumes": [mounts("x")]},
    ],
)
def test_what_cannot_be_foreseen_is_held(options):
    assert reasons(plan_of(AWAY, node("home"), web("a", **options))) == ["unpredictable"]


def test_a_node_without_a_status_is_not_called_full():
    blank = node("home")
    del blank["status"]
    [held] = plan_of(AWAY, blank, web("a")).held
    assert held.detail.endswith("its status.allocatable gives no number of pods")


def test_an_owner_that_is_not_a_controller_is_told_apart_from_none():
    objects = web("a")
    del objects[-1]["metadata"]["ownerReferences"][0]["controller"]
    [held] = plan_of(AWAY, node("home"), objects).held
    assert "controller: true" in held.detail
