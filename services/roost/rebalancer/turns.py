"""How the clusters of one rebalancer share its one core."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import NamedTuple

from roost.store.reports import REPORT_EVERY_S

REST_PER_ROUND = 3
"""Times its cost: however pressing, one cluster's rounds use at most a quarter of a core."""
CREDIT_S = 1
"""A pressing round may come this much before the rest is over, which lengthens the next."""
REST_PER_ROUTINE = 40
LONGEST_ROUTINE_REST_S = 2
_ROUTINES_AT_ONCE = 8
LONGEST_SHARED_REST_S = 5
SWEEPS_CORES = 0.06
LONGEST_SWEEP_REST_S = 60
_BUSY_S = 5
BULK_ENTRIES = 200
BULK_AT_ONCE = 4
_LINGER_S = 0.5
_COMMITS_A_SECOND = 25


class Rest(NamedTuple):
    """When a cluster's next round may start."""

    pressing: float = 0
    routine: float = 0


class _Resting:
    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._ends: list[float] = []

    def stretch(self, own_s: float, now: float) -> float:
        """The more clusters rest, the longer."""
        self._ends = [until for until in self._ends if until > now]
        shared_s = min(own_s * len(self._ends) / self._at_once, LONGEST_SHARED_REST_S)
        self._ends.append(now + max(own_s, shared_s))
        return max(own_s, shared_s)


class Turns:
    def __init__(self) -> None:
        self.bulk = asyncio.Semaphore(BULK_AT_ONCE)
        """For loads and backlogs, which would otherwise crowd out the clusters that are live."""
        self.clusters = 1
        self._pressing, self._routine = _Resting(1), _Resting(_ROUTINES_AT_ONCE)
        self._busy_until: dict[str, float] = {}

    def to_ingest(self, entries: int) -> AbstractAsyncContextManager[None]:
        return self.bulk if entries >= BULK_ENTRIES else nullcontext()

    @property
    def linger_s(self) -> float:
        """How long after a cluster's last commit its routine changes wait for the next."""
        return min(max(_LINGER_S, self.clusters / _COMMITS_A_SECOND), REPORT_EVERY_S)

    def sweep_rest_s(self, cluster: str, cost_s: float, now: float) -> float:
        """After a round that could sweep. A cluster that is busy alone keeps its own pace."""
        others = {name: end for name, end in self._busy_until.items() if end > now}
        others.pop(cluster, None)
        rest_s = min(cost_s * len(others) / SWEEPS_CORES, LONGEST_SWEEP_REST_S)
        self._busy_until = others | {cluster: now + rest_s + _BUSY_S}
        return rest_s

    def rest(self, last: Rest, cost_s: float, now: float, sweep_rest_s: float = 0) -> Rest:
        """All pressing rounds use about a third of a core at most, and routine ones a fifth."""
        owed_until = max(last.pressing + CREDIT_S + cost_s, now)
        pressing = owed_until + self._pressing.stretch(REST_PER_ROUND * cost_s, now) - CREDIT_S
        own_s = min(REST_PER_ROUTINE * cost_s, LONGEST_ROUTINE_REST_S)
        if sweep_rest_s > own_s:
            # That rest pays for the round, so a newly misplaced pod need not wait.
            return Rest(pressing, pressing)
        return Rest(pressing, max(now + self._routine.stretch(own_s, now), pressing))
