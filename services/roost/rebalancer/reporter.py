"""Tells the outside about one cluster: status rows, notices, metrics, log lines and spans."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import structlog
from msgspec.structs import replace

from roost.domain.blockers import Cause
from roost.domain.commands import CommandMessage, Resync
from roost.domain.moves import Hold, MoveState
from roost.domain.reasons import Reason
from roost.journal.decisions import Approved, Decided, Ordered, Vetoed, VetoLifted
from roost.journal.entries import (
    Declined,
    Desynced,
    Entry,
    ExecutorLost,
    Lapsed,
    Paused,
    Resumed,
    Round,
)
from roost.journal.whole_nodes import marking_of
from roost.rebalancer import metrics
from roost.rebalancer.core import Core
from roost.rebalancer.freshness import NEVER
from roost.rebalancer.held_count import HeldCount
from roost.rebalancer.observer import Observer
from roost.rebalancer.reporting import (
    breaker_notice,
    move_notices,
    proposal_notices,
    status_of,
    way_fields,
)
from roost.rebalancer.reporting_nodes import operation_notices
from roost.runtime.tracing import move_span
from roost.store.chain import Head
from roost.store.port import Commit, Report
from roost.store.reports import REPORT_EVERY_S, Note, Notice, Status

log = structlog.get_logger()


class Reporter(Observer):
    def __init__(
        self,
        cluster: str,
        core: Core,
        receivers: Sequence[str],
        storage_notes: Callable[[], Sequence[Note]] = tuple,
    ) -> None:
        self._storage_notes = storage_notes
        self._cluster, self._core, self._receivers = cluster, core, receivers
        self._held: HeldCount | None = None
        self._news = False
        self._status: Status | None = None
        self._reported = NEVER

    def enclose(self, commit: Commit[Any], lag: int, now: float, wall: float) -> None:
        commit.notices = self._breaker(commit.append.head)
        commit.report = self._report(lag, now, wall)

    def has_news(self) -> bool:
        return self._news

    def stored(self, entries: Sequence[Entry], commit: Commit[Any]) -> None:
        metrics.ENTRIES.labels(self._cluster).inc(len(entries))
        for entry in entries:
            match entry.change:
                case Desynced(why):
                    log.warning("waiting for a full list", why=why)
                case ExecutorLost():
                    log.warning("no heartbeat from the executor")
                case Paused(by, why, in_cluster=found) | Resumed(by, why, in_cluster=found):
                    said = type(entry.change).__name__.lower()
                    log.info(f"{said}, as the cluster has it" if found else said, by=by, why=why)
                case Lapsed(by):
                    log.warning("dropped a resume that waited too long; resume again", by=by)
                case Approved() | Vetoed() | VetoLifted() | Ordered() as decision:
                    _log_decision(decision)
                case Declined(action, by):
                    log.warning("refused an unknown action; upgrade roost", action=action, by=by)
        if messages := commit.undecodable:
            metrics.UNDECODABLE.labels(self._cluster).inc(len(messages))
            log.warning("messages set aside", count=len(messages), error=messages[0].error)

    def planned(self, cost_s: float) -> None:
        metrics.ROUND.observe(cost_s)

    def notices(self, at: float, round_: Round) -> list[tuple[str, Notice]]:
        cluster, state = self._cluster, self._core.state
        moves = move_notices(cluster, state.book, at, round_)
        moves += proposal_notices(cluster, at, round_)
        return self._addressed([*moves, *operation_notices(cluster, state, at, round_)])

    def accepted(self, at: float, round_: Round) -> None:
        book, self._news = self._core.state.book, True
        if self._held is not None:
            self._held.follow(book, round_)
        for notice in move_notices(self._cluster, book, at, round_):
            if (step := notice.move) is None:
                continue
            facts: dict[str, Any] = {
                "pod": f"{step.namespace}/{step.pod}",
                "from_node": step.from_node,
                "to_node": step.landed_node or step.to_node,
                "detail": notice.detail,
                **way_fields(step.surge, step.downtime),
            }
            root = step.state == MoveState.PLANNED
            with move_span(notice.type, step.id, root=root, cluster=self._cluster, **facts):
                log.info(f"move {step.state}", move=step.id, **facts)
            evicted = step.id in book.open and book.open[step.id].evicted_at is not None
            metrics.count_step(self._cluster, step.state, evicted=evicted)
        for hold in round_.held:
            _log_dry_move(book.held.get(hold.uid), hold)
        self._tell_operations(at, round_)
        _log_answers(round_)

    def sent(self, messages: Sequence[CommandMessage]) -> None:
        resyncs = sum(isinstance(message.command, Resync) for message in messages)
        metrics.RESYNCS.labels(self._cluster).inc(resyncs)

    def reacted(self, seconds: float) -> None:
        metrics.REACTION.observe(seconds)

    def _tell_operations(self, at: float, round_: Round) -> None:
        for each in filter(marking_of, round_.started):
            log.info("operation started", operation=each.id, goal=each.goal)
        for notice in operation_notices(self._cluster, self._core.state, at, round_):
            if ended := notice.operation:
                facts = {"operation": ended.id, "goal": ended.goal, "detail": notice.detail}
                log.info(f"operation {ended.end}", **facts)
                metrics.count_operation(self._cluster, ended)

    def _addressed(self, notices: Iterable[Notice]) -> list[tuple[str, Notice]]:
        return [(receiver, notice) for notice in notices for receiver in self._receivers]

    def _breaker(self, head: Head) -> list[tuple[str, Notice]]:
        """The mark that it was announced is stored in the same commit as the notice."""
        book, progress = self._core.state.book, self._core.progress
        if book.breaker.open == progress.breaker_announced:
            return []
        progress.breaker_announced = book.breaker.open
        notice = breaker_notice(self._cluster, book, head.at, head.seq)
        log.warning(notice.type, detail=notice.detail)
        return self._addressed([notice])

    def _report(self, lag: int, now: float, wall: float) -> Report | None:
        """The status, if it has changed or is due."""
        book, self._news = self._core.state.book, False
        if self._held is None or not book.held:
            self._held = HeldCount(book)
        held, waiting = self._held.by_reason, self._held.waiting_for_roost
        before, status = self._status, status_of(self._core, held, lag, now, waiting)
        status = replace(status, notes=(*status.notes, *self._storage_notes()))
        if status == before and now - self._reported < REPORT_EVERY_S:
            return None
        self._status, self._reported = status, now
        metrics.show(self._cluster, status, before)
        _log_changes(before or Status(status.mode, waiting=""), status)
        heard = self._core.heard
        return Report(status, None if heard == NEVER else wall - (now - heard))


def _log_decision(decision: Decided) -> None:
    match decision:
        case Approved(proposals, by, why):
            log.info("approved", proposals=list(proposals), by=by, why=why)
        case Vetoed(proposal, by, for_s, why=why):
            log.info("vetoed", proposal=proposal, by=by, why=why, seconds=for_s)
        case VetoLifted(proposal, by, why):
            log.info("veto lifted", proposal=proposal, by=by, why=why)
        case Ordered(order):
            pod = f"{order.namespace}/{order.pod}"
            log.info("move ordered", move=order.id, pod=pod, to_node=order.to, by=order.by)


def _log_answers(round_: Round) -> None:
    for closed in round_.closed:
        log.info(f"proposal {closed.end}", proposal=closed.proposal, detail=closed.detail)
    for proposal in round_.proposed:
        log.info("proposal waits for approval", proposal=proposal.id, goal=proposal.goal)
    for answer in round_.answered:
        if answer.refusal:
            log.info("order refused", move=answer.order, detail=answer.refusal.detail)


def _would_move(hold: Hold | None) -> bool:
    return bool(hold and hold.blocker and hold.blocker.cause.reason is Reason.DRY_RUN)


def _log_dry_move(before: Hold | None, hold: Hold) -> None:
    """Not again for another destination, which may change with every round."""
    way = hold.surge, hold.downtime
    told = before and _would_move(before) and (before.surge, before.downtime) == way
    if _would_move(hold) and not told:
        (log.warning if hold.downtime else log.info)(
            "would move",
            pod=f"{hold.namespace}/{hold.pod}",
            from_node=hold.node,
            to_node=hold.to,
            surge=hold.surge,
            downtime=hold.downtime,
            detail=hold.detail,
        )


def _log_settings(before: Status, status: Status) -> None:
    was = {each.name: each.hub for each in before.settings}
    for each in status.settings:
        if was.get(each.name, each.hub) != each.hub:
            change = {"was": was[each.name], "now": each.hub, "source": each.source}
            log.info("setting changed", setting=each.name, **change)
    for note in status.notes:
        if note.code == "settings-rejected" and note not in before.notes:
            log.error(note.text)


def _log_changes(before: Status, status: Status) -> None:
    _log_settings(before, status)
    if status.no_surge and not before.no_surge:
        log.warning(status.no_surge)
    if status.overdue and not before.overdue:
        log.warning("a released pod is overdue; run `roost ungate`", pods=status.overdue)
    if status.refused_uid and status.refused_uid != before.refused_uid:
        log.error(
            "refused a second cluster with this name; give it its own --cluster, or free the "
            "name with `roost clusters retire`",
            uid=status.refused_uid,
        )
    if status.steering_down and not before.steering_down:
        log.warning(Cause.NOMINATIONS_IGNORED().detail)
    elif before.steering_down and not status.steering_down:
        log.info("steering is tried again")
    if status.waiting is None and (before.waiting is not None or before.mode != status.mode):
        log.info("deciding", mode=status.mode.value, nodes=status.nodes, pods=status.pods)
    elif status.waiting is not None and not before.waiting:
        log.info("not deciding", why=status.waiting)
