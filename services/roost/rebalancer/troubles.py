"""What the hub has lately had to refuse or slow down of one edge. `now` is its monotonic clock."""

import re
from collections.abc import Iterator

from roost.bus.ports import Undecodable
from roost.domain.events import EventMessage
from roost.rebalancer.freshness import NEVER
from roost.store.reports import Level, Note

_SHOWN_S = 180
"""Longer than the longest pause between two requests for a list."""
_THROTTLED_S = 10
_QUOTED = re.compile(r"""['"].*?(?= - at `|$)""", re.DOTALL)


def without_quotes(why: str) -> str:
    """A decoder's error may quote the message, which could hold anything."""
    return _QUOTED.sub("a value", why)


class Troubles:
    def __init__(self) -> None:
        self._refusal, self._refused_at, self._throttled_at = "", NEVER, NEVER

    def refused(self, message: EventMessage | Undecodable, now: float) -> None:
        why = message.why if isinstance(message, Undecodable) else "its time is impossible"
        self._refusal, self._refused_at = why, now

    def throttled(self, now: float) -> None:
        self._throttled_at = now

    def is_throttled(self, now: float) -> bool:
        return now - self._throttled_at < _THROTTLED_S

    def notes(self, now: float) -> Iterator[Note]:
        if now - self._refused_at < _SHOWN_S:
            text = f"refused a message of its edge ({without_quotes(self._refusal)})"
            yield Note("message-refused", Level.WARN, text)
        if self.is_throttled(now):
            text = "its messages are read no faster than --max-cluster-rate"
            yield Note("throttled", Level.WARN, text)
