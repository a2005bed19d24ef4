"""Programs that conda-forge lacks, unpacked from Debian's packages into the sandbox's cache."""

import subprocess
import tempfile
from pathlib import Path


def unpack(folder, choose):
    """With package lists of its own, apt needs no root and changes nothing on the machine.

    `choose` is given a way to call `apt-cache`, and names the packages.
    """
    with tempfile.TemporaryDirectory() as scratch:
        private = ["-qq", f"-oDir::State::Lists={scratch}", f"-oDir::Cache={scratch}"]

        def run(*command):
            return subprocess.check_output(command, cwd=scratch, text=True)

        run("apt-get", *private, "update")
        names = choose(lambda *arguments: run("apt-cache", *private, *arguments))
        run("apt-get", *private, "download", *names)
        for package in Path(scratch).glob("*.deb"):
            run("dpkg-deb", "--extract", package, folder)
