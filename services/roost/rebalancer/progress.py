"""What the rebalancer remembers about a cluster's messages. It is stored with the position."""

import msgspec

from roost.domain.events import ExecutorStatus
from roost.journal.entries import Lapsed

SOURCES_KEPT = 64


class Progress(msgspec.Struct, omit_defaults=True):
    uid: str | None = None
    """The cluster that holds this name."""
    retired: bool = False
    numbers: dict[str, int] = {}
    """The last number of each source, the one heard from longest ago first."""
    watcher: str | None = None
    """The one source whose facts count."""
    watcher_at: float = 0
    executor_at: float = 0
    listing: bool = False
    """A list was under way. What it had named so far is not stored."""
    breaker_announced: bool = False
    lost_executor: ExecutorStatus | None = None
    """Its last heartbeat, for as long as it is silent."""
    lapsed_resume: Lapsed | None = None
    """Until the next pause or resume."""

    def count(self, source: str, number: int) -> int:
        """Note a message. Returns how far its number leads: 1 in order, 0 or less if seen."""
        last = self.numbers.pop(source, 0)
        self.numbers[source] = max(last, number)
        if len(self.numbers) > SOURCES_KEPT:
            del self.numbers[next(known for known in self.numbers if known != self.watcher)]
        return number - last
