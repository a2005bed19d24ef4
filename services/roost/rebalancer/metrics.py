"""The rebalancer's Prometheus metrics. Labels are clusters, reasons and ends, never pods.

The one exception is bounded: a few objects that are set aside are named.
"""

from collections.abc import Iterable

from prometheus_client import Counter, Gauge, Histogram

from roost.domain.aside import SetAsideObject
from roost.domain.drains import DRAIN
from roost.domain.moves import MoveState
from roost.domain.reasons import Reason
from roost.journal.surge_steps import SurgeStep
from roost.policy.model import Consolidate, MakeRoom
from roost.store.reports import EndedOperation, Mode, OperationEnd, Status

_CLUSTER = ["cluster"]
_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_ENDS = [state for state in MoveState if state.ends]
_SURGE_STEPS = [MoveState.RELEASED, *SurgeStep]
_EMPTYING = DRAIN, Consolidate.__name__

MISPLACED = Gauge("roost_misplaced_pods", "Pods that are held or being moved.", _CLUSTER)
HELD = Gauge("roost_held_pods", "Misplaced pods that stay, by reason.", [*_CLUSTER, "reason"])
OPEN_MOVES = Gauge("roost_open_moves", "Moves that have not ended.", _CLUSTER)
LAG = Gauge("roost_lag_messages", "Messages on the bus that are still to be read.", _CLUSTER)
FRESH = Gauge("roost_cluster_fresh", "1 while the picture is good enough to decide on.", _CLUSTER)
PAUSED = Gauge("roost_cluster_paused", "1 while paused, at the hub or in the cluster.", _CLUSTER)
BREAKER = Gauge(
    "roost_breaker_open", "1 while failed moves stop the cluster or a namespace.", _CLUSTER
)
STEERING_DOWN = Gauge("roost_steering_down", "1 while nominations are being ignored.", _CLUSTER)
SETTINGS_REJECTED = Gauge("roost_settings_rejected", "1 while its settings are bad.", _CLUSTER)
BRAKED = Gauge("roost_cluster_braked", "1 while too many nodes are not Ready.", _CLUSTER)
NAME_CLASH = Gauge("roost_cluster_name_clash", "1 while two clusters use this name.", _CLUSTER)
RELEASED = Gauge("roost_released_pods", "Pods out of their ReplicaSet for a surge.", _CLUSTER)
OVERDUE = Gauge("roost_overdue_releases", "Released pods that are past their deadline.", _CLUSTER)
OVERDUE_MARKS = Gauge("roost_overdue_marks", "Nodes marked past their operation.", _CLUSTER)
DUE = Gauge("roost_due_pods", "Pods being moved, or waiting only for their turn.", _CLUSTER)
SET_ASIDE = Gauge("roost_set_aside_objects", "Objects that are set aside.", [*_CLUSTER, "kind"])
SET_ASIDE_NAMED = Gauge(
    "roost_set_aside_object_info",
    "1 for each of a few objects that are set aside.",
    [*_CLUSTER, "kind", "namespace", "name"],
)
OPERATIONS = Counter(
    "roost_operations", "Operations on whole nodes that ended.", [*_CLUSTER, "strategy", "end"]
)
EMPTIED = Counter("roost_nodes_emptied", "Nodes that were emptied.", [*_CLUSTER, "strategy"])
SURGE_STEPS = Counter("roost_surge_steps", "Steps that only surges have.", [*_CLUSTER, "step"])
UNREPLACED = Counter("roost_unreplaced_pods", "Evicted pods whose move got stuck.", _CLUSTER)
MOVES = Counter("roost_moves", "Moves that ended, by their end.", [*_CLUSTER, "end"])
UNDECODABLE = Counter("roost_undecodable_messages", "Messages that were set aside.", _CLUSTER)
ENTRIES = Counter("roost_journal_entries", "Entries added to the journal.", _CLUSTER)
RESYNCS = Counter("roost_resyncs", "Full lists asked of the watcher.", _CLUSTER)
FAILURES = Counter("roost_cluster_failures", "Times a cluster's state was loaded anew.", _CLUSTER)
REACTION = Histogram(
    "roost_reaction_seconds", "From reading a change to sending its command.", buckets=_SECONDS
)
ROUND = Histogram("roost_round_seconds", "CPU time of one planning round.", buckets=_SECONDS)

