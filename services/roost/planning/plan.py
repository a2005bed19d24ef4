"""Every move until the cluster is at rest, found by the same search that `decide` runs."""

from collections.abc import Iterable, Iterator

from msgspec import field

from roost.domain.blockers import BlockerView, Cause
from roost.domain.moves import Hold
from roost.domain.pods import Pod
from roost.domain.value import Value
from roost.journal.state import State
from roost.planning.operations import new_id, rehearsing
from roost.planning.rehearsal import Choice
from roost.planning.search.passes import moves_to_rest
from roost.planning.unchecked import unchecked
from roost.safety.clock import Clock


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
    operation: str
    """Moves that belong together share it. It means nothing outside this plan."""
    surge: bool
    downtime: bool
    downtime_advice: str | None


class HeldPod(Value, frozen=True):
    namespace: str
    pod: str
    reason: str
    detail: str
    node: str | None
    strategy: str
    workload: str
    blocker: BlockerView | None


class Plan(Value, frozen=True):
    moves: list[PlannedMove]
    held: list[HeldPod]
    unchecked: list[str]
    """Checks that could not be made, because the input has no object of their kind."""
    notes: list[str]
    """What the forecasts rest on that is less than sure."""


def plan(state: State, now: float) -> Plan:
    with rehearsing(state, Clock(now)) as rehearsal:
        choices, holds = moves_to_rest(rehearsal)
    held = sorted(map(_held, holds), key=lambda each: (each.namespace, each.pod))
    pods = [each.wish.pod for each in choices] + [state.cluster.pods[hold.uid] for hold in holds]
    notes = list(_notes(state, now, pods))
    return Plan(list(map(_planned, choices)), held, unchecked(state.cluster), notes)


def _notes(state: State, now: float, pods: Iterable[Pod]) -> Iterator[str]:
    book = state.book
    for name in sorted({pod.shape.scheduler_name for pod in pods}):
        if (profile := book.configuration.scheduler.profile(name)) and profile.guessed:
            yield (
                f"The weights of {name} are not published. roost takes it for the default "
                "scheduler with MostAllocated, and trusts that less after a missed move."
            )
    if now < book.distrust.until:
        yield f"Nothing is steered, as {Cause.NOMINATIONS_IGNORED().detail}."


def _held(hold: Hold) -> HeldPod:
    why, view = (hold.reason, hold.detail), hold.blocker.view if hold.blocker else None
    return HeldPod(hold.namespace, hold.pod, *why, hold.node, hold.strategy, hold.workload, view)


def _planned(choice: Choice) -> PlannedMove:
    (pod, workload, strategy, why), forecast = choice.wish, choice.forecast
    return PlannedMove(
        pod.namespace,
        pod.name,
        pod.node,
        choice.to,
        strategy.name,
        workload,
        why,
        forecast.chance,
        forecast.steer,
        new_id(pod.uid, pod.node, choice.to),
        choice.surge,
        bool(choice.downtime),
        choice.downtime or None,
    )
