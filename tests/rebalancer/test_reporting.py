"""Notices, the log, metrics and the status tell each step of a surge."""

import json
import secrets

import pytest
from msgspec.structs import replace
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from roost.domain.events import Deleted, ExecutorStatus, Outcome, Result
from roost.rebalancer import metrics
from roost.rebalancer.notify.receivers import Slack, Webhook
from roost.rebalancer.reporter import Reporter
from roost.store.address import locate
from roost.store.ownership import Append, Commit
from roost.store.schema import open_database
from tests.support.manifests import node, running
from tests.support.recording import HOME
from tests.support.surges import NODES, Surges, single


class Reported(Surges):
    """Calls the reporter where the worker does."""

    reporter = None

    async def store(self, entries):
        if self.reporter is None:
            self.reporter, self.notices = Reporter(self.owner.cluster, self.core, ["hook"]), []
            metrics.start(self.owner.cluster)
        await super().store(entries)
        commit = Commit(Append(self.owner.cluster, self.owner.head), self.owner.bookmark)
        self.reporter.enclose(commit, 0, self.now, self.now)
        if commit.report:
            self.status = commit.report.status

    def accept(self, entry):
        self.notices += [notice for _, notice in self.reporter.notices(entry.at, entry.change)]
        self.reporter.accepted(entry.at, entry.change)
        super().accept(entry)

    def metric(self, name, **labels):
        return REGISTRY.get_sample_value(f"roost_{name}", {"cluster": self.owner.cluster} | labels)

    @property
    def told(self):
        return [notice.type.removeprefix("move.") for notice in self.notices]

    @property
    def slack(self):
        posts = (Slack("unused").post(each, 0) for each in self.notices)
        return [json.loads(post.body)["text"] for post in posts if post]


@pytest.fixture
def log():
    with capture_logs() as lines:
        yield lines


@pytest.fixture
async def start(tmp_path, log):
    async with open_database(locate(None, tmp_path), migrate=True) as database:

        def started(*objects, apply=True, **attributes):
            kind = type("Scripted", (Reported,), attributes)
            return kind.start(database, NODES, objects, name=secrets.token_hex(4), apply=apply)

        yield started


def said(log, event):
    return [line for line in log if line["event"].startswith(event)]


async def test_each_step_is_one_notice_one_line_and_one_count(start, log):
    hub = await start(single())
    await hub.release()
    assert (hub.metric("released_pods"), hub.metric("overdue_releases")) == (1, 0)
    await hub.start_up()
    await hub.evict()
    assert hub.told == ["planned", "released", "replacement-ready", "evicted", "landed"]
    assert [line["event"] for line in said(log, "move ")] == [f"move {step}" for step in hub.told]
    assert all(line["surge"] for line in said(log, "move "))
    events = [json.loads(Webhook("unused", b"key").post(each, 0).body) for each in hub.notices]
    assert len({event["id"] for event in events}) == 5
    assert len({event["data"]["move"]["id"] for event in events}) == 1
    assert all(event["data"]["move"]["surge"] for event in events)
    counted = [hub.metric("surge_steps_total", step=s) for s in (*hub.told[1:3], "undoing")]
    assert (counted, hub.metric("released_pods")) == ([1, 1, 0], 0)
    assert hub.metric("moves_total", end="landed") == 1


async def test_a_stuck_surge_is_undone_and_leaves_no_pod_unreplaced(start):
    hub = await start(single())
    await hub.release()
    await hub.send(after=600)
    await hub.restore()
    assert hub.told[2:] == ["stuck", "undoing", "undone"]
    assert [text.partition(" in ")[0] for text in hub.slack] == ["Move stuck", "Surge undone"]
    assert " to home" not in hub.slack[1]
    assert (hub.metric("moves_total", end="stuck"), hub.metric("unreplaced_pods_total")) == (1, 0)


async def test_a_stuck_eviction_does_and_its_downtime_is_told(start, log):
    hub = await start(single(), surge=False)
    [move] = hub.state.book.open.values()
    evicted = Outcome(move.move.id, Result.EVICTED, evicted_at=hub.now)
    await hub.send(evicted, Deleted("Pod", move.pod.uid))
    await hub.send(after=700)
    assert (hub.told[-1], hub.metric("unreplaced_pods_total")) == ("stuck", 1)
    assert "with downtime" in hub.slack[0]
    assert said(log, "move planned")[0]["downtime_advice"].startswith("--surge would")


async def test_a_release_that_nothing_undoes_is_overdue_until_it_is_taken_back(start, log):
    hub = await start(single())
    await hub.release()
    await hub.send(after=680)
    assert hub.metric("overdue_releases") == 0
    await hub.send(after=20)
    assert (hub.metric("overdue_releases"), hub.status.overdue) == (1, 1)
    assert len(said(log, "a released pod is overdue")) == 1
    await hub.restore()
    assert hub.metric("overdue_releases") == 0


@pytest.mark.parametrize(
    ("commands", "words"),
    [((), "the edge is too old for surge"), (("Evict", "Restore"), "the executor does not surge")],
)
async def test_an_edge_that_cannot_surge_is_named_once(start, log, commands, words):
    status = ExecutorStatus(apply=True, commands=commands)
    hub = await start(single(), executor_status=lambda _: status)
    await hub.send(after=30)
    assert hub.status.no_surge.startswith(words) and len(said(log, words)) == 1
    status = replace(status, commands=("Evict", "Release", "Restore"))
    await hub.send()
    assert (hub.status.no_surge, hub.told) == (None, ["planned"])


@pytest.mark.parametrize("surge", [False, True])
async def test_a_dry_run_logs_each_proposal_once_and_warns_of_downtime(start, log, surge):
    hub = await start(single(), running("pair", "ab", affinity=HOME), apply=False, surge=surge)
    await hub.put(node("another"), after=30)
    proposals = [(p["pod"], p["surge"], p["log_level"]) for p in said(log, "would move")]
    assert sorted(proposals) == [
        ("default/pair-0", surge, "info"),
        ("default/pair-1", surge, "info"),
        ("default/web-0", surge, "info" if surge else "warning"),
    ]
