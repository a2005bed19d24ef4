"""Finds what another tool fills in before a policy reaches the cluster."""

import re
from collections.abc import Iterator

_KINDS = (
    (re.compile(r"\{\{.{0,60}?\}\}|\{\{|\{%"), "a template"),
    (re.compile(r"\$\{[A-Za-z_][^}\n]{0,60}\}|\$ARGOCD_\w{1,60}"), "a variable"),
    (re.compile(r"ENC\[AES|ref\+\w+://|<path:"), "a secret"),
)


def placeholder_in_text(text: str) -> str | None:
    for pattern, kind in _KINDS:
        if found := pattern.search(text):
            return f"{found[0]!r} is {kind} that another tool fills in; give the rendered file"
    return None


def placeholder_in(value: object, path: str = "") -> str | None:
    """The first one, after its path."""
    for where, text in _texts(value, path):
        if problem := placeholder_in_text(text):
            return f"{where}: {problem}" if where else problem
    return None


def _texts(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _texts(each, f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, each in value.items():
            yield path, str(key)
            yield from _texts(each, path_below(path, key))


def path_below(path: str, key: object) -> str:
    """The key may be any text, and the path goes into an error."""
    return f"{path}.{str(key)[:60].encode('unicode_escape').decode()}".lstrip(".")
