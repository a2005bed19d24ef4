"""How current the picture is, judged without comparing the hub's clock to a cluster's.

`now` is always the hub's monotonic clock and `at` the API server's.
"""

import math
from collections import deque

NEVER = -math.inf

_MARKS_KEPT = 1000
_DRIFT = 0.001
"""How much faster than the API server's the hub's clock may run."""
_LATE_S = 5
_CLOCK_WAS_SET_BACK_S = 60
LEAP_S = 600
_LEAP_CONFIRMED_S = 10


class Backlog:
    """Dates messages by when the end of the log was last seen to lie before them."""

    def __init__(self) -> None:
        self.read_up_to = NEVER
        """All that was sent before this time has been read, so all that follows is newer."""
        self._read = 0
        self._ends: deque[tuple[int, float]] = deque(maxlen=_MARKS_KEPT)

    def advance(self, records: int, lag: int, asked: float) -> None:
        self._read += records
        if not lag:
            self._ends.clear()
        self._ends.append((self._read + lag, asked))
        while self._ends and self._ends[0][0] <= self._read:
            self.read_up_to = self._ends.popleft()[1]


class ApiClock:
    """Follows the API server's clock by the message that took the least time to arrive."""

    def __init__(self) -> None:
        self._offset = NEVER
        self._observed = 0.0
        self._late_since: float | None = None
        self._leapt_to = NEVER

    def at(self, now: float) -> float:
        return now + self._offset

    def believes(self, at: float, now: float) -> bool:
        """The journal's time never goes back, so a leap counts only once the clock stays there."""
        if self._offset == NEVER or at < self.at(now) + LEAP_S:
            # Two edges a second apart can stand on either side of the line for good.
            if at < self.at(now) + LEAP_S / 2:
                self._leapt_to = NEVER
            return True
        if abs(at - self._leapt_to) > LEAP_S:
            self._leapt_to = at
        return at - self._leapt_to >= _LEAP_CONFIRMED_S

    def observe(self, at: float, now: float, *, live: bool) -> None:
        """`live` says that the message did not wait on the bus."""
        offset = at - now
        self._offset = max(offset, self._offset - _DRIFT * max(0, now - self._observed))
        if not live or self._offset - offset < _LATE_S:
            self._late_since = None
        elif self._late_since is None or now - self._observed > _CLOCK_WAS_SET_BACK_S / 2:
            self._late_since = now
        elif now - self._late_since > _CLOCK_WAS_SET_BACK_S:
            self._offset, self._late_since = offset, None
        self._observed = now


class SetBack:
    """Notices that the cluster's clock stays far behind the journal's, which was then wrong."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None

    def is_confirmed(self, at: float, latest: float, now: float, *, live: bool) -> bool:
        """Give it each heartbeat. Those that waited on the bus are old, and prove nothing."""
        if not live or latest - at < LEAP_S:
            self._first = None
            return False
        # A clock that runs with the hub's is no backlog that is being read.
        if self._first is None or abs(at - now - self._first[1]) > _LATE_S:
            self._first = now, at - now
        return now - self._first[0] >= _LEAP_CONFIRMED_S
