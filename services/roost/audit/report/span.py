"""The span that a report covers."""

from roost.audit.times import Span, parse_span, parse_time
from roost.domain.errors import InputError

DEFAULT_SINCE = "7d"


def report_span(since: str | None, until: str | None, now: float, prefix: str = "") -> Span:
    start, end = parse_span(since, until, now, prefix)
    if (start or 0) < 0 or (end or 0) < 0:
        raise InputError(f"{prefix}since and {prefix}until take no time before 1970")
    if start is None:
        start = parse_time("since", DEFAULT_SINCE, now if end is None else min(end, now))
    return Span(start, end)
