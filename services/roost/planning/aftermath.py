"""Works out a round's consequences, which it records: spent limits, back-offs and the breaker."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from msgspec.structs import astuple, replace

from roost.domain.blockers import Remedy
from roost.domain.drains import DRAIN
from roost.domain.events import CLOCK_ERROR_S, Outcome
from roost.domain.facts import Node
from roost.domain.marks import NodeMark
from roost.domain.moves import MoveState
from roost.domain.operations import Operation, UnmarkNodes
from roost.domain.reasons import Reason
from roost.journal.consequences import (
    BackOff,
    Consequences,
    Distrust,
    Eviction,
    Landing,
    Stay,
    Upset,
)
from roost.journal.entries import Round, Transition, Undone
from roost.journal.state import OpenMove, State
from roost.planning import breakers
from roost.safety.clock import Clock
from roost.safety.destination import is_scaled_down
from roost.safety.owners import owner_specs

DAY_S = 86400
FIRST_BACK_OFF_S = 300
FIRST_RETRY_S = 5
LONGEST_RETRY_S = 600
UNDONE_RETRY_S = 60
UNDO_WINDOW_S = 3600
"""An autoscaler that removes a destination within this time has undone the move."""
SAMPLE_LAG_S = 300
"""How long usage samples take to show a move."""
STEERING_STRIKES = 2
"""One replacement may have found its node full for a moment."""
DISTRUST_S = 1800
AFTER_LIFT_S = 1800
LONGEST_AFTER_LIFT_S = 8 * 3600
SWING_S = 4 * 3600
"""Nodes that are needed again this soon after a rest double the next one. A night is longer."""
AFTER_DRAIN_S = 30

_LIFTED_BY: dict[str, Remedy] = {
    **dict.fromkeys((Reason.BUDGET, Reason.OVERLAPPING_BUDGETS), Remedy.BUDGET),
    **dict.fromkeys((Reason.DRY_RUN, Reason.PAUSED, Reason.WINDOW), Remedy.MODE),
}
_V = TypeVar("_V")


def undone(state: State, clock: Clock) -> Iterator[Undone]:
    nodes = state.cluster.of(Node)
    for workload, landing in sorted(state.book.landings.items()):
        node = nodes.get(landing.node)
        if clock.now < landing.at + UNDO_WINDOW_S and node and is_scaled_down(node):
            yield Undone(workload, landing.node)


def consequences_of(round_: Round, state: State, now: float) -> Consequences:
    book, after = state.book, _After(state, now)
    for transition in round_.transitions:
        after.advance(transition)
    for each in round_.undone:
        after.landings.pop(each.workload, None)
        after.fail(each.workload, f"an autoscaler removed {each.node} after a move there")
    for ended in round_.ended:
        after.rest(book.operations[ended.operation].operation, ended.failure)
    specs = {}
    for move in round_.opened:
        c = move.command
        specs[move.id] = owner_specs(state.cluster, state.cluster.pods[c.pod_uid])
        eviction = Eviction(now, c.namespace, c.from_node, c.to_node, c.strategy, c.profile)
        after.evictions[move.id] = eviction
    after.forget()
    return Consequences(
        _changes(book.evictions, after.evictions),
        _changes(book.failures, after.failures),
        _changes(book.refusals, after.refusals),
        _changes(book.landings, after.landings),
        None if after.breaker == book.breaker else after.breaker,
        specs,
        _changes(book.upsets, after.upsets),
        None if after.distrust == book.distrust else after.distrust,
        {name: None for name, veto in sorted(book.vetoes.items()) if veto.until <= now},
        _changes(book.stays, after.stays),
    )


def _changes(before: Mapping[str, _V], after: Mapping[str, _V]) -> dict[str, _V | None]:
    keys = sorted(before.keys() | after.keys())
    return {key: after.get(key) for key in keys if after.get(key) != before.get(key)}


class _After:
    """Copies of the book's fields, as the round leaves them."""

    def __init__(self, state: State, now: float) -> None:
        self._book, self._now = (book := state.book), now
        self._open = set(book.open)
        self.evictions, self.landings = dict(book.evictions), dict(book.landings)
        self.failures, self.refusals = dict(book.failures), dict(book.refusals)
        self.breaker, self.distrust, self.upsets = book.breaker, book.distrust, dict(book.upsets)
        self.stays = {workload: stay for workload, stay in book.stays.items() if stay.until > now}

    def advance(self, step: Transition) -> None:
        if step.state is MoveState.RELEASED:
            return
        move = self._book.open[step.move]
        sender = self._book.operations[move.move.operation or step.move]
        outcome = sender.outcome
        workload, detail = move.move.workload, f"its last move ended {step.state}: {step.detail}"
        if step.state is MoveState.EVICTED:
            if outcome is None or outcome.evicted_at is None:
                latest = self._now + CLOCK_ERROR_S
                self.evictions[step.move] = replace(self.evictions[step.move], at=latest)
            self.refusals.pop(workload, None)
            return
        self._open.remove(step.move)
        self._learn(move, step)
        if move.evicted_at is None:
            del self.evictions[step.move]
        elif order := move.move.order:
            self.stays[workload] = Stay(order.by, self._now + order.stay_s)
        if move.evicted_at is None and step.state not in (MoveState.MISSED, MoveState.STUCK):
            self._retry_later(
                workload, outcome, detail, started_one=move.state is MoveState.RELEASED
            )
        elif step.state is MoveState.LANDED:
            self._land(move, step.node)
        elif step.state is not MoveState.SUPERSEDED:
            self.fail(workload, detail)
            self.breaker = breakers.after_failure(self.breaker, workload, self._now)

    def fail(self, workload: str, detail: str) -> None:
        count = _times(self.failures, workload)
        wait = min(FIRST_BACK_OFF_S * 2 ** min(count, 16), DAY_S)
        self.failures[workload] = BackOff(self._now + wait, count + 1, "back-off", detail)

    def rest(self, operation: Operation, failure: str) -> None:
        """After an operation on whole nodes."""
        subject, first = operation.origin.subject, operation.steps[0]
        detail = f"an operation to {operation.goal} was given up: {failure}"
        lifts = isinstance(first, UnmarkNodes) and first.marking.mark is NodeMark.EMPTIED
        if lifts and not failure:
            self._rest_after_lift(operation.origin.strategy)
        elif subject and failure and operation.origin.strategy == DRAIN:
            self.failures[subject] = BackOff(self._now + AFTER_DRAIN_S, 0, "back-off", detail)
        elif subject and failure:
            self.fail(subject, detail)

    def _rest_after_lift(self, subject: str) -> None:
        last, now = self.failures.get(subject), self._now
        if last and now < last.until:
            return
        count = last.count if last and now < last.until + SWING_S else 0
        wait = min(AFTER_LIFT_S * 2 ** min(count, 16), LONGEST_AFTER_LIFT_S)
        detail = "emptied nodes were lately needed again"
        self.failures[subject] = BackOff(now + wait, count + 1, "back-off", detail)

    def forget(self) -> None:
        book, now = self._book, self._now
        rates = [book.configuration.settings.rate, book.executor and book.executor.rate]
        memory_s = max(book.cycle_s, SAMPLE_LAG_S, *(rate.per_s for rate in rates if rate))
        self.evictions = {
            m: e for m, e in self.evictions.items() if m in self._open or e.at + memory_s > now
        }
        self.failures = {w: b for w, b in self.failures.items() if b.until + DAY_S > now}
        self.breaker = breakers.without_forgotten(self.breaker, self.failures)
        self.refusals = {w: b for w, b in self.refusals.items() if b.until + LONGEST_RETRY_S > now}
        self.landings = {w: x for w, x in self.landings.items() if x.at + UNDO_WINDOW_S > now}
        self.upsets = {name: u for name, u in self.upsets.items() if u.until + DAY_S > now}

    def _learn(self, move: OpenMove, step: Transition) -> None:
        """What an end says about steering, and about a scheduler whose weights are a guess."""
        command, name = move.move.command, move.pod.shape.scheduler_name
        if step.nomination_ignored:
            strikes = self.distrust.strikes + 1
            alone = strikes == 1 or self.distrust.namespace == command.namespace
            until = (self._now + DISTRUST_S) * (strikes >= STEERING_STRIKES)
            self.distrust = Distrust(strikes, until, command.namespace if alone else "")
        elif command.steer and step.node == command.to_node and self.distrust.until <= self._now:
            self.distrust = Distrust()
        profile = self._book.configuration.scheduler.profile(name)
        if step.state is MoveState.MISSED and profile and profile.guessed and move.move.lead:
            lead, count, _ = astuple(self.upsets.get(name, Upset(0, 0, 0)))
            until = self._now + DAY_S * min(count + 1, 7)
            self.upsets[name] = Upset(max(lead, move.move.lead), count + 1, until)

    def _land(self, move: OpenMove, node: str | None) -> None:
        workload = move.move.workload
        if move.move.command.unhealthy:
            # Nothing replaces a finished pod, so its removal cannot start a loop.
            if not move.pod.finished:
                self.fail(workload, "an unready pod of this workload was lately cleaned up")
            return
        if node is not None:
            self.landings[workload] = Landing(node, self._now)
        self.breaker = breakers.after_landing(self.breaker, move.pod.namespace, move.move.opened_at)

    def _retry_later(
        self, workload: str, outcome: Outcome | None, detail: str, *, started_one: bool
    ) -> None:
        """A surge that was undone has cost a pod's start, so it is not tried again in seconds."""
        count, now = _times(self.refusals, workload), self._now
        until = now + min(FIRST_RETRY_S * 2 ** min(count, 16), LONGEST_RETRY_S)
        if outcome is not None and outcome.retry_at is not None:
            until = max(now + 1, min(outcome.retry_at, now + DAY_S))
        if started_one:
            until = max(until, now + UNDONE_RETRY_S)
        reason = str(outcome.reason if outcome and outcome.reason else Reason.BACK_OFF)
        self.refusals[workload] = BackOff(until, count + 1, reason, detail, _LIFTED_BY.get(reason))


def _times(back_offs: Mapping[str, BackOff], workload: str) -> int:
    return back_offs[workload].count if workload in back_offs else 0
