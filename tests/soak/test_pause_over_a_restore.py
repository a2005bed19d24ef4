"""A fleet's pause outlasts a restore of Postgres under a running rebalancer."""

from uuid import uuid4

from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed
from tests.support.pausing import HOME, until_held_by, until_view


def test_a_restored_resume_lifts_no_newer_pause_and_the_cluster_can_lift_that(
    cluster, kafka, postgres, postgres_url
):
    name, database = f"kept-{uuid4().hex[:6]}", f"--database={postgres_url}"
    bus, there = f"--kafka={kafka}", f"--kubeconfig={cluster.kubeconfig}"
    edge, at_hub = [bus, f"--cluster={name}", there], [database, f"--cluster={name}"]
    cluster.add(m.node("a"), m.node("home"))
    with deployed(storage=database) as roost:
        roost.command("db", "upgrade", database)
        roost.start("watcher", *edge)
        roost.start("executor", *edge, *EAGER)
        hub = roost.start(
            "rebalancer", bus, database, f"--kafka-group={name}", "--settle=0", *EAGER
        )
        until_view(roost, lambda view: view["mode"] == "apply", "an executor", name)
        roost.command("pause", *at_hub, "--by=ana")
        cluster.add(m.running("web", ["a"], affinity=HOME))
        until_held_by(roost, "ana", name=name)

        hub.stop()
        assert "Stored a resume" in roost.command("resume", *at_hub)
        backup = postgres.dump(postgres_url)
        roost.command("pause", *at_hub, "--by=bo")
        hub.start()
        [pause] = until_held_by(roost, "bo", name=name)["pauses"]

        postgres.restore(postgres_url, backup)
        assert "bo" not in postgres.sql(postgres_url, "SELECT author FROM requests")
        assert until_held_by(roost, "bo", name=name)["pauses"] == [pause]
        roost.command("resume", there)
        assert until_held_by(roost, "bo", name=name)["pauses"] == [pause]
        assert cluster.audit.eviction_calls() == []

        roost.command("resume", there, f"--pause={pause['id']}", "--by=cy")
        roost.wait_landed(1)
        roost.command("replay", "--verify", *at_hub)
    assert len(cluster.audit.eviction_calls()) == 1
