"""`roost report` on recorded journals."""

import sqlite3
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path

import pytest
from msgspec.structs import replace

from roost.audit.report import holds
from roost.audit.times import format_time
from roost.domain.events import Deleted, Outcome, Result, Upserted
from roost.planning.steps.move_ends import STUCK_AFTER_S
from roost.policy.model import DEFAULT_POLICY
from roost.store.queries import moment
from roost.store.upkeep import prune
from tests.support.clearings import CONSOLIDATE, HALF_FULL, NODES, PODS, Clearings
from tests.support.manifests import node, pod, running
from tests.support.recording import HOME, START, Recorder, home, record_homecoming
from tests.support.surges import NODES as SURGE_NODES
from tests.support.surges import Surges, single

SINCE = "--since=2026-05-28"


def at(seconds):
    return format_time(moment(START + seconds))


def counts(row, *names):
    return tuple(row[name] for name in names)


def held(report):
    return {each["reason"]: (each["pods"], each["now"]) for each in report["holds"]}


def test_it_adds_up_by_cluster_and_namespace(either):
    either.run(lambda database: record_homecoming(database, "stage", apply=False))
    report = either.json("report", SINCE)
    assert counts(report["totals"], "moves", "landed", "missed", "evicted") == (3, 2, 1, 3)
    assert [counts(each, "cluster", "moves") for each in report["clusters"]] == [
        *(("prod", 3), ("stage", 0))
    ]
    names = "cluster", "namespace", "landed", "missed", "downtime_s"
    assert [counts(each, *names) for each in report["namespaces"][:2]] == [
        *(("prod", "default", 2, 0, 0), ("prod", "shop", 0, 1, 3))
    ]
    [down] = report["downtime"]
    assert counts(down, "workload", "seconds", "unended") == ("shop/Deployment/db", 3, 0)
    assert "--surge" in down["advice"] and report["mean_wait_s"] == 3 and not report["notes"]
    assert [sum(step[end] for step in report["steps"]) for end in ("landed", "failed")] == [2, 1]


def test_a_hold_that_has_ended_still_counts_and_has_its_cure(site):
    report = site.json("report", SINCE)
    assert held(report)["pdb"] == (1, 0) and held(report)["no-controller"] == (1, 1)
    cures = {each["reason"]: each["cure"] for each in report["holds"]}
    assert cures["no-controller"] == "Run it under a Deployment or a StatefulSet."
    # Four pods and the replacement that missed, each once whatever held it.
    assert report["totals"]["held"] == 5 < sum(each["pods"] for each in report["holds"])


def test_the_filters_and_the_span_narrow_every_part(site):
    site.run(lambda database: record_homecoming(database, "stage"))
    shop = site.json("report", SINCE, "--cluster=prod", "-n", "shop")
    assert counts(shop["totals"], "moves", "held") == (1, 2) and shop["nodes"] is None
    assert "default" not in str(shop) and "stage" not in str(shop)
    early = site.json("report", "--cluster=prod", f"--until={at(300)}")
    assert counts(early["totals"], "moves", "downtime_moves", "held_now") == (2, 0, 0)
    late = site.json("report", "--cluster=prod", f"--since={at(300)}")
    assert late["totals"]["moves"] == 1 and "settling" in held(early).keys() - held(late).keys()


def test_a_replacement_that_never_comes_gives_a_lower_bound(empty):
    async def play(database):
        hub = await Recorder.start(database, node("a"), home(), running("db", "a", affinity=HOME))
        await hub.send(after=121)
        [move] = hub.state.book.open.values()
        await hub.send(Outcome(move.move.id, Result.EVICTED), Deleted("Pod", move.pod.uid))
        await hub.send(after=STUCK_AFTER_S)

    empty.run(play)
    assert counts(empty.json("report", SINCE)["totals"], "stuck", "downtime_unended") == (1, 1)
    assert "for at least 10m in all" in empty.roost("report", SINCE).out


def test_a_surge_has_no_downtime_and_no_wait(empty):
    async def play(database):
        await (await Surges.start(database, SURGE_NODES, single())).surge_home()

    empty.run(play)
    report = empty.json("report", SINCE)
    assert counts(report["totals"], "landed", "surged", "downtime_s") == (1, 1, 0)
    assert report["mean_wait_s"] is None


