"""roost's own services as child processes, for the demo and the tests."""

import sys
from collections.abc import Sequence
from pathlib import Path

import urllib3

from roost.sandbox.processes import LOOPBACK, Process, Supervisor, free_port

ROOST: Sequence[str | Path] = (sys.executable, "-m", "roost")


def start_service(
    supervisor: Supervisor, name: str, *arguments: str | Path, roost: Sequence[str | Path] = ROOST
) -> tuple[Process, str]:
    """Start `roost <name>` without waiting for it. Gives its process and its base URL."""
    port = free_port()
    command = [*roost, name, *arguments, "--listen", f"{LOOPBACK}:{port}"]
    return supervisor.start(f"{name}-{port}", command), f"http://{LOOPBACK}:{port}"


def is_ready(url: str) -> bool:
    try:
        return urllib3.request("GET", f"{url}/readyz", retries=False, timeout=5).status == 200
    except urllib3.exceptions.HTTPError:
        return False
