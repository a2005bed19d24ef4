"""Why one pod stays or moves, node by node."""

from collections.abc import Iterator
from contextlib import nullcontext

from roost.domain.blockers import BlockerView
from roost.domain.drains import DRAIN
from roost.domain.errors import InputError
from roost.domain.marks import Marking
from roost.domain.moves import Move, way_sentence
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.domain.value import Value
from roost.explain.cures import cure_for, drain_cure
from roost.explain.node_pools import supply_advice
from roost.explain.shortfall import shortfall
from roost.explain.surges import Surge, surge_of, surge_verdict
from roost.explain.whole_nodes import (
    awaited,
    awaited_verdict,
    marking_for,
    seat_verdict,
    why_not_emptied,
)
from roost.journal.state import State
from roost.planning.clearing.clearance import trying
from roost.planning.operations import rehearsing
from roost.planning.plan import HeldPod, Plan, PlannedMove, held_pod, plan
from roost.planning.trial import supposing
from roost.planning.unchecked import no_all_clear
from roost.planning.ways import Ways
from roost.safety.clock import Clock
from roost.safety.owners import owners_of, workload_key
from roost.safety.replacement import as_replaced
from roost.scheduling.cluster import Cluster
from roost.scheduling.placement import Placement
from roost.scheduling.scheduler import Scheduler

_KIND_ALIASES = {
    "po": "pod",
    "deploy": "deployment",
    "rs": "replicaset",
    "sts": "statefulset",
    "ds": "daemonset",
    "rc": "replicationcontroller",
}


class NodeVerdict(Value, frozen=True):
    name: str
    fits: bool
    refused_by: list[str]
    refusals: dict[str, str]
    """Each refusing plugin's reason."""
    scores: dict[str, int]
    total: int | None
    current: bool
    winner: bool


class Explanation(Value, frozen=True):
    namespace: str
    pod: str
    node: str | None
    workload: str
    action: str
    """move, moving, hold, stay or, for an unbound pod, schedule."""
    verdict: str
    reason: str | None
    to: str | None
    advice: list[str]
    """What would have to change for the pod to move."""
    nodes: list[NodeVerdict]
    """Best first."""
    unchecked: list[str]
    blocker: BlockerView | None
    surge: bool
    """Its move starts the replacement first, or it is that replacement."""
    downtime: bool
    downtime_advice: str | None


def explain(state: State, now: float, target: str) -> Explanation:
    """`target` is `namespace/pod`, `namespace/workload` or `namespace/kind/name`."""
    pods = find_pods(state.cluster, target)
    whole = plan(state, now)
    pod, move, held = _most_telling(pods, whole)
    surge = surge_of(state, pod)
    waiting = None if surge or _open_move(state, pod) else awaited(state, pod)
    if surge or waiting:
        move = held = None
    if waiting and waiting.hold:
        held = held_pod(waiting.hold)
    surges, downtime = (True, None) if surge else _way(state, pod, move)
    beside = surges or bool(held and _must_surge(state, pod))
    marking = marking_for(state, pod, cause.strategy, whole) if (cause := move or held) else None
    placement = (
        _placement_in(surge, state) if surge else _placement(state, now, pod, beside, marking)
    )
    nodes = _node_verdicts(state.cluster, pod, placement)
    if surge:
        action, verdict, to = "moving", surge_verdict(surge, pod, now), surge.to
    elif waiting:
        action, verdict, to = awaited_verdict(waiting, pod)
    else:
        action, verdict, to = _verdict(state, pod, move, held, placement, whole)
        verdict = f"{verdict} {way_sentence(surges, downtime)}".rstrip()
    advice = [_cure(held)] if held else []
    if (
        held
        and held.reason in (Reason.NO_ROOM, Reason.NOT_BETTER, Reason.CLASH)
        and (short := shortfall(state, now, pod, held.strategy, whole.moves, beside=beside))
    ):
        verdict += _who_comes_first(short.node, nodes, whole)
        advice += short.advice
    if action != "move" and not surge:
        advice += _unmet_wishes(state.cluster, pod)
    return Explanation(
        pod.namespace,
        pod.name,
        pod.node,
        workload_key(pod, owners_of(state.cluster, pod)),
        action,
        verdict,
        held.reason if held else None,
        to,
        advice,
        nodes,
        whole.unchecked,
        held.blocker if held else None,
        surges,
        downtime is not None,
        downtime,
    )


