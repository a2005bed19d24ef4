"""Required pod affinity that is no longer met."""

import pytest
from msgspec.structs import replace

from roost.policy import model
from tests.support import manifests as k
from tests.support.manifests import HOSTNAME, ZONE
from tests.support.planning import NOW, facts_of, plan_of, policy_with, reasons

POLICY = policy_with(model.RemovePodsViolatingPodAffinity())
NODES = [k.node("a", zone="1"), k.node("b", zone="2"), k.node("c", zone="2")]
WEB = k.running("web", ["a"], affinity=k.joins("cache"))


def outcome(*objects, **options):
    planned = plan_of(NODES, *objects, policy=POLICY, **options)
    return [(move.pod, move.to) for move in planned.moves], reasons(planned)


def test_a_pod_follows_its_companion():
    [move] = plan_of(NODES, WEB, k.running("cache", ["b"]), policy=POLICY).moves
    assert (move.pod, move.to) == ("web-0", "b")
    assert move.why == f"it must share a {HOSTNAME} with pods with app=cache"
    assert outcome(WEB, k.running("cache", ["a", "b"])) == ([], [])


def test_one_companion_must_match_all_terms():
    terms = k.affinities(k.joins("cache"), k.joins({"tier": "fast"}, ZONE))
    halves = k.running("cache", ["a"]), k.running("other", ["a"], labels={"tier": "fast"})
    whole = k.pod("both", "c", labels={"app": "cache", "tier": "fast"})
    assert outcome(k.running("web", ["a"], affinity=terms), halves, whole) == ([("web-0", "c")], [])


def test_the_first_of_its_kind_needs_nobody_and_two_apart_take_one_move():
    assert outcome(k.running("web", ["a"], affinity=k.joins("web"))) == ([], [])
    apart = k.running("web", ["a", "b"], "StatefulSet", affinity=k.joins("web"))
    assert outcome(apart) == ([("web-0", "b")], [])


def test_a_pod_is_held_if_its_own_terminating_self_could_draw_the_replacement_back():
    apart = k.running("web", ["a", "b"], affinity=k.joins("web"))
    assert outcome(apart) == ([], ["would-not-land"] * 2)


@pytest.mark.parametrize("allow_pending", [False, True])
def test_with_no_companion_anywhere_it_is_held(allow_pending):
    assert outcome(WEB, allow_pending=allow_pending) == ([], ["no-room"])


def test_no_other_move_strands_a_pod():
    cache = k.running("cache", ["a"], affinity=k.prefers(HOSTNAME, "b"))
    assert outcome(cache) == ([("cache-0", "b")], [])
    assert outcome(cache, WEB) == ([], ["strategy-clash"])
    spare = k.pod("spare", "a", labels={"app": "cache"})
    assert outcome(cache, WEB, spare) == ([("cache-0", "b")], [])


def changing_cache(change):
    *owners, here, there = facts_of(k.running("cache", ["b", "c"], "StatefulSet"))
    unready, young = replace(there.health, ready=False), int(NOW) - 30
    new = replace(there, uid="new", name="cache-2")
    return {
        "terminating": [*owners, here, replace(there, deleted=young), new],
        "not yet created": [*owners, here],
        "pending": [*owners, here, k.pod("cache-1", None, k.stateful_set("cache", 2))],
        "starting": [*owners, here, replace(there, health=unready, created=young)],
        "rolling": [replace(owners[0], rolling_out=True), here, replace(there, created=young)],
    }[change]


def test_a_pending_companion_is_counted_where_it_is_expected():
    assert outcome(WEB, changing_cache("pending")) == ([], [])
    elsewhere = k.node("a", zone="1", pods=1)
    assert outcome(elsewhere, WEB, changing_cache("pending")) == ([], ["waiting"])


@pytest.mark.parametrize("change", ["terminating", "not yet created", "starting", "rolling"])
def test_a_companion_that_is_being_replaced_is_not_chased(change):
    assert outcome(WEB, changing_cache(change)) == ([], ["waiting"])


@pytest.mark.parametrize("change", ["terminating", "starting", "rolling"])
def test_a_change_that_is_stuck_is_not_waited_for(change):
    moves, _ = outcome(WEB, changing_cache(change), now=NOW + 600)
    assert [pod for pod, _ in moves] == ["web-0"]
