"""A hub's pause outlasts that hub's database, on the real control plane."""

import os
import signal
import sqlite3
from contextlib import closing

from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed
from tests.support.pausing import HOME, until_held_by, until_view


def copy(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


def stop(process):
    os.kill(process.pid, signal.SIGTERM)
    assert process.wait() == 0


def test_a_pause_holds_over_a_restored_backup_and_a_second_data_folder(cluster, tmp_path):
    first, second = (f"--data-dir={tmp_path / name}" for name in ("first", "second"))
    database, backup = tmp_path / "first/roost.db", tmp_path / "backup.db"
    cluster.add(m.node("a"), m.node("home"))
    with deployed(storage=first) as roost:
        process = roost.start_run(cluster, *EAGER)
        roost.wait_ready(process)
        until_view(roost, lambda view: view["mode"] == "apply" and view["fresh"], "an executor")
        copy(database, backup)
        roost.command("pause", first, "--by=ana", "--reason=incident")
        cluster.add(m.running("web", ["a"], affinity=HOME))
        [pause] = until_held_by(roost, "ana")["pauses"]
        stop(process)

        copy(backup, database)
        assert roost.json("clusters", first)["clusters"][0]["pauses"] == []
        process.start()
        assert until_held_by(roost, "ana")["pauses"] == [pause]
        stop(process)

        roost.storage = second
        roost.wait_ready(roost.start_run(cluster, *EAGER))
        assert until_held_by(roost, "ana")["pauses"] == [pause]
        assert cluster.audit.eviction_calls() == []
        assert "lifts: paused by ana: incident" in roost.command("resume", second)
        roost.wait_landed(1)
    assert len(cluster.audit.eviction_calls()) == 1
