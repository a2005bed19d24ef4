"""`roost move`: the same guard, a refusal that says why, and no strategy that undoes it at once."""

import pytest
from msgspec.structs import replace

from roost.domain.blockers import Cause
from roost.domain.durations import Rate
from roost.domain.events import Deleted
from roost.domain.orders import TURN_S
from roost.domain.pods import PodHealth
from roost.domain.selectors import HOSTNAME, ZONE
from roost.domain.settings import Approval
from roost.planning.plan import plan
from roost.policy import model
from tests.support import manifests as m
from tests.support.approving import Attended
from tests.support.manifests import node, prefers, running
from tests.support.planning import policy_with

NODES = [node(name) for name in "abc"]
AT_HOME = running("web", "aa", affinity=prefers(HOSTNAME, "a"))


def hub_of(*objects, **options):
    return Attended(*objects, **({"approval": Approval.AUTO, "steer": True} | options))


@pytest.mark.parametrize("approval", Approval)
@pytest.mark.parametrize("surge", [False, True])
def test_a_pod_goes_where_it_is_told_and_stays_for_the_time_that_was_asked(surge, approval):
    hub = hub_of(NODES, AT_HOME, surge=surge, approval=approval)
    order = hub.move("web-0", "c")
    assert (hub.run(3500).on("c"), hub.held) == (["web-0"], {"web-0": "ordered"})
    [move] = hub.moves
    assert (move.id, move.decided_by, move.command.strategy) == (order, "cy", "Move")
    assert (move.surge_until is not None, hub.proposals) == (surge, [])
    [held] = plan(hub.state, hub.now).held
    assert "cy ordered a move of its workload, which is left alone until 2027-" in held.detail
    hub.run(200)
    assert hub.on("c") == [] if approval is Approval.AUTO else len(hub.proposals) == 1
    assert hub.state.book.stays == {}


def test_no_sibling_is_sent_back_in_its_place():
    zones = [node(name, labels={ZONE: name}) for name in "ab"]
    hub = hub_of(zones, running("web", "ab"), policy=policy_with(model.BalanceZones()))
    hub.move("web-0", "b")
    assert hub.run(3000).on("b") == ["web-0", "web-1"] and len(hub.run(1000).on("b")) == 1


def test_a_hard_rule_outranks_the_stay():
    hub = hub_of(NODES, AT_HOME, policy=policy_with(model.RemovePodsViolatingNodeTaints()))
    hub.move("web-0", "c")
    hub.run(100).see(node("c", taints=[m.taint("broken")]))
    assert hub.run(100).on("c") == []


def test_without_steering_it_goes_if_the_scheduler_would_take_it_elsewhere():
    hub = hub_of(NODES, running("web", "aa"), running("load", "a", cpu=2), steer=False)
    hub.move("web-0")
    assert "web-0" not in hub.run(100).on("a") and hub.failures == []


def test_a_landing_on_another_node_than_the_ordered_one_is_a_miss():
    hub = hub_of(NODES, AT_HOME)
    hub.move("web-0", "c")
    hub.think()
    hub.inbox = [replace(command, to_node="b") for command in hub.inbox]
    assert [t.state for r in hub.run(10).rounds for t in r.transitions] == ["evicted", "missed"]


PROTECTIVE = policy_with(evictor=model.Evictor(min_replicas=3))


@pytest.mark.parametrize(
    ("objects", "to", "options", "why"),
    [
        ([m.pdb("web", max_unavailable=0, allowed=0)], "c", {}, "never allows a disruption"),
        ([node("c", cordoned=True)], "c", {}, "c cannot take it"),
        ([node("c", cpu="1m")], "c", {}, "c cannot take it: Insufficient cpu"),
        ([], "c", {"steer": False}, "the scheduler would pass over c"),
        ([], None, {"steer": False}, "the scheduler would pass over"),
        ([], "z", {}, "there is no node z"),
        ([], "a", {}, "the pod is on a already"),
        ([node("a", ready=False)], "c", {}, "a is not Ready"),
        ([], "c", {"apply": False}, "the rebalancer runs without --apply"),
        ([], "c", {"windows": ("Mon 01:00-01:01",)}, "allows moves only"),
        ([], "c", {"policy": PROTECTIVE}, "fewer than minReplicas"),
    ],
)
def test_a_refusal_says_why_and_holds_nothing(objects, to, options, why):
    hub = hub_of(NODES, AT_HOME, objects, **options)
    order = hub.move("web-0", to)
    assert why in hub.run(1).refusal_of(order).detail
    assert (hub.moves, hub.state.book.orders, hub.state.book.stays) == ([], {}, {})


def test_a_pod_that_is_gone_pending_finished_or_bare_is_refused():
    hub = hub_of(NODES, running("web", "aaa"), m.pod("bare", "a"))
    orders = [hub.move(name) for name in ("web-0", "web-1", "web-2", "bare")]
    hub.tell(Deleted("Pod", hub.pod("web-0").uid))
    hub.see(replace(hub.pod("web-1"), node=None, health=PodHealth("Pending", ready=False)))
    hub.see(replace(hub.pod("web-2"), health=PodHealth("Failed", ready=False)))
    hub.think()
    said = " ".join(hub.refusal_of(order).detail for order in orders)
    assert all(why in said for why in ("is gone", "on no node", "has finished", "no controller"))


def test_with_surge_a_last_replica_that_cannot_surge_needs_the_word_for_downtime():
    hub = hub_of(NODES, running("db", "a", "StatefulSet"), surge=True)
    assert hub.run(1) and (order := hub.move("db-0", "b"))
    assert hub.run(1).refusal_of(order).reason == "last-replica"
    hub.move("db-0", "b", allow_downtime=True)
    assert hub.run(100).on("b") == ["db-0"] and hub.moves[0].downtime


def test_an_order_waits_its_turn_but_only_for_a_while():
    hub = hub_of(NODES, running("web", "aaa"), rate=Rate(2, 3600))
    *_, last = [hub.move(f"web-{i}", "b") for i in range(3)]
    assert (hub.run(100).on("b"), hub.held) == (["web-0", "web-1"], {"web-2": "rate"})
    assert hub.run(TURN_S).refusal_of(last).cause is Cause.RATE_SPENT and hub.held == {}


def test_an_order_that_is_taken_late_is_refused():
    hub = hub_of(NODES, AT_HOME)
    order = hub.move("web-0", "c")
    hub.now += TURN_S
    assert "too late" in hub.run(1).refusal_of(order).detail and hub.moves == []


def test_an_order_outranks_a_veto_and_withdraws_the_proposals_of_its_workload():
    astray = running("web", "bb", affinity=prefers(HOSTNAME, "a"))
    hub = hub_of(NODES, astray, approval=Approval.MANUAL).run(10)
    hub.veto(hub.proposal_for("web-0")).move("web-0", "c")
    assert (hub.run(100).on("c"), hub.proposals) == (["web-0"], [])
