"""How the clusters of one rebalancer share its one core."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext

REST_PER_ROUND = 3
"""After a round, none for this many times its cost: one cluster uses at most a quarter core."""
LONGEST_SHARED_REST_S = 5
BULK_ENTRIES = 200
BULK_AT_ONCE = 4


class Turns:
    def __init__(self) -> None:
        self.bulk = asyncio.Semaphore(BULK_AT_ONCE)
        """For loads and backlogs, which would otherwise crowd out the clusters that are live."""
        self._rests: list[float] = []

    def to_ingest(self, entries: int) -> AbstractAsyncContextManager[None]:
        return self.bulk if entries >= BULK_ENTRIES else nullcontext()

    def rest_until(self, cost_s: float, now: float) -> float:
        """The more clusters rest, the longer: together their rounds use about a third of a core."""
        self._rests = [until for until in self._rests if until > now]
        own_s = REST_PER_ROUND * cost_s
        self._rests.append(now + max(own_s, min(own_s * len(self._rests), LONGEST_SHARED_REST_S)))
        return self._rests[-1]
