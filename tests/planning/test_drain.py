"""A drain empties all its nodes or touches none, and leaves no cordon that it has given up."""

import msgspec
import pytest
from msgspec.structs import replace

from roost.domain.commands import Evict, Release
from roost.domain.drains import DrainOrder, report_on
from roost.domain.events import Deleted, ExecutorStatus
from roost.domain.marks import Marking, NodeMark, marked
from roost.domain.pods import PodHealth
from roost.domain.selectors import Requirement, equality_selector
from roost.journal.entries import Paused
from roost.planning.plan import plan
from roost.policy import model
from tests.support import manifests as m
from tests.support.manifests import node, pdb, running
from tests.support.obedient import Obedient
from tests.support.planning import NOW, facts_of, policy_with

NODES = [node(name, cpu=4) for name in "abc"]
KEEPS_ITS_ONE = pdb("web", allowed=0, healthy=1, min_available=1)


def order(**options):
    return msgspec.json.encode(DrainOrder(**options)).decode()


def draining(*objects, nodes="a", text="true", **options):
    hub = Obedient(*objects, **options)
    hub.order(*nodes, text=text)
    return hub


def in_the_way(hub, name="a"):
    report = report_on(hub.nodes[name])
    assert (report.state, hub.cordoned(), hub.evicted) == ("blocked", [], [])
    return {pod.pod: pod.reason for pod in report.pods}


def is_bare(node):
    return not (node.cordoned or node.taints or NodeMark.DRAINING in node.labels)


@pytest.mark.parametrize("steer", [False, True])
@pytest.mark.parametrize("surge", [False, True])
def test_each_pod_moves_once_and_the_nodes_stay_cordoned(steer, surge):
    pods = running("x", "aab", cpu=1), running("y", "b", cpu=1), running("log", "abc", "DaemonSet")
    hub = draining(NODES, node("d", cpu=4), pods, nodes="ab", steer=steer, surge=surge)
    planned = plan(hub.state, NOW)
    hub.run()
    assert (
        sorted(hub.evicted) == sorted(m.pod for m in planned.moves) == ["x-0", "x-1", "x-2", "y-0"]
    )
    assert (hub.on("a"), hub.on("b")) == (["log-0"], ["log-1"])
    assert hub.cordoned() == planned.emptied == ["a", "b"]
    assert (report_on(hub.nodes["a"]).state, hub.failures, hub.held) == ("done", [], {})
    assert NodeMark.DRAINING not in hub.nodes["a"].labels and not hub.state.book.operations


def test_nodes_that_fit_only_one_at_a_time_are_not_begun():
    hub = draining(NODES, running("x", "a", cpu=3), running("y", "b", cpu=3), nodes="ab").run()
    assert [*in_the_way(hub).values(), *in_the_way(hub, "b").values()] == ["no-room"]
    hub.see(node("d", cpu=4))
    assert (hub.run().cordoned(), hub.on("a"), hub.on("b")) == (["a", "b"], [], [])


def test_tight_room_is_found_by_trying_another_order():
    rest = node("b", cpu=5), node("c", cpu=4)
    pods = running("big", "a", cpu=4), running("mid", "a", cpu=3), running("small", "a", cpu=2)
    assert draining(node("a", cpu=9), rest, pods, steer=True).run().on("a") == []


def test_a_budget_that_needs_its_one_replica_takes_a_surge():
    cluster = NODES, running("web", "a"), KEEPS_ITS_ONE
    assert in_the_way(draining(cluster).run()) == {"web-0": "pdb"}
    hub = draining(cluster, surge=True)
    hub.run(until=lambda: isinstance(hub.inbox[0], Evict))
    assert sum(pod.serving for pod in hub.pods) == 2


OPERATOR = m.workload("Cluster", "db", 1) | {"apiVersion": "example.com/v1"}


