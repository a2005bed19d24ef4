"""Pods of operators move when trusted or consenting, and members of a gang never."""

import pytest

from roost.cli.descheduler.flags import Own, Run
from roost.cli.options import Planning
from roost.domain import markers
from roost.domain.errors import InputError
from tests.support.cases import planned_case
from tests.support.manifests import HOSTNAME, mounts, node, prefers, resource, running
from tests.support.operators import ADVANCED_SET, CLONE_SET, CNPG, STRIMZI, UNHEARD_OF, operated
from tests.support.planning import NOW, destinations, explain, plan_of, reasons, state_of

NODES = [node("a"), node("home")]
HOME = prefers(HOSTNAME, "home")
KINDS = [CNPG, STRIMZI, CLONE_SET, ADVANCED_SET, UNHEARD_OF]
CONSENT = {markers.EVICT: "true"}
ROLE = "cnpg.io/instanceRole"


def away(kind, name="db-0", **options):
    return operated(kind, name, "a", affinity=HOME, **options)


def outcome(kind, *objects):
    """With that kind trusted: where the one misplaced pod goes, or the cause of its hold."""
    planned = plan_of(NODES, objects, controllers=(kind.lower(),))
    [only] = destinations(planned) + [held.blocker.cause for held in planned.held]
    return only


def image(name):
    return {"containers": [{"name": "app", "image": name}]}


def test_one_of_two_consenting_pods_leaves_their_node():
    assert planned_case("operator-consents") == ([("web-0", "b")], [])


@pytest.mark.parametrize("kind", KINDS)
def test_it_moves_only_when_trusted_or_consenting(kind):
    told = explain(state_of(NODES, away(kind), controllers=("cluster.other.io",)), NOW, "db-0")
    assert told.reason == "unknown-controller" and f"--controller {kind}" in told.verdict
    assert outcome(kind, away(kind)) == "home"
    assert destinations(plan_of(NODES, away(kind, annotations=CONSENT))) == ["home"]
    assert outcome(kind, away(kind, annotations={markers.EVICT: "false"})) == "opted-out"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("sibling", "expected"),
    [
        ({}, "home"),
        ({"ready": False}, "replica-unready"),
        ({"terminating": True}, "replica-missing"),
        (image("registry:5000/db:2@sha256:abc"), "rolling-out"),
        (image("registry:5000/backup:2"), "home"),
        ({"uid": "another-db", "ready": False}, "home"),
    ],
)
def test_its_siblings_are_read_from_the_pods(kind, sibling, expected):
    pods = away(kind, **image("registry:5000/db:1")), operated(kind, "db-1", "home", **sibling)
    assert outcome(kind, pods) == expected


@pytest.mark.parametrize(
    ("kind", "own", "sibling", "expected"),
    [
        (ADVANCED_SET, {}, {"name": "db-2"}, "replica-missing"),
        (ADVANCED_SET, {"name": "db-2"}, {}, "replica-missing"),
        (UNHEARD_OF, {}, {"name": "db-2"}, "replica-missing"),
        (UNHEARD_OF, {"name": "db-2"}, {}, "home"),
        (CNPG, {"name": "db-4"}, {}, "home"),
        (STRIMZI, {}, {"phase": "Failed"}, "replica-missing"),
        (CLONE_SET, {}, {"phase": "Failed"}, "home"),
        (CNPG, {"labels": {ROLE: "replica"}}, {"labels": {ROLE: "primary"}}, "home"),
        (CNPG, {"labels": {ROLE: "replica"}}, {"labels": {ROLE: "replica"}}, "no-primary"),
        (CNPG, {"labels": {ROLE: "primary"}, "annotations": CONSENT}, {}, "primary"),
        (CNPG, {"ready": False}, {}, "home"),
        (CNPG, {"ready": False}, {"ready": False}, "replica-awaited"),
        (CLONE_SET, {"ready": False}, {"ready": False}, "home"),
        (CLONE_SET, {"volumes": [mounts("data-db-0")]}, {}, "claim-dropped"),
        (CLONE_SET, {}, {"labels": {"lifecycle.apps.kruise.io/state": "Updating"}}, "rolling-out"),
        (
            CLONE_SET,
            {"labels": {"controller-revision-hash": "old"}},
            {"labels": {"controller-revision-hash": "new"}},
            "rolling-out",
        ),
        ("DaemonSet.apps.kruise.io", {}, {}, "daemon"),
        ("Job.example.com", {}, {}, "running-job"),
    ],
)
def test_what_each_kind_does_differently(kind, own, sibling, expected):
    other = operated(kind, **{"name": "db-1", "node": "home"} | sibling)
    assert outcome(kind, away(kind, **own), other) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_a_replacement_that_may_come_at_once_needs_quota_beside_the_old_pod(kind):
    quota = resource("v1", "ResourceQuota", "q", "default", spec={"hard": {"pods": "1"}})
    quota["status"] = {"used": {"pods": "1"}}
    at_once = kind in (CLONE_SET, UNHEARD_OF)
    assert outcome(kind, away(kind), quota) == ("quota-full" if at_once else "home")


@pytest.mark.parametrize(
    "mark",
    [
        {"annotations": {"scheduling.k8s.io/group-name": "g"}},
        {"annotations": {"yunikorn.apache.org/task-group-name": "g"}},
        {"labels": {"kueue.x-k8s.io/pod-group-name": "g"}},
        {"labels": {"scheduling.x-k8s.io/pod-group": "g"}},
        {"labels": {"leaderworkerset.sigs.k8s.io/name": "g"}},
        {"labels": {"jobset.sigs.k8s.io/jobset-name": "g"}},
        {"workloadRef": {"name": "w", "podGroup": "g"}},
        {"schedulingGroup": {"podGroupName": "g"}},
    ],
)
def test_a_member_of_a_gang_is_held_even_with_consent(mark):
    mark = mark | {"annotations": mark.get("annotations", {}) | CONSENT}
    assert outcome(UNHEARD_OF, away(UNHEARD_OF, **mark)) == "gang"
    built_in = running("web", ["a"], "StatefulSet", affinity=HOME, **mark)
    assert reasons(plan_of(NODES, built_in)) == ["gang"]


@pytest.mark.parametrize(("kind", "held"), [("Job", ["gang"]), ("Deployment", [])])
def test_kueue_admits_only_a_jobs_pods_together(kind, held):
    marks = {"labels": {"kueue.x-k8s.io/podset": "main"}, "annotations": CONSENT}
    assert reasons(plan_of(NODES, running("web", ["a"], kind, affinity=HOME, **marks))) == held


def test_the_option_takes_a_kind_in_any_case_with_its_group():
    given = [STRIMZI, CNPG, CNPG.lower()]
    assert Planning(controller=given).settings().controllers == (CNPG.lower(), STRIMZI.lower())
    assert Own(controller=[CNPG]).settings(Run()).controllers == (CNPG.lower(),)
    for bad in ("CloneSet", "apps.kruise.io/CloneSet", "CloneSet.", ""):
        with pytest.raises(InputError, match=r"--controller: .* is not KIND\.GROUP"):
            Planning(controller=[bad]).settings()
