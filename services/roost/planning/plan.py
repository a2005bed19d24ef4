"""Every move until the cluster is at rest, found by the same search that `decide` runs."""

from collections.abc import Iterable, Iterator

from msgspec import field
from msgspec.structs import replace

from roost.domain.aside import SetAsideObject
from roost.domain.blockers import Blocker, BlockerView, Cause
from roost.domain.drains import DrainReport
from roost.domain.facts import Node, set_aside_object
from roost.domain.marks import Marking
from roost.domain.moves import Hold
from roost.domain.pods import Pod
from roost.domain.quantities import CPU, MEMORY
from roost.domain.value import Value
from roost.journal.state import State
from roost.planning.clearing.consolidation import price_of
from roost.planning.clearing.drains import find_drain, refusal_of
from roost.planning.clearing.plans import Playout
from roost.planning.operations import rehearsing
from roost.planning.unchecked import unchecked
from roost.planning.wishes import Choice
from roost.policy.model import Consolidate
from roost.safety.clock import Clock


class HeldPod(Value, frozen=True, omit_defaults=False):
    namespace: str
    pod: str
    reason: str
    detail: str
    node: str | None
    strategy: str
    workload: str
    blocker: BlockerView | None
    to: str | None = None
    would_move: bool = False
    """Only the mode or the pace of a running roost holds it."""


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
    hold: HeldPod | None = None
    """Why a running roost does not begin it now. `explain.plan_view` fills it in."""


class FreedNode(Value, frozen=True):
    node: str
    millicpu: int
    memory: int
    gpus: int
    price: float | None


class PinnedNode(Value, frozen=True):
    """`namespace` and `pod` are null where the node itself is the cause."""

    node: str
    namespace: str | None
    pod: str | None
    detail: str
    blocker: BlockerView


class SeatedPod(Value, frozen=True):
    namespace: str
    pod: str
    node: str


class Plan(Value, frozen=True):
    moves: list[PlannedMove]
    held: list[HeldPod]
    unchecked: list[str]
    """Checks that could not be made, because the input has no object of their kind."""
    notes: list[str]
    """What the forecasts rest on that is less than sure."""
    emptied: list[str]
    freed: list[FreedNode]
    """What each of the `emptied` has."""
    pinned: list[PinnedNode]
    """The nodes that a drain or Consolidate cannot empty."""
    seated: list[SeatedPod]
    set_aside: list[SetAsideObject]


def plan(state: State, now: float) -> Plan:
    return plan_from(play(state, now), state, now)


def plan_from(played: Playout, state: State, now: float) -> Plan:
    nodes = state.cluster.of(Node)
    held = sorted(
        map(_held_pod, played.holds.values()), key=lambda each: (each.namespace, each.pod)
    )
    pods = [choice.wish.pod for _, choice in played.moves]
    pods += [state.cluster.pods[uid] for uid in played.holds]
    found = state.book.configuration.policy.first(Consolidate)
    emptied = sorted(played.emptied)
    return Plan(
        [_planned(operation, choice) for operation, choice in played.moves],
        held,
        unchecked(state.cluster),
        [*_notes(state, now, pods), *_later_passes(played, state)],
        emptied,
        [_freed(nodes[name], found[0] if found else Consolidate()) for name in emptied],
        [_pinned(node, *pin) for node, pin in sorted(played.pins.items())],
        [SeatedPod(pod.namespace, pod.name, node) for pod, node in played.seated],
        _set_aside(state),
    )


def freed_by_steering(state: State, now: float, planned: Plan) -> int:
    """How many more nodes Consolidate would free with `--steer`. It costs a second plan."""
    book = state.book
    settings, policy = book.configuration.settings, book.configuration.policy
    if book.steers or not policy.first(Consolidate):
        return 0
    steering = replace(book.configuration, settings=replace(settings, steer=True))
    other = replace(book, configuration=steering, executor=None, watcher=None)
    return max(len(play(State(state.cluster, other), now).emptied) - len(planned.emptied), 0)


def refusal_of_drain(state: State, now: float, marking: Marking) -> DrainReport | None:
    with rehearsing(state, Clock(now)) as rehearsal:
        finding = find_drain(marking, rehearsal)
    return None if finding.clearance else refusal_of(finding, state)


def play(state: State, now: float) -> Playout:
    with rehearsing(state, Clock(now)) as rehearsal:
        (played := Playout(rehearsal)).run()
    return played


def _pinned(node: str, pod: Pod | None, blocker: Blocker) -> PinnedNode:
    namespace, name = (pod.namespace, pod.name) if pod else (None, None)
    return PinnedNode(node, namespace, name, blocker.detail, blocker.view)


def _freed(node: Node, rule: Consolidate) -> FreedNode:
    has = node.allocatable
    gpus = sum(amount for name, amount in has.items() if name.endswith("/gpu"))
    return FreedNode(node.name, has.get(CPU, 0), has.get(MEMORY, 0), gpus, price_of(node, rule))


def _set_aside(state: State) -> list[SetAsideObject]:
    aside = state.cluster.aside
    found = (set_aside_object(fact) for kind in aside for fact in aside[kind].values())
    return sorted(found, key=lambda each: each.title)


def _notes(state: State, now: float, pods: Iterable[Pod]) -> Iterator[str]:
    book = state.book
    for name in sorted({pod.shape.scheduler_name for pod in pods}):
        if (profile := book.configuration.scheduler.profile(name)) and profile.guessed:
            yield (
                f"The weights of {name} are not published. roost takes it for the default "
                "scheduler with MostAllocated, and trusts that less after a missed move."
            )
    if now < book.distrust.until:
        where = f" in {book.distrust.namespace}" if book.distrust.namespace else ""
        yield f"Nothing is steered{where}, as {Cause.NOMINATIONS_IGNORED().detail}."


def _later_passes(played: Playout, state: State) -> Iterator[str]:
    """A plan's clock stands still, so it never sees the end of a node's rest."""
    if not state.book.steers and any(
        why.cause is Cause.RECEIVES for _, why in played.pins.values()
    ):
        yield (
            "This is Consolidate's first pass. The nodes that take pods are left alone for an "
            "hour; a running roost may then free some of them too, by moving those pods again."
        )


def _held_pod(hold: Hold) -> HeldPod:
    why, view = (hold.reason, hold.detail), hold.blocker.view if hold.blocker else None
    return HeldPod(hold.namespace, hold.pod, *why, hold.node, hold.strategy, hold.workload, view)


def _planned(operation: str, choice: Choice) -> PlannedMove:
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
        operation,
        choice.surge,
        bool(choice.downtime),
        choice.downtime or None,
    )