def test_nodes_count_once_their_operation_is_done(empty):
    async def consolidate(database):
        hub = await Clearings.start(database, NODES, HALF_FULL)
        await hub.configure(CONSOLIDATE)
        await hub.play()
        await hub.configure(DEFAULT_POLICY)
        await hub.play()

    async def drain(database, name, *, finish):
        hub = await Clearings.start(database, NODES, PODS, name=name)
        await hub.order("a")
        await hub.play(lambda _: not finish)

    empty.run(consolidate)
    empty.run(lambda database: drain(database, "drained", finish=True))
    empty.run(lambda database: drain(database, "draining", finish=False))
    nodes = {
        c["cluster"]: tuple(c["nodes"].values()) for c in empty.json("report", SINCE)["clusters"]
    }
    assert nodes == {"prod": (1, 1, 0), "drained": (0, 0, 1), "draining": (0, 0, 0)}


def test_it_says_when_retention_cuts_the_span(site):
    assert site.run(lambda database: prune(database, "prod", 0))
    report = site.json("report", SINCE)
    assert report["clusters"][0]["pruned"] and report["totals"]["moves"] == 2
    for form in ("table", "html"):
        assert "Retention cuts the span" in site.roost("report", SINCE, "-o", form).out
    assert not site.json("report", f"--since={at(300)}")["notes"]


@pytest.mark.parametrize("limit", ["MOST_ENTRIES", "MOST_BYTES"])
def test_it_says_when_it_stops_searching_for_holds(site, monkeypatch, limit):
    monkeypatch.setattr(holds, limit, 3)
    report = site.json("report", SINCE)
    assert "too long to search" in report["notes"][0] and report["totals"]["moves"] == 3
    assert "At least" in report["summary"]
    assert "pdb" not in held(report) and held(report)["no-controller"] == (1, 1)


def test_a_span_beside_the_record_says_so(site):
    ran = site.roost("report", "--since=2020-01-01", "--until=2020-02-01")
    assert ran.status == 0 and "No move." in ran.out and "begins after the span" in ran.out
    assert "ends before the span" in site.roost("report", "--since=2026-06-01").out


@pytest.mark.parametrize("flags", [["--since=soon"], ["--cluster=nope"], ["--until=0001-01-01"]])
def test_bad_input_is_named(site, flags):
    ran = site.roost("report", *flags)
    assert (ran.status, ran.out) == (2, "") and ran.err.startswith("roost: ")


@pytest.mark.parametrize("flags", [["--since=9999-01-01"], ["--since=0001d", "--until=9999-12-31"]])
def test_a_far_time_makes_no_long_chart(site, flags):
    assert len(site.json("report", *flags)["steps"]) <= 62


def test_it_reads_what_the_first_release_wrote(empty):
    empty.folder.mkdir()
    with closing(sqlite3.connect(empty.folder / "roost.db")) as connection:
        connection.executescript(
            (Path(__file__).parents[1] / "formats/0.1.0/roost.sql").read_text()
        )
    assert empty.roost("db", "upgrade").status == 0
    report = empty.json("report", SINCE)
    moves = empty.json("history")["moves"]
    assert report["totals"]["moves"] == len(moves) and report["holds"]
    assert counts(report["totals"], "landed", "missed", "downtime_unknown") == (1, 1, 2)
    assert "not recorded" in empty.roost("report", SINCE, "-o", "html").out


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_keeps_text_as_text(site):
    name = '<script src="x">&amp;'

    async def play(database):
        hub = await Recorder.start(
            database, node("a"), home(), pod("x", "a", affinity=HOME), name="b"
        )
        [found] = hub.state.cluster.pods.values()
        await hub.send(Upserted(replace(found, uid="odd", name=name)), after=121)
        await hub.send(Deleted("Pod", found.uid), after=10)

    site.run(play)
    html = site.roost("report", SINCE, "-o", "html").out
    page = Page(html)
    assert name in page.text and {"svg", "rect"} <= page.tags
    assert not {"script", "link", "img"} & page.tags and not {"src", "href"} & page.attributes
    assert "url(" not in html and "@import" not in html


def test_an_empty_database_has_a_page_too(empty):
    assert empty.roost("db", "upgrade").status == 0
    assert "No move." in Page(empty.roost("report", "-o", "html").out).text
