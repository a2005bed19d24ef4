"""The first release, taken from the repository's history."""

import subprocess
import sys
from pathlib import Path

import pytest

from roost.sandbox.kafka import Kafka

RELEASED = "e7c2e2c"
HERE = Path(__file__).parent


class Release:
    def __init__(self, tree):
        self.tree = tree
        self.roost = [sys.executable, HERE / "launcher.py", tree]

    def runs_in(self, process, service):
        """Whether the process has loaded this release's service, and nothing of another."""
        notes = self.tree / f"{process.pid}.imported"
        files = {Path(line) for line in notes.read_text().splitlines()} if notes.exists() else set()
        package = self.tree / "services" / "roost"
        return package / service / "service.py" in files and all(
            file.is_relative_to(package) for file in files
        )


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    tree = tmp_path_factory.mktemp(RELEASED)
    command = ["git", "archive", RELEASED, "services", "migrations"]
    archive = subprocess.run(command, cwd=HERE.parent.parent, capture_output=True)
    if archive.returncode:
        pytest.fail(
            f"These tests need commit {RELEASED} in the repository's history; in a shallow clone, "
            f"run `git fetch --unshallow`. git said: {archive.stderr.decode().strip()}",
            pytrace=False,
        )
    subprocess.run(["tar", "-x", "-C", tree], input=archive.stdout, check=True)
    return Release(tree)


@pytest.fixture
def kafka():
    """A broker for each test, since a rebalancer takes every cluster on its bus."""
    with Kafka() as server:
        yield server.bootstrap
