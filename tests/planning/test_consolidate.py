"""Consolidate frees whole nodes, costs no workload anything, and gives them back when needed."""

import pytest
from msgspec.structs import replace

from roost.domain import markers
from roost.domain.commands import Evict
from roost.domain.durations import Rate
from roost.domain.events import Deleted
from roost.domain.facts import NodePool
from roost.domain.marks import NodeMark, is_emptied
from roost.domain.moves import Hold
from roost.domain.selectors import equality_selector
from roost.planning.clearing import consolidation
from roost.planning.clearing.consolidation import Consolidation
from roost.planning.operations import rehearsing
from roost.planning.plan import freed_by_steering, plan
from roost.policy import model
from roost.safety.clock import Clock
from tests.support import manifests as m
from tests.support.manifests import ZONE, node, running
from tests.support.obedient import Obedient
from tests.support.planning import NOW, facts_of, plan_of, policy_with, state_of

SIX = "abcdef"
NODES = [node(name, cpu=8) for name in SIX]
LIGHT = [running(f"{name}{i}", name, cpu=1) for name in SIX for i in (1, 2)]
POLICY = policy_with(model.Consolidate())
ONLY_NEW = equality_selector({"pool": "new"})


def consolidated(*objects, policy=POLICY, **options):
    return Obedient(*objects, policy=policy, **options).run(4000)


def pins(planned):
    return {each.node: (each.pod, each.blocker.cause) for each in planned.pinned}


@pytest.mark.parametrize("steer", [False, True])
@pytest.mark.parametrize("surge", [False, True])
def test_four_of_six_nodes_are_freed_in_eight_moves_and_then_it_rests(steer, surge):
    planned = plan_of(NODES, LIGHT, policy=POLICY, steer=steer, surge=surge)
    hub = consolidated(NODES, LIGHT, steer=steer, surge=surge)
    assert (len(planned.emptied), len(planned.moves), len(planned.pinned)) == (4, 8, 2)
    assert (hub.tainted(), len(hub.evicted), len(set(hub.evicted))) == (planned.emptied, 8, 8)
    assert not any(map(hub.on, hub.tainted())) and hub.cordoned() == hub.failures == []
    assert {taint.effect for n in hub.nodes.values() for taint in n.taints} == {"PreferNoSchedule"}
    assert plan(hub.state, hub.now).moves == []


@pytest.mark.parametrize("steer", [False, True])
@pytest.mark.parametrize("spread", [[], [m.spread("web", hard=False)], [m.spread("web")]])
def test_replicas_that_span_three_zones_still_do(steer, spread):
    nodes = [node(name, cpu=8, labels={ZONE: f"z{i % 3}"}) for i, name in enumerate(SIX)]
    web = running("web", SIX, cpu=1, topologySpreadConstraints=spread)
    hub = consolidated(nodes, web, steer=steer)
    assert len(hub.tainted()) == 3
    assert len({hub.nodes[pod.node].labels[ZONE] for pod in hub.pods}) == 3


@pytest.mark.parametrize(
    "wish",
    [m.prefers(m.HOSTNAME, "a"), m.avoids("other", weight=10)],
)
def test_no_preference_is_given_up_even_if_the_policy_does_not_mind_it(wish):
    cluster = NODES[:2], running("x", "a", affinity=wish), running("other", "b"), m.pod("bare", "b")
    only = model.Policy((model.Profile("test", (model.Consolidate(),)),))
    assert plan_of(cluster, policy=only, steer=True).moves == []


def test_two_replicas_are_not_put_on_one_node():
    assert plan_of(NODES[:2], running("web", "ab"), policy=POLICY, steer=True).moves == []


def test_a_node_with_one_pod_that_cannot_move_keeps_all_its_pods():
    cluster = (
        NODES[:3],
        m.pod("bare", "a"),
        running("x", "a"),
        running("y", "b", cpu=3),
        running("z", "c", cpu=3),
    )
    planned = plan_of(cluster, policy=POLICY, steer=True)
    assert pins(planned)["a"] == ("bare", "bare")
    assert planned.emptied == ["b", "c"] and "x-0" not in consolidated(cluster).evicted


@pytest.mark.parametrize(("spare", "freed"), [(0, 4), (25, 4), (26, 3), (60, 2)])
def test_the_spare_room_stays_free(spare, freed):
    planned = plan_of(NODES, LIGHT, policy=policy_with(model.Consolidate(spare=spare)), steer=True)
    assert len(planned.emptied) == freed


def test_the_dearest_nodes_go_and_the_plan_says_what_they_have():
    kinds = {name: "dear" if name in "ab" else "cheap" for name in "abcd"}
    nodes = [node(n, cpu=8, labels={markers.INSTANCE_TYPE_LABEL: kinds[n]}) for n in "abcd"]
    pods = [running(name, name, cpu=3 if name in "ab" else 2.5) for name in "abcd"]
    rule = model.Consolidate(prices={"dear": 0.9, "cheap": 0.3})
    planned = plan_of(nodes, pods, policy=policy_with(rule), steer=True)
    assert [(n.node, n.millicpu, n.price) for n in planned.freed] == [
        ("a", 8000, 0.9),
        ("b", 8000, 0.9),
    ]