@pytest.mark.parametrize(
    ("objects", "reason", "waiver"),
    [
        (m.pod("p-0", "a"), "no-controller", {"force": True}),
        (running("p", "a", "Job"), "running-job", {"force": True}),
        (
            running("p", "a", volumes=[{"name": "tmp", "emptyDir": {}}]),
            "local-storage",
            {"delete_emptydir_data": True},
        ),
        (
            m.pod("p-0", "a", OPERATOR),
            "unknown-controller",
            {"controllers": ("Cluster.example.com",)},
        ),
    ],
)
def test_a_protected_pod_is_named_first_and_goes_with_its_flag(objects, reason, waiver):
    cluster = NODES, objects, running("web", "a")
    assert in_the_way(draining(cluster).run()) == {"p-0": reason}
    hub = draining(cluster, text=order(**waiver)).run()
    assert (hub.on("a"), hub.failures) == ([], [])


def test_all_pods_in_the_way_are_named_at_once():
    hub = draining(NODES, m.pod("bare", "a"), running("job", "a", "Job"), running("x", "a", cpu=5))
    assert in_the_way(hub.run()).keys() == {"bare", "job-0", "x-0"}


def test_a_pod_selector_leaves_the_others():
    text = order(pod_selector=equality_selector({"app": "x"}))
    hub = draining(NODES, running("x", "a"), m.pod("bare", "a"), text=text).run()
    assert (hub.on("a"), hub.cordoned()) == (["bare"], ["a"])


def test_an_order_waits_until_all_its_nodes_bear_it():
    hub = draining(NODES, running("x", "ab"), text=order(nodes=2)).run()
    assert hub.cordoned() == []
    hub.order("b", text=order(nodes=2))
    assert hub.run().on("c") == ["x-0", "x-1"]


def selecting(operator, *values):
    return order(pod_selector=(Requirement("app", operator, values),))


@pytest.mark.parametrize(
    "text",
    [
        *("yes", "{", '{"forse": true}', "[" * 4000, "x" * 5000, order(nodes=-1), order(nodes=501)),
        *(selecting("in", "x"), selecting("In"), selecting("Exists", "x"), selecting("Gt", "x")),
    ],
)
def test_an_order_that_cannot_be_read_is_answered(text):
    hub = draining(NODES, running("x", "a"), text=text).run()
    assert in_the_way(hub) == {} and "cannot be read" in report_on(hub.nodes["a"]).detail


def midway(**options):
    """One pod of three has gone. Somebody else had cordoned b."""
    nodes = node("a"), node("b", cordoned=True), node("c", cpu=4)
    hub = draining(nodes, running("x", "aab", cpu=1), nodes="ab", **options)
    return hub.run(until=lambda: len(hub.evicted) == 1)


@pytest.mark.parametrize("surge", [False, True])
@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (lambda hub: hub.order("a", "b", text=None), "withdrawn"),
        (lambda hub: hub.see(m.pod("hog", "c", cpu=2)), "Insufficient cpu"),
        (lambda hub: hub.tell(Paused("ops")), "paused"),
        (lambda hub: hub.see(replace(hub.nodes["a"], cordoned=False)), "was lifted"),
    ],
)
def test_given_up_midway_it_lifts_its_own_cordons_and_no_other(trouble, said, surge):
    hub = midway(surge=surge)
    trouble(hub)
    hub.run(1500)
    assert said in report_on(hub.nodes["a"]).detail
    assert (is_bare(hub.nodes["a"]), hub.cordoned()) == (True, ["b"])
    assert not any(pod.released or pod.node is None for pod in hub.pods)
    assert len(hub.evicted) < 3 and not hub.state.book.operations


def test_when_a_destination_goes_it_is_planned_again_from_where_it_stands():
    hub = midway(steer=True)
    hub.see(node("d"), replace(hub.nodes["c"], cordoned=True))
    assert (hub.run().on("a"), hub.on("b"), report_on(hub.nodes["a"]).state) == ([], [], "done")


def test_a_pod_that_comes_meanwhile_goes_too():
    hub = midway()
    hub.see(running("late", "a"))
    assert "late-0" in hub.run().evicted


