"""Orders of events on whole nodes that matter, with the real executor between hub and nodes."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

from msgspec.structs import replace

from roost.domain.commands import Mark, Unmark
from roost.domain.drains import order_text, report_on
from roost.domain.events import Outcome, Result
from roost.domain.marks import Marking, NodeMark, marked, stamp_on
from roost.executor.core import execute
from roost.executor.dispatcher import Dispatcher
from roost.executor.rules import Rules
from roost.policy import model
from roost.rebalancer.freshness import ApiClock
from tests.support import manifests as m
from tests.support.manifests import node, pdb, running
from tests.support.obedient import Obedient
from tests.support.planning import NOW, facts_of, plan_of, policy_with

NODES = [node(name, cpu=4) for name in "abc"]
BOTH = '{"nodes":2}'


class Port:
    """The hub's facts are the cluster's, but for the `unseen` pods."""

    def __init__(self, hub, unseen=()):
        self._hub, self._unseen = hub, unseen

    def now(self):
        return self._hub.now

    async def read_pause(self):
        return None

    async def read_residents(self, name):
        return [pod for pod in (*self._hub.pods, *self._unseen) if pod.node == name]

    async def change_node(self, name, change):
        self._hub.see(change(self._hub.nodes[name]))


def before(kind, nodes="ab", text=BOTH):
    """A drain whose next command is of this kind, and that command."""
    hub = Obedient(NODES, running("x", "ab"))
    hub.order(*nodes, text=text)
    hub.run(until=lambda: isinstance(hub.inbox[0], kind))
    return hub, hub.inbox.pop(0)


async def carry_out(hub, command, unseen=()):
    hub.tell(await execute(command, Port(hub, unseen), Rules(apply=True)))


async def cut_short(hub, command):
    """The executor gets to the first node, and no further in time."""
    first = replace(command.marking, nodes=command.marking.nodes[:1])
    await execute(replace(command, marking=first), Port(hub), Rules(apply=True))
    hub.tell(Outcome(command.move, Result.EXPIRED))


def answers(hub):
    return [report.state for each in hub.nodes.values() if (report := report_on(each))]


async def test_a_drain_is_not_done_while_a_pod_that_the_hub_has_not_seen_is_there():
    hub, done = before(Unmark)
    await carry_out(hub, done, late := facts_of(m.pod("late", "b")))
    assert answers(hub) == ["draining", "draining"]
    hub.see(late)
    assert (answers(hub.run()), hub.cordoned()) == (["failed", "failed"], [])


async def test_a_node_that_was_uncordoned_at_the_last_moment_is_not_done():
    hub, done = before(Unmark, "a", "true")
    hub.see(replace(hub.nodes["a"], cordoned=False))
    await carry_out(hub, done)
    assert answers(hub.run()) == ["failed"]


async def test_a_set_that_was_marked_only_in_part_keeps_its_order_whole():
    hub, mark = before(Mark)
    await cut_short(hub, mark)
    hub.run(10)
    assert (hub.cordoned(), [order_text(hub.nodes[name]) for name in "ab"]) == ([], [BOTH, BOTH])
    assert answers(hub.run()) == ["done", "done"]


async def test_a_set_that_was_reported_only_in_part_ends_done_as_a_whole():
    hub, done = before(Unmark)
    await cut_short(hub, done)
    assert (answers(hub.run()), hub.cordoned()) == (["done", "done"], ["a", "b"])


async def test_a_late_copy_of_a_mark_leaves_that_of_the_next_operation():
    hub, stale = before(Mark)
    await cut_short(hub, stale)
    hub.run(until=lambda: not isinstance(hub.inbox[0], Mark | Unmark))
    assert hub.now < stale.expires_at
    await carry_out(hub, stale)
    assert stamp_on(hub.nodes["a"], NodeMark.DRAINING).operation != stale.marking.operation


def test_a_forgotten_cordon_is_lifted_though_its_order_is_now_blocked():
    hub = Obedient(NODES, m.pod("bare", "a"))
    hub.order("a")
    hub.see(marked(hub.nodes["a"], Marking(NodeMark.DRAINING, ("a",), "lost"), NOW + 3600))
    tell = hub.tell

    def not_for_ever(*changes):
        assert len(hub.rounds) < 20
        tell(*changes)

    hub.tell = not_for_ever
    assert (answers(hub.run()), hub.cordoned()) == (["blocked"], [])


def test_a_failed_pod_that_a_budget_still_counts_does_not_hide_that_it_blocks_a_drain():
    *owners, pod = facts_of(running("web", "a"))
    failed = replace(
        pod, uid="old", name="old", health=replace(pod.health, phase="Failed", ready=False)
    )
    [budget] = facts_of(pdb("web", allowed=0, healthy=1, min_available=1))
    cluster = node("a", cordoned=True), node("b"), owners, pod, failed, replace(budget, expected=2)
    planned = plan_of(cluster, policy=policy_with(model.UnblockDrains()), surge=True)
    assert [move.pod for move in planned.moves] == ["web-0"]


def test_a_leap_is_believed_though_an_edge_with_a_slower_clock_stays_just_short_of_it():
    clock = ApiClock()
    clock.observe(NOW, 0, live=True)
    for now in range(0, 20, 5):
        assert clock.believes(NOW + now + 599.8, now)
        believed = clock.believes(NOW + now + 600.2, now)
    assert believed


async def test_an_executor_that_takes_over_looks_for_the_marks_of_the_last():
    looks = []

    async def list_marked_nodes():
        looks.append("look")
        return []

    async def commands(**_):
        return
        yield

    client = SimpleNamespace(now=lambda: NOW)
    port = SimpleNamespace(
        now=client.now, may_mark_nodes=AsyncMock(), list_marked_nodes=list_marked_nodes
    )
    dispatcher = Dispatcher(client, SimpleNamespace(commands=commands), "uid", "me", lambda: port)
    minding = asyncio.create_task(dispatcher.marks.run())
    await asyncio.sleep(0)
    await dispatcher.run(Rules)
    await asyncio.sleep(0)
    minding.cancel()
    assert len(looks) == 2


async def test_a_drain_that_cannot_say_done_for_a_later_order_leaves_no_cordon():
    hub, done = before(Unmark)
    hub.order("a", text='{"id":"later","nodes":2}')
    await carry_out(hub, done)
    assert (hub.cordoned(), answers(hub)) == (["b"], ["done"])
