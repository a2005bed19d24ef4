"""The rebalancer's worker with no database, run for ever or until the cluster is at rest."""

import math
import sys
import time
from collections.abc import Callable

from roost.bus.ports import HubBus
from roost.compat.narrator import Narrator
from roost.domain.commands import CommandMessage
from roost.domain.errors import UnavailableError
from roost.domain.reasons import Reason
from roost.journal.entries import Configured
from roost.journal.state import State
from roost.kube.usage import SAMPLED, is_needed
from roost.rebalancer.core import Core
from roost.rebalancer.host import Host
from roost.rebalancer.options import RebalancerOptions
from roost.rebalancer.worker import Shared, Worker
from roost.store.chain import Head
from roost.store.memory import MemoryTenure

CLUSTER = "default"
QUIET_S = 2
"""Time for a budget's or an owner's status to follow the last landing."""
SAMPLES_S = 30
_PACED = (Reason.WAITING, Reason.RATE, Reason.THROTTLED)


class _Tenure(MemoryTenure):
    """A round that ends after `--max-run` must start no eviction."""

    deadline = math.inf

    async def unsent(self) -> dict[int, CommandMessage]:
        return await super().unsent() if time.monotonic() < self.deadline else {}


class Decider:
    def __init__(
        self, bus: HubBus, configure: Callable[[], Configured], unread: frozenset[str]
    ) -> None:
        options = RebalancerOptions(
            lambda *_: configure(),
            retention_s=math.inf,
            snapshot_entries=sys.maxsize,
            snapshot_s=math.inf,
            awaits_executor=True,
        )
        self._core = core = Core(State(), unread=unread)
        self._tenure, self._narrator = _Tenure(CLUSTER), Narrator(core)
        self._worker = Worker(
            Shared(bus, options), self._tenure, core, self._narrator, Host(), Head()
        )

    async def run(self) -> None:
        while True:
            await self._worker.step()

    async def run_to_rest(self, max_run_s: float) -> None:
        busy_at = time.monotonic()
        self._tenure.deadline = busy_at + max_run_s
        rested = False
        while not rested and time.monotonic() < self._tenure.deadline:
            was_busy = self._is_busy()
            await self._worker.step()
            if was_busy or self._is_busy():
                busy_at = time.monotonic()
            rested = self._has_rested(busy_at)
        if not self._narrator.has_planned:
            why = self._core.waiting(time.monotonic()) or "there was no time to plan"
            raise UnavailableError(f"--max-run is over and nothing was decided: {why}")
        if self._core.state.book.configuration.settings.apply:
            self._narrator.summarise("at rest" if rested else "stopped at --max-run")
        else:
            self._narrator.summarise_dry_run()

    def _is_busy(self) -> bool:
        book = self._core.state.book
        paced = book.configuration.settings.apply and any(
            hold.reason in _PACED for hold in book.held.values()
        )
        blind = self._core.waiting(time.monotonic()) or book.executor is None
        return bool(book.open or paced or blind or not self._narrator.has_planned)

    def _has_rested(self, busy_at: float) -> bool:
        state, now = self._core.state, time.monotonic()
        unsampled = any(
            is_needed(resource, state.book.configuration.policy.usage_queries())
            and resource.kind not in state.cluster.listed
            for resource in SAMPLED
        )
        # A cluster that never stops changing always has a round due.
        planned_since = (
            self._core.round_due_in(now) > 0 or self._worker.planned_at > busy_at + QUIET_S
        )
        return planned_since and now - busy_at >= (SAMPLES_S if unsampled else QUIET_S)
