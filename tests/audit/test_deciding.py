"""Proposals on the command line, in notices, and through pruning, export and replay."""

import json
import time

import pytest
from msgspec.structs import replace

from roost.domain.proposals import LIFE_S
from roost.domain.settings import Approval
from roost.journal.entries import Round
from roost.rebalancer.notify.receivers import Dashboard, Slack, Webhook
from roost.rebalancer.reporting import proposal_notices
from roost.store import upkeep
from roost.store.address import locate
from roost.store.decision_requests import decided_by
from roost.store.folder import sole_writer
from tests.support.approving import Attended
from tests.support.clearings import CONSOLIDATE, Clearings
from tests.support.manifests import node, running
from tests.support.recording import HOME

ASTRAY = (
    node("a"),
    node("home"),
    running("web", "aa", affinity=HOME),
    running("db", "a", affinity=HOME),
)
SPARSE = [node(name, cpu=8) for name in "abc"], running("x", "a", cpu=1), running("y", "b", cpu=1)


class Deciding(Clearings):
    async def configure(self, policy):
        configured = self.state.book.configuration
        settings = replace(configured.settings, apply=True, approval=Approval.MANUAL)
        manual = replace(configured, policy=policy, settings=settings)
        await self.store(self.core.configure(manual, self.now))

    async def take_requests(self):
        """By a wall clock that is the cluster's."""
        entries = []
        for request in await self.owner.requests():
            decision = decided_by(request._replace(wall=self.now), self.now, self.now)
            entries += self.core.operate(decision, self.now)
            self.owner.bookmark = self.owner.bookmark._replace(last_request=request.id)
        await self.store(entries)


def recorded(site, objects, policy=None):
    async def start(database):
        recorder = await Deciding.start(database, objects)
        if policy:
            await recorder.configure(policy)
        return recorder

    recorder = site.run(start)

    def then(work):
        async def again(database):
            recorder.owner.database = database
            await work(recorder)

        site.run(again)

    return then


def ids(site, *filters):
    return {p["moves"][0]["pod"]: p["id"] for p in site.json("proposals", *filters)["proposals"]}


async def obey(recorder):
    await recorder.take_requests()
    await recorder.play()


def test_all_spares_a_veto_and_why_and_history_say_who_decided(empty):
    then, listed = recorded(empty, ASTRAY), ids(empty)
    table = empty.roost("proposals").out
    assert all(name in table for name in listed.values()) and "1 workload" in table
    assert list(ids(empty, "--search=DB")) == ["db-0"] and ids(empty, "-n", "shop") == {}
    assert "no Ready replica" in empty.roost("why", listed["db-0"][:6]).out

    assert "Vetoed" in empty.roost("veto", listed["db-0"], "--by=bob", "--reason=backup").out
    approved = empty.json("approve", "--all", "--by=ann", "--reason=go")["proposals"]
    assert [(p["moves"][0]["pod"], p["state"]) for p in approved] == [
        ("web-0", "approved"),
        ("web-1", "approved"),
    ]
    then(obey)
    history = empty.roost("history").out
    assert history.count("landed, approved by ann") == 2 and "bob" in history
    assert "Approved by ann at 2026-05-28" in empty.roost("why", listed["web-0"]).out
    assert ": backup; until 2026-05-29" in empty.roost("proposals", listed["db-0"]).out
    again = empty.roost("approve", listed["web-0"])
    assert again.status == 1 and "has started already" in again.err
    assert empty.roost("replay", "--verify").status == 0


def test_a_narrowed_list_says_that_all_covers_more(empty, monkeypatch):
    recorded(empty, ASTRAY)
    assert "narrowed" not in empty.roost("proposals").err
    monkeypatch.setenv("ROOST_NAMESPACE", "roost")
    assert "to the namespace roost. `roost approve --all` covers" in empty.roost("proposals").err


def test_a_veto_is_too_late_once_the_proposal_in_its_place_has_started(empty):
    then, old = recorded(empty, ASTRAY), ids(empty)

    async def an_hour_passes(recorder):
        await recorder.put(node("bystander"), after=LIFE_S)
        await recorder.play()

    then(an_hour_passes)
    new = ids(empty)
    empty.roost("approve", new["db-0"])
    then(obey)
    late = empty.roost("veto", old["db-0"])
    assert late.status == 1 and f"{new['db-0']}, which took the place of" in late.err
    assert empty.roost("veto", old["web-0"]).status == 0


