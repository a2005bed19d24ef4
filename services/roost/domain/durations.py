"""Durations and rates as people type them."""

import re
from datetime import UTC, datetime

from roost.domain.errors import InputError
from roost.domain.value import Value

_UNIT_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_UNIT_SECONDS["d"] = 86400
_PART = re.compile(r"(\d{1,18}(?:\.\d{0,18})?|\.\d{1,18})(ns|us|µs|ms|s|m|h|d)")


class Rate(Value, frozen=True):
    """At most `count` in any window of `per_s` seconds."""

    count: int
    per_s: float

    def __str__(self) -> str:
        return f"{self.count} per {format_duration(self.per_s)}"


def parse_duration(text: str) -> float:
    """Seconds in a Go duration such as `1h30m`; `d` for days is allowed too."""
    text = text.strip()
    if text == "0":
        return 0.0
    if not text or len(text) > 100 or _PART.sub("", text):
        raise InputError(f"{text[:60]!r} is not a duration; write one like 90s, 2m or 1h30m")
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in _PART.findall(text))


def format_duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds:g}s"
    rest, parts = round(seconds), []
    for unit in "dhms":
        count, rest = divmod(rest, int(_UNIT_SECONDS[unit]))
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts)


def format_moment(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_rate(text: str) -> Rate:
    """Read `10/m` or `5/30s`."""
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\S+)\s*", text)
    if match:
        window = {"sec": "s", "min": "m", "hour": "h", "day": "d"}.get(match[2], match[2])
        rate = Rate(int(match[1]), parse_duration(f"1{window}" if window[0].isalpha() else window))
        if rate.count and rate.per_s:
            return rate
    raise InputError(f"{text[:60]!r} is not a rate above zero; write one like 10/m or 5/30s")
