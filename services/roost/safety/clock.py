"""The time of one round."""

import math


class Clock:
    """Remembers the next moment at which an answer that it gave would change."""

    def __init__(self, now: float) -> None:
        self.now = now
        self._review_at = math.inf

    def reached(self, moment: float) -> bool:
        if moment > self.now:
            self._review_at = min(self._review_at, moment)
        return moment <= self.now

    def behind(self, seconds: float) -> "Clock":
        """A clock that is this much slow, and whose reviews are this one's too."""
        return _Slow(self, seconds)

    def take_review(self) -> float:
        """Gives the next such moment, and forgets it."""
        moment, self._review_at = self._review_at, math.inf
        return moment

    def review_next_minute(self) -> None:
        self.reached((self.now // 60 + 1) * 60)

    @property
    def review_at(self) -> float | None:
        return None if math.isinf(self._review_at) else self._review_at


class _Slow(Clock):
    def __init__(self, true: Clock, lag_s: float) -> None:
        super().__init__(true.now - lag_s)
        self._true, self._lag_s = true, lag_s

    def reached(self, moment: float) -> bool:
        return self._true.reached(moment + self._lag_s)
