"""A service refuses a bad option before it starts, and waits for whatever is only down."""

import re
import socket
import subprocess
import sys

import httpx
import pytest

from tests.kube.fake_api import write_kubeconfig
from tests.support.deployed import deployed


@pytest.fixture
def nobody():
    """An address that is reserved and refuses every connection."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.mark.parametrize(
    "arguments", [["watcher"], ["executor"], ["rebalancer", "--data-dir=data"]], ids=" ".join
)
def test_a_missing_broker_is_all_that_is_said(arguments, tmp_path):
    command = [sys.executable, "-m", "roost", *arguments, "--listen=127.0.0.1:0"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    [line] = ran.stderr.splitlines()
    assert (ran.returncode, "add --kafka HOST:PORT" in line) == (2, True)


@pytest.mark.parametrize(
    ("service", "given", "awaited"),
    [
        ("run", ["database", "kubeconfig"], "database"),
        ("api", ["database"], "api"),
        ("rebalancer", ["database", "kafka"], "database"),
        ("watcher", ["kubeconfig", "kafka"], "credentials"),
        ("executor", ["kubeconfig", "kafka"], "credentials"),
    ],
)
def test_it_is_alive_without_the_sandbox_and_says_what_it_waits_for(
    service, given, awaited, nobody, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    failing = {"exec": {"apiVersion": "v1", "command": "false", "args": []}}
    values = {
        "database": f"postgresql://roost:hunter2@{nobody}/roost",
        "kafka": nobody,
        "kubeconfig": write_kubeconfig(tmp_path / "kubeconfig", f"http://{nobody}", failing),
    }
    with deployed() as roost:
        process = roost.start(service, *(f"--{name}={values[name]}" for name in given))
        waiting = f'"waiting_for": "{awaited}"'
        roost.wait(lambda: waiting in process.log.read_text(), f"a wait for the {awaited}")
        with httpx.Client(base_url=roost.urls[process], timeout=60, trust_env=False) as http:
            alive, ready = http.get("/healthz"), http.get("/readyz")
        assert (alive.status_code, ready.status_code) == (200, 503)
        assert f"{awaited}: " in ready.text
        assert "hunter2" not in ready.text + process.log.read_text()
        imported = re.findall(r"^import time:.*\| +(\S+)$", process.log.read_text(), re.MULTILINE)
    assert "roost.runtime.health" in imported
    assert [name for name in imported if name.startswith(("rattler", "roost.sandbox"))] == []
