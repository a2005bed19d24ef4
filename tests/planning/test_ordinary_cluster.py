"""Small clusters on which roost held too much, moved too much, or gave an untrue reason."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from roost.cli.main import build_app
from roost.domain.events import Deleted, ExecutorStatus, Outcome, Result
from roost.journal.entries import Resumed
from roost.planning.aftermath import DISTRUST_S
from roost.planning.plan import plan
from roost.policy import model
from roost.scheduling.config import Profile, SchedulerConfig, ScoringStrategy
from tests.planning.test_life_of_a_move import HOME, NODES, Hub, web
from tests.support import manifests as m
from tests.support.manifests import HOSTNAME, ZONE, node, pod, running
from tests.support.planning import NOW, destinations, plan_of, policy_with, reasons

CASES = Path(__file__).parents[1] / "data" / "cases"
GKE = "gke.io/optimize-utilization-scheduler"
SPREAD = model.RemovePodsViolatingTopologySpreadConstraint(soft=True)
DUPLICATES = policy_with(model.RemoveDuplicates())
LOW = policy_with(model.LowNodeUtilization(thresholds={"cpu": 20}, targets={"cpu": 50}))
HIGH = policy_with(model.HighNodeUtilization(thresholds={"cpu": 40}))
PACKING = SchedulerConfig((Profile(strategy=ScoringStrategy.MOST_ALLOCATED),))


def ago(seconds):
    return datetime.fromtimestamp(NOW - seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def causes(planned):
    return [held.blocker.cause for held in planned.held]


def steering_hub(*objects, **options):
    hub = Hub(*objects, **options)
    hub.tell(ExecutorStatus(apply=True, steering=True))
    return hub


@pytest.mark.parametrize(
    ("case", "moves"),
    [
        *{
            "idle-utilization": 1,
            "small-zone": 1,
            "rack-returns": 8,
            "unready-on-taint": 1,
            "operator-consents": 1,
            "parked-nodes": 1,
            "gke": 1,
            "numeric-toleration": 0,
        }.items()
    ],
)
def test_a_reported_cluster_takes_the_right_number_of_moves(case, moves):
    policy = [f"--policy={path}" for path in (CASES / case).glob("policy.yaml")]
    arguments = ["plan", f"--filename={CASES / case / 'cluster.yaml'}", "--output=json", *policy]
    planned = json.loads(CliRunner().invoke(build_app("plan"), arguments).stdout)
    # In the small zone two replicas now share its one node, which the spread outranks.
    held = ["strategy-clash"] * (case == "small-zone")
    assert (len(planned["moves"]), [each["reason"] for each in planned["held"]]) == (moves, held)


@pytest.mark.parametrize("hard", [True, False])
@pytest.mark.parametrize(("racks", "each"), [(2, 5), (3, 4), (4, 8), (5, 12), (6, 25)])
def test_a_rack_that_returns_takes_the_fewest_moves_at_any_size(racks, each, hard):
    nodes = [node(f"n{n}", 64, zone=f"r{n // 2}") for n in range(2 * racks)]
    hosts = [f"n{2 + 2 * (n % (racks - 1)) + n // (racks - 1) % 2}" for n in range(racks * each)]
    objects = running("web", hosts, topologySpreadConstraints=[m.spread("web", hard=hard)])
    planned = plan_of(nodes, objects, policy=policy_with(SPREAD), steer=not hard)
    assert (len(planned.moves), planned.held) == (each, [])


def test_a_clash_of_strategies_is_a_reason_of_its_own():
    objects = node("a"), node("b"), running("web", "aa", affinity=m.prefers(HOSTNAME, "a"))
    planned = plan_of(objects, policy=DUPLICATES, steer=True)
    assert (planned.moves, reasons(planned)) == ([], ["strategy-clash"] * 2)
    assert "would go against RemovePodsViolatingNodeAffinity" in planned.held[0].detail


def test_a_replacement_may_wait_for_the_old_pod_to_make_way():
    nodes = node("a", zone="z", taints=[m.taint("retired")]), node("b", zone="z")
    assert destinations(plan_of(nodes, running("db", "a", affinity=m.avoids("db", ZONE)))) == ["b"]


@pytest.mark.parametrize(("since_s", "moves"), [(600, 0), (7200, 1)])
def test_empty_nodes_trip_the_brake_only_while_they_are_newly_down(since_s, moves):
    down = [node(name, ready=False) for name in "xy"]
    for each in down:
        each["status"]["conditions"][0]["lastTransitionTime"] = ago(since_s)
    agents = running("agent", "xy", "DaemonSet")
    assert len(plan_of(NODES, down, agents, web(placement="a")).moves) == moves


@pytest.mark.parametrize("count", [25, 1001])
def test_another_schedulers_pending_pods_hold_no_room(count):
    waiting = [pod(f"batch-{n}", cpu="1", schedulerName="volcano") for n in range(count)]
    assert destinations(plan_of(NODES, web(), waiting)) == ["home"] * 2


def singles(placement, cpu="1", **options):
    return [running(f"{host}{n}", [host], cpu=cpu, **options) for n, host in enumerate(placement)]


@pytest.mark.parametrize(
    "stayer",
    [
        pod("bare", "a"),
        running("tied", "a", nodeSelector={HOSTNAME: "a"}),
        [running("guarded", "a"), m.pdb("guarded", allowed=0)],
    ],
)
def test_a_node_with_a_pod_that_must_stay_is_not_begun(stayer):
    objects = node("a", 10), node("b", 10), singles("abbbbb")
    assert len(plan_of(objects, policy=HIGH, scheduler=PACKING).moves) == 1
    planned = plan_of(objects, stayer, policy=HIGH, scheduler=PACKING)
    assert planned.moves == []
    assert {held.pod: held.reason for held in planned.held}["a0-0"] == "node-pinned"


def test_where_every_node_is_underused_the_emptiest_is_emptied():
    objects = [node(name, 10, "10Gi") for name in "ab"], singles("abbb", memory="1Gi")
    planned = plan_of(objects, policy=HIGH, scheduler=PACKING)
    assert ([(move.source, move.to) for move in planned.moves], planned.held) == ([("a", "b")], [])


def test_a_steered_pod_may_go_where_the_scheduler_would_not_send_it():
    objects = node("a", 10), node("b", 10), singles("abbbbb")
    assert reasons(plan_of(objects, policy=HIGH)) == ["would-not-land"]
    [move] = plan_of(objects, policy=HIGH, steer=True).moves
    assert (move.to, move.steered) == ("b", True)


@pytest.mark.parametrize(
    ("wish", "taints"),
    [
        ({"affinity": m.avoids("b1", weight=10)}, []),
        ({"affinity": m.prefers(HOSTNAME, "a", weight=1)}, []),
        ({"topologySpreadConstraints": [m.spread({"all": "x"}, HOSTNAME, hard=False)]}, []),
        ({}, [m.taint("shun", effect="PreferNoSchedule")]),
    ],
)
def test_but_not_against_its_own_wish_or_a_soft_taint_whatever_the_policy(wish, taints):
    only = model.Policy((model.Profile("p", HIGH.profiles[0].rules[-1:]),))
    others = [running(f"b{n}", "b", cpu="1", labels={"all": "x"}) for n in range(5)]
    own = running("own", "a", labels={"all": "x"}, **wish)
    planned = plan_of(
        node("a", 10), node("b", 10, taints=taints), others, own, policy=only, steer=True
    )
    assert (planned.moves, [held.blocker.cause for held in planned.held]) == ([], ["unsteerable"])


def test_steering_picks_a_node_from_which_the_pod_need_not_move_again():
    nodes = node("a", taints=[m.taint("retired")]), node("roomy", 64), node("small", 1)
    objects = running("web", ["a", "roomy"], "Job", cpu="900m")
    assert destinations(plan_of(nodes, objects, policy=DUPLICATES)) == ["roomy"]
    assert destinations(plan_of(nodes, objects, policy=DUPLICATES, steer=True)) == ["small"]


def test_steering_is_down_once_replacements_ignore_nominations_that_fit():
    hub = steering_hub(
        node("a", 10), node("b", 20), singles("aaabbbbbbbbb"), policy=HIGH, max_in_flight=1
    )
    hub.evict(*hub.think(), to="a")
    hub.think()
    hub.state.book.failures.clear()
    hub.evict(*hub.think(), to="a")
    hub.think()
    hub.state.book.failures.clear()
    assert (hub.think(), hub.held) == ([], ["needs-steering"] * 3)
    assert "ignored nominations" in plan(hub.state, hub.now).notes[0]
    [again] = hub.think(after=DISTRUST_S)
    hub.evict(again, to="b")
    hub.think()
    assert hub.state.book.distrust.strikes == 0


def test_a_nomination_that_no_longer_fitted_is_no_strike_and_a_resume_forgets_the_rest():
    many = [node(f"n{number}") for number in range(300)]
    for pods, strikes in (0, 0), (110, 1):
        hub = steering_hub(NODES, many, web(placement="a"))
        [move] = hub.think()
        hub.see(node("home", pods=pods))
        hub.evict(move, to="b")
        hub.think()
        assert hub.state.book.distrust.strikes == strikes
    hub.tell(Resumed("ops"))
    assert hub.state.book.distrust.strikes == 0


def narrow_lead(arrivals):
    """`b` is the only good node, and leads `c`, which has a duplicate, by a point."""
    nodes = node("a", 1), node("b", 100), node("c", 100)
    load = pod("load", "c", cpu="2")
    job = running(
        "web", "aaac", "Job", annotations={"descheduler.alpha.kubernetes.io/evict": "true"}
    )
    new = [pod(f"new-{n}", "a", cpu=None, memory=None, created=ago(60)) for n in range(arrivals)]
    return nodes, load, job, new


def test_a_lead_of_a_point_or_two_is_no_certainty():
    scheduler = SchedulerConfig((Profile(scores=(("NodeResourcesFit", 1),)),))
    options = {"policy": replace(DUPLICATES, max_total=1), "scheduler": scheduler}
    nodes, load, job, _ = narrow_lead(0)
    job = [each for each in job if each["metadata"]["name"] != "web-0"]
    [quiet] = plan_of(nodes, load, job, **options).moves
    assert 0.99 <= quiet.confidence < 1
    busy = nodes, load, job, narrow_lead(10)[-1]
    assert set(causes(plan_of(busy, **options))) == {"narrow-lead"}
    assert [move.steered for move in plan_of(busy, steer=True, **options).moves] == [True]


def test_gkes_profile_is_called_a_guess_and_a_miss_lowers_the_trust_in_it():
    hub = Hub(NODES, [web(name, "a", schedulerName=GKE) for name in "xy"], max_in_flight=1)
    planned = plan(hub.state, NOW)
    assert [move.confidence for move in planned.moves] == [0.99] * 2
    assert "not published" in planned.notes[0]
    hub.evict(*hub.think(), to="b")
    assert (hub.think(), hub.held) == ([], ["back-off", "would-not-land"])
    assert len(hub.think(after=86400)) == 1


def test_a_landing_elsewhere_that_mends_the_skew_has_landed():
    nodes = [node(name, zone=name[0]) for name in ("a1", "b1", "b2")]
    constraint = [m.spread("web", hard=False)]
    objects = running("web", ["a1"] * 3 + ["b1"], topologySpreadConstraints=constraint)
    load = pod("load", "b1", cpu="2")
    hub = Hub(nodes, load, objects, policy=policy_with(SPREAD, model.RemoveDuplicates()))
    [move] = hub.think()
    assert move.landings == ("b2",)
    hub.evict(move, to="b1")
    hub.think()
    assert hub.ends == ["landed"]


def test_a_pod_that_was_not_ready_has_landed_once_it_runs():
    objects = running("web", "a")
    objects[-1]["status"]["conditions"][-1]["status"] = "False"
    hub = Hub(node("a", taints=[m.taint("retired")]), node("b"), objects)
    hub.evict(*hub.think(), to="b", ready=False)
    assert (hub.think(), hub.ends) == ([], ["landed"])


SPOT = {"karpenter.sh/capacity-type": "spot"}


@pytest.mark.parametrize(
    "notice", [[], ["karpenter.sh/disrupted"], ["aws-node-termination-handler/spot-itn"]]
)
def test_pods_go_back_to_a_spot_node_that_was_reclaimed_and_nobody_is_blamed(notice):
    home = node("home", labels=SPOT)
    hub = Hub(node("a"), home, web(placement="a"), settle_s=0)
    for _ in range(4):
        landed = hub.evict(*hub.think())
        hub.think(after=120)
        hub.see(node("home", labels=SPOT, taints=list(map(m.taint, notice))))
        hub.tell(Deleted("Pod", landed.uid))
        hub.think()
        hub.tell(Deleted("Node", "home"))
        hub.see(replace(landed, node="a"))
        assert (hub.think(after=60), hub.state.book.failures) == ([], {})
        hub.see(home)
    assert hub.ends == ["landed"] * 4


@pytest.mark.parametrize(("to", "ready"), [("a", True), ("home", False)])
def test_a_destination_that_goes_in_mid_move_is_neither_a_miss_nor_stuck(to, ready):
    hub = Hub(NODES, running("web", "a", affinity=HOME))
    [move] = hub.think()
    hub.tell(Outcome(move.id, Result.EVICTED), Deleted("Node", "home"))
    hub.evict(move, to=to, ready=ready)
    hub.think()
    hub.think(after=600)
    assert (hub.ends, hub.state.book.failures) == (["superseded"], {})