@pytest.mark.parametrize(
    "kept",
    [
        node("a", annotations={markers.SCALE_DOWN_DISABLED: "true"}),
        node("a", labels={"node-role.kubernetes.io/control-plane": ""}),
        [
            node("a", labels={markers.NODE_POOL_LABEL: "p", markers.INITIALIZED_LABEL: "true"}),
            NodePool("p", (), (), True),
        ],
    ],
)
def test_nodes_that_others_keep_or_consolidate_are_left_alone(kept):
    planned = plan_of(kept, node("b"), m.pod("bare", "b"), policy=POLICY, steer=True)
    assert (planned.emptied, pins(planned)["a"]) == ([], (None, "node-kept"))


def test_only_selected_nodes_are_freed():
    rule = model.Consolidate(node_selector=equality_selector({m.HOSTNAME: "c"}))
    assert plan_of(NODES, LIGHT, policy=policy_with(rule), steer=True).emptied == ["c"]


def test_when_load_returns_no_pod_waits_and_the_marks_are_lifted():
    hub = consolidated(NODES, LIGHT)
    owners = running("load", "", cpu=2)
    hub.see(owners, [m.pod(f"load-{i}", None, owners[1]) for i in range(16)])
    hub.run(60)
    assert (all(pod.node for pod in hub.pods), hub.tainted(), len(hub.evicted)) == (True, [], 8)


def test_only_as_many_marks_are_lifted_as_are_needed():
    hub = consolidated(NODES, LIGHT)
    hub.see(running("more", [None] * 4, cpu=1))
    assert len(hub.run(60).tainted()) == 3


def swung(pods, times):
    """So many pods of one cpu come and go every ten minutes. The swings that saw nodes freed."""
    hub, freeing = consolidated(NODES, LIGHT, steer=True, restarts=False), []
    for swing in range(times):
        hub.rounds.clear()
        owners = running(f"swing{swing}", "", cpu=1)
        hub.see(owners, [m.pod(f"swing{swing}-{i}", None, owners[1]) for i in range(pods)])
        hub.run(300)
        hub.tell(*(Deleted("Pod", pod.uid) for pod in hub.pods if pod.name.startswith("swing")))
        hub.run(300)
        if any(each.goal[:4] == "free" for round_ in hub.rounds for each in round_.started):
            freeing.append(swing)
    return freeing


def test_a_swing_into_the_spare_room_changes_nothing():
    assert swung(3, 12) == []


def test_swings_beyond_it_are_followed_ever_more_slowly():
    """After rests of 30, 60 and 120 minutes, each from the swing that needed the nodes again."""
    assert swung(5, 48) == [3, 4 + 6, 11 + 12]


def test_it_does_not_fight_low_node_utilization():
    low = model.LowNodeUtilization(thresholds={"cpu": 20}, targets={"cpu": 50})
    hub = consolidated(NODES, LIGHT, policy=policy_with(model.Consolidate(), low), steer=True)
    assert hub.run(20000).tainted() and len(hub.evicted) == len(set(hub.evicted))


def test_given_up_midway_only_empty_nodes_stay_marked():
    hub = Obedient(NODES, LIGHT, policy=POLICY, steer=True, max_in_flight=1)
    hub.run(until=lambda: len(hub.evicted) == 2)
    hub.see(m.pod("bare", hub.tainted()[-1]))
    hub.run(100)
    assert hub.failures and not any(map(hub.on, hub.tainted()))


def test_without_the_strategy_its_marks_go():
    hub = consolidated(NODES, LIGHT)
    hub.tell(replace(hub.state.book.configuration, policy=model.DEFAULT_POLICY))
    assert hub.run().tainted() == []


def test_unsteered_it_says_what_steering_would_add():
    """The scheduler would put the first pod where only the other one's memory fits."""
    nodes = node("a", 8, "16Gi"), node("b", 8, "16Gi"), node("c", 8, "2Gi")
    pods = running("wide", "a", cpu=4, memory="1Gi"), running("tall", "a", cpu=3, memory="2Gi")
    kept = m.pod("p", "b", cpu=2), m.pod("q", "c", cpu=4, memory="512Mi")
    state = state_of(nodes, pods, kept, policy=policy_with(model.Consolidate(spare=0)))
    planned = plan(state, NOW)
    assert (planned.emptied, freed_by_steering(state, NOW, planned)) == ([], 1)


