"""What is said of a pod that a mode holds, of a name, and of a move that missed."""

from collections import Counter

import pytest
from msgspec.structs import replace

from roost.domain.durations import Rate
from roost.domain.errors import InputError
from roost.domain.events import Deleted, Outcome, Result, WatcherStatus
from roost.domain.moves import Hold
from roost.domain.scope import Scope
from roost.explain.explanation import explanation_of
from roost.explain.picture import Picture
from roost.explain.targets import find_pods, matching
from roost.explain.verdicts import Verdicts
from roost.journal.consequences import BackOff, Eviction
from roost.journal.entries import ExecutorLost, Paused, Round
from roost.planning.plan import plan
from roost.policy import model
from roost.rebalancer.reporting import status_of
from tests.planning.test_life_of_a_move import NODES, Hub, web
from tests.rebalancer.rig import Rig
from tests.support import clearings
from tests.support.approving import Attended
from tests.support.hub import away_from_home, configured, full_list
from tests.support.manifests import node, pod, running, taint
from tests.support.obedient import Obedient
from tests.support.planning import NOW, explain, policy_with, state_of


def told(hub, target, stale=None):
    verdicts = Verdicts(Picture(hub.state, hub.now, stale))
    return explanation_of(find_pods(hub.state.cluster, target), verdicts)


def test_a_pod_that_the_mode_holds_is_not_said_to_move():
    dry, paused = Hub(NODES, web(), apply=False), Hub(NODES, web())
    paused.tell(Paused("ann", "upgrade"))
    for hub, reason, cure in (dry, "dry-run", "--apply"), (paused, "paused", "roost resume"):
        answer = told(hub, "web-1")
        assert answer.verdict.startswith(f"default/web-1 is held on b ({reason}): it prefers")
        assert answer.verdict.endswith("It would go to home.") and cure in answer.advice[0]
    assert explain(state_of(NODES, web()), NOW, "web-1").action == "move"


def test_an_order_may_name_a_pod_whose_hold_is_still_that_of_the_first_release():
    hub = Attended(NODES, running("db", ["a"]), restarts=False)
    ordered = hub.pod("db-0")
    names = ordered.uid, ordered.namespace, ordered.name, ordered.node, "default/Deployment/db"
    hub.tell(Round(1, held=(Hold(*names, "RemovePodsViolatingNodeAffinity", "pdb", "spent"),)))
    hub.move("db-0")
    assert told(hub, "db-0").reason != "pdb"


def test_a_spent_rate_is_named_with_its_end_when_no_move_is_open():
    hub = Hub(NODES, web(), rate=Rate(1, 600))
    hub.evict(*hub.think())
    assert hub.think() == [] and not hub.state.book.open
    answer = told(hub, "web")
    assert answer.reason == "rate" and "the rate of 1 per 10m is spent" in answer.verdict
    assert answer.advice[1].startswith("That lasts until 2027-01-15T08:10:0")


def test_the_status_counts_a_spent_rate_as_such():
    rig = Rig()
    rig.configuration = configured(rate=Rate(1, 600))
    rig.facts = away_from_home("x", "y", "z")
    rig.watch(*full_list(rig.facts))
    rig.beat()
    rig.decide()
    noted = Counter(hold.reason for hold in rig.core.state.book.held.values())
    assert status_of(rig.core, noted, 0, rig.now).held == {"rate": 2}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "its workload has a move open"),
        ({"max_in_flight": 1}, "as many moves are open as --max-in-flight allows (1)"),
        ({"max_per_node": 1}, "--max-per-node"),
    ],
)
def test_a_pod_that_waits_is_told_for_what(settings, words):
    hub = Hub(NODES, web(placement="aa"), **settings)
    hub.think()
    assert words in told(hub, "web-1").verdict


