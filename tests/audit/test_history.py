import csv
import io
import sqlite3

import pytest

from roost.audit.times import parse_span
from roost.cli.db import DatabaseOptions
from roost.cli.recorded import recorded_picture
from roost.domain.errors import InputError
from tests.support.manifests import node, running
from tests.support.recording import HOME, START, Recorder, home, record_homecoming

FILTERS = {
    "": ["web-0", "web-1", "db-0"],
    "--namespace shop": ["db-0"],
    "--workload web": ["web-0", "web-1"],
    "--workload deployment/db": ["db-0"],
    "--workload shop/db": ["db-0"],
    "--workload shop/Deployment/db": ["db-0"],
    "--workload default/db": [],
    "--workload eb": [],
    "--workload %": [],
    "--node b": ["web-1", "db-0"],
    "--state missed": ["db-0"],
    "--state LANDED --state missed": ["web-0", "web-1", "db-0"],
    "--since 2026-05-28T22:30:00+02:00": ["db-0"],
    "--until 2026-05-28T20:28:55Z": ["web-0"],
    "--since 2026-05-28 --until 2026-05-28": ["web-0", "web-1", "db-0"],
    "--cluster prod --limit 2": ["web-1", "db-0"],
}


def test_each_filter_selects_its_moves(either):
    found = {
        flags: [move["pod"] for move in either.json("history", *flags.split())["moves"]]
        for flags in FILTERS
    }
    assert found == FILTERS


def test_json_has_the_promised_keys_and_the_table_shows_a_miss(site):
    last = site.json("history")["moves"][-1]
    promised = {"cluster": "prod", "namespace": "shop", "pod": "db-0", "from": "a", "to": "home"}
    assert last.items() >= {**promised, "state": "missed", "landed_on": "b"}.items()
    row = site.roost("history").out.splitlines()[-1]
    assert last["id"] in row and row.endswith("missed on b (downtime)")


def test_names_stay_text_in_a_spreadsheet_and_a_terminal(empty):
    source = '=cmd|"x",\x1b[2J\n'

    async def record(database):
        await Recorder.start(database, node(source), home(), running("w", [source], affinity=HOME))

    empty.run(record)
    [row] = csv.DictReader(io.StringIO(empty.roost("history", "-o", "csv").out))
    assert row["from"] == '\'=cmd|"x",\\x1b[2J\\n'
    assert row["ended_at"] == ""
    assert "\x1b" not in empty.roost("history").out + empty.roost("why", row["id"]).out


def test_reading_does_not_wait_for_a_writer(site):

    writer = sqlite3.connect(site.folder / "roost.db", isolation_level=None)
    writer.execute("BEGIN IMMEDIATE")
    writer.execute("DELETE FROM moves")
    assert len(site.json("history")["moves"]) == 3
    writer.close()


@pytest.mark.parametrize("command", ["history", "why a/b", "replay"])
def test_reading_creates_no_database(empty, command):
    ran = empty.roost(*command.split())
    assert ran.status == 2 and "there is no database" in ran.err
    assert not empty.folder.exists()


def test_a_bad_filter_is_status_2_with_its_cause(site):
    for flags, cause in [
        ("--since yesterday", "is not a time"),
        ("--since 2026-13-01", "is not a time"),
        ("--since 1h --until 2h", "--since is later than --until"),
        ("--state gone", "planned"),
        ("--cluster nope", "no cluster named"),
        ("--node a\udcff", "--node"),
    ]:
        ran = site.roost("history", *flags.split())
        assert ran.status == 2 and cause in ran.err, (flags, ran)


@pytest.mark.parametrize(
    "text",
    ["2026-05-28T20:26:40Z", " 2026-05-28t20:26:40z", "2026-05-28 20:26:40", "2h", "1h60m ago"],
)
def test_times_as_people_type_them(text):
    assert parse_span(text, None, START + 7200).since == START


def test_the_state_at_a_time_is_the_one_recorded_then(site):
    def on_home(at, cluster=None):
        _, (state, _, _) = recorded_picture(DatabaseOptions(data_dir=site.folder), cluster, at)
        return sum(pod.node == "home" for pod in state.cluster.pods.values())

    assert [on_home(f"2026-05-28T20:{at}Z") for at in ("28:00", "28:58", "30:00")] == [0, 1, 2]
    with pytest.raises(InputError, match="no complete picture"):
        on_home("2026-05-27")
    site.run(lambda database: record_homecoming(database, "test", apply=False))
    with pytest.raises(InputError, match="choose a --cluster"):
        on_home("2026-05-29")
    assert on_home("2026-05-29", "test") == 0
