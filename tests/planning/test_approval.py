"""Under manual approval nothing moves unapproved, and approving approves what was shown."""

import pytest

from roost.domain.blockers import Cause
from roost.domain.commands import Evict, Restore
from roost.domain.durations import Rate
from roost.domain.events import Deleted, ExecutorStatus
from roost.domain.proposals import LIFE_S
from roost.domain.selectors import HOSTNAME, ZONE
from roost.domain.settings import Approval
from roost.journal.decisions import VetoLifted
from roost.journal.entries import ExecutorLost
from roost.planning.approval import moves
from roost.planning.plan import plan
from roost.policy import model
from tests.support import manifests as m
from tests.support.approving import Attended
from tests.support.clearings import CONSOLIDATE, HALF_FULL, MAKE_ROOM, NODES, pending
from tests.support.manifests import node, prefers, running
from tests.support.obedient import COMMANDS, Obedient
from tests.support.planning import policy_with

HOME = prefers("pool", "ssd")
WAYS = pytest.mark.parametrize("way", [{}, {"steer": True}, {"surge": True}])


def home(name="home", **options):
    return node(name, labels={"pool": "ssd"}, **options)


def astray(*more, replicas=3, **options):
    web = running("web", ["away"] * replicas, affinity=HOME)
    return Attended(node("away"), home(), web, *more, **options).run(10)


def shown(hub):
    return [(move.pod, move.to) for each in hub.proposals for move in each.moves]


@WAYS
def test_every_replica_waits_under_one_id_until_it_is_approved(way):
    hub = astray(**way)
    first = hub.proposals
    assert shown(hub) == [(f"web-{i}", "home") for i in range(3)]
    assert {each.moves[0].surge for each in first} == {"surge" in way}
    hub.see(node("bystander"))
    assert (hub.run(3000).proposals, hub.moves) == (first, [])
    assert hub.held == dict.fromkeys(["web-0", "web-1", "web-2"], "awaiting-approval")

    hub.approve(first[1]).run(100)
    assert (hub.evicted, hub.on("home")) == (["web-1"], ["web-1"])
    assert hub.proposals == [first[0], first[2]]
    [move] = hub.moves
    assert (move.id, move.decided_by, move.consent.why) == (first[1].id, "ann", "fine")


@WAYS
def test_all_that_are_approved_at_once_go_one_at_a_time(way):
    hub = astray(**way).approve()
    hub.think()
    assert len(hub.state.book.open) == 1 and set(hub.held.values()) == {"waiting"}
    assert len(hub.run(100).on("home")) == 3 and hub.held == {}
    assert [end for end, _ in hub.closed.values()] == ["started"] * 3


def test_approved_moves_keep_to_the_rate():
    hub = astray(rate=Rate(1, 600)).approve().run(500)
    assert len(hub.evicted) == 1 and len(hub.run(1000).evicted) == 3


def test_no_two_proposals_count_on_the_same_room():
    others = [running(name, ["away"], affinity=HOME, cpu=1) for name in "abc"]
    hub = Attended(node("away"), home(cpu=2), others).run(10)
    assert len(hub.proposals) == 2 and hub.held["c-0"] == "no-room"
    hub.veto(hub.proposal_for("a-0")).run(10)
    assert shown(hub) == [("b-0", "home"), ("c-0", "home")]


def test_a_proposal_shows_its_gain_and_its_downtime():
    [proposal] = astray(replicas=1).proposals
    assert (proposal.gain, proposal.benefit) == (100, "it prefers pool=ssd")
    assert "--surge" in proposal.moves[0].downtime


def another_home(hub):
    hub.see(home(cordoned=True), home("other"))


def a_better_liked_home(hub):
    hub.see(home("other", cpu=64), running("load", ["home"], cpu=3))


def the_last_replica(hub):
    hub.tell(Deleted("Pod", hub.pod("web-1").uid))
    hub.see(running("web", ["away"], affinity=HOME))


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (another_home, "it would now go to other"),
        (a_better_liked_home, "it would now go to other"),
        (the_last_replica, "it would now move with downtime"),
        (lambda hub: hub.configure(surge=True), "it would now move with its replacement first"),
    ],
)
def test_an_approved_proposal_that_has_changed_comes_back_as_a_new_one(change, why):
    hub = astray(replicas=2, settle_s=0)
    old = hub.proposal_for("web-0")
    change(hub.approve(old))
    hub.run(600)
    assert (hub.moves, hub.closed[old.id]) == ([], ("changed", why))
    new = hub.proposal_for("web-0")
    assert (new.id != old.id, new.subject, new.renews) == (True, old.subject, "")
    assert hub.approve(old).run(100).moves == []
    assert hub.approve(new).run(100).evicted == ["web-0"]


