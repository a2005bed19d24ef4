"""No pod waits for what only its own move could clear, and a hold that never lifts says so."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from roost.domain import markers
from roost.domain.facts import PodDisruptionBudget
from roost.domain.selectors import Taint, Toleration
from tests.support.cases import planned_case
from tests.support.facts import fact_from_manifest
from tests.support.manifests import HOSTNAME, node, pdb, prefers, running, taint
from tests.support.planning import NOW, destinations, explain, plan_of, policy_with, state_of

NODES = [node("a"), node("b"), node("home")]


def web(placement="ab", **options):
    return running("web", list(placement), affinity=prefers(HOSTNAME, "home"), **options)


def causes(planned):
    return {held.pod: held.blocker.cause for held in planned.held}


def moved(planned):
    return [move.pod for move in planned.moves]


def ago(seconds):
    return datetime.fromtimestamp(NOW - seconds, UTC).isoformat()


def unready(each, for_s=3600):
    each["status"]["conditions"] = [
        {"type": "Ready", "status": "False", "lastTransitionTime": ago(for_s)}
    ]


def test_the_unready_pod_on_a_tainted_node_moves():
    assert planned_case("unready-on-taint") == ([("web-0", "b")], [])


def test_unready_pods_go_first_and_do_not_wait_for_each_other():
    objects = web("aab")
    unready(objects[3])
    unready(objects[4])
    assert moved(plan_of(NODES, objects)) == ["web-1", "web-2", "web-0"]


def test_a_ready_pod_still_waits_for_an_unready_sibling_that_is_at_home():
    objects = web(["a", "home"])
    unready(objects[3])
    assert causes(plan_of(NODES, objects)) == {"web-0": "replica-unready"}


@pytest.mark.parametrize("just", ["turned unready", "started"])
def test_it_is_given_five_minutes_unless_a_hard_rule_names_it(just):
    objects = web("a")
    unready(objects[2], 299 if just == "turned unready" else 3600)
    if just == "started":
        objects[2]["status"]["startTime"] = ago(299)
    [held] = plan_of(NODES, objects).held
    assert (held.blocker.cause, held.blocker.cleared_by) == ("newly-unready", "time")
    assert destinations(plan_of(NODES, objects, now=NOW + 1)) == ["home"]
    tainted = node("a", taints=[taint("retired")])
    assert destinations(plan_of(tainted, node("home"), objects)) == ["home"]


def test_rollouts_scaling_and_the_budget_still_hold_an_unready_pod():
    objects = web(["a", "home"])
    unready(objects[2])
    short = pdb("web", allowed=0, healthy=2)
    short["status"]["currentHealthy"] = 1
    assert causes(plan_of(NODES, objects, short)) == {"web-0": "pdb-keeps-unready"}
    assert moved(plan_of(NODES, objects, pdb("web", allowed=0, healthy=1))) == ["web-0"]
    short["spec"]["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
    assert moved(plan_of(NODES, objects, short)) == ["web-0"]
    assert causes(plan_of(NODES, objects[:3])) == {"web-0": "scaling"}
    objects[0]["metadata"]["generation"] = 2
    assert causes(plan_of(NODES, objects)) == {"web-0": "rolling-out"}


def test_an_ordered_stateful_set_would_not_replace_a_pod_behind_an_unready_one():
    objects = web(["home", "a", "home"], kind="StatefulSet")
    unready(objects[2])
    unready(objects[3])
    assert moved(plan_of(NODES, objects)) == ["web-1"]
    unready(objects[1])
    assert causes(plan_of(NODES, objects)) == {"web-1": "replica-awaited"}
    objects[0]["spec"]["podManagementPolicy"] = "Parallel"
    assert moved(plan_of(NODES, objects)) == ["web-1"]


@pytest.mark.parametrize(
    ("bound", "said", "forbids_all"),
    [
        ({"max_unavailable": 0}, "maxUnavailable is 0", True),
        ({"max_unavailable": "0%"}, "maxUnavailable is 0%", True),
        ({"min_available": "100%"}, "minAvailable is 100%", True),
        ({"min_available": 2}, "it needs 2 Ready of its 2 pods", False),
        ({"min_available": "51%"}, "it needs 2 Ready of its 2 pods", False),
    ],
)
def test_a_budget_that_can_never_open_says_so(bound, said, forbids_all):
    budget = pdb("web", allowed=0, healthy=2, **bound)
    told = explain(state_of(NODES, web(), budget), NOW, "web-0")
    cause = "pdb-never-opens" if forbids_all else "pdb-needs-all"
    assert (told.reason, told.blocker.cause) == ("pdb", cause)
    assert not told.blocker.clears_by_itself
    assert said in told.verdict and "Waiting will not help" in told.advice[0]
    assert fact_from_manifest(budget).forbids_all == forbids_all


def test_a_budget_that_may_yet_open_does_not():
    shut = pdb("all", selector={}, min_available=2, allowed=0, healthy=2)
    stale = shut | {"metadata": shut["metadata"] | {"generation": 2}}
    of_an_old_watcher = PodDisruptionBudget("default", "all", (), 0, 2, 2)
    one_short = running("db", ["b", "b"], "StatefulSet")[:2]
    for around in (stale, of_an_old_watcher, [shut, one_short]):
        assert causes(plan_of(NODES, web("a"), around)) == {"web-0": "pdb-spent"}


def test_a_background_eviction_is_not_held_by_its_closed_budget():
    objects = NODES, web("a", annotations={markers.REQUEST_EVICT_ONLY: ""}), pdb("web", allowed=0)
    policy = policy_with(background_evictions=True)
    assert moved(plan_of(objects, policy=policy)) == ["web-0"]
    assert causes(plan_of(objects)) == {"web-0": "pdb-spent"}
    assert causes(plan_of(NODES, web("a"), objects[2], policy=policy)) == {"web-0": "pdb-spent"}


@pytest.mark.parametrize(
    "annotation",
    [
        {markers.HOLD: "true"},
        {markers.WINDOW: "Sun 01:00-02:00"},
        {markers.EVICT: "false"},
        {markers.DO_NOT_DISRUPT: "true"},
        {markers.SAFE_TO_EVICT: "false"},
    ],
)
def test_a_replica_sets_copy_counts_only_where_its_owner_cannot_be_read(annotation):
    deployment, replica_set, one = web("a")
    replica_set["metadata"]["annotations"] |= annotation
    assert moved(plan_of(NODES, deployment, replica_set, one)) == ["web-0"]

    [owner] = replica_set["metadata"]["ownerReferences"]
    owner |= {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    told = explain(state_of(NODES, replica_set, one), NOW, "web-0")
    assert told.blocker.kind == "ReplicaSet" and "this is a copy" in told.advice[0]

    del replica_set["metadata"]["ownerReferences"]
    assert plan_of(NODES, replica_set, one).held[0].blocker.kind == "ReplicaSet"


def test_a_numeric_toleration_keeps_the_pod_where_it_is():
    assert planned_case("numeric-toleration") == ([], [])


@pytest.mark.parametrize(
    ("operator", "bound", "value", "covers"),
    [
        ("Gt", "900", "950", True),
        ("Gt", "950", "950", False),
        ("Gt", "900", "1000", True),
        ("Lt", "900", "950", False),
        ("Lt", "0", "-5", True),
        ("Gt", "900", "0950", False),
        ("Gt", "+900", "950", False),
        ("Lt", "1", "-0", False),
        ("Gt", "900", "", False),
        ("Gt", "900", str(2**63), False),
    ],
)
def test_numbers_are_compared_as_kubernetes_compares_them(operator, bound, value, covers):
    toleration, sla = Toleration("sla", operator, bound), Taint("sla", "NoSchedule", value)
    assert toleration.covers(sla) == covers
    assert not toleration.covers(replace(sla, key="other"))