def test_a_second_veto_can_lengthen_the_first_and_never_shortens_it(empty):
    recorded(empty, ASTRAY)
    name = ids(empty)["db-0"]
    assert empty.roost("veto", name, "--for=30d", "--by=bob").status == 0
    shorter = empty.roost("veto", name, "--by=ann")
    assert shorter.status == 1 and "bob has vetoed" in shorter.err
    assert empty.json("veto", name, "--for=31d", "--by=cy")["proposals"][0]["veto"]["by"] == "cy"


def test_an_operation_on_whole_nodes_is_shown_approved_and_told(empty):
    then = recorded(empty, SPARSE, CONSOLIDATE)
    [proposal] = empty.json("proposals")["proposals"]
    shown = empty.roost("proposals", proposal["id"]).out
    assert "Gain 2: 2 nodes are freed, with 16 cpu" in shown and "default/" in shown
    empty.roost("approve", proposal["id"], "--by=ann")
    then(obey)
    history = empty.json("history")
    assert [(o["id"], o["decided_by"]) for o in history["operations"]] == [(proposal["id"], "ann")]
    assert [move["decided_by"] for move in history["moves"]] == ["ann"]
    assert "Approved by ann" in empty.roost("why", proposal["id"]).out


def test_open_proposals_and_vetoes_in_force_outlast_pruning_and_rebuilding(empty):
    then, listed = recorded(empty, ASTRAY), ids(empty)
    empty.roost("veto", listed["db-0"], "--for=360d")
    empty.roost("approve", listed["web-0"])

    async def age(recorder):
        await obey(recorder)
        await recorder.snapshot()
        await recorder.put(node("bystander"), after=20)
        assert await upkeep.prune(recorder.owner.database, "prod", 10)

    then(age)
    assert empty.roost("db", "rebuild").status == 0
    assert ids(empty) == {"web-1": listed["web-1"]}
    assert ids(empty, "--show=closed") == {"db-0": listed["db-0"]}


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["approve"], 2, "give either the ids"),
        (["approve", "a", "--all"], 2, "give either the ids"),
        (["approve", ""], 2, "no proposal's id starts with"),
        (["approve", "zz"], 2, "no proposal's id starts with 'zz'"),
        (["veto", "zz", "--for=soon"], 2, "--for: 'soon' is not a duration"),
        (["db", "rebuild", "--cluster=x\udcff"], 2, "not UTF-8"),
        (["move", "web-0"], 2, "is not NAMESPACE/POD"),
        (["move", "default/web-0", "--to="], 2, "--to is empty"),
        (["move", "default/web-0"], 1, "no roost runs on"),
    ],
)
def test_a_mistake_is_named_and_decides_nothing(empty, arguments, status, said):
    recorded(empty, ASTRAY)
    ran = empty.roost(*arguments)
    assert (ran.status, said in ran.err) == (status, True), ran.err
    assert {each["state"] for each in empty.json("proposals")["proposals"]} == {"waiting"}


def test_an_order_is_not_stored_for_another_cluster_or_a_stale_one(empty):
    recorded(empty, ASTRAY)
    with sole_writer(locate(None, empty.folder)):
        other = empty.roost("move", "default/web-0", "--cluster=test")
        stale = empty.roost("move", "default/web-0")
    assert (other.status, "holds prod" in other.err) == (2, True)
    assert (stale.status, "no rebalancer is serving it" in stale.err) == (1, True)


def test_a_notice_has_the_link_and_slack_hears_of_no_renewal():
    hub, links = Attended(ASTRAY).run(10), Dashboard("https://example.com/roost/")
    first, renewed = hub.proposal_for("db-0"), hub.run(3600).proposal_for("db-0")
    new, again = proposal_notices("prod", hub.now, Round(0, proposed=(first, renewed)))
    webhook, slack = Webhook("", b"key", dashboard=links), Slack("", dashboard=links)
    url = f"https://example.com/roost/#/clusters/prod/proposals/{first.id}"
    event = json.loads(webhook.post(new, time.time()).body)
    assert (event["type"], event["data"]["url"]) == ("roost.proposal.waiting", url)
    text = json.loads(slack.post(new, 0).body)["text"]
    assert text.endswith(f" {url}") and "1 move, 1 with downtime" in text
    assert json.loads(webhook.post(again, 0).body)["data"]["proposal"]["renews"] == first.id
    assert slack.post(again, 0) is None
