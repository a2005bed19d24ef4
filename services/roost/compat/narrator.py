"""With no database, the log is the only record of what was decided."""

import time
from collections import Counter

import structlog

from roost.domain.moves import MoveState
from roost.domain.reasons import Reason
from roost.journal.entries import Round
from roost.planning.plan import plan
from roost.rebalancer.core import Core
from roost.rebalancer.observer import Observer
from roost.rebalancer.reporting import way_fields

log = structlog.get_logger()


class Narrator(Observer):
    def __init__(self, core: Core) -> None:
        self._core, self._book = core, core.state.book
        self._steps: Counter[MoveState] = Counter()
        self.has_planned = False

    def planned(self, cost_s: float) -> None:
        self.has_planned = True

    def accepted(self, at: float, round_: Round) -> None:
        for step in round_.transitions:
            self._steps[step.state] += 1
            command = self._book.open[step.move].move.command
            pod = f"{command.namespace}/{command.pod}"
            log.info(f"move {step.state}", move=step.move, pod=pod, detail=step.detail)
        for move in round_.opened:
            command = move.command
            log.info(
                "move planned",
                move=command.move,
                pod=f"{command.namespace}/{command.pod}",
                from_node=command.from_node,
                to_node=command.to_node,
                strategy=command.strategy,
                detail=command.why,
                **way_fields(move.surge_until is not None, move.downtime),
            )
        for hold in round_.held:
            before = self._book.held.get(hold.uid)
            if hold.reason != Reason.WAITING and (before is None or before.reason != hold.reason):
                pod = f"{hold.namespace}/{hold.pod}"
                log.info("held", pod=pod, reason=hold.reason, detail=hold.detail)

    def summarise(self, outcome: str) -> None:
        ends = {state.value: count for state, count in sorted(self._steps.items())}
        log.info(
            outcome,
            evicted=ends.pop(MoveState.EVICTED, 0),
            ended=ends,
            open=len(self._book.open),
            held=dict(Counter(hold.reason for hold in self._book.held.values())),
        )

    def summarise_dry_run(self) -> None:
        """A round proposes only so many moves, whereas a plan goes all the way to rest."""
        whole = plan(self._core.state, self._core.time(time.monotonic()))
        for move in whole.moves:
            pod = f"{move.namespace}/{move.pod}"
            way = way_fields(move.surge, move.downtime_advice)
            log.info("would evict", pod=pod, to_node=move.to, strategy=move.strategy, **way)
        held = dict(Counter(pod.reason for pod in whole.held))
        downtime = sum(move.downtime for move in whole.moves)
        log.info("dry run", would_evict=len(whole.moves), with_downtime=downtime, held=held)
