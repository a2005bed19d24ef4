"""Kubernetes versions."""

import re

_VERSION = re.compile(r"v?(\d{1,4300})\.(\d{1,4300})")  # `int` refuses more digits.


def parse_version(text: str) -> tuple[int, int] | None:
    """The major and minor number of `1.34.3` or `v1.31.2+k3s1`. The fold of journals uses it."""
    match = _VERSION.match(text)
    return (int(match[1]), int(match[2])) if match else None
