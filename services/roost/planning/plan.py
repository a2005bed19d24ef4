"""Every move until the cluster is at rest, found by the same search that `decide` runs."""

from collections import Counter

from msgspec import field
from msgspec.structs import replace

from roost.domain.pods import PodHealth
from roost.domain.value import Value
from roost.journal.state import State
from roost.planning.forecast.bookings import STARTING
from roost.planning.search import Choice, Search
from roost.planning.trial import Trial
from roost.planning.unchecked import unchecked
from roost.safety.clock import Clock

_MOST_MOVES_OF_A_POD = 10
"""Falling penalties already end a plan. This ends it even if a strategy is at fault."""


class PlannedMove(Value, frozen=True, omit_defaults=False):
    namespace: str
    pod: str
    source: str | None = field(name="from")
    to: str | None
    strategy: str
    workload: str
    why: str
    confidence: float
    steered: bool


class HeldPod(Value, frozen=True):
    namespace: str
    pod: str
    reason: str
    detail: str
    node: str | None
    strategy: str
    workload: str


class Plan(Value, frozen=True):
    moves: list[PlannedMove]
    held: list[HeldPod]
    unchecked: list[str]
    """Checks that could not be made, because the input has no object of their kind."""


def plan(state: State, now: float) -> Plan:
    book = state.book
    steering = book.configuration.settings.steer or bool(book.executor and book.executor.steering)
    moves: list[PlannedMove] = []
    times_moved: Counter[str] = Counter()
    with Trial(state.cluster) as trial:
        search = Search(state, Clock(now), trial, steering)
        at_rest = False
        while not at_rest:
            at_rest = True
            for choice in search.choices():
                at_rest = False
                moves.append(_planned(choice))
                land(choice, search, trial, now)
                times_moved[choice.pod.uid] += 1
                if choice.clean_up or times_moved[choice.pod.uid] >= _MOST_MOVES_OF_A_POD:
                    search.spared.add(choice.pod.uid)
    held = [
        HeldPod(h.namespace, h.pod, h.reason, h.detail, h.node, h.strategy, h.workload)
        for h in sorted(search.holds.values(), key=lambda hold: (hold.namespace, hold.pod))
    ]
    return Plan(moves, held, unchecked(state.cluster))


def land(choice: Choice, search: Search, trial: Trial, now: float) -> None:
    """Go straight to the end of a move. The replacement keeps the old pod's name and UID."""
    pod = choice.pod
    if choice.clean_up and not pod.health.ready:
        trial.set(pod.uid, None)
        if not pod.finished:
            search.busy.add(choice.workload)
        return
    node = next(iter(choice.forecast.landings), None)
    health = PodHealth(started_after_s=0) if node else STARTING
    trial.set(pod.uid, replace(pod, node=node, health=health, created=int(now)))


def _planned(choice: Choice) -> PlannedMove:
    pod, forecast = choice.pod, choice.forecast
    return PlannedMove(
        pod.namespace,
        pod.name,
        pod.node,
        choice.to,
        choice.rule.strategy.name,
        choice.workload,
        choice.why,
        forecast.chance,
        forecast.steer,
    )
