"""Hundreds of odd objects that a real API server accepts, through every way into roost.

ODD_SEEDS=1,2,3 chooses the seeds.
"""

import json
import os
import signal

import pytest

from roost.sandbox.control_plane import ControlPlane
from roost.sandbox.services import ROOST
from tests.migration.account import descheduler_account
from tests.migration.test_in_its_place import DESCHEDULER, GO_HOME
from tests.mixed.conftest import released  # noqa: F401
from tests.support import manifests as m
from tests.support import oddities, siege
from tests.support.deployed import EAGER, deployed
from tests.support.policies import document
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.server, pytest.mark.timeout(900)]

SEEDS = [int(seed) for seed in os.environ.get("ODD_SEEDS", "2,3,4").split(",")]
HOMECOMING = [("web-0", "home"), ("web-1", "home")]
EVERYTHING = ["--policy=recommended", "--surge", "--steer", "--enable=MakeRoom"]


@pytest.fixture
def cluster():
    """Its own, since such objects are hard on the control plane too."""
    with ControlPlane() as plane:
        yield plane


@pytest.mark.parametrize("seed", SEEDS)
def test_every_command_goes_on(cluster, seed, tmp_path):
    tenant = siege.stage(cluster)
    tenant.create_odd(seed, 220)
    assert all(tenant.accepted[kind] for kind in oddities.KINDS), tenant.accepted
    live, saved = f"--kubeconfig={cluster.kubeconfig}", tmp_path / "snapshot.json"
    with deployed() as roost:
        roost.command("snapshot", live, saved)
        files = siege.dump(cluster, tmp_path / "files")
        plans = [
            roost.json("plan", source, *EVERYTHING)
            for source in (live, f"--filename={saved}", f"--filename={files}")
        ]
        print(tenant.accepted.total(), "accepted;", len(plans[0]["set_aside"]), "set aside")
        for plan in plans:
            assert siege.moves_of_web(plan) == HOMECOMING
            assert siege.set_aside(plan) == siege.set_aside(plans[0]) > siege.NAMED
        assert "set aside" in roost.command("explain", "odd/choosy", live)
        assert "home" in roost.command("explain", "default/web", live)
        assert roost.json("drain", "away", live)["emptied"] == ["away"]

        process = roost.start_run(cluster, *EAGER, "--policy=recommended", "--surge")
        roost.wait(lambda: cluster.placement("web") == ["home"] * 2, "web to be home", 120)
        tenant.create_odd(seed + 1000, 66)
        cluster.add(m.running("late", ["away"], affinity=siege.HOME))
        roost.wait(lambda: cluster.placement("late") == ["home"], "late to be home", 120)
        os.kill(process.pid, signal.SIGTERM)
        assert process.wait() == 0 and "Traceback" not in process.log.read_text()
        roost.command("replay", "--verify", roost.storage)
        roost.command("ungate", live)


def test_the_descheduler_entry_point_and_a_drain_go_on(cluster, tmp_path):
    siege.stage(cluster).create_odd(SEEDS[0], 44)
    (policy := tmp_path / "policy.json").write_text(json.dumps(document(GO_HOME)))
    account = f"--kubeconfig={descheduler_account(cluster)}"
    with deployed() as roost:
        roost.supervisor.run(
            [*DESCHEDULER, f"--policy-config-file={policy}", account, "--secure-port=0"]
        )
        assert cluster.placement("web") == ["home"] * 2
        cluster.add(m.running("rest", ["away"]))
        live = f"--kubeconfig={cluster.kubeconfig}"
        roost.command("drain", "away", live, roost.storage, "--apply")
        assert "away" not in cluster.placement("rest")


def test_an_old_hub_goes_on_where_that_is_safe_and_else_waits(
    cluster,
    kafka,
    postgres_url,
    released,  # noqa: F811
):
    tenant = siege.stage(cluster)
    with deployed(storage=f"--database={postgres_url}", roost=released.roost) as roost:
        edge = [f"--kafka={kafka}", "--cluster=odd", f"--kubeconfig={cluster.kubeconfig}"]
        roost.start("watcher", *edge, roost=ROOST)
        roost.start("executor", *edge, *EAGER, roost=ROOST)
        roost.command("db", "upgrade", roost.storage)
        hub = roost.start("rebalancer", edge[0], roost.storage, "--settle=0", *EAGER)
        roost.wait_landed(2)
        assert released.runs_in(hub, "rebalancer")

        def waiting():
            [view] = roost.json("clusters", roost.storage)["clusters"]
            return view["waiting"]

        assert tenant.create(m.pod("bound", "home", namespace="odd", memory="1e1002"))
        roost.wait(waiting, "the old hub to stop deciding")
        cluster.add(m.running("late", ["away"], affinity=siege.HOME))
        roost.wait(lambda: hub.log.read_text().count("messages set aside") > 1, "another list")
        assert waiting() and len(roost.moves()) == 2
        cluster.client.delete("Pod", "bound", "odd", gracePeriodSeconds=0)
        roost.wait_landed(3)


def test_what_the_real_scheduler_makes_of_absurd_requests(cluster):
    """roost moves a pod beside the first kind, and none that could be scored beside the second."""
    cluster.add(m.node("a"), m.node("b"), m.pod("plain", "a"))
    for number, text in enumerate(("1e1002", "999e30", "1e100000")):
        cluster.client.create(m.pod(f"vanishing-{number}", "a", cpu=text, memory=text))
    cluster.client.create(m.pod("placed", labels={"app": "placed"}))
    cluster.wait_ready("placed", 1)
    cluster.client.create(m.pod("overflowing", "a", cpu="8Ei"))
    wait_until(
        lambda: cluster.client.get("Pod", "overflowing")["status"].get("startTime"), "its start"
    )
    cluster.client.create(m.pod("failing"))
    wait_until(lambda: "invalid score" in str(cluster.client.get("Pod", "failing")), "the error")