def test_high_node_utilization_empties_a_node_wholly_or_not_at_all():
    policy = policy_with(model.HighNodeUtilization(thresholds={"cpu": 20}))
    nodes = node("a", cpu=16), node("b", cpu=4)
    small = running("x", "a", cpu=1), running("y", "a", cpu=1)
    for taken, emptied in (2, ["a"]), (3, []):
        planned = plan_of(nodes, small, m.pod("full", "b", cpu=taken), policy=policy, steer=True)
        assert (planned.emptied, len(planned.moves)) == (emptied, 2 * len(emptied))


def test_a_plan_says_that_a_node_stays_for_the_pods_that_it_takes(monkeypatch):
    monkeypatch.setattr(consolidation, "MOST_NODES", 1)
    assert set(pins(plan_of(NODES, LIGHT, policy=POLICY)).values()) == {(None, "receives")}


def test_no_replica_moves_again_within_the_hour_and_then_its_node_may_go():
    kept = {markers.SCALE_DOWN_DISABLED: "true"}
    nodes = node("a"), node("b"), node("c", annotations=kept), node("d", annotations=kept)
    hub = Obedient(nodes, running("web", "ab"), policy=POLICY, steer=True).run(300)
    assert hub.tainted() == ["a", "b"]
    hub.see(node("c"), node("d"), node("e", annotations=kept), node("f", annotations=kept))
    assert len(hub.run(3000).evicted) == 2
    assert hub.run(1000).tainted() == ["a", "b", "c", "d"]


def test_a_full_node_is_not_emptied_into_one_that_can_go_in_a_minute():
    *owners, young = facts_of(running("young", "a", cpu=1))
    full = [running(f"x{i}", "b", cpu=1) for i in range(5)]
    hub = consolidated(NODES[:2], full, owners, replace(young, created=int(NOW)), steer=True)
    assert (hub.tainted(), hub.evicted) == (["a"], ["young-0"])


@pytest.mark.parametrize(
    ("policy", "annotations"),
    [
        (policy_with(model.Consolidate(node_selector=ONLY_NEW)), {}),
        (policy_with(model.Consolidate(), node_selector=ONLY_NEW), {}),
        (POLICY, {markers.SCALE_DOWN_DISABLED: "true"}),
    ],
)
def test_a_node_that_it_may_free_no_more_loses_its_mark(policy, annotations):
    mark = m.taint(NodeMark.EMPTIED.value, effect="PreferNoSchedule")
    new = node("a", labels={"pool": "new"}), node("b", labels={"pool": "new"}, taints=[mark])
    old = node("c", taints=[mark], annotations=annotations)
    assert Obedient(new, old, running("x", "a"), policy=policy).run(60).tainted() == ["b"]


@pytest.mark.parametrize("unfit", [{"cordoned": True}, {"ready": False}])
def test_an_unfit_node_keeps_its_mark_only_while_it_is_empty(unfit):
    mark = m.taint(NodeMark.EMPTIED.value, effect="PreferNoSchedule")
    marked = [node(name, taints=[mark], **unfit) for name in "bc"]
    others = [node(name, annotations={markers.HOLD: "true"}) for name in "adefg"]  # for the brake
    hub = Obedient(others, marked, running("x", "ac"), policy=POLICY).run(60)
    assert [name for name, each in hub.nodes.items() if is_emptied(each)] == ["b"]


def test_it_gives_way_to_a_drain_of_one_of_its_nodes():
    hub = Obedient(NODES, LIGHT, policy=POLICY, steer=True, rate=Rate(1, 600)).run(10)
    ordered = next(name for name in hub.tainted() if hub.on(name))
    hub.order(ordered)
    assert hub.run(60).cordoned() == [ordered]


@pytest.mark.parametrize("way", [{}, {"surge": True}])
def test_its_open_moves_land_before_it_gives_way(way):
    hub = Obedient(NODES, LIGHT, policy=POLICY, max_in_flight=3, **way)
    hub.run(until=lambda: isinstance(hub.inbox[0], Evict))
    hub.order(ordered := hub.tainted()[-1])
    assert (hub.run(60).cordoned(), hub.on(ordered)) == ([ordered], [])
    assert hub.failures == [f"{ordered} is to be drained"]


@pytest.mark.parametrize("steer", [False, True])
def test_it_does_not_trade_a_node_for_an_empty_one_that_a_misplaced_pod_wants(steer):
    """The freed node would be wanted next, and the pod would go back and forth for ever."""
    nodes = node("a", cpu=2), node("b", cpu=2)
    state = state_of(nodes, running("x", "a", cpu=1), policy=POLICY, steer=steer)
    wish = Hold("uid", "default", "web-0", "c", "web", "RemoveDuplicates", "", "")
    with rehearsing(state, Clock(NOW)) as rehearsal:
        search = Consolidation(*POLICY.first(model.Consolidate), rehearsal, {"b": wish})
        found = search.find(0, 10**6, {})
    assert found.clearance is None
    assert found.pins["a"][1].detail == "it would go to b, which is kept empty for default/web-0"
