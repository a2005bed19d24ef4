"""MakeRoom: the fewest and least important moves, and the room goes to whom it was made for."""

import pytest
from msgspec.structs import replace

from roost.domain import markers
from roost.domain.durations import Rate
from roost.domain.facts import NodePool
from roost.domain.marks import NodeMark
from roost.planning.clearing.autoscalers import HEAD_START_S
from roost.planning.plan import plan
from roost.policy import model
from tests.support import manifests as m
from tests.support.manifests import node, running
from tests.support.obedient import Obedient
from tests.support.planning import NOW, facts_of, plan_of, policy_with

NODES = [node(name, cpu=4) for name in "abc"]
POLICY = policy_with(model.MakeRoom())
HALF_FULL = [running(f"{name}{i}", name, cpu=1) for name in "abc" for i in (1, 2)]
WAYS = pytest.mark.parametrize("way", [{}, {"steer": True}, {"surge": True}])


def pending(name="big", kind="Deployment", **options):
    owners = running(name, "", kind, **options)
    return [owners, m.pod(f"{name}-0", None, owners[-1])]


def made_room(*objects, **options):
    hub = Obedient(*objects, policy=POLICY, **options).run(2000)
    assert (hub.tainted(), hub.failures, hub.state.book.operations) == ([], [], {})
    return hub


def moved(*objects, **options):
    return [move.pod for move in plan_of(*objects, policy=POLICY, **options).moves]