def _cure(held: HeldPod) -> str:
    if held.strategy == DRAIN and held.blocker:
        return drain_cure(held.reason, held.blocker.cause)
    return cure_for(held.reason, held.blocker)


def find_pods(cluster: Cluster, target: str) -> list[Pod]:
    parts = target.strip().split("/")
    if len(parts) == 1:
        parts.insert(0, "default")
    if len(parts) > 3 or not all(parts):
        raise InputError(f"{target!r} names no pod; write NAMESPACE/POD or NAMESPACE/WORKLOAD")
    namespace, *kinds, name = parts
    pods = cluster.in_namespace(Pod, namespace)
    kind = kinds[0].lower().partition(".")[0] if kinds else None
    kind = kind and _KIND_ALIASES.get(kind, kind.removesuffix("s"))
    if kind in (None, "pod") and (named := [pod for pod in pods if pod.name == name]):
        return named
    by_kind: dict[str, list[Pod]] = {}
    for pod in pods:
        for owner_kind, owner_name in set(_owner_names(cluster, pod)):
            if owner_name == name and kind in (None, owner_kind.lower()):
                by_kind.setdefault(owner_kind, []).append(pod)
    if not by_kind:
        raise InputError(f"namespace {namespace} has no pod or workload {name}; check both names")
    if len({tuple(pod.uid for pod in found) for found in by_kind.values()}) > 1:
        choices = " or ".join(f"{namespace}/{kind}/{name}" for kind in sorted(by_kind))
        raise InputError(f"{target} names several workloads; write {choices}")
    return by_kind[min(by_kind)]


def _owner_names(cluster: Cluster, pod: Pod) -> Iterator[tuple[str, str]]:
    owners = owners_of(cluster, pod)
    references = [pod.controller, *(owner.controller for owner in owners)]
    yield from ((reference.kind, reference.name) for reference in references if reference)
    if pod.controller:
        _, kind, name = workload_key(pod, owners).split("/", 2)
        yield kind, name


def _most_telling(pods: list[Pod], whole: Plan) -> tuple[Pod, PlannedMove | None, HeldPod | None]:
    """Of a workload's pods: a released one, else the first to move, be seated or be held."""
    if released := [pod for pod in pods if pod.released and pod.active]:
        return released[0], None, None
    named = {(pod.namespace, pod.name): pod for pod in pods}
    for move in whole.moves:
        if pod := named.get((move.namespace, move.pod)):
            return pod, move, None
    for seat in whole.seated:
        if pod := named.get((seat.namespace, seat.pod)):
            return pod, None, None
    for held in whole.held:
        if pod := named.get((held.namespace, held.pod)):
            return pod, None, held
    return min(pods, key=lambda pod: (not pod.active, pod.node is not None)), None, None


def _open_move(state: State, pod: Pod) -> Move | None:
    return next((each.move for each in state.book.open.values() if each.pod.uid == pod.uid), None)


def _way(state: State, pod: Pod, planned: PlannedMove | None) -> tuple[bool, str | None]:
    """Whether its move surges, and how to avoid the downtime if it has any."""
    if move := _open_move(state, pod):
        return move.surge_until is not None, move.downtime or None
    return (planned.surge, planned.downtime_advice) if planned else (False, None)


def _must_surge(state: State, pod: Pod) -> bool:
    ways = Ways(state)
    return ways.surges(pod) and ways.against_evicting_first(pod) is not None


def _placement_in(surge: Surge, state: State) -> Placement:
    """The replacement's, which would otherwise be weighed against itself."""
    scheduler, new = Scheduler(state.cluster, state.book.configuration.scheduler), surge.new
    with supposing(state.cluster, {new.uid: None} if new else {}):
        return scheduler.place((new or (surge.move.pod if surge.move else surge.old)).shape)


def _placement(
    state: State, now: float, pod: Pod, beside: bool, marking: Marking | None
) -> Placement:
    """`beside` leaves the old pod running, as a surge does."""
    scheduler = Scheduler(state.cluster, state.book.configuration.scheduler)
    if pod.node is None:
        return scheduler.place(pod.shape, uid=pod.uid, nominated_node=pod.nominated_node)
    with (
        nullcontext() if _open_move(state, pod) else rehearsing(state, Clock(now)),
        trying(state.cluster, marking) if marking else nullcontext(),
        supposing(state.cluster, {} if beside else {pod.uid: as_replaced(state.cluster, pod)}),
    ):
        return scheduler.place(pod.shape)


