"""Maintenance windows, such as `Mon-Fri 22:00-06:00 Europe/Berlin`."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from roost.domain.errors import InputError
from roost.domain.value import Value

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WINDOW = re.compile(
    r"(?P<days>[A-Za-z][A-Za-z, -]*\s)?(?P<start>\d\d?:\d\d)\s*-\s*(?P<end>\d\d?:\d\d)"
    r"(?:\s+(?P<zone>[\w/+-]+))?",
    re.ASCII,
)
_EXAMPLE = "write one like 'Mon-Fri 22:00-06:00 Europe/Berlin'"
_MAX_LENGTH = 1000


class Window(Value, frozen=True):
    """A window that crosses midnight belongs to the day on which it starts."""

    days: frozenset[int]
    start_minute: int
    end_minute: int
    zone: str

    def is_open(self, now: float) -> bool:
        local = datetime.fromtimestamp(now, ZoneInfo(self.zone))
        minute = local.hour * 60 + local.minute
        if self.start_minute < self.end_minute:
            return local.weekday() in self.days and self.start_minute <= minute < self.end_minute
        if minute >= self.start_minute:
            return local.weekday() in self.days
        return minute < self.end_minute and (local - timedelta(days=1)).weekday() in self.days


@lru_cache(maxsize=256)
def parse_windows(text: str) -> tuple[Window, ...]:
    """Read windows separated by semicolons. Days default to all, and the zone to UTC."""
    parts = [part.strip() for part in text.split(";") if part.strip()]
    if not parts or len(text) > _MAX_LENGTH:
        raise InputError(f"a window must have 1 to {_MAX_LENGTH} characters; {_EXAMPLE}")
    return tuple(map(_parse_window, parts))


def any_open(texts: Iterable[str], now: float) -> bool:
    """Having no windows means being always open."""
    windows = [window for text in texts for window in parse_windows(text)]
    return not windows or any(window.is_open(now) for window in windows)


def _parse_window(text: str) -> Window:
    match = _WINDOW.fullmatch(text)
    if match is None:
        raise InputError(f"{text!r} is not a window; {_EXAMPLE}")
    zone = match["zone"] or "UTC"
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{zone!r} is not a time zone; {_EXAMPLE}") from None
    start, end = _minute(match["start"]), _minute(match["end"])
    if start == end:
        raise InputError(f"the window {text!r} ends when it starts; a whole day is 00:00-24:00")
    return Window(_days(match["days"] or "mon-sun"), start, end, zone)


def _minute(text: str) -> int:
    hour, minute = map(int, text.split(":"))
    if minute > 59 or hour * 60 + minute > 24 * 60:
        raise InputError(f"{text!r} is not a time of day; {_EXAMPLE}")
    return hour * 60 + minute


def _days(text: str) -> frozenset[int]:
    days: set[int] = set()
    for span in text.split(","):
        first, _, last = span.partition("-")
        start, end = _day(first), _day(last or first)
        days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return frozenset(days)


def _day(text: str) -> int:
    name = text.strip().lower()
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and day.startswith(name):
            return number
    raise InputError(f"{text.strip()!r} is not a day of the week; {_EXAMPLE}")
