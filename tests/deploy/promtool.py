"""conda-forge's Prometheus comes without promtool: take the machine's, or unpack Debian's."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from roost.sandbox.install import cached
from tests.support.servers import tools


def promtool():
    if own := shutil.which("promtool"):
        return own
    assert shutil.which("apt-get"), "put promtool on the PATH; it comes with Prometheus"
    with tools():
        return cached("promtool", ["promtool"], _unpack) / "usr/bin/promtool"


def _unpack(folder):
    """With package lists of its own, apt needs no root and changes nothing on the machine."""
    with tempfile.TemporaryDirectory() as scratch:
        private = ["-qq", f"-oDir::State::Lists={scratch}", f"-oDir::Cache={scratch}"]

        def run(*command):
            return subprocess.check_output(command, cwd=scratch)

        run("apt-get", *private, "update")
        # Older releases ship it with the server.
        split = run("apt-cache", *private, "search", "--names-only", "^promtool$")
        run("apt-get", *private, "download", "promtool" if split else "prometheus")
        run("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), folder)