def test_nodes_that_are_as_good_are_shown_and_the_pod_may_land_on_any():
    hub = astray(home("other"), replicas=1)
    [proposal] = hub.proposals
    assert (proposal.moves[0].to, proposal.moves[0].others) == ("home", ("other",))
    hub.see(running("load", ["home"], cpu=3))
    assert hub.approve().run(100).on("other") == ["web-0"]


def test_a_steered_pod_goes_to_the_node_that_was_shown():
    hub = astray(replicas=1, steer=True, settle_s=0)
    a_better_liked_home(hub)
    assert "web-0" in hub.approve().run(100).on("home")


def test_a_gain_that_has_fallen_below_half_is_a_change():
    wishes = m.affinities(prefers("pool", "ssd", weight=40), prefers("fast", "yes", weight=60))
    both = node("home", labels={"pool": "ssd", "fast": "yes"})
    hub = Attended(node("away"), both, running("web", ["away"], affinity=wishes)).run(10)
    [old] = hub.proposals
    hub.see(home())
    assert hub.approve().run(100).moves == []
    assert hub.closed[old.id] == ("changed", "its gain has fallen from 100 to 40")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda hub: hub.see(home(cordoned=True)), "home cannot take it"),
        (lambda hub: hub.see(node("home")), "no longer wants"),
        (lambda hub: hub.tell(Deleted("Node", "home")), "home is gone"),
        (lambda hub: hub.tell(Deleted("Pod", hub.pod("web-0").uid)), "default/web-0 is gone"),
        (lambda hub: hub.see(m.pdb("web", max_unavailable=0, allowed=0)), "never allows"),
    ],
)
def test_a_proposal_that_no_longer_holds_is_withdrawn(change, why):
    hub = astray(replicas=1)
    [old] = hub.proposals
    change(hub.approve())
    assert (hub.run(100).proposals, hub.moves) == ([], [])
    assert hub.closed[old.id][0] == "withdrawn" and why in hub.closed[old.id][1]


def test_an_approval_waits_for_a_budget_but_not_beyond_the_hour():
    hub = astray()
    old = hub.proposals
    hub.see(m.pdb("web", allowed=0, healthy=2))
    hub.approve().run(600)
    assert (hub.proposals, set(hub.held.values())) == (old, {"pdb"})
    hub.run(LIFE_S).see(m.pdb("web", min_available=2))
    assert hub.run(100).moves == [] and {end for end, _ in hub.closed.values()} == {"expired"}
    assert len(hub.proposals) == 3


def test_after_an_hour_it_comes_back_under_a_new_id():
    hub = astray(replicas=1)
    [old] = hub.proposals
    [new] = hub.run(LIFE_S).proposals
    assert (new.renews, new.moves, new.at) == (old.id, old.moves, old.expires_at)
    assert new.id != old.id and hub.approve(old).run(100).moves == []


def test_proposals_and_approvals_outlast_a_lost_executor():
    hub = astray()
    before = hub.proposals
    hub.tell(ExecutorLost())
    hub.approve(before[0]).run(100)
    assert (hub.proposals, hub.moves, set(hub.held.values())) == (before, [], {"dry-run"})
    hub.tell(ExecutorStatus(apply=True, commands=COMMANDS))
    assert hub.run(100).evicted == ["web-0"]


def test_a_dry_run_proposes_nothing():
    hub = astray(apply=False)
    assert (hub.proposals, set(hub.held.values())) == ([], {"dry-run"})


def test_a_veto_holds_its_pod_alone_through_approve_all_and_ends_on_time():
    hub = astray()
    listed = hub.proposals
    hub.veto(listed[0], 7200).approve(*listed).run(3000)
    assert (hub.evicted, hub.proposals, hub.held) == (["web-1", "web-2"], [], {"web-0": "vetoed"})
    [held] = plan(hub.state, hub.now).held
    assert f"bob vetoed proposal {listed[0].id} until 2027-01-15T10:00:10Z (not now)" in held.detail
    assert shown(hub.run(4300)) == [("web-0", "home")] and hub.state.book.vetoes == {}


def test_a_veto_undoes_an_approval_and_can_be_lifted():
    hub = astray(replicas=1)
    [old] = hub.proposals
    assert hub.approve(old).veto(old).run(100).moves == []
    hub.tell(VetoLifted(old.id, "bob"))
    assert shown(hub.run(10)) == [("web-0", "home")] and hub.moves == []


def test_a_veto_of_a_proposal_that_was_just_replaced_holds_for_the_new_one():
    hub = astray(replicas=1)
    [old] = hub.proposals
    [new] = hub.run(LIFE_S).proposals
    assert hub.veto(old).approve(new).run(100).moves == [] and hub.held == {"web-0": "vetoed"}


