"""Notices, the log, metrics and the status tell how operations on whole nodes end."""

import json
import secrets

import pytest

from roost.domain.commands import Evict, Unmark
from roost.domain.marks import Marking, NodeMark, marked
from roost.policy.model import DEFAULT_POLICY
from roost.rebalancer.notify.receivers import Webhook
from roost.rebalancer.reporting_nodes import overdue_marks
from roost.store.address import locate
from roost.store.schema import open_database
from tests.rebalancer.test_reporting import Reported
from tests.support.clearings import CONSOLIDATE, HALF_FULL, NODES, PODS, Clearings
from tests.support.manifests import pod
from tests.support.planning import NOW, facts_of, state_of


class Hub(Clearings, Reported):
    surge = False

    @property
    def ends(self):
        posts = (Webhook("unused", b"key").post(each, 0) for each in self.notices)
        events = (json.loads(post.body) for post in posts)
        return [event for event in events if event["type"].startswith("roost.operation.")]

    def counted(self, strategy, *ends):
        operations = [self.metric("operations_total", strategy=strategy, end=end) for end in ends]
        return *operations, self.metric("nodes_emptied_total", strategy=strategy)


@pytest.fixture
async def start(tmp_path):
    async with open_database(locate(None, tmp_path), migrate=True) as database:
        yield lambda *pods: Hub.start(database, NODES, pods, name=secrets.token_hex(4))


async def test_a_drain_that_is_done_is_told_once_and_its_moves_name_it(start):
    hub = await start(PODS)
    await hub.order("a")
    await hub.play(lambda command: isinstance(command, Unmark))
    assert (hub.ends, hub.metric("overdue_marks")) == ([], 0)
    await hub.play()
    [event] = hub.ends
    told = event["data"]["operation"]
    assert (event["type"], told["nodes"], told["emptied"]) == ("roost.operation.done", ["a"], ["a"])
    assert {notice.move.operation for notice in hub.notices if notice.move} == {told["id"]}
    assert hub.slack[-1].endswith(f": drain a (Drain, 1 node emptied, operation {told['id']}).")
    assert hub.counted("Drain", "done", "undone") == (1, 0, 1)


async def test_a_blocked_order_is_no_drain_that_was_done(start):
    hub = await start(pod("bare", "a"))
    await hub.order("a")
    await hub.play()
    [event] = hub.ends
    assert event["type"] == "roost.operation.blocked" and "default/bare" in event["data"]["detail"]
    assert (hub.counted("Drain", "done", "blocked"), hub.slack) == ((0, 1, 0), [])


async def test_a_mark_is_overdue_while_its_undo_lasts(start):
    hub = await start(PODS)
    await hub.order("a")
    await hub.play(lambda command: isinstance(command, Evict))
    await hub.order("a", text=None)
    assert hub.metric("overdue_marks") == 1
    await hub.play()
    assert (hub.metric("overdue_marks"), hub.counted("Drain", "undone")) == (0, (1, 0))
    assert any(text.endswith("the order was withdrawn") for text in hub.slack)


async def test_a_node_that_is_given_back_is_not_counted_again(start):
    hub = await start(HALF_FULL)
    await hub.configure(CONSOLIDATE)
    await hub.play()
    assert hub.metric("overdue_marks") == 0
    await hub.configure(DEFAULT_POLICY)
    await hub.send()
    assert hub.metric("overdue_marks") == 1
    await hub.play()
    assert hub.counted("Consolidate", "done", "lifted") == (1, 1, 1)


def test_a_dry_run_leaves_the_drain_of_another_roost_its_time():
    node = marked(facts_of(NODES)[0], Marking(NodeMark.DRAINING, ("a",), "theirs"), NOW + 60)
    assert [overdue_marks(state_of(node), NOW + age) for age in (0, 60)] == [0, 1]
    assert overdue_marks(state_of(node, apply=True), NOW) == 1
