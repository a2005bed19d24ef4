"""Finding a Chromium for the tests, and installing one if there is none."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def find_or_install():
    """The program's path, or None for the build that Playwright keeps itself."""
    # The workers of one run get here together, and a second apt-get fails instead of waiting.
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return _find_or_install()


def _find_or_install():
    if found := os.environ.get("ROOST_TEST_BROWSER") or shutil.which("chromium"):
        return found
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update"], check=True)
        install = ["apt-get", "install", "--yes", "--no-install-recommends", "chromium"]
        subprocess.run(install, check=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})
        return shutil.which("chromium")
    subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    return None