def _node_verdicts(cluster: Cluster, pod: Pod, placement: Placement) -> list[NodeVerdict]:
    weights = cluster.nodes.preferred_by(pod.shape)
    verdicts = []
    for row, name in enumerate(cluster.nodes.names):
        fits = bool(placement.fits[row])
        refusals = {} if fits else placement.refused_by(row)
        scores = {p: int(column[row]) for p, column in placement.scores.items()} if fits else {}
        total = sum(scores.values()) if fits else None
        winner = bool(placement.winners[row])
        verdicts.append(
            NodeVerdict(
                name, fits, list(refusals), refusals, scores, total, name == pod.node, winner
            )
        )
    rows = cluster.nodes.rows
    return sorted(
        verdicts, key=lambda v: (not v.winner, not v.fits, -(v.total or 0), -weights[rows[v.name]])
    )


def _verdict(
    state: State,
    pod: Pod,
    move: PlannedMove | None,
    held: HeldPod | None,
    placement: Placement,
    whole: Plan,
) -> tuple[str, str, str | None]:
    name = f"{pod.namespace}/{pod.name}"
    if opened := _open_move(state, pod):
        return "moving", f"{name} is being moved: {opened.command.why}.", opened.command.to_node
    if move is not None:
        action = f"moves from {pod.node} to {move.to}" if move.to else "is evicted"
        return "move", f"{name} {action}: {move.why}.", move.to
    if held is not None:
        where = f" on {pod.node}" if pod.node else ""
        return "hold", f"{name} is held{where} ({held.reason}): {held.detail}.", None
    if pod.node is not None:
        stays = f"{name} stays on {pod.node}: {_why_at_rest(state, pod)}."
        stays += why_not_emptied(state, pod, whole)
        return "stay", f"{stays} {no_all_clear(state.cluster)}".rstrip(), None
    return seat_verdict(pod, whole) or (
        "schedule",
        *_where_it_would_go(name, state.cluster, placement),
    )


def _who_comes_first(target: str, nodes: list[NodeVerdict], whole: Plan) -> str:
    """The verdict holds at the plan's end, and the nodes are shown as they are now."""
    count = sum(move.to == target for move in whole.moves)
    if not count or not any(node.name == target and node.fits for node in nodes):
        return ""
    pods = "1 other pod" if count == 1 else f"{count:,} other pods"
    return f" {target} has room now, but the plan moves {pods} there first."


def _why_at_rest(state: State, pod: Pod) -> str:
    if not pod.active:
        return "it has ended or is ending"
    row = state.cluster.nodes.row(pod.node)
    if row is None:
        return "that node is gone, or is missing from the input"
    if not state.cluster.nodes.facts[row].ready:
        return "roost leaves the pods of a node that is not Ready to Kubernetes"
    return "no strategy of the policy finds it misplaced"


def _where_it_would_go(name: str, cluster: Cluster, placement: Placement) -> tuple[str, str | None]:
    if placement.unpredictable:
        return (
            f"{name} is unbound, and its node cannot be foreseen: {placement.unpredictable}.",
            None,
        )
    rows = placement.winners.nonzero()[0]
    if len(rows) == 0:
        return f"{name} is unbound, and no node can take it.", None
    to = cluster.nodes.names[rows[0]]
    ties = f", or one of {len(rows) - 1} more with the same score" if len(rows) > 1 else ""
    sample = ", if it is in the scheduler's sample" if placement.sampled else ""
    return f"{name} is unbound and would go to {to}{ties}{sample}.", to


def _unmet_wishes(cluster: Cluster, pod: Pod) -> Iterator[str]:
    shape = pod.shape
    terms = [preference.term for preference in shape.preferred_nodes]
    if not cluster.nodes.matching_any(shape.required_nodes).any():
        terms += shape.required_nodes or ()
    for term in terms:
        if not cluster.nodes.matching_term(term).any():
            supply = supply_advice(cluster, shape, term) or "Add one that does."
            yield f"No node has {term}. {supply}"
