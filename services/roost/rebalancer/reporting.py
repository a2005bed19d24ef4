"""What people are told about a cluster: its status, and a notice of each step of a move."""

from roost.domain.blockers import Cause
from roost.domain.commands import Release
from roost.domain.facts import Node
from roost.domain.moves import Move, MoveState
from roost.domain.reasons import Reason
from roost.journal.entries import Round
from roost.journal.reconfiguring import settings_in_force
from roost.journal.state import Book
from roost.journal.surge_steps import SurgeStep, surge_step
from roost.planning.limits import Pacing
from roost.rebalancer.core import Core
from roost.rebalancer.reporting_mode import known_executor, mode_fields, mode_notes
from roost.rebalancer.reporting_nodes import overdue_marks
from roost.rebalancer.reporting_settings import configuration_notes
from roost.rebalancer.reporting_tenants import set_aside_counts, set_aside_named
from roost.safety.clock import Clock
from roost.safety.mode import unknown_to
from roost.store.reports import (
    BREAKER_CLOSED,
    BREAKER_OPENED,
    PROPOSED,
    Level,
    Mode,
    MoveStep,
    Note,
    Notice,
    Status,
)

_CULPRITS = 9

_PROPOSALS_WAIT = Note(
    "proposals", Level.INFO, "proposals wait for approval: see `roost proposals`"
)


def status_of(core: Core, held: dict[str, int], lag: int, now: float, waiting: int = 0) -> Status:
    if core.progress.retired:
        return Status(Mode.RETIRED, core.waiting(now))
    book, cluster = core.state.book, core.state.cluster
    at, marks = core.time(now), [pod.released for pod in cluster.released.values()]
    settings = settings_in_force(book.configuration, known_executor(core))
    return Status(
        **mode_fields(core),
        waiting=core.waiting(now),
        lag=lag,
        nodes=len(cluster.of(Node)),
        pods=len(cluster.pods),
        misplaced=len(book.held) + len(book.open),
        moving=len(book.open),
        held=_with_rate(held, book, at),
        breaker_open=book.breaker.open,
        breaker_only=book.breaker.culprits[:_CULPRITS] if book.breaker.opened_at is None else (),
        set_aside=set_aside_counts(cluster),
        set_aside_named=set_aside_named(cluster),
        due=0 if book.idle else len(book.open) + waiting,
        refused_uid=core.refused_uid(now),
        server_version=book.watcher.server_version if book.watcher else "",
        steering_down=at < book.distrust.until,
        released=len(marks),
        overdue=sum(mark.until <= at for mark in marks if mark),
        no_surge=_why_no_surge(book),
        overdue_marks=overdue_marks(core.state, at),
        notes=(
            *configuration_notes(book.configuration, settings),
            *mode_notes(core, at),
            *core.troubles.notes(now),
            *([_PROPOSALS_WAIT] if len(book.proposals) > len(book.consents) else []),
        ),
        settings=settings,
        approval=book.configuration.settings.approval,
    )


def _with_rate(held: dict[str, int], book: Book, at: float) -> dict[str, int]:
    """A round notes only that a pod waits its turn."""
    limit = Pacing(book, Clock(at), None).exhausted if Reason.WAITING in held else None
    if limit is None or limit.reason is not Reason.RATE:
        return held
    counts = dict(held)
    counts[Reason.RATE.value] = counts.pop(Reason.WAITING) + counts.get(Reason.RATE, 0)
    return counts


def _why_no_surge(book: Book) -> str | None:
    if not (book.configuration.settings.surge and (bar := unknown_to(book.executor, Release))):
        return None
    if bar.cause is Cause.OLD_EXECUTOR:
        return "the edge is too old for surge; upgrade its executor"
    return "the executor does not surge; give it --surge"


def move_notices(cluster: str, book: Book, at: float, round_: Round) -> list[Notice]:
    """`book` is as it was before the round."""
    notices = [
        _notice(cluster, at, book.open[step.move].move, step.state, step.detail, step.node)
        for step in round_.transitions
    ]
    for name, current in sorted(book.operations.items()):
        if current.surge and (found := surge_step(round_, name, current.command, current.outcome)):
            notices.append(_notice(cluster, at, current.surge, *found))
    return notices + [
        _notice(cluster, at, move, MoveState.PLANNED, move.command.why) for move in round_.opened
    ]


def proposal_notices(cluster: str, at: float, round_: Round) -> list[Notice]:
    return [
        Notice(f"{cluster}/{each.id}/waiting", PROPOSED, cluster, at, each.benefit, proposal=each)
        for each in round_.proposed
    ]


def way_fields(surge: bool, downtime_advice: str | None) -> dict[str, bool | str]:
    """For a log line or a span. A plain move that leaves other replicas Ready has none."""
    if downtime_advice:
        return {"downtime": True, "downtime_advice": downtime_advice}
    return {"surge": True} if surge else {}


def breaker_notice(cluster: str, book: Book, at: float, seq: int) -> Notice:
    if book.breaker.open:
        kind, detail = BREAKER_OPENED, f"moves failed in {', '.join(book.breaker.culprits)}"
    else:
        kind, detail = BREAKER_CLOSED, "moves may go on"
    return Notice(f"{cluster}/{seq}/{kind}", kind, cluster, at, detail)


def _notice(
    cluster: str,
    at: float,
    move: Move,
    state: MoveState | SurgeStep,
    detail: str,
    node: str | None = None,
) -> Notice:
    command = move.command
    step = MoveStep(
        id=move.id,
        namespace=command.namespace,
        pod=command.pod,
        workload=move.workload,
        strategy=command.strategy,
        state=state.value,
        from_node=command.from_node,
        to_node=command.to_node,
        landed_node=node,
        surge=move.surge_until is not None,
        downtime=move.downtime,
        operation=move.parent or move.operation or move.id,
    )
    return Notice(f"{cluster}/{move.id}/{state}", f"move.{state}", cluster, at, detail, step)
