"""The first release and today's work together, and today's carries on where the first stopped."""

import asyncio
import json
import os
import signal

import pytest

from roost.sandbox.services import ROOST
from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed, everything_on

HOME = m.prefers(m.HOSTNAME, "home")
PODS = ["db-0", "db-1", "web-0", "web-1", "web-2"]


class Fleet:
    def __init__(self, roost, cluster, kafka):
        self.roost, self.cluster, self.bus = roost, cluster, f"--kafka={kafka}"

    def start_edges(self, release):
        edge = [self.bus, "--cluster=east", f"--kubeconfig={self.cluster.kubeconfig}"]
        return {
            "watcher": self.roost.start("watcher", *edge, roost=release),
            "executor": self.roost.start("executor", *edge, *EAGER, roost=release),
        }

    def start_hub(self, release, *options):
        """From now on, commands too are that release's."""
        self.roost.roost, database = release, self.roost.storage
        self.roost.command("db", "upgrade", database)
        return self.roost.start("rebalancer", self.bus, database, "--settle=0", *EAGER, *options)

    def see_all_home(self):
        moves = self.roost.wait_landed(len(PODS))
        ends = sorted((move["pod"], move["to"], move["state"]) for move in moves)
        assert ends == [(pod, "home", "landed") for pod in PODS]
        assert self.cluster.placement("db") + self.cluster.placement("web") == ["home"] * len(PODS)
        assert sorted(call.pod for call in self.cluster.audit.eviction_calls()) == PODS
        self.roost.command("replay", "--verify", self.roost.storage)
        return moves


@pytest.fixture
def fleet(cluster, kafka, postgres_url):
    cluster.add(
        m.node("away"),
        m.node("home"),
        m.running("web", ["away"] * 3, affinity=HOME),
        m.running("db", ["away"] * 2, "StatefulSet", affinity=HOME),
    )
    with deployed(storage=f"--database={postgres_url}") as roost, cluster.referee() as referee:
        yield Fleet(roost, cluster, kafka)
    assert referee.most_down() == 1


def test_old_edges_work_with_todays_hub(fleet, released):
    edges = fleet.start_edges(released.roost)
    rebalancer = fleet.start_hub(ROOST)
    fleet.see_all_home()
    assert all(released.runs_in(process, name) for name, process in edges.items())
    assert not released.runs_in(rebalancer, "rebalancer")


def test_todays_edges_work_with_an_old_hub(fleet, released):
    edges = fleet.start_edges(ROOST)
    rebalancer = fleet.start_hub(released.roost)
    fleet.see_all_home()
    assert released.runs_in(rebalancer, "rebalancer")
    assert not any(released.runs_in(process, name) for name, process in edges.items())


def test_a_database_left_in_the_middle_of_a_move_upgrades_and_finishes_it(fleet, released):
    roost, cluster = fleet.roost, fleet.cluster

    def states():
        return {move["id"]: move["state"] for move in roost.moves()}

    def starting_at_home():
        pods = cluster.client.list("Pod", fieldSelector="spec.nodeName=home,status.phase=Pending")
        return len(pods)

    cluster.kubelet.ready_seconds = float("inf")
    fleet.start_edges(released.roost)
    old = fleet.start_hub(released.roost)
    roost.wait(lambda: list(states().values()) == ["evicted"] * 2, "a move of each workload")
    roost.wait(lambda: starting_at_home() == 2, "their replacements")
    os.kill(old.pid, signal.SIGTERM)
    assert old.wait() == 0
    assert released.runs_in(old, "rebalancer")
    left_open = states()
    assert list(left_open.values()) == ["evicted"] * 2

    new = fleet.start_hub(ROOST)
    roost.wait_ready(new)
    assert states() == left_open
    cluster.kubelet.reset()
    assert left_open.keys() < {move["id"] for move in fleet.see_all_home()}


@pytest.mark.parametrize("old", ["executor", "watcher"])
def test_an_old_edge_is_sent_no_surge_and_is_called_too_old(
    cluster, kafka, postgres_url, released, old
):
    cluster.add(m.node("away"), m.node("home"))
    cluster.add(
        m.running("solo", ["away"], affinity=HOME), m.running("web", ["away"] * 2, affinity=HOME)
    )
    with deployed(storage=f"--database={postgres_url}") as roost:
        fleet = Fleet(roost, cluster, kafka)
        edge = [fleet.bus, "--cluster=east", f"--kubeconfig={cluster.kubeconfig}"]
        surge = [] if old == "executor" else ["--surge"]
        for name, options in (("watcher", []), ("executor", [*EAGER, *surge])):
            roost.start(name, *edge, *options, roost=released.roost if name == old else ROOST)
        fleet.start_hub(ROOST, "--surge")
        roost.wait(lambda: cluster.placement("web") == ["home"] * 2, "the others to move")
        roost.wait_landed(2)
        assert f"the {old} is too old" in roost.command("why", "default/solo-0", roost.storage)
    sent = asyncio.run(everything_on(kafka, "roost.east.commands")).splitlines()
    kinds = [json.loads(line)["command"]["type"] for line in sent]
    assert {*kinds} - {"Resync"} == {"Evict"}
    assert sorted(call.pod for call in cluster.audit.eviction_calls()) == ["web-0", "web-1"]
