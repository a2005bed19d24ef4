"""`roost run` on a real cluster while Postgres fails over, and behind PgBouncer."""

import os
import signal
import time
from contextlib import ExitStack

import pytest

from roost.sandbox.postgres import Postgres
from tests.nodes.yard import Yard
from tests.soak.pgbouncer import start_pgbouncer
from tests.support import manifests as m
from tests.support.deployed import deployed
from tests.support.standby import catch_up, make_read_only, promote, standby_of

pytestmark = pytest.mark.timeout(900)
APPS, REPLICAS = ("api", "web", "shop"), 4


@pytest.fixture
def yard(cluster):
    cluster.add(m.node("away", cpu=64), m.node("home", cpu=64, ready=False))
    with deployed() as roost:
        yard = Yard(cluster, roost)
        for app in APPS:
            yard.deploy(app, REPLICAS)
        yield yard


def start_moving(yard, url):
    yard.roost.storage = f"--database={url}"
    yard.roost.command("db", "upgrade", yard.roost.storage)
    yard.run("--journal-size=1Gi")
    first = yard.open_home()
    yard.cluster.kubelet.ready_seconds = 2
    yard.wait(yard.evictions, "the first eviction")
    return first


def all_go_home_once(yard, first):
    yard.wait_home(*APPS)
    assert sorted(each.uid for each in yard.cluster.audit.evictions()) == sorted(first)
    yard.wait_ended(len(first))
    yard.verify()


@pytest.mark.parametrize("old_primary", ["stays up, read-only", "dies"])
def test_moves_go_on_at_the_promoted_standby(yard, old_primary):
    with ExitStack() as stack:
        old = stack.enter_context(Postgres())
        url = old.create_database()
        new = standby_of(old)
        first = start_moving(
            yard, url.replace(f":{old.port}/", f":{old.port},127.0.0.1:{new.port}/")
        )
        if old_primary == "dies":
            os.kill(old.process.pid, signal.SIGQUIT)  # No checkpoint, and nothing more is sent.
            old.process.wait()
        else:
            make_read_only(old)
            catch_up(new, old)
        promote(new)
        promoted, before = time.monotonic(), len(yard.evictions())
        assert before < len(first) - len(APPS)
        yard.wait(lambda: len(yard.evictions()) > before + len(APPS), "new moves")
        print(f"\nthe old primary {old_primary}: {time.monotonic() - promoted:.1f} s to a new move")
        all_go_home_once(yard, first)


def test_everything_works_through_pgbouncer_in_transaction_mode(yard, tmp_path):
    with Postgres() as postgres:
        direct = postgres.create_database()
        bouncer, port = start_pgbouncer(postgres, servers=3)
        first = start_moving(yard, direct.replace(f":{postgres.port}/", f":{port}/"))
        roost, [service] = yard.roost, yard.roost.urls
        roost.command("db", "rebuild", roost.storage)
        assert "cannot use the database" not in service.log.read_text()
        bouncer.restart()
        all_go_home_once(yard, first)
        roost.command("pause", roost.storage, "--all")
        assert roost.json("clusters", roost.storage)["clusters"][0]["pauses"]
        roost.command("journal", "export", roost.storage, tmp_path / "all.jsonl.gz")
        assert roost.json("doctor", roost.storage)["checks"][-1]["status"] == "ok"
        ours = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'roost'"
        assert 1 <= int(postgres.sql(direct, ours)) <= 3