@WAYS
def test_a_daemon_sets_pod_gets_its_node_in_one_move(way):
    on_a = {
        "nodeAffinity": {
            m.REQUIRED: {
                "nodeSelectorTerms": [
                    {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
                ]
            }
        }
    }
    full = running("x", "a", cpu=2), running("y", "a", cpu=2)
    hub = made_room(NODES, full, pending("log", "DaemonSet", cpu=1, affinity=on_a), **way)
    assert len(hub.evicted) == 1 and "log-0" in hub.on("a")


@WAYS
def test_three_cpu_are_seated_by_one_move_where_each_node_has_two(way):
    planned = plan_of(NODES, HALF_FULL, pending(cpu=3), policy=POLICY, **way)
    [move], [seat] = planned.moves, planned.seated
    assert (seat.pod, seat.node, planned.held) == ("big-0", move.source, [])
    hub = made_room(NODES, HALF_FULL, pending(cpu=3), **way)
    assert (hub.evicted, "big-0" in hub.on(seat.node)) == ([move.pod], True)


def test_nothing_moves_for_a_pod_that_could_not_be_seated_anyway():
    whole = [running(name, name, cpu=2.5) for name in "abc"]
    planned = plan_of(NODES, whole, pending(cpu=3), policy=POLICY)
    assert (planned.moves, [(h.pod, h.reason) for h in planned.held]) == (
        [],
        [("big-0", "no-room")],
    )
    assert moved(NODES, HALF_FULL, pending(cpu=5)) == []


def test_one_large_move_is_fewer_than_two_small_ones():
    small = running("s1", "a", cpu=1), running("s2", "a", cpu=1)
    cluster = NODES, small, running("large", "b", cpu=2), m.pod("bare", "c", cpu=1)
    assert moved(cluster, pending(cpu=4)) == ["large-0"]


def test_the_least_important_goes_and_never_one_above_the_pod():
    def cluster(low):
        pods = running("high", "a", cpu=1, priority=10), running("low", "a", cpu=1, priority=low)
        return NODES[:2], pods, m.pod("bare", "b", cpu=2)

    assert moved(cluster(1), pending(cpu=3, priority=10)) == ["low-0"]
    assert moved(cluster(6), pending(cpu=3, priority=5)) == []


def test_a_pod_that_moves_for_another_gives_up_nothing():
    likes_it = running("x", "a", cpu=2, affinity=m.prefers(m.HOSTNAME, "a"))
    assert moved(NODES[:2], likes_it, m.pod("bare", "b", cpu=2), pending(cpu=3), steer=True) == []


def test_it_moves_the_pod_that_an_anti_affinity_or_a_port_keeps_out():
    cluster = NODES[:2], running("x", "a"), running("y", "a"), m.pod("bare", "b", cpu=3)
    assert moved(cluster, pending(cpu=2, affinity=m.avoids("x"))) == ["x-0"]


@WAYS
def test_a_pod_goes_home_once_one_that_does_not_care_has_left(way):
    full = running("x", "a", cpu=2), running("y", "a", cpu=2)
    away = running("web", "b", cpu=2, affinity=m.prefers(m.HOSTNAME, "a"))
    planned = plan_of(NODES, full, away, policy=POLICY, **way)
    assert [(move.source, move.to == "a") for move in planned.moves] == [("a", False), ("b", True)]
    assert len({move.operation for move in planned.moves}) == 1 and planned.held == []
    hub = made_room(NODES, full, away, **way)
    assert (hub.evicted[1:], "web-0" in hub.on("a"), hub.held) == (["web-0"], True, {})


def test_no_strategy_takes_the_room_meanwhile():
    rival = running("rival", "b", cpu=2, affinity=m.prefers(m.HOSTNAME, "a"))
    cluster = (
        NODES,
        running("x", "a", cpu=1),
        running("y", "a", cpu=2),
        m.pod("p", "b", cpu=1),
        m.pod("q", "c", cpu=1),
    )
    hub = made_room(cluster, rival, pending(cpu=4, nodeSelector={m.HOSTNAME: "a"}), steer=True)
    assert hub.on("a") == ["big-0"]


def test_it_waits_for_a_node_that_is_joining():
    joining = node("d", cpu=4, ready=False, since="2027-01-15T07:59:00Z")
    planned = plan_of(NODES, HALF_FULL, joining, pending(cpu=3), policy=POLICY)
    assert (planned.moves, planned.held[0].blocker.cause) == ([], "node-coming")


def test_an_autoscaler_has_a_head_start():
    *owners, pod = facts_of(pending(cpu=3))
    cluster = NODES, HALF_FULL, NodePool("p", (), ()), owners, replace(pod, created=int(NOW))
    hub = Obedient(cluster, policy=POLICY).run(HEAD_START_S - 1)
    assert (hub.evicted, hub.held) == ([], {"big-0": "waiting"})
    assert len(hub.run(60).evicted) == 1


def beside_freed_nodes(**options):
    """A pod waits for a, whose two pods fit only where Consolidate has left its mark."""
    mark = m.taint(NodeMark.EMPTIED.value, effect="PreferNoSchedule")
    nodes = NODES[0], node("b", cpu=4, taints=[mark])
    full = running("x", "a", cpu=1.5), running("y", "a", cpu=1.5)
    waiting = pending("log", "DaemonSet", cpu=3, nodeSelector={m.HOSTNAME: "a"})
    both = policy_with(model.MakeRoom(), model.Consolidate())
    return Obedient(nodes, full, waiting, policy=both, rate=Rate(1, 5), **options)


def test_a_node_that_consolidation_gives_back_need_not_settle():
    hub = beside_freed_nodes(steer=True).run(60)
    assert (hub.on("a"), hub.failures) == (["log-0"], [])


@WAYS
def test_a_freed_node_is_given_back_if_its_mark_keeps_a_pod_pending(way):
    hub = beside_freed_nodes(**way)
    planned = plan(hub.state, NOW)
    assert ([move.to for move in planned.moves], len(planned.seated)) == (["b", "b"], 1)
    assert (hub.run(60).on("a"), hub.tainted(), hub.failures) == (["log-0"], [], [])


def test_it_names_the_pod_that_could_make_room_and_why_that_stays():
    shunned = node("b", cpu=2, annotations={markers.DRAIN: '{"nodes":2}'})
    planned = plan_of(node("a", cpu=4), shunned, HALF_FULL[:2], pending(cpu=3), policy=POLICY)
    [held] = planned.held
    assert (planned.moves, held.pod, held.blocker.cause) == ([], "big-0", "way-barred")
    assert held.detail.endswith("must stay: b is to be drained")


def test_it_does_not_begin_by_moving_the_company_that_the_pod_wants():
    """Once the room is held, that move would be refused, every day anew."""
    company = m.affinities(m.prefers(m.HOSTNAME, "a"), m.joins("x", m.ZONE, weight=50))
    nodes = [node(name, 2, labels={m.ZONE: name}) for name in "abc"]
    objects = nodes, running("x", "a", cpu=2), running("web", "b", cpu=1, affinity=company)
    hub = made_room(*objects, steer=True)
    assert [each.goal for round_ in hub.rounds for each in round_.started] == []
