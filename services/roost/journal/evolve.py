"""Fold one journal entry into the state.

This reads only the state and the entry, and never decides anything again, so a newer planner
opens an older journal. It changes the state in place: a copy for each entry would cost too much.
"""

from typing import assert_never

from roost.domain.events import (
    Deleted,
    ExecutorStatus,
    ListEnded,
    ListStarted,
    Outcome,
    Upserted,
    WatcherStatus,
)
from roost.domain.facts import Fact, Node, PodDisruptionBudget
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.domain.versions import parse_version
from roost.journal import bookkeeping
from roost.journal.entries import (
    Configured,
    Declined,
    Desynced,
    Entry,
    ExecutorLost,
    Paused,
    Resumed,
    Retired,
    Round,
)
from roost.journal.state import Book, Breaker, State
from roost.scheduling.cluster import Cluster

_BUDGET_REASONS = (Reason.BUDGET, Reason.OVERLAPPING_BUDGETS)
_MODE_REASONS = (Reason.DRY_RUN, Reason.PAUSED, Reason.WINDOW)


def evolve(state: State, entry: Entry) -> None:
    change = entry.change
    match change:
        case Upserted():
            _upsert(state, change.fact, entry.at)
        case Deleted():
            _delete(state, change, entry.at)
        case ListStarted() | ListEnded() | Desynced() | WatcherStatus():
            _follow_watcher(state, change)
        case Outcome():
            bookkeeping.record_outcome(state.book, change)
        case Round():
            bookkeeping.record_round(state, change, entry.at)
        case Retired():
            state.book.open, state.book.held, state.book.landings = {}, {}, {}
        case Declined():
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
            follow_version(state.cluster, change.server_version)


def follow_version(cluster: Cluster, server_version: str) -> None:
    cluster.version = parse_version(server_version) or cluster.version


def _switch_mode(
    book: Book, change: ExecutorStatus | ExecutorLost | Configured | Paused | Resumed
) -> None:
    match change:
        case ExecutorStatus():
            book.executor = change
            _lift_refusals(book, _MODE_REASONS)
        case ExecutorLost():
            book.executor = None
        case Configured():
            book.configuration = change
        case Paused():
            book.paused = change
        case Resumed():
            book.paused = None
            book.breaker = Breaker()
        case _:
            assert_never(change)


def _upsert(state: State, fact: Fact, at: float) -> None:
    if isinstance(fact, Pod):
        if state.book.open:
            _follow_pod(state, fact)
    elif isinstance(fact, Node):
        old = state.cluster.of(Node).get(fact.name)
        if old is not None and _became_usable(old, fact):
            state.book.usable_since[fact.name] = at
    elif isinstance(fact, PodDisruptionBudget):
        _lift_refusals(state.book, _BUDGET_REASONS, f"{fact.namespace}/")
    state.cluster.put(fact)


def _became_usable(old: Node, new: Node) -> bool:
    # Readiness has its own time in the node's status, which also covers what no watcher saw.
    return (old.cordoned and not new.cordoned) or not set(old.taints) <= set(new.taints)


def _follow_pod(state: State, pod: Pod) -> None:
    is_new = pod.uid not in state.cluster.pods
    for move in state.book.open.values():
        if move.pod.uid == pod.uid:
            move.old_pod_ends_at = pod.deleted
        elif is_new and move.replacement is None and _replaces(pod, move.pod):
            move.replacement = pod.uid


def _replaces(new: Pod, old: Pod) -> bool:
    controller = old.shape.controller
    return (
        controller is not None
        and new.shape.controller == controller
        and (controller.kind != "StatefulSet" or new.name == old.name)
    )


def _delete(state: State, change: Deleted, at: float) -> None:
    book = state.book
    if change.kind == "Pod":
        for move in book.open.values():
            if move.pod.uid == change.key:
                move.old_pod_ends_at = at
            elif move.replacement == change.key:
                move.replacement = None
    elif change.kind == "Node":
        book.usable_since.pop(change.key, None)
    elif change.kind == "PodDisruptionBudget":
        _lift_refusals(book, _BUDGET_REASONS, change.key.partition("/")[0] + "/")
    state.cluster.remove(change.kind, change.key)


def _lift_refusals(book: Book, reasons: tuple[Reason, ...], prefix: str = "") -> None:
    """The fact that blocked these workloads has changed, so they need not wait any longer."""
    for workload, refusal in list(book.refusals.items()):
        if refusal.reason in reasons and workload.startswith(prefix):
            del book.refusals[workload]
