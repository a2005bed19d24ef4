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

    def review_next_minute(self) -> None:
        self.reached((self.now // 60 + 1) * 60)

    @property
    def review_at(self) -> float | None:
        return None if math.isinf(self._review_at) else self._review_at
