"""The rebalancer's core with no database: the log is the only record."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable

import structlog

from roost.bus.ports import Batch, HubBus, Position
from roost.domain.commands import CommandMessage
from roost.domain.errors import UnavailableError
from roost.domain.moves import MoveState
from roost.domain.reasons import Reason
from roost.journal.entries import Configured, Round
from roost.journal.state import State
from roost.kube.usage import SAMPLED, is_needed
from roost.planning.plan import plan
from roost.rebalancer.core import Core

CLUSTER = "default"
QUIET_S = 2
"""Time for a budget's or an owner's status to follow the last landing."""
SAMPLES_S = 30
_TICK_S = 0.5
_REST_PER_ROUND = 3
_PACED = (Reason.WAITING, Reason.RATE, Reason.THROTTLED)

log = structlog.get_logger()


class Decider:
    def __init__(
        self, bus: HubBus, configure: Callable[[], Configured], unread: frozenset[str]
    ) -> None:
        self._bus, self._configure = bus, configure
        self._core = Core(State(), unread=unread)
        self._state, self._book = self._core.state, self._core.state.book
        self._position: Position | None = None
        self._rest_until = 0.0
        self._busy_at = time.monotonic()
        self._decided = False
        self._steps: Counter[MoveState] = Counter()

    async def run(self) -> None:
        while True:
            await self._step()

    async def run_to_rest(self, max_run_s: float) -> None:
        deadline = time.monotonic() + max_run_s
        while not (rested := self._at_rest()) and time.monotonic() < deadline:
            await self._step(deadline)
        if not self._decided:
            why = self._core.waiting(time.monotonic()) or "there was no time to plan"
            raise UnavailableError(f"--max-run is over and nothing was decided: {why}")
        outcome = "at rest" if rested else "stopped at --max-run"
        if self._book.configuration.settings.apply:
            self._summarise(outcome)
        else:
            self._summarise_dry_run()

    async def _step(self, deadline: float = math.inf) -> None:
        core, asked = self._core, time.monotonic()
        wait_s = min(_TICK_S, max(core.round_due_in(asked), self._rest_until - asked))
        batch = await self._bus.read(CLUSTER, self._position, wait_s)
        self._position = batch.position
        # Off the event loop, which must keep answering the liveness probe.
        commands = await asyncio.to_thread(self._advance, batch, asked, self._configure())
        if commands and time.monotonic() < deadline:
            await self._bus.send(CLUSTER, commands)

    def _advance(self, batch: Batch, asked: float, configured: Configured) -> list[CommandMessage]:
        core, now = self._core, time.monotonic()
        messages = [record.message for record in batch.records]
        core.receive(messages, now, lag=batch.lag, lost=batch.lost, asked=asked)
        core.configure(configured, now)
        commands = []
        if core.waiting(now) or self._book.executor is None:
            self._busy_at = now
        elif now >= self._rest_until and not core.round_due_in(now):
            commands = self._decide(now)
        return commands + core.commands(now)

    def _decide(self, now: float) -> list[CommandMessage]:
        core, book, started = self._core, self._book, time.thread_time()
        entry = core.plan(now)
        self._rest_until = time.monotonic() + _REST_PER_ROUND * (time.thread_time() - started)
        if not self._decided or book.open:
            self._decided, self._busy_at = True, time.monotonic()
        if entry is None or not isinstance(entry.change, Round):
            return []
        self._report(entry.change)
        core.accept(entry, now)
        return [core.addressed(move.command) for move in entry.change.opened]

    def _at_rest(self) -> bool:
        book, now = self._book, time.monotonic()
        paced = book.configuration.settings.apply and any(
            hold.reason in _PACED for hold in book.held.values()
        )
        if book.open or paced or not self._decided:
            self._busy_at = now
        unsampled = any(
            is_needed(resource, book.configuration.policy.usage_queries())
            and resource.kind not in self._state.cluster.listed
            for resource in SAMPLED
        )
        quiet_s = now - self._busy_at
        # A cluster that never stops changing always has a round due.
        planned_since = (
            self._core.round_due_in(now) > 0 or self._rest_until > self._busy_at + QUIET_S
        )
        return planned_since and quiet_s >= (SAMPLES_S if unsampled else QUIET_S)

    def _report(self, round_: Round) -> None:
        """Before the round is accepted, while the book still has the moves that it ends."""
        for step in round_.transitions:
            self._steps[step.state] += 1
            command = self._book.open[step.move].move.command
            pod = f"{command.namespace}/{command.pod}"
            log.info(f"move {step.state}", move=step.move, pod=pod, detail=step.detail)
        for command in (move.command for move in round_.opened):
            log.info(
                "move planned",
                move=command.move,
                pod=f"{command.namespace}/{command.pod}",
                from_node=command.from_node,
                to_node=command.to_node,
                strategy=command.strategy,
                detail=command.why,
            )
        for hold in round_.held:
            before = self._book.held.get(hold.uid)
            if hold.reason != Reason.WAITING and (before is None or before.reason != hold.reason):
                pod = f"{hold.namespace}/{hold.pod}"
                log.info("held", pod=pod, reason=hold.reason, detail=hold.detail)

    def _summarise(self, outcome: str) -> None:
        ends = {state.value: count for state, count in sorted(self._steps.items())}
        log.info(
            outcome,
            evicted=ends.pop(MoveState.EVICTED, 0),
            ended=ends,
            open=len(self._book.open),
            held=dict(Counter(hold.reason for hold in self._book.held.values())),
        )

    def _summarise_dry_run(self) -> None:
        """A round proposes one move a workload, whereas a plan goes all the way to rest."""
        whole = plan(self._state, self._core.time(time.monotonic()))
        for move in whole.moves:
            pod = f"{move.namespace}/{move.pod}"
            log.info("would evict", pod=pod, to_node=move.to, strategy=move.strategy)
        held = dict(Counter(pod.reason for pod in whole.held))
        log.info("dry run", would_evict=len(whole.moves), held=held)
