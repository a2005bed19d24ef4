"""`roost run` on a real cluster, with its database on a small disk that really fills.

The disk is a tmpfs, so these tests must be allowed to mount one.
"""

import os
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from roost.sandbox.postgres import Postgres
from tests.nodes.yard import Yard
from tests.support import manifests as m
from tests.support.deployed import deployed

pytestmark = pytest.mark.timeout(900)
APPS, REPLICAS = ("api", "web"), 5
MIB = 2**20


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=48m,mode=1777", "tmpfs", folder], check=True
        )
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", folder], check=True)


@pytest.fixture(params=["sqlite", "postgres"])
def yard(request, cluster, disk):
    """Postgres has its tables on the disk. With its log there too it would simply go down."""
    cluster.add(m.node("away", cpu=64), m.node("home", cpu=64, ready=False))
    with ExitStack() as stack:
        storage, vacuum = f"--data-dir={disk}/data", None
        if request.param == "postgres":
            postgres = stack.enter_context(Postgres())
            (disk / "tables").mkdir()
            os.chown(disk / "tables", postgres.folder.stat().st_uid, -1)
            postgres.sql(postgres.url(), f"CREATE TABLESPACE small LOCATION '{disk}/tables'")
            postgres.sql(postgres.url(), "CREATE DATABASE small TABLESPACE small")
            storage = f"--database={postgres.url('small')}"

            def vacuum():
                # The churn also leaves dead rows in `nodes`.
                postgres.sql(postgres.url("small"), "VACUUM journal, fact_runs, snapshots, nodes")

        yard = Yard(cluster, stack.enter_context(deployed(storage=storage)))
        yard.vacuum = vacuum or (lambda: None)
        yard.roost.command("db", "upgrade", storage)
        for app in APPS:
            yard.deploy(app, REPLICAS)
        yield yard


@contextmanager
def filled(disk):
    """By someone else, to the last byte."""
    with (disk / "filler").open("wb", buffering=0) as file, suppress(OSError):
        for _ in range(shutil.disk_usage(disk).total // 4096):
            file.write(bytes(4096))
    assert shutil.disk_usage(disk).free == 0
    yield
    (disk / "filler").unlink()


def churn(yard, count):
    """Each change is about 35 KB of journal, once compressed."""
    for _ in range(count):
        labels = {f"l{number}": secrets.token_hex(30) for number in range(900)}
        yard.cluster.client.patch("Node", "away", {"metadata": {"labels": labels}})


def view(yard):
    return yard.roost.json("clusters", yard.roost.storage)["clusters"][0]


def says_full(process):
    return "is full; give it more room" in process.log.read_text()


def all_go_home_once(yard, first):
    yard.wait_home(*APPS)
    moves = yard.wait_ended(1)
    assert sorted(each.uid for each in yard.cluster.audit.evictions()) == sorted(first)
    yard.verify()
    return moves


def test_it_stops_on_a_full_disk_and_goes_on_when_there_is_room(yard, disk):
    process = yard.run()
    first = yard.open_home()
    yard.cluster.kubelet.ready_seconds = 2
    yard.wait(yard.evictions, "the first eviction")
    with filled(disk):
        churn(yard, 10)
        yard.wait(lambda: says_full(process), "the message")
        yard.wait(lambda: view(yard)["condition"] == "disk-full", "the note")
        time.sleep(10)
        assert process.running
        recorded = {move["pod"] for move in yard.roost.moves()}
        assert set(yard.evictions()) <= recorded and len(recorded) < len(first)
        before = len(yard.evictions())
    cured = time.monotonic()
    yard.wait(lambda: len(yard.evictions()) > before, "the next eviction")
    print(f"\nfrom room to the next eviction: {time.monotonic() - cured:.1f} s")
    moves = all_go_home_once(yard, first)
    assert [move["state"] for move in moves] == ["landed"] * len(first)


def test_a_size_keeps_the_disk_from_filling_and_cures_one_that_the_journal_filled(yard, disk):
    spare = disk / "spare"
    spare.write_bytes(bytes(MIB))
    process = yard.run()
    for _ in range(100):
        if not says_full(process):
            churn(yard, 25)
    yard.wait(lambda: says_full(process), "the journal to fill the disk")
    process.stop()
    del yard.roost.urls[process]
    if "postgres" in yard.roost.storage:
        spare.unlink()  # It has no reserve, and even VACUUM needs a little room.

    process = yard.roost.start_run(yard.cluster, "--apply", "--rate=1000/m", "--journal-size=12Mi")
    yard.wait(lambda: yard.vacuum() or view(yard)["condition"] == "journal-cut", "the cure", 120)
    said = len(process.log.read_text())
    for _ in range(40):  # As much again as the disk holds
        churn(yard, 35)
        yard.vacuum()  # Autovacuum would take minutes.
    all_go_home_once(yard, yard.open_home())
    assert "is full" not in process.log.read_text()[said:]
