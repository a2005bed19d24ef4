"""Fold one journal entry into the state.

This only notes what was seen and what a round recorded. It decides nothing, so a newer planner
opens an older journal. It changes the state in place: a copy for each entry would cost too much.
"""

from collections.abc import Mapping
from typing import TypeVar, assert_never

from msgspec.structs import replace

from roost.domain.blockers import Remedy
from roost.domain.events import (
    CLOCK_ERROR_S,
    Deleted,
    ExecutorStatus,
    ListEnded,
    ListStarted,
    Outcome,
    Result,
    Upserted,
    WatcherStatus,
)
from roost.domain.facts import Fact, Node, PodDisruptionBudget
from roost.domain.marks import NodeMark
from roost.domain.moves import MoveState
from roost.domain.pauses import Pause, Pauses
from roost.domain.pods import Pod
from roost.domain.proposals import Consent, Veto
from roost.domain.versions import parse_version
from roost.journal import first_release
from roost.journal.consequences import Breaker, Distrust, Sweep
from roost.journal.decisions import Approved, Decided, Ordered, Vetoed, VetoLifted
from roost.journal.entries import (
    Change,
    Configured,
    Declined,
    Desynced,
    Entry,
    ExecutorLost,
    Lapsed,
    Paused,
    Resumed,
    Retired,
    Round,
)
from roost.journal.redating import redate
from roost.journal.state import Book, OpenMove, OpenOperation, State

_V = TypeVar("_V")


def hastens_sweep(change: Change) -> bool:
    """A new mode does not wait for the next sweep."""
    return not isinstance(change, Round | Upserted | Deleted | Outcome)


def evolve(state: State, entry: Entry) -> None:
    change, book = entry.change, state.book
    if book.sweep.not_before and hastens_sweep(change):
        book.sweep = Sweep(book.sweep.after)
    if (book.sweep.unchanged or book.looks) and not isinstance(change, Round):
        book.sweep = replace(book.sweep, unchanged=0)
        book.looks = {subject: replace(look, stale=True) for subject, look in book.looks.items()}
    if isinstance(change, Desynced) and change.set_back_s:
        redate(book, entry.at, change.set_back_s)
    match change:
        case Upserted():
            _upsert(state, change.fact, entry.at)
        case Deleted():
            _delete(state, change, entry.at)
        case ListStarted() | ListEnded() | Desynced() | WatcherStatus():
            _follow_watcher(state, change)
        case Outcome():
            _note_outcome(state.book, change)
        case Round():
            _fold_round(state, change, entry.at)
        case Retired():
            state.hold_changes = None
            book.operations, book.open, book.held, book.landings = {}, {}, {}, {}
            book.proposals, book.consents, book.orders = {}, {}, {}
        case Approved() | Vetoed() | VetoLifted() | Ordered():
            _note_decision(book, change, entry.at)
        case Declined() | Lapsed():
            pass
        case _:
            _switch_mode(state.book, change)


def _follow_watcher(
    state: State, change: ListStarted | ListEnded | Desynced | WatcherStatus
) -> None:
    match change:
        case ListStarted():
            state.cluster.listed.discard(change.kind)
        case ListEnded():
            state.cluster.listed.add(change.kind)
        case Desynced():
            state.cluster.listed.clear()
        case WatcherStatus():
            state.book.watcher = change
            state.cluster.version = parse_version(change.server_version) or state.cluster.version


def _switch_mode(
    book: Book, change: ExecutorStatus | ExecutorLost | Configured | Paused | Resumed
) -> None:
    match change:
        case ExecutorStatus():
            book.executor = change
            _lift_refusals(book, Remedy.MODE)
        case ExecutorLost():
            book.executor = None
        case Configured():
            book.configuration = change
        case Paused(id=""):
            book.paused = change
        case Paused(by, why, name, at):
            _set_pauses(book, book.pauses.merged(Pauses((Pause(name, by, why, at),))))
        case Resumed(by, _, names, in_cluster):
            _set_pauses(book, book.pauses.lifting(book.pauses.ids if names is None else names, by))
            if not in_cluster:
                book.breaker, book.distrust = Breaker(), Distrust()
        case _:
            assert_never(change)


def _set_pauses(book: Book, pauses: Pauses) -> None:
    book.pauses = pauses
    book.paused = next((Paused(each.by, each.why) for each in pauses.standing), None)


def _note_decision(book: Book, change: Decided, at: float) -> None:
    match change:
        case Approved(names, by, why):
            for name in filter(book.proposals.__contains__, names):
                book.consents.setdefault(name, Consent(name, by, at, why))
        case Vetoed(name, by, for_s, pods, nodes, why):
            _drop_proposal(book, name)
            book.vetoes[name] = Veto(by, at + for_s, pods, nodes, why)
        case VetoLifted(name):
            book.vetoes.pop(name, None)
        case Ordered(order):
            book.orders[order.id] = order


def _drop_proposal(book: Book, name: str) -> None:
    book.proposals.pop(name, None)
    book.consents.pop(name, None)


