"""The first release's executor is not asked to keep a pause, and today's is as soon as it acts."""

import asyncio

from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed, everything_on
from tests.support.pausing import HOME, until_held_by, until_view


def test_a_pause_reaches_the_cluster_with_its_executors_upgrade(
    cluster, kafka, postgres_url, released
):
    database, bus = f"--database={postgres_url}", f"--kafka={kafka}"
    edge = [bus, "--cluster=default", f"--kubeconfig={cluster.kubeconfig}"]
    cluster.add(m.node("a"), m.node("home"))
    with deployed(storage=database) as roost:
        roost.command("db", "upgrade", database)
        roost.start("watcher", *edge, roost=released.roost)
        old = roost.start("executor", *edge, *EAGER, roost=released.roost)
        roost.start("rebalancer", bus, database, "--settle=0", *EAGER)
        until_view(roost, lambda view: view["mode"] == "apply", "the old executor")
        roost.command("pause", database, "--by=ana")
        cluster.add(m.running("web", ["a"], affinity=HOME))
        view = until_view(roost, lambda view: view["held"] == {"paused": 1}, "a held pod")
        assert view["unkept_because"] == "the executor is too old to keep it"
        assert "KeepPauses" not in asyncio.run(everything_on(kafka, "roost.default.commands"))

        old.stop()
        roost.start("executor", *edge, *EAGER)
        until_held_by(roost, "ana")
        roost.command("resume", database)
        roost.wait_landed(1)
