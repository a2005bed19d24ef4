"""`roost db`, `clusters`, `pause`, `resume` and `rebalancer`, as a person types them."""

import asyncio
import json
import secrets
import subprocess
import sys
import time
from contextlib import aclosing, contextmanager
from urllib.parse import urlsplit

import pytest

from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.edge import KafkaEdge
from roost.kube.client import connect
from roost.kube.pause import read_pause
from roost.store import tables
from roost.store.address import locate
from roost.store.ownership import Ownership
from roost.store.port import Report
from roost.store.schema import open_database
from roost.store.status import Mode, Status
from tests.rebalancer.fleet import Edge, Fleet, running
from tests.store.journals import rows, store, story
from tests.support.command_line import in_process
from tests.support.hub import away_from_home

POLICY = """
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: home
    pluginConfig:
      - name: RemovePodsViolatingNodeAffinity
        args: {nodeAffinityType: [preferredDuringSchedulingIgnoredDuringExecution]}
    plugins: {deschedule: {enabled: [RemovePodsViolatingNodeAffinity]}}
"""


@pytest.fixture
def roost(monkeypatch, capsys):
    return in_process(monkeypatch, capsys)


def on(folder, work):
    async def opened():
        async with open_database(locate(None, folder), migrate=True) as database:
            return await work(database)

    return asyncio.run(opened())


def join(folder, name, **status):
    async def work(database):
        report = Report(Status(**status), time.time())
        await store(await Ownership.claim(database, name), story(), time.time(), report=report)

    on(folder, work)


def requests(folder):
    found = on(folder, lambda database: rows(database, tables.requests))
    return [(row.cluster, row.action, row.author, row.reason) for row in found]


def test_upgrade_takes_a_password_file_and_can_be_repeated(roost, postgres_url, tmp_path):
    password = urlsplit(postgres_url).password
    (tmp_path / "password").write_text(f"{password}\r\n", encoding="utf-8-sig")
    status, _, error = roost("clusters", "--database", postgres_url)
    assert (status, "run `roost db upgrade`" in error, password in error) == (1, True, False)
    bare = postgres_url.replace(f":{password}", "")
    where = ["--database", bare, "--database-password-file", tmp_path / "password"]
    assert "now has schema" in roost("db", "upgrade", *where)[1]
    assert "already has schema" in roost("db", "upgrade", *where)[1]


def test_clusters_shows_the_fleet_and_keeps_text_as_text(roost, tmp_path):
    join(tmp_path, "prod", mode=Mode.PAUSED, misplaced=2, paused="paused by [red]\x1b[2J")
    _, table, _ = roost("clusters", "--data-dir", tmp_path)
    assert table.splitlines()[1].split()[:2] == ["prod", "paused"]
    assert "paused by [red]\\x1b[2J" in table
    [view] = json.loads(roost("clusters", "--data-dir", tmp_path, "-o", "json")[1])["clusters"]
    assert (view["name"], view["fresh"], view["misplaced"], view["lag"]) == ("prod", True, 2, 0)
    assert "Rebuilt prod" in roost("db", "rebuild", "--data-dir", tmp_path)[1]


def test_retire_takes_the_database_before_or_after_its_name(roost, tmp_path):
    for name in "ab":
        join(tmp_path, name)
    assert roost("clusters", "retire", "a", "--data-dir", tmp_path)[0] == 0
    assert roost("clusters", "--data-dir", tmp_path, "retire", "b")[0] == 0
    assert roost("clusters", "retire", "c", "--data-dir", tmp_path)[0] == 2
    views = json.loads(roost("clusters", "--data-dir", tmp_path, "-o", "json")[1])["clusters"]
    assert [view["mode"] for view in views] == ["retired", "retired"]


def test_pause_and_resume_record_who_and_why(roost, tmp_path, monkeypatch):
    monkeypatch.setattr("roost.cli.pause.FOLLOW_S", 0)
    monkeypatch.setenv("LOGNAME", "ana")
    monkeypatch.setenv("ROOST_DATA_DIR", str(tmp_path))
    join(tmp_path, "prod")
    assert "Paused prod at the hub" in roost("pause", "--reason", "incident 7")[1]
    join(tmp_path, "test")
    for unclear in ([], ["--cluster", "typo"], ["--cluster", "prod", "--all"]):
        assert roost("pause", *unclear)[0] == 2
    assert "every cluster" in roost("resume", "--all", "--by", "bo")[1]
    assert requests(tmp_path) == [
        ("prod", "pause", "ana", "incident 7"),
        (None, "resume", "bo", ""),
    ]


def test_resume_says_what_it_lifts_and_that_no_rebalancer_has_taken_it(
    roost, tmp_path, monkeypatch
):
    monkeypatch.setattr("roost.cli.pause.FOLLOW_S", 0)
    monkeypatch.setenv("ROOST_DATA_DIR", str(tmp_path))
    join(tmp_path, "prod", mode=Mode.APPLY, breaker_open=True)
    assert "breaker-open   the breaker is open" in roost("clusters")[1]
    assert "not yet in the cluster" in roost("pause", "--by", "ana", "--reason", "disks")[2]
    assert "paused by ana: disks" in roost("pause", "--by", "bo")[1]
    first, _ = json.loads(roost("clusters", "show", "prod", "-o", "json")[1])["pauses"]
    assert roost("resume", "--pause", "typo")[0] == roost("clusters", "show", "typo")[0] == 2
    _, out, error = roost("resume", "--pause", first["id"], "--by", "cy")
    assert "Stored a resume" in out and "lifts: paused by ana" in out and "by bo" not in out
    assert "another pause will still stand" in error and "paused by bo" in error
    assert "a resume by cy is stored" in roost("clusters", "show", "prod")[1]


def test_with_a_kubeconfig_pause_sets_the_switch_in_the_cluster(roost, cluster):
    async def switch():
        async with connect(cluster.kubeconfig) as client:
            return await read_pause(client, "default")

    where = ["--kubeconfig", cluster.kubeconfig]
    assert roost("pause", *where, "--all")[0] == 2
    assert "Set the in-cluster switch" in roost("pause", *where, "--by", "ana", "--reason", "x")[1]
    assert asyncio.run(switch()) == "paused by ana: x"
    assert "Removed the in-cluster switch" in roost("resume", *where)[1]
    assert asyncio.run(switch()) is None


@contextmanager
def process(*arguments):
    command = [sys.executable, "-c", "from roost.cli.main import main; main()", *arguments]
    with subprocess.Popen(command) as started:
        try:
            yield started
        finally:
            started.kill()


async def test_the_rebalancer_moves_a_pod_through_kafka_and_postgres_and_stops_cleanly(
    kafka, postgres_url, tmp_path
):
    name = f"hub-{secrets.token_hex(4)}"
    options = ["--kafka", kafka, "--kafka-group", name, "--listen", "127.0.0.1:0"]
    # Other tests' clusters are on this broker too, and get no policy.
    (tmp_path / f"{name}.yaml").write_text(POLICY)
    options += ["--database", postgres_url, "--policy", str(tmp_path), "--apply"]
    async with (
        open_database(locate(postgres_url, tmp_path), migrate=True) as database,
        aclosing(KafkaEdge(KafkaConfig(kafka), name)) as bus,
    ):
        edge = Edge(bus, name, away_from_home())
        with process("rebalancer", *options) as rebalancer:
            async with running(edge.run()):
                await edge.carry_out(await edge.command())
                await Fleet(database).until_states("landed")
            rebalancer.terminate()
            assert await asyncio.to_thread(rebalancer.wait, 30) == 0
