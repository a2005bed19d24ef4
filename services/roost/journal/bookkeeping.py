"""What recorded decisions and outcomes leave in the book: limits, back-offs and the breaker."""

from msgspec.structs import replace

from roost.domain.events import CLOCK_ERROR_S, Outcome, Result
from roost.domain.moves import Move, MoveState
from roost.domain.reasons import Reason
from roost.journal.entries import Round, Transition
from roost.journal.state import BackOff, Book, Breaker, Eviction, Landing, OpenMove, State
from roost.safety.owners import owner_specs

DAY_S = 86400
FIRST_BACK_OFF_S = 300
FIRST_RETRY_S = 5
LONGEST_RETRY_S = 600
BREAKER_WORKLOADS = 3
UNDO_WINDOW_S = 3600
"""An autoscaler that removes a destination within this time has undone the move."""
SAMPLE_LAG_S = 300
"""How long usage samples take to show a move."""


def record_outcome(book: Book, outcome: Outcome) -> None:
    move = book.open.get(outcome.move)
    if move is None or (move.outcome is not None and move.outcome.result is Result.EVICTED):
        return
    move.outcome = outcome
    if outcome.evicted_at is not None:
        _evicted_by(book, outcome.move, outcome.evicted_at)


def _evicted_by(book: Book, move: str, at: float) -> None:
    """Limits count from the latest time that it can have happened, so that they err slow."""
    book.evictions[move] = replace(book.evictions[move], at=at + CLOCK_ERROR_S)


def record_round(state: State, round_: Round, at: float) -> None:
    book = state.book
    for transition in round_.transitions:
        _advance(book, transition, at)
    for undone in round_.undone:
        book.landings.pop(undone.workload, None)
        _fail(book, undone.workload, f"an autoscaler removed {undone.node} after a move there", at)
    for move in round_.opened:
        pod = state.cluster.pods[move.command.pod_uid]
        book.open[move.id] = OpenMove(move, pod, owner_specs=owner_specs(state.cluster, pod))
        book.evictions[move.id] = eviction_of(move)
    for uid in round_.released:
        book.held.pop(uid, None)
    book.held.update((hold.uid, hold) for hold in round_.held)
    _forget(book, at)


def eviction_of(move: Move) -> Eviction:
    c = move.command
    return Eviction(move.opened_at, c.namespace, c.from_node, c.to_node, c.strategy, c.profile)


def _advance(book: Book, transition: Transition, at: float) -> None:
    if transition.state is MoveState.EVICTED:
        move = book.open[transition.move]
        move.state, move.evicted_at = MoveState.EVICTED, at
        if move.outcome is None or move.outcome.evicted_at is None:
            _evicted_by(book, transition.move, at)
        book.refusals.pop(move.move.workload, None)
        return
    move = book.open.pop(transition.move)
    if move.state is MoveState.PLANNED:
        del book.evictions[transition.move]
        _retry_later(book, move, transition, at)
    elif transition.state is MoveState.LANDED:
        _land(book, move, transition, at)
    elif transition.state is not MoveState.SUPERSEDED:
        workload = move.move.workload
        _fail(book, workload, f"its last move ended {transition.state}: {transition.detail}", at)
        failed = tuple(dict.fromkeys((*book.breaker.failed, workload)))[-BREAKER_WORKLOADS:]
        book.breaker = Breaker(failed, at if len(failed) == BREAKER_WORKLOADS else None)


def _land(book: Book, move: OpenMove, transition: Transition, at: float) -> None:
    workload = move.move.workload
    if move.move.command.unhealthy:
        # Nothing replaces a finished pod, so its removal cannot start a loop.
        if not move.pod.finished:
            _fail(book, workload, "an unready pod of this workload was lately cleaned up", at)
        return
    if transition.node is not None:
        book.landings[workload] = Landing(transition.node, at)
    # A move that was already under way when the breaker opened is not its trial.
    if book.breaker.opened_at is None or move.move.opened_at > book.breaker.opened_at:
        book.breaker = Breaker()


def _fail(book: Book, workload: str, detail: str, at: float) -> None:
    count = _times(book.failures, workload)
    wait = min(FIRST_BACK_OFF_S * 2 ** min(count, 16), DAY_S)
    book.failures[workload] = BackOff(at + wait, count + 1, Reason.BACK_OFF, detail)


def _retry_later(book: Book, move: OpenMove, transition: Transition, at: float) -> None:
    workload, outcome = move.move.workload, move.outcome
    count = _times(book.refusals, workload)
    until = at + min(FIRST_RETRY_S * 2 ** min(count, 16), LONGEST_RETRY_S)
    if outcome is not None and outcome.retry_at is not None:
        until = max(at + 1, min(outcome.retry_at, at + DAY_S))
    reason = outcome.reason if outcome is not None and outcome.reason else Reason.BACK_OFF
    detail = f"its last move ended {transition.state}: {transition.detail}"
    book.refusals[workload] = BackOff(until, count + 1, str(reason), detail)


def _times(back_offs: dict[str, BackOff], workload: str) -> int:
    return back_offs[workload].count if workload in back_offs else 0


def _forget(book: Book, at: float) -> None:
    rates = [book.configuration.settings.rate, book.executor and book.executor.rate]
    memory_s = max(book.cycle_s, SAMPLE_LAG_S, *(rate.per_s for rate in rates if rate))
    book.evictions = {
        move: eviction
        for move, eviction in book.evictions.items()
        if move in book.open or eviction.at + memory_s > at
    }
    book.failures = {w: b for w, b in book.failures.items() if b.until + DAY_S > at}
    book.refusals = {w: b for w, b in book.refusals.items() if b.until + LONGEST_RETRY_S > at}
    book.landings = {w: x for w, x in book.landings.items() if x.at + UNDO_WINDOW_S > at}
