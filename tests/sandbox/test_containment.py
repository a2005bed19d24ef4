"""The sandbox stays on loopback and leaves nothing behind, as seen in Linux's /proc."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from roost.sandbox.processes import SandboxError, Supervisor
from tests.support.waiting import wait_until

LOOPBACK_IN_HEX = "0100007F"
LISTENING = "0A"
OWNER = """
import json, sys
from roost.sandbox.postgres import Postgres

with Postgres() as postgres:
    postgres.supervisor.start("stubborn", ["sh", "-c", "trap '' INT TERM; sleep 600 & wait"])
    print(json.dumps(str(postgres.folder)), flush=True)
    sys.stdin.read()
"""


def processes_in(folder):
    """The processes that work in a folder, whoever started them."""
    found = []
    for link in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if str((link / "cwd").readlink()).startswith(str(folder)):
                found.append(link)
    return found


def listening_hosts(process):
    sockets = set()
    for descriptor in (process / "fd").iterdir():
        with suppress(FileNotFoundError):
            sockets.add(str(descriptor.readlink()))
    tables = Path("/proc/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()]
    return [
        row[1].partition(":")[0]
        for row in rows
        if row[3] == LISTENING and f"socket:[{row[9]}]" in sockets
    ]


@pytest.mark.parametrize(("server", "ports"), [("control_plane", 3), ("broker", 2)])
def test_servers_listen_on_loopback_only(request, server, ports):
    folder = request.getfixturevalue(server).folder
    hosts = [host for process in processes_in(folder) for host in listening_hosts(process)]
    assert hosts == [LOOPBACK_IN_HEX] * ports


def test_postgres_listens_on_loopback_only(postgres):
    hosts = listening_hosts(Path(f"/proc/{postgres.process.pid}"))
    assert hosts == [LOOPBACK_IN_HEX]


@pytest.mark.server
def test_nothing_outlives_an_owner_that_is_killed():
    command = [sys.executable, "-c", OWNER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        folder = Path(json.loads(owner.stdout.readline()))
        assert len(processes_in(folder)) >= 2
        owner.kill()
    wait_until(lambda: not processes_in(folder) and not folder.exists(), "the clear-up")


def test_a_server_that_dies_at_once_is_quoted_and_cleared_away():
    with (
        pytest.raises(SandboxError, match=r"broken failed.*no such flag"),
        Supervisor() as supervisor,
    ):
        supervisor.start("broken", ["sh", "-c", "echo no such flag; exit 1"], lambda: False)
    assert not supervisor.folder.exists()
