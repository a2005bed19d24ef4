"""Points and ranges in time, as people type and read them."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from roost.domain.durations import format_moment, parse_duration
from roost.domain.errors import InputError

_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)


class Span(NamedTuple):
    """Both ends are included, and either may be open."""

    since: float | None = None
    until: float | None = None

    def started(self, at: float) -> bool:
        return self.since is None or at >= self.since

    def over(self, at: float) -> bool:
        return self.until is not None and at > self.until


def parse_time(name: str, text: str, now: float, *, day_end: bool = False) -> float:
    """Read RFC 3339, a date or an age. What names no offset is UTC, as all output is."""
    text = text.strip()
    try:
        if not _DATE.match(text):
            return max(0, now - parse_duration(text.removesuffix("ago")))
        when = datetime.fromisoformat(text.upper())
        if day_end and _DATE.fullmatch(text):
            when += timedelta(days=1, microseconds=-1)
        return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    except (InputError, ValueError, OverflowError):
        raise InputError(
            f"{name}: {text[:60]!r} is not a time; write one like 2025-06-01T03:12:00Z, "
            "a date like 2025-06-01, or an age like 2h"
        ) from None


def parse_span(since: str | None, until: str | None, now: float, prefix: str = "") -> Span:
    """A date as `until` takes in that whole day. `prefix` goes before the names in errors."""
    start = parse_time(f"{prefix}since", since, now) if since else None
    end = parse_time(f"{prefix}until", until, now, day_end=True) if until else None
    if start is not None and end is not None and start > end:
        raise InputError(f"{prefix}since is later than {prefix}until; swap them")
    return Span(start, end)


def format_time(when: datetime) -> str:
    return format_moment(when.timestamp())
