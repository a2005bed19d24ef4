"""conda-forge's Prometheus comes without promtool: take the machine's, or unpack Debian's."""

import shutil

from roost.sandbox.install import cached
from tests.support.debian import unpack
from tests.support.servers import tools


def promtool():
    if own := shutil.which("promtool"):
        return own
    assert shutil.which("apt-get"), "put promtool on the PATH; it comes with Prometheus"
    with tools():
        return (
            cached("promtool", ["promtool"], lambda to: unpack(to, _package)) / "usr/bin/promtool"
        )


def _package(apt_cache):
    """Older releases ship it with the server."""
    return ["promtool" if apt_cache("search", "--names-only", "^promtool$") else "prometheus"]
