"""The environment that the Dockerfile builds, built by its own commands in a folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deploy.chart import ROOT
from tests.support import manifests as m
from tests.support.deployed import deployed


@pytest.mark.soak
def test_it_has_no_installer_says_so_and_still_brings_pods_home(cluster, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    dockerfile = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    _, build_stage, _ = re.split(r"^FROM .*", dockerfile, flags=re.MULTILINE)
    [build] = re.findall(r"^RUN (.*)", build_stage, re.MULTILINE)
    prefix = tmp_path / "roost"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    environment = os.environ | {"PATH": path}
    script = build.replace("/opt/roost", str(prefix))
    subprocess.run(["sh", "-c", script], cwd=ROOT, env=environment, check=True)
    assert list(prefix.rglob("*rattler*")) == []

    demo = subprocess.run([prefix / "bin/roost", "demo"], capture_output=True, text=True)
    [line] = demo.stderr.splitlines()
    assert (demo.returncode, demo.stdout) == (1, "")
    assert "needs py-rattler" in line and "pip install ." in line

    cluster.add(m.node("a"), m.node("home"))
    cluster.add(m.running("web", ["a"], affinity=m.prefers(m.HOSTNAME, "home")))
    with deployed(roost=[prefix / "bin/roost"]) as roost:
        roost.start_run(cluster, "--apply")
        roost.wait(lambda: cluster.placement("web") == ["home"], "the pod to come home")
