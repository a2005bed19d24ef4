"""Why one pod stays or moves, node by node."""

from collections.abc import Iterator
from contextlib import nullcontext
from datetime import datetime

from roost.domain.blockers import BlockerView
from roost.domain.marks import Marking
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.domain.value import Value
from roost.explain.node_pools import supply_advice
from roost.explain.shortfall import shortfall
from roost.explain.surges import Surge
from roost.explain.verdicts import Action, Verdicts
from roost.explain.whole_nodes import marking_for
from roost.explain.wording import cures, sentence
from roost.journal.state import State
from roost.planning.clearing.clearance import trying
from roost.planning.operations import rehearsing
from roost.planning.plan import Plan
from roost.planning.trial import supposing
from roost.planning.ways import Ways
from roost.safety.clock import Clock
from roost.safety.replacement import as_replaced
from roost.scheduling.cluster import Cluster
from roost.scheduling.placement import Placement
from roost.scheduling.scheduler import Scheduler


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
    detail: str
    would_move: bool
    """It is held, but only by the mode or the pace."""
    move: str | None
    """The id of its open move."""
    as_of: datetime
    stale: str | None
    """Why roost is not deciding for the cluster."""


def explanation_of(pods: list[Pod], verdicts: Verdicts) -> Explanation:
    """Of a workload's pods, the most telling one is explained."""
    picture, whole = verdicts.picture, verdicts.plan
    state, now = picture.state, picture.now
    pod = _most_telling(pods, verdicts)
    verdict, surge = verdicts.of(pod), verdicts.surges.get(pod.uid)
    stuck = verdict.action is Action.HOLD and not verdict.would_move
    beside = verdict.surge or (stuck and _must_surge(state, pod))
    planned = verdict.action in (Action.MOVE, Action.HOLD) and not verdict.operation
    marking = marking_for(state, pod, verdict.strategy or "", whole) if planned else None
    placement = (
        _placement_in(surge, state) if surge else _placement(state, now, pod, beside, marking)
    )
    nodes, to = _node_verdicts(state.cluster, pod, placement), verdict.to
    if verdict.action is Action.SCHEDULE and to is None:
        said, to = _where_it_would_go(verdict.name, state.cluster, placement)
    else:
        said = sentence(verdict, verdicts)
    advice = cures(verdict, picture)
    if verdict.reason in (Reason.NO_ROOM, Reason.NOT_BETTER, Reason.CLASH) and (
        short := shortfall(state, now, pod, verdict.strategy or "", whole.moves, beside=beside)
    ):
        said += _who_comes_first(short.node, nodes, whole)
        advice += short.advice
    if verdict.action is not Action.MOVE and not (surge or verdict.would_move):
        advice += _unmet_wishes(state.cluster, pod)
    return Explanation(
        namespace=pod.namespace,
        pod=pod.name,
        node=pod.node,
        workload=verdict.workload,
        action=verdict.action.value,
        verdict=said,
        reason=verdict.reason,
        to=to,
        advice=advice,
        nodes=nodes,
        unchecked=whole.unchecked,
        blocker=verdict.blocker,
        surge=verdict.surge,
        downtime=verdict.downtime_advice is not None,
        downtime_advice=verdict.downtime_advice,
        detail=verdict.detail,
        would_move=verdict.would_move,
        move=verdict.move,
        as_of=picture.as_of,
        stale=picture.stale,
    )


def _most_telling(pods: list[Pod], verdicts: Verdicts) -> Pod:
    """A released one, else the first that is moving, or that moves, is seated or is held."""
    if released := [pod for pod in pods if pod.released and pod.active]:
        return released[0]
    by_uid = {pod.uid: pod for pod in pods}
    for uid, verdict in verdicts.by_uid.items():
        if uid in by_uid and verdict.action is not Action.STAY:
            return by_uid[uid]
    return min(pods, key=lambda pod: (not pod.active, pod.node is not None))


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
    moving = any(each.pod.uid == pod.uid for each in state.book.open.values())
    with (
        nullcontext() if moving else rehearsing(state, Clock(now)),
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


def _who_comes_first(target: str, nodes: list[NodeVerdict], whole: Plan) -> str:
    """The verdict holds at the plan's end, and the nodes are shown as they are now."""
    count = sum(move.to == target for move in whole.moves)
    if not count or not any(node.name == target and node.fits for node in nodes):
        return ""
    pods = "1 other pod" if count == 1 else f"{count:,} other pods"
    return f" {target} has room now, but the plan moves {pods} there first."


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
