"""`roost move` on the real control plane: steered against a strategy, and with no roost running."""

import subprocess

import pytest

from roost.sandbox.processes import free_port
from tests.support import manifests as m
from tests.support.deployed import EAGER, deployed

HOME = m.prefers(m.HOSTNAME, "home")


@pytest.fixture
def roost(cluster, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    cluster.add(m.node("a"), m.node("b"), m.node("home"))
    with deployed() as started:
        yield started


def attempt(roost, *arguments):
    return subprocess.run([*roost.roost, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("way", [[], ["--surge"]])
def test_with_only_a_kubeconfig_it_plans_and_with_apply_it_moves(cluster, roost, way):
    cluster.add(m.running("web", "a", affinity=HOME), m.pod("bare", "a"))
    options = f"--kubeconfig={cluster.kubeconfig}", "--listen=127.0.0.1:0", *way
    planned = roost.json("move", "default/web-0", *options)
    assert (planned["state"], planned["to"], planned["surge"]) == ("possible", "home", bool(way))
    assert cluster.audit.eviction_calls() == []
    for mode in [], ["--apply"], ["--apply", roost.storage]:
        refused = attempt(roost, "move", "default/bare", *options, *mode)
        assert refused.returncode == 1 and "it has no controller" in refused.stderr
    moved = roost.json("move", "default/web-0", "--to=home", "--apply", roost.storage, *options)[
        "move"
    ]
    assert (moved["state"], moved["landed_on"], moved["surge"]) == ("landed", "home", bool(way))
    assert len(cluster.audit.eviction_calls()) == 1


@pytest.mark.alone
def test_a_steered_pod_stays_away_from_home_until_its_stay_is_over(cluster, roost):
    cluster.add(m.running("web", ["home"], affinity=HOME))
    url = f"--steer-url=https://127.0.0.1:{free_port()}"
    roost.wait_ready(roost.start_run(cluster, *EAGER, "--steer", url))
    kubeconfig = f"--kubeconfig={cluster.kubeconfig}"
    roost.wait(
        lambda: roost.json("clusters", roost.storage)["clusters"][0]["mode"] == "apply", "--apply"
    )
    beside = attempt(roost, "move", "default/web-0", "--apply", kubeconfig)
    assert beside.returncode == 1 and "give its --database or --data-dir" in beside.stderr
    moved = roost.json("move", "default/web-0", "--to=b", "--stay=30s", roost.storage)["move"]
    assert moved["landed_on"] == "b"
    why = roost.json("why", f"default/{moved['replacement']}", roost.storage)
    assert why["held"]["reason"] == "ordered"
    assert [move["landed_on"] for move in roost.wait_landed(2)] == ["b", "home"]