def test_vetoes_outlast_manual_approval():
    hub = astray()
    hub.veto(hub.proposal_for("web-0")).configure(approval=Approval.AUTO)
    assert (hub.run(100).evicted, hub.proposals) == (["web-1", "web-2"], [])


def test_only_so_many_proposals_are_open_and_the_rest_say_so(monkeypatch):
    monkeypatch.setattr(moves, "MOST_OPEN", 5)
    monkeypatch.setattr(moves, "MOST_OF_A_WORKLOAD", 3)
    hub = astray(replicas=5)
    hub.see(running("api", ["away"] * 3, affinity=HOME))
    causes = [hold.blocker.cause for hold in hub.run(10).state.book.held.values()]
    assert (len(hub.proposals), causes.count(Cause.BEHIND_PROPOSALS)) == (5, 3)
    assert len(hub.approve().run(100).evicted) == 5 and len(hub.proposals) == 3


def test_spread_is_mended_by_approving_once_and_a_later_move_waits_for_an_earlier():
    zones = [node(name, labels={ZONE: name}) for name in "abc"]
    web = running("web", "aaa", topologySpreadConstraints=[m.spread("web")])
    policy = policy_with(model.RemovePodsViolatingTopologySpreadConstraint())
    hub = Attended(zones, web, policy=policy, steer=True).run(10)
    assert len(hub.proposals) == 2
    assert [len(hub.approve().run(100).on(name)) for name in "abc"] == [1, 1, 1]


def test_a_move_into_room_that_another_frees_waits_for_that_one():
    first = running("first", ["b"], affinity=prefers(HOSTNAME, "c"), cpu=2)
    second = running("second", ["a"], affinity=prefers(HOSTNAME, "b", weight=90), cpu=2)
    hub = Attended([node(name, cpu=3) for name in "abc"], first, second).run(10)
    hub.approve(hub.proposal_for("second-0")).run(100)
    hold = hub.state.book.held[hub.pod("second-0").uid]
    assert (hub.moves, hold.blocker.cause) == ([], Cause.FOLLOWS_PROPOSALS)
    assert hub.approve().run(100).evicted == ["first-0", "second-0"]


def test_a_clean_up_is_proposed_too():
    hub = Attended(
        node("a"), running("old", "aa"), policy=policy_with(model.PodLifeTime(max_age_s=3600))
    )
    assert shown(hub.run(10)) == [("old-0", None), ("old-1", None)] and hub.moves == []
    assert hub.approve().run(100).evicted == ["old-0", "old-1"]


def test_unblock_drains_is_proposed_too():
    objects = node("a", cordoned=True), node("b"), running("web", "a")
    budget = m.pdb("web", min_available=1, allowed=0, healthy=1)
    hub = Attended(objects, budget, policy=policy_with(model.UnblockDrains()), surge=True).run(100)
    [proposal] = hub.proposals
    assert (proposal.strategy, proposal.moves[0].surge, hub.moves) == ("UnblockDrains", True, [])


def test_the_undo_of_an_approved_surge_waits_for_nobody():
    hub = astray(replicas=1, surge=True).approve()
    hub.run(until=lambda: bool(hub.state.cluster.released))
    hub.inbox.clear()
    hub.configure(apply=False)
    hub.run(200)
    assert any(isinstance(c, Restore) for each in hub.rounds for c in each.commands)
    assert (hub.state.cluster.released, hub.evicted) == ({}, [])


def test_a_drain_is_a_persons_order_and_outranks_a_veto():
    hub = astray()
    hub.veto(hub.proposal_for("web-0")).order("away")
    assert (hub.run(200).on("away"), hub.cordoned(), hub.proposals) == ([], ["away"], [])


SIX = [node(name, cpu=8) for name in "abcdef"]
LIGHT = [running(f"{name}{i}", name, cpu=1) for name in "abcdef" for i in (1, 2)]


def consolidating(**options):
    return Attended(SIX, LIGHT, policy=CONSOLIDATE, **options).run(100)


@WAYS
def test_one_approval_frees_the_nodes_that_were_shown_with_all_their_moves(way):
    hub = consolidating(**way)
    [proposal] = hub.proposals
    assert (hub.tainted(), hub.run(2000).proposals) == ([], [proposal])
    assert proposal.benefit.startswith("4 nodes are freed, with 32 cpu and")
    assert hub.held == {move.pod: "awaiting-approval" for move in proposal.moves}
    hub.approve().run(1000)
    assert (hub.tainted(), hub.failures, hub.proposals) == (sorted(proposal.nodes), [], [])
    assert sorted(hub.evicted) == sorted(move.pod for move in proposal.moves)
    assert {(move.parent, move.decided_by) for move in hub.moves} == {(proposal.id, "ann")}
    assert hub.tainted() == Obedient(SIX, LIGHT, policy=CONSOLIDATE, **way).run(2000).tainted()