_STATUS_GAUGES = (
    MISPLACED,
    OPEN_MOVES,
    DUE,
    RELEASED,
    OVERDUE,
    OVERDUE_MARKS,
    LAG,
    FRESH,
    PAUSED,
    BREAKER,
    STEERING_DOWN,
    NAME_CLASH,
    SETTINGS_REJECTED,
    BRAKED,
)
_set_aside_shown: dict[str, dict[tuple[Gauge, tuple[str, ...]], int]] = {}


def start(cluster: str) -> None:
    """Counters begin at zero, so that `increase` sees their first step."""
    FRESH.labels(cluster).set(0)
    for counter in (UNDECODABLE, ENTRIES, RESYNCS, FAILURES, UNREPLACED):
        counter.labels(cluster)
    for end in _ENDS:
        MOVES.labels(cluster, end.value)
    for step in _SURGE_STEPS:
        SURGE_STEPS.labels(cluster, step.value)
    for strategy in _EMPTYING:
        EMPTIED.labels(cluster, strategy)
    for strategy in *_EMPTYING, MakeRoom.__name__:
        for ending in OperationEnd:
            if strategy == DRAIN or ending is not OperationEnd.BLOCKED:
                OPERATIONS.labels(cluster, strategy, ending.value)


def count_operation(cluster: str, ended: EndedOperation) -> None:
    OPERATIONS.labels(cluster, ended.strategy, ended.end).inc()
    if ended.emptied:
        EMPTIED.labels(cluster, ended.strategy).inc(len(ended.emptied))


def count_step(cluster: str, step: str, *, evicted: bool) -> None:
    """A stuck surge evicted nothing, so its workload is not a replica short."""
    if step in _ENDS:
        MOVES.labels(cluster, step).inc()
    elif step in _SURGE_STEPS:
        SURGE_STEPS.labels(cluster, step).inc()
    if step == MoveState.STUCK and evicted:
        UNREPLACED.labels(cluster).inc()


def show(cluster: str, status: Status, before: Status | None) -> None:
    if status.mode is Mode.RETIRED:
        forget(cluster)
        return
    MISPLACED.labels(cluster).set(status.misplaced)
    OPEN_MOVES.labels(cluster).set(status.moving)
    DUE.labels(cluster).set(status.due)
    # One series is always there, so that "none" can be told from "not scraped".
    _show_set_aside(cluster, {"Pod": 0} | status.set_aside, status.set_aside_named)
    RELEASED.labels(cluster).set(status.released)
    OVERDUE.labels(cluster).set(status.overdue)
    OVERDUE_MARKS.labels(cluster).set(status.overdue_marks)
    LAG.labels(cluster).set(status.lag)
    FRESH.labels(cluster).set(status.waiting is None)
    PAUSED.labels(cluster).set(status.mode is Mode.PAUSED)
    BREAKER.labels(cluster).set(status.breaker_open)
    STEERING_DOWN.labels(cluster).set(status.steering_down)
    NAME_CLASH.labels(cluster).set(status.refused_uid is not None)
    codes = {note.code for note in status.notes}
    SETTINGS_REJECTED.labels(cluster).set("settings-rejected" in codes)
    BRAKED.labels(cluster).set("braked" in codes)
    for reason in {*status.held, *(before.held if before else ())}:
        HELD.labels(cluster, reason).set(status.held.get(reason, 0))


def _show_set_aside(cluster: str, counts: dict[str, int], named: Iterable[SetAsideObject]) -> None:
    wanted: dict[tuple[Gauge, tuple[str, ...]], int] = {
        (SET_ASIDE_NAMED, (each.kind, each.namespace or "", each.name)): 1 for each in named
    }
    wanted |= {(SET_ASIDE, (kind,)): count for kind, count in counts.items()}
    for gauge, labels in _set_aside_shown.pop(cluster, {}).keys() - wanted:
        gauge.remove(cluster, *labels)
    for (gauge, labels), value in wanted.items():
        gauge.labels(cluster, *labels).set(value)
    if wanted:
        _set_aside_shown[cluster] = wanted


def forget(cluster: str) -> None:
    """Another rebalancer reports this cluster now, and sums must not count it twice."""
    _show_set_aside(cluster, {}, ())
    for gauge in _STATUS_GAUGES:
        gauge.remove(cluster)
    for reason in (*Reason, "other"):
        HELD.remove(cluster, reason)