def test_a_node_that_is_deleted_meanwhile_is_as_good_as_empty():
    hub = midway()
    hub.run(until=lambda: not hub.on("a"))
    hub.tell(Deleted("Node", "a"))
    assert (hub.run().on("b"), hub.failures) == ([], [])


def test_a_mark_whose_operation_is_forgotten_is_lifted():
    hub = Obedient(NODES)
    for name, mark in (
        ("a", NodeMark.DRAINING),
        ("b", NodeMark.MAKING_ROOM),
        ("c", NodeMark.EMPTIED),
    ):
        hub.see(marked(hub.nodes[name], Marking(mark, (name,), "lost"), NOW + 3600))
    assert all(map(is_bare, hub.run().nodes.values()))


def test_an_old_executor_is_sent_no_mark():
    hub = draining(NODES, running("x", "a"))
    hub.tell(ExecutorStatus(apply=True))
    assert (hub.run().held, hub.cordoned()) == ({"x-0": "old-executor"}, [])


def test_a_dry_run_proposes_the_moves():
    hub = draining(NODES, running("x", "a"), apply=False).run()
    assert (hub.held, hub.cordoned()) == ({"x-0": "dry-run"}, [])


def test_a_drain_outranks_a_preference_and_no_strategy_sends_the_pod_back():
    hub = draining(NODES, running("x", "a", affinity=m.prefers(m.HOSTNAME, "a"))).run(3000)
    assert hub.evicted == ["x-0"]


@pytest.mark.parametrize(
    "leaving", [node("a", cordoned=True), node("a", taints=[m.taint("karpenter.sh/disrupted")])]
)
def test_anothers_drain_is_unblocked_by_a_surge_of_the_pods_that_block_it(leaving):
    cluster = leaving, node("b"), running("web", "a"), KEEPS_ITS_ONE, running("free", "a")
    policy = policy_with(model.UnblockDrains())
    assert Obedient(cluster, policy=policy).run().held == {"web-0": "pdb"}
    hub = Obedient(cluster, policy=policy, surge=True)
    hub.think()
    assert [(type(c), c.eviction.pod) for c in hub.inbox] == [(Release, "web-0")]


def test_a_running_job_is_named_while_other_moves_are_open():
    astray = running("astray", "b", affinity=m.prefers(m.HOSTNAME, "c"))
    hub = Obedient(NODES, astray, running("job", "a", "Job"))
    hub.think()
    hub.inbox.clear()
    hub.order("a")
    assert hub.run(5).state.book.open and in_the_way(hub) == {"job-0": "running-job"}


@pytest.mark.parametrize(("overdue_s", "begins"), [(30, True), (600, False)])
def test_a_pod_that_never_ends_is_in_the_way_before_anything_is_touched(overdue_s, begins):
    [ending] = facts_of(m.pod("ending", "a"))
    hub = draining(NODES, running("web", "a"), replace(ending, deleted=int(NOW) - overdue_s))
    hub.run(10)
    if begins:
        assert hub.evicted == ["web-0"]
    else:
        assert in_the_way(hub) == {"ending": "waiting"}
        assert not report_on(hub.nodes["a"]).is_brief


@pytest.mark.parametrize("how", ["withdrawn", "uncordoned"])
def test_replacements_that_come_back_after_it_is_given_up_open_no_breaker(how):
    hub = draining(NODES, [running(app, "a") for app in "xyz"])
    hub.run(until=lambda: len(hub.evicted) == 2)
    hub._obey(hub.inbox.pop())
    if how == "withdrawn":
        hub.order("a", text=None)
        hub.think()
    else:
        hub.see(replace(hub.nodes["a"], cordoned=False))
    hub.see([replace(pod, node="a", health=PodHealth()) for pod in hub.pods])
    hub.run(10)
    ends = [each.state for round_ in hub.rounds for each in round_.transitions if each.state.ends]
    assert (ends, hub.state.book.breaker.failed) == (["superseded"] * 3, ())