def test_a_pod_that_has_come_before_the_start_makes_it_a_new_proposal():
    hub = consolidating()
    [old] = hub.proposals
    hub.see(running("late", old.nodes[:1], cpu="100m"))
    assert hub.approve().run(600).moves == [] and hub.tainted() == []
    assert hub.closed[old.id] == ("changed", "default/late-0 would have to move too")
    assert len(hub.proposals) == 1


def until_the_first_eviction(hub):
    return hub.approve().run(until=lambda: isinstance(hub.inbox[0], Evict))


def test_a_pod_that_comes_after_the_start_is_never_evicted():
    hub = consolidating(max_in_flight=1)
    last = hub.proposals[0].moves[-1].from_node
    until_the_first_eviction(hub).see(running("late", [last], cpu="100m"))
    assert "late-0" not in hub.run(200).evicted and last not in hub.tainted()
    assert "it came after the proposal was approved" in hub.failures[0]


def test_a_later_move_takes_no_downtime_that_was_not_shown():
    hub = consolidating(surge=True, max_in_flight=1)
    hub.approve().run(until=lambda: bool(hub.evicted))
    hub.configure(surge=False)
    assert len(hub.run(800).evicted) == 2 and not any(move.downtime for move in hub.moves)
    assert "it would now move with downtime" in hub.failures[0]


def test_a_veto_keeps_the_nodes_and_stops_an_operation_that_has_begun():
    hub = consolidating(max_in_flight=1)
    [old] = hub.proposals
    until_the_first_eviction(hub).veto(old).run(2000)
    assert (len(hub.evicted), hub.tainted(), hub.failures[0]) == (1, [], "bob vetoed it")
    assert all(set(each.nodes).isdisjoint(old.nodes) for each in hub.proposals)
    pinned = {each.node: each.blocker.reason for each in plan(hub.state, hub.now).pinned}
    assert {pinned[name] for name in old.nodes} == {"vetoed"}


def test_a_veto_of_the_proposal_that_it_replaced_stops_it_too():
    hub = consolidating(max_in_flight=1)
    [old] = hub.proposals
    until_the_first_eviction(hub.run(LIFE_S)).veto(old).run(2000)
    assert (len(hub.evicted), hub.tainted(), hub.failures[0]) == (1, [], "bob vetoed it")


def test_emptied_nodes_are_given_back_without_approval():
    hub = consolidating().approve().run(1000)
    hub.see(
        [
            running(f"more{i}", [name], cpu=2)
            for i, name in enumerate(set("abcdef") - set(hub.tainted()))
        ]
    )
    assert len(hub.run(100).tainted()) < 4


@WAYS
def test_room_is_made_for_a_pending_pod_once_that_is_approved(way):
    hub = Attended(NODES, HALF_FULL, pending(), policy=MAKE_ROOM, **way).run(1000)
    [proposal] = hub.proposals
    assert (hub.moves, hub.tainted(), proposal.seat.pod) == ([], [], "big-0")
    assert hub.held == dict.fromkeys(["big-0", proposal.moves[0].pod], "awaiting-approval")
    assert "big-0" in hub.approve().run(500).on(proposal.nodes[0])
    assert (hub.evicted, hub.failures, hub.held) == ([proposal.moves[0].pod], [], {})


def test_a_veto_of_making_room_spares_that_pod_and_a_new_node_withdraws_the_next():
    hub = Attended(NODES, HALF_FULL, pending(), policy=MAKE_ROOM).run(1000)
    [old] = hub.proposals
    [new] = hub.veto(old).run(100).proposals
    assert new.moves[0].pod != old.moves[0].pod
    hub.see(node("d", cpu=4))
    assert (hub.approve().run(100).moves, hub.closed[new.id][0]) == ([], "withdrawn")


@WAYS
def test_a_homecoming_is_one_proposal_with_the_move_that_makes_room(way):
    web = running("web", "b", cpu=2, affinity=prefers(HOSTNAME, "a"))
    hub = Attended(NODES, web, running("x", "a", cpu=3), policy=MAKE_ROOM, **way).run(1000)
    assert (shown(hub), len(hub.proposals)) == ([("x-0", "c"), ("web-0", "a")], 1)
    assert hub.approve().run(500).evicted == ["x-0", "web-0"]
    assert {move.decided_by for move in hub.moves} == {"ann"}
