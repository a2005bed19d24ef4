"""The API server's clock, worked out from the Date headers of its answers."""

import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime

_CATCH_UP_SPEED = 0.5
_LONGEST_CATCH_UP_S = 600
"""Further ahead than this, the earlier date was wrong, and waiting it out would stop all work."""


class ServerClock:
    """Runs on the local monotonic clock between answers, and slows down rather than go back."""

    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._offset = time.time() - monotonic()
        self._observed = False
        self._last: tuple[float, float] | None = None

    def observe(self, date: str, sent: float, received: float) -> None:
        """Move as little as this answer demands: Date is only good to the second."""
        try:
            stamp = parsedate_to_datetime(date).timestamp()
        except ValueError:
            return
        self._offset = min(max(self._offset, stamp - received), stamp + 1 - sent)
        self._observed = True

    def now(self) -> float:
        """Seconds since the epoch. Until the first answer this is the local time."""
        tick = self._monotonic()
        now = tick + self._offset
        if self._last and self._last[1] - now < _LONGEST_CATCH_UP_S:
            last_tick, last_now = self._last
            now = max(now, last_now + (tick - last_tick) * _CATCH_UP_SPEED)
        if self._observed:
            self._last = (tick, now)
        return now
