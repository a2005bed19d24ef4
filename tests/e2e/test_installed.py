"""Installed away from the checkout, roost has all that it needs."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import manifests as m
from tests.support.deployed import deployed

ROOT = Path(__file__).parents[2]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A new virtual environment, with none of the development tools."""
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    return folder


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(_):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, pytest.param(git_url, marks=pytest.mark.soak)])
def test_it_migrates_its_database_and_brings_pods_home(cluster, environment, tmp_path, source):
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]
    run(*pip, "uninstall", "--yes", "kube-roost")
    run(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", source(tmp_path))
    cluster.add(m.node("a"), m.node("home"))
    cluster.add(m.running("web", ["a"] * 3, affinity=m.prefers(m.HOSTNAME, "home")))
    with deployed(roost=[environment / "bin" / "roost"]) as roost:
        roost.start_run(cluster, "--apply")
        roost.wait(lambda: cluster.placement("web") == ["home"] * 3, "the pods to come home")
        roost.wait_landed(3)
    assert len(cluster.audit.eviction_calls()) == 3
