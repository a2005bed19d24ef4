"""The executor's Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

from roost.domain.commands import Evict
from roost.domain.events import Outcome, Result

MAX_PLACES = 1_000
"""Pairs of a namespace and a node that get their own series. Later ones count as `other`."""

ACTING = Gauge("roost_executor_acting", "1 in the executor that acts, 0 in a standby.")
PAUSED = Gauge("roost_executor_paused", "1 while the in-cluster switch is set.")
STEERING = Gauge("roost_executor_steering", "1 while the probe reaches the steering webhook.")
COMMAND_SECONDS = Histogram("roost_executor_command_seconds", "From a command to its outcome.")
GATES_LIFTED = Counter("roost_executor_gates_lifted", "Scheduling gates lifted.", ["how"])
TAKEN_BACK = Counter("roost_executor_releases_undone", "Releases undone without the hub.")
MARKS_LIFTED = Counter("roost_executor_marks_lifted", "Overdue marks lifted without the hub.")
EVENTS_DROPPED = Counter("roost_executor_events_dropped", "Kubernetes Events not recorded.")
OUTCOMES = Counter("roost_executor_outcomes", "Commands answered.", ["result", "reason"])
_EVICTED = Counter(
    "descheduler_pods_evicted",
    "Evictions, under descheduler's name and labels.",
    ["result", "strategy", "profile", "namespace", "node"],
)

_RESULTS = {
    Result.EVICTED: "success",
    Result.IN_BACKGROUND: "background",
    Result.REFUSED: "error",
    Result.UNKNOWN: "error",
}
_places: set[tuple[str, str]] = set()


def count_eviction(command: Evict, outcome: Outcome) -> None:
    if outcome.result not in _RESULTS:
        return
    place = (command.namespace, command.from_node or "")
    if len(_places) < MAX_PLACES:
        _places.add(place)
    place = place if place in _places else ("other", "other")
    _EVICTED.labels(_RESULTS[outcome.result], command.strategy, command.profile, *place).inc()