def _upsert(state: State, fact: Fact, at: float) -> None:
    if isinstance(fact, Pod):
        if state.book.open:
            _follow_pod(state, fact)
    elif isinstance(fact, Node):
        old = state.cluster.of(Node).get(fact.name)
        if old is not None and _became_usable(old, fact):
            state.book.usable_since[fact.name] = at
    elif isinstance(fact, PodDisruptionBudget):
        _lift_refusals(state.book, Remedy.BUDGET, f"{fact.namespace}/")
    state.cluster.put(fact)


def _became_usable(old: Node, new: Node) -> bool:
    # Readiness has its own time in the node's status, which also covers what no watcher saw.
    lifted = {taint.key for taint in old.taints if taint not in new.taints}
    # roost's own soft taints never made the node unusable.
    return (old.cordoned and not new.cordoned) or bool(lifted - set(NodeMark))


def _follow_pod(state: State, pod: Pod) -> None:
    is_new = pod.uid not in state.cluster.pods
    for move in state.book.open.values():
        if move.pod.uid == pod.uid:
            move.old_pod_ends_at = pod.deleted
        elif (
            is_new
            and pod.shape.controller == move.pod.shape.controller is not None
            and (move.move.operation or first_release.takes_as_replacement(move, pod))
        ):
            move.arrivals.append(pod.uid)


def _delete(state: State, change: Deleted, at: float) -> None:
    book = state.book
    if change.kind == "Pod":
        for move in book.open.values():
            if move.pod.uid == change.key:
                move.old_pod_ends_at = at
            elif change.key in move.arrivals:
                move.arrivals.remove(change.key)
    elif change.kind == "Node":
        book.usable_since.pop(change.key, None)
    elif change.kind == "PodDisruptionBudget":
        _lift_refusals(book, Remedy.BUDGET, change.key.partition("/")[0] + "/")
    state.cluster.remove(change.kind, change.key)


def _lift_refusals(book: Book, changed: Remedy, prefix: str = "") -> None:
    """The fact that blocked these workloads has changed, so they need not wait any longer."""
    for workload, refusal in list(book.refusals.items()):
        if refusal.lifted_by is changed and workload.startswith(prefix):
            del book.refusals[workload]


def _note_outcome(book: Book, outcome: Outcome) -> None:
    sender = book.sender_of(outcome.move)
    if sender is None or (sender.outcome and sender.outcome.result is Result.EVICTED):
        return
    sender.outcome = outcome
    if outcome.evicted_at is not None and (eviction := book.evictions.get(outcome.move)):
        # Limits count from the latest time that it can have happened, so that they err slow.
        book.evictions[outcome.move] = replace(eviction, at=outcome.evicted_at + CLOCK_ERROR_S)


def _fold_round(state: State, round_: Round, at: float) -> None:
    book, consequences = state.book, round_.consequences
    holds = dict.fromkeys(round_.released) | {hold.uid: hold for hold in round_.held}
    _merge(book.held, holds)
    if state.hold_changes is not None:
        state.hold_changes.update(holds)
    if consequences is None:
        first_release.fold_round(state, round_, at)
        return
    _fold_operations(book, round_, at)
    for transition in round_.transitions:
        move = book.open.pop(transition.move)
        if not transition.state.ends:
            evicted_at = at if transition.state is MoveState.EVICTED else None
            book.open[transition.move] = replace(
                move, state=transition.state, evicted_at=evicted_at
            )
    for opened in round_.opened:
        pod, specs = state.cluster.pods[opened.command.pod_uid], consequences.owner_specs[opened.id]
        book.open[opened.id] = OpenMove(opened, pod, owner_specs=specs)
    _merge(book.evictions, consequences.evictions)
    _merge(book.failures, consequences.failures)
    _merge(book.refusals, consequences.refusals)
    _merge(book.landings, consequences.landings)
    book.breaker = consequences.breaker or book.breaker
    _merge(book.upsets, consequences.upsets)
    _merge(book.looks, round_.looks)
    _merge(book.vetoes, consequences.vetoes)
    _merge(book.stays, consequences.stays)
    _merge(book.orders, dict.fromkeys(answer.order for answer in round_.answered))
    for closed in round_.closed:
        _drop_proposal(book, closed.proposal)
    book.proposals.update((proposal.id, proposal) for proposal in round_.proposed)
    book.distrust, book.sweep = consequences.distrust or book.distrust, round_.sweep or book.sweep


def _fold_operations(book: Book, round_: Round, at: float) -> None:
    for operation in round_.started:
        book.operations[operation.id] = OpenOperation(operation, at)
    for step in round_.steps:
        was = book.operations[step.operation]
        book.operations[step.operation] = OpenOperation(
            was.operation, at, step.step, step.state, step.command, None, step.failure, was.surge
        )
    for move in round_.opened:
        if move.surge_until is not None:
            book.operations[move.operation].surge = move
    for ended in round_.ended:
        del book.operations[ended.operation]


def _merge(mapping: dict[str, _V], changes: Mapping[str, _V | None]) -> None:
    for key, value in changes.items():
        if value is None:
            mapping.pop(key, None)
        else:
            mapping[key] = value
