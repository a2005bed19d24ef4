"""Frozen: how the rounds and snapshots of release 0.1.0 are read.

Its rounds recorded no consequences, so the fold worked them out. Its journals verify only while
that gives the same answers. So this repeats the planner's rules on purpose, and must not follow
them when they change.
"""

from typing import Any

import msgspec
from msgspec.structs import replace

from roost.domain.blockers import Remedy
from roost.domain.moves import Move, MoveState
from roost.domain.operations import EvictPod, Operation, Origin, StepState
from roost.domain.pods import OwnerSpecs, Pod
from roost.journal.consequences import BackOff, Breaker, Eviction, Landing
from roost.journal.entries import Round, Transition
from roost.journal.state import Book, OpenMove, OpenOperation, State

_DAY_S = 86400
_LIFTED_BY = {
    **dict.fromkeys(("pdb", "overlapping-pdbs"), Remedy.BUDGET),
    **dict.fromkeys(("dry-run", "paused", "window"), Remedy.MODE),
}


def read_book(text: bytes) -> Book:
    """A snapshot's book, in which a move kept its own outcome and one replacement."""
    stored: dict[str, Any] = msgspec.json.decode(text)
    for name, move in stored.get("open", {}).items():
        operation = msgspec.to_builtins(as_operation(msgspec.convert(move["move"], Move)))
        stored.setdefault("operations", {})[name] = operation | {"outcome": move.get("outcome")}
        move["arrivals"] = [move["replacement"]] if move.get("replacement") else []
    for refusal in stored.get("refusals", {}).values():
        refusal["lifted_by"] = _LIFTED_BY.get(refusal["reason"])
    return msgspec.convert(stored, Book)


def takes_as_replacement(move: OpenMove, new: Pod) -> bool:
    """`new` has the moved pod's controller."""
    named = new.shape.controller is not None and new.shape.controller.kind == "StatefulSet"
    return not move.arrivals and (not named or new.name == move.pod.name)


def fold_round(state: State, round_: Round, at: float) -> None:
    book = state.book
    for transition in round_.transitions:
        _advance(book, transition, at)
    for undone in round_.undone:
        book.landings.pop(undone.workload, None)
        _fail(book, undone.workload, f"an autoscaler removed {undone.node} after a move there", at)
    for move in round_.opened:
        c, pod = move.command, state.cluster.pods[move.command.pod_uid]
        book.open[move.id] = OpenMove(move, pod, owner_specs=_owner_specs(state, pod))
        book.operations[move.id] = as_operation(move)
        book.evictions[move.id] = Eviction(
            move.opened_at, c.namespace, c.from_node, c.to_node, c.strategy, c.profile
        )
    _forget(book, at)


def as_operation(move: Move) -> OpenOperation:
    c = move.command
    step = EvictPod(c.namespace, c.pod, c.pod_uid, c.to_node, c.strategy, c.profile, c.why)
    operation = Operation(move.id, c.why, Origin(c.strategy), (step,))
    return OpenOperation(operation, move.opened_at, 0, StepState.BEGUN, c)


def _owner_specs(state: State, pod: Pod) -> OwnerSpecs:
    specs, reference = [], pod.shape.controller
    for _ in range(4):
        if owner := reference and state.cluster.owner(reference.uid):
            specs += [] if owner.deleting else [(owner.desired, owner.revision)]
        reference = owner.controller if owner else None
    return tuple(specs)


def _advance(book: Book, step: Transition, at: float) -> None:
    move, outcome = book.open[step.move], book.operations[step.move].outcome
    workload, detail = move.move.workload, f"its last move ended {step.state}: {step.detail}"
    if step.state is MoveState.EVICTED:
        move.state, move.evicted_at = MoveState.EVICTED, at
        if outcome is None or outcome.evicted_at is None:
            book.evictions[step.move] = replace(book.evictions[step.move], at=at + 1)
        book.refusals.pop(workload, None)
        return
    del book.open[step.move], book.operations[step.move]
    if move.state is MoveState.PLANNED:
        del book.evictions[step.move]
        count = book.refusals[workload].count if workload in book.refusals else 0
        until = at + min(5 * 2 ** min(count, 16), 600)
        if outcome is not None and outcome.retry_at is not None:
            until = max(at + 1, min(outcome.retry_at, at + _DAY_S))
        reason = str(outcome.reason) if outcome and outcome.reason else "back-off"
        book.refusals[workload] = BackOff(until, count + 1, reason, detail, _LIFTED_BY.get(reason))
    elif step.state is MoveState.LANDED:
        _land(book, move, step, at)
    elif step.state is not MoveState.SUPERSEDED:
        _fail(book, workload, detail, at)
        failed = tuple(dict.fromkeys((*book.breaker.failed, workload)))[-3:]
        book.breaker = Breaker(failed, at if len(failed) == 3 else None)


def _land(book: Book, move: OpenMove, step: Transition, at: float) -> None:
    workload = move.move.workload
    if move.move.command.unhealthy:
        if not move.pod.finished:
            _fail(book, workload, "an unready pod of this workload was lately cleaned up", at)
        return
    if step.node is not None:
        book.landings[workload] = Landing(step.node, at)
    if book.breaker.opened_at is None or move.move.opened_at > book.breaker.opened_at:
        book.breaker = Breaker()


def _fail(book: Book, workload: str, detail: str, at: float) -> None:
    count = book.failures[workload].count if workload in book.failures else 0
    wait = min(300 * 2 ** min(count, 16), _DAY_S)
    book.failures[workload] = BackOff(at + wait, count + 1, "back-off", detail)


def _forget(book: Book, at: float) -> None:
    settings = book.configuration.settings
    cycle_s = settings.cycle_s or book.configuration.policy.cycle_s or 600
    rates = [settings.rate, book.executor and book.executor.rate]
    memory_s = max(cycle_s, 300, *(rate.per_s for rate in rates if rate))
    book.evictions = {
        m: e for m, e in book.evictions.items() if m in book.open or e.at + memory_s > at
    }
    book.failures = {w: b for w, b in book.failures.items() if b.until + _DAY_S > at}
    book.refusals = {w: b for w, b in book.refusals.items() if b.until + 600 > at}
    book.landings = {w: x for w, x in book.landings.items() if x.at + 3600 > at}