def test_a_stale_cluster_is_not_taken_for_a_dry_run_but_a_real_dry_run_stays_one():
    hub, dry = Hub(NODES, web()), Hub(NODES, web(), apply=False)
    hub.tell(WatcherStatus("1.34.3"), ExecutorLost())
    assert [told(each, "web", "no heartbeat").reason for each in (hub, dry)] == ["stale", "dry-run"]


def test_consolidation_that_rests_is_held_and_a_first_pass_is_called_one():
    hub = Obedient(clearings.NODES, clearings.HALF_FULL, policy=clearings.CONSOLIDATE)
    planned = plan(hub.state, NOW)
    assert "first pass" in planned.notes[0]
    hub.state.book.failures["Consolidate"] = BackOff(NOW + 60, 1, "back-off", "needed again")
    assert told(hub, planned.moves[0].pod).reason == "back-off"
    steered = state_of(
        clearings.NODES, clearings.HALF_FULL, policy=clearings.CONSOLIDATE, steer=True
    )
    assert plan(steered, NOW).notes == []


def test_a_pod_that_others_moves_mend_is_not_called_well_placed():
    policy = policy_with(model.RemoveDuplicates())
    hub = Hub(NODES, running("x", "aaa"), policy=policy, rate=Rate(1, 600))
    hub.state.book.evictions["earlier"] = Eviction(NOW, "default", "a", None, "s", "p")
    hub.think()
    assert len(hub.held) == 3
    [spared] = (a for n in range(3) if (a := told(hub, f"x-{n}")).action == "stay")
    assert "RemoveDuplicates names it now" in spared.verdict


NAMES = [
    node("a"),
    running("web", "aa", namespace="shop"),
    running("web", "a", "Job", namespace="pay"),
    running("webhook", "a", namespace="shop"),
    pod("lone-web", "a", namespace="shop-eu"),
]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("shop/Deployment/web", ["shop/Deployment/web"]),
        (" SHOP/deploy/Web ", ["shop/Deployment/web"]),
        ("shop/web", ["shop/Deployment/web"]),
        ("job/web", ["pay/Job/web"]),
        ("web", ["pay/Job/web", "shop/Deployment/web"]),
        ("hook", ["shop/Deployment/webhook"]),
        ("web-1", ["shop/Pod/web-1"]),
        ("sh/lone", ["shop-eu/Pod/lone-web"]),
        ("pay/", ["pay/Job/web"]),
        ("shop/Job/web", []),
        ("a/b/c/d", []),
    ],
)
def test_a_name_or_part_of_one_finds_its_pods(typed, found):
    cluster = state_of(NAMES).cluster
    assert list(map(str, matching(cluster, typed))) == found
    assert all(find_pods(cluster, each) for each in found)


def test_a_search_keeps_to_its_scope_and_a_near_name_is_suggested():
    cluster = state_of(NAMES).cluster
    assert list(map(str, matching(cluster, "web", Scope(("pay",))))) == ["pay/Job/web"]
    with pytest.raises(InputError, match=r"did you mean shop/Deployment/webhook\?"):
        find_pods(cluster, "shop/hook")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (pod("squatter", "home", cpu="4"), "By then home could not take it: Insufficient cpu"),
        (
            node("home", 4, taints=[taint("x", effect="PreferNoSchedule")]),
            "as TaintToleration on home had gone from 300 to 0",
        ),
        ([], "home was still ahead in roost's model"),
    ],
)
def test_a_miss_says_what_changed(change, words):
    hub = Hub(node("a"), node("b"), node("home", 4), web(placement="a"))
    [move] = hub.think()
    old = hub.state.cluster.pods[move.command.pod_uid]
    hub.tell(Outcome(move.id, Result.EVICTED), Deleted("Pod", old.uid))
    hub.see(change, replace(old, uid="new", node="b"))
    hub.think()
    [end] = (t for each in hub.told for t in getattr(each, "transitions", ()) if t.state.ends)
    assert end.state == "missed" and words in end.detail
