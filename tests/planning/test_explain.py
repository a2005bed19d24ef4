"""`explain` says by how much a held pod misses, and never contradicts its own table."""

import pytest

from roost.journal.snapshot import dump_state
from roost.policy.model import RemovePodsViolatingNodeTaints
from roost.scheduling.config import Profile, SchedulerConfig
from tests.support.manifests import (
    HOSTNAME,
    ZONE,
    affinities,
    avoids,
    node,
    pod,
    prefers,
    requires,
    running,
    taint,
)
from tests.support.planning import NOW, explain, policy_with, state_of
from tests.support.surges import with_last_released


def explained(target, *objects):
    state = state_of(node("a"), *objects)
    before = dump_state(state)
    explanation = explain(state, NOW, target)
    assert dump_state(state) == before
    return explanation


def web(placement, **options):
    return running("web", list(placement), **({"affinity": prefers(HOSTNAME, "home")} | options))


def test_it_says_that_other_moves_take_the_room_and_how_much_is_then_missing():
    explanation = explained("web-2", node("home", cpu="2500m"), web("aaa", cpu="1"))
    assert (explanation.nodes[0].name, explanation.nodes[0].winner) == ("home", True)
    assert explanation.verdict.endswith("but the plan moves 2 other pods there first.")
    assert explanation.advice[1:] == ["home needs room for 500m more cpu."]


def test_it_names_every_filter_and_resource_that_the_better_node_fails():
    home = node("home", memory="1Gi", pods=0, taints=[taint("dedicated", "db")])
    explanation = explained("web-0", home, web("a", memory="1536Mi"))
    assert "other pod" not in explanation.verdict
    assert explanation.advice[1].startswith("home must pass TaintToleration")
    assert explanation.advice[2:] == [
        "home needs room for 512Mi more memory.",
        "home needs room for 1 more pod.",
    ]


def test_it_asks_no_room_for_a_resource_that_the_scheduler_ignores():
    requests = {"cpu": "2", "example.com/seat": "1"}
    container = {"name": "app", "image": "app", "resources": {"requests": requests}}
    ignoring = SchedulerConfig((Profile(ignored_resources=("example.com/seat",)),))
    objects = node("a"), node("home", cpu="1"), web("a", containers=[container])
    explanation = explain(state_of(objects, scheduler=ignoring), NOW, "web-0")
    assert explanation.advice[1:] == ["home needs room for 1000m more cpu."]


def test_it_gives_the_points_by_which_the_better_node_loses():
    explanation = explained(
        "web-0", node("home", taints=[taint("x", effect="PreferNoSchedule")]), web("a")
    )
    here, home = explanation.nodes
    assert explanation.advice[1:] == [
        f"home is {here.total - home.total} behind a in the total score; "
        "it loses most, 300 points, on TaintToleration."
    ]


def test_with_no_better_node_it_says_what_to_add():
    explanation = explained("web-0", web("a", affinity=requires("disk", "ssd")))
    assert explanation.advice[1:] == ["No node has disk=ssd. Add one that does."]


def test_a_missing_node_is_not_called_unready():
    assert "missing from the input" in explained("web-0", node("home"), web("x")).verdict


def test_it_names_the_strategy_that_is_against_the_better_node():
    home = node("home", taints=[taint("x", effect="PreferNoSchedule")])
    policy = policy_with(RemovePodsViolatingNodeTaints(include_prefer_no_schedule=True))
    explanation = explain(state_of(node("a"), home, web("a"), policy=policy), NOW, "web-0")
    assert explanation.advice[1:] == ["home must also suit RemovePodsViolatingNodeTaints."]


@pytest.mark.parametrize(
    ("left_s", "words"), [(60, "or else taken back by"), (0, "overdue since 2027-01-15T08:00:00Z")]
)
def test_a_released_pod_is_explained_without_a_journal(left_s, words):
    objects = with_last_released(web("aa"), NOW + left_s)
    explanation = explained("web-1", node("home"), objects)
    assert (explanation.action, explanation.surge, explanation.advice) == ("moving", True, [])
    assert "It has no replacement yet" in explanation.verdict and words in explanation.verdict

    new = pod("web-2", "home", objects[1])
    new["metadata"]["creationTimestamp"] = "2027-01-15T07:59:00Z"
    explanation = explained("web", node("home"), objects, new)
    assert (explanation.pod, explanation.to) == ("web-1", "home")
    assert "Its replacement web-2 is Ready on home" in explanation.verdict


def test_a_pod_that_must_surge_is_weighed_beside_itself():
    nodes = node("a", zone="z"), node("home", zone="z")
    apart = affinities(prefers(HOSTNAME, "home"), avoids("web", ZONE))
    explanation = explain(state_of(nodes, web("a", affinity=apart), surge=True), NOW, "web")
    assert explanation.action == "hold"
    assert [each.fits for each in explanation.nodes] == [False, False]
