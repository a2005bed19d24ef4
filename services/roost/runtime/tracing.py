"""Spans for a move. Off, and OpenTelemetry not imported, unless an endpoint is set."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from roost.domain.errors import InputError

if TYPE_CHECKING:
    from roost.runtime.otlp import MoveTracer

Attributes = dict[str, str | int | float | bool | None]

_tracer: "MoveTracer | None" = None


@contextlib.contextmanager
def tracing(service: str, endpoint: str | None) -> Iterator[None]:
    """Export spans to an OTLP/HTTP collector while the block runs."""
    global _tracer
    if not endpoint:
        yield
        return
    if not is_http_url(endpoint):
        raise InputError("--otlp-endpoint is not a URL: give one such as http://collector:4318")
    from roost.runtime.otlp import MoveTracer

    _tracer = tracer = MoveTracer(service, endpoint)
    try:
        yield
    finally:
        _tracer = None
        tracer.close()


@contextlib.contextmanager
def move_span(
    name: str, move: str, *, root: bool = False, **attributes: str | int | float | bool | None
) -> Iterator[Attributes]:
    """A step of a move. Add to the dictionary what is learnt meanwhile.

    The span that opens the move is the `root`; every other, in any service, is its child.
    """
    if _tracer is None:
        yield attributes
        return
    with _tracer.span(name, move, root, attributes):
        yield attributes


def is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
