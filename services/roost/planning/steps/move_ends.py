"""How open moves go on and end. Where pod facts and an outcome disagree, the facts win."""

from msgspec.structs import replace

from roost.domain import markers
from roost.domain.controllers import controller_of
from roost.domain.events import Result
from roost.domain.facts import Node
from roost.domain.marks import Marking, is_whole
from roost.domain.moves import MoveState
from roost.domain.pods import Pod
from roost.journal.entries import Transition
from roost.journal.state import OpenMove, OpenOperation, State
from roost.journal.whole_nodes import vacating
from roost.planning.aftermath import DAY_S
from roost.planning.penalties import Penalties
from roost.planning.steps.base import Review
from roost.planning.steps.misses import what_changed
from roost.planning.strategies.base import Strategy
from roost.planning.strategies.leaving import strategy_for
from roost.planning.trial import supposing
from roost.safety.clock import Clock
from roost.safety.destination import is_leaving
from roost.safety.owners import OVERTAKEN, owner_specs
from roost.scheduling.cluster import Cluster
from roost.scheduling.scheduler import Scheduler

STUCK_AFTER_S = 600
LATE_MARGIN_S = 30
"""After a command expires, time for an eviction at its last moment to show in the facts."""

ENDS = {
    Result.REFUSED: MoveState.REFUSED,
    Result.EXPIRED: MoveState.EXPIRED,
    Result.SUPERSEDED: MoveState.SUPERSEDED,
}


def replacement_of(move: OpenMove, cluster: Cluster) -> Pod | None:
    any_name = not controller_of(move.pod.shape.controller).same_name
    arrivals = (cluster.pods[uid] for uid in move.arrivals)
    arrivals = (pod for pod in arrivals if pod.namespace == move.pod.namespace)
    alike = (pod for pod in arrivals if any_name or pod.name == move.pod.name)
    # The first may have failed, and the controller made another.
    return max(alike, key=lambda pod: (_is_up(pod, move), pod.active), default=None)


def review_of(step: Transition | None) -> Review:
    if step is None or not step.state.ends or step.state is MoveState.LANDED:
        return Review(step, done=step is not None and step.state.ends)
    return Review(step, failure=f"move {step.move} ended {step.state}")


def transition_of(
    move: OpenMove, sender: OpenOperation, state: State, clock: Clock
) -> Transition | None:
    if move.evicted_at is None:
        return _planned(move, sender, state, clock)
    return _evicted(move, state, clock)


def _planned(
    move: OpenMove, sender: OpenOperation, state: State, clock: Clock
) -> Transition | None:
    """While its command could still be carried out, only an outcome may end a move."""
    assert sender.command is not None
    move_id, outcome = move.move.id, sender.outcome
    pod = state.cluster.pods.get(move.pod.uid)
    going = pod is None or pod.terminating
    if outcome is None or outcome.result is Result.UNKNOWN:
        late = clock.reached(sender.command.expires_at + LATE_MARGIN_S)
        if going and (late or outcome is not None):
            return Transition(move_id, MoveState.EVICTED, "the pod went, with no clear answer")
        if late:
            return Transition(move_id, MoveState.EXPIRED, "no executor evicted the pod in time")
        return None
    if outcome.result not in ENDS:
        return Transition(move_id, MoveState.EVICTED, outcome.detail)
    if going:
        return Transition(move_id, MoveState.SUPERSEDED, "something else removed the pod")
    return Transition(move_id, ENDS[outcome.result], outcome.detail or outcome.reason)


def _evicted(move: OpenMove, state: State, clock: Clock) -> Transition | None:
    move_id, cluster = move.move.id, state.cluster
    old = cluster.pods.get(move.pod.uid)
    if (move.move.command.unhealthy or move.move.controller is None) and old is None:
        return Transition(move_id, MoveState.LANDED, "the pod is gone")
    new = replacement_of(move, cluster)
    unhealthy = move.move.command.unhealthy
    if new and _is_up(new, move) and (old is None or old.terminating) and not unhealthy:
        # A surge's replacement was judged before the old pod was evicted.
        if move.move.surge_until or is_good(move, new, state, clock):
            detail = f"{new.name} is {'Ready' if new.serving else 'bound'} on {new.node}"
            return judged(move, MoveState.LANDED, detail, state)
        detail = f"the replacement landed on {new.node}, which is no better"
        return judged(move, MoveState.MISSED, detail, state)
    if is_overtaken(move, cluster) or clock.reached(_stuck_at(move, old)):
        return judged(move, MoveState.STUCK, stuck_detail(old, new, move), state)
    return None


def is_overtaken(move: OpenMove, cluster: Cluster) -> bool:
    return owner_specs(cluster, move.pod) != move.owner_specs


def judged(move: OpenMove, end: MoveState, detail: str, state: State) -> Transition:
    """An end, unless it is a failure for which the cluster and not the move is to blame."""
    new = replacement_of(move, state.cluster)
    node, name = (new.node, new.name) if new else (None, None)
    if end is not MoveState.LANDED:
        if is_overtaken(move, state.cluster):
            end, detail = MoveState.SUPERSEDED, OVERTAKEN
        elif lost := _lost_node(move, node if end is MoveState.STUCK else None, state.cluster):
            end, detail = MoveState.SUPERSEDED, f"{lost} went away meanwhile"
        elif end is MoveState.MISSED and _lost_its_marks(move, state):
            end, detail = MoveState.SUPERSEDED, "its operation was given up meanwhile"
    if end is MoveState.MISSED and new and (changed := what_changed(move.move, new, state)):
        detail = f"{detail}. {changed}"
    ignored = end in (MoveState.LANDED, MoveState.MISSED) and _ignored_nomination(move, new, state)
    return Transition(move.move.id, end, detail, node, name, ignored)


def _is_up(new: Pod, move: OpenMove) -> bool:
    """A pod that was not Ready before need only have started."""
    phase = new.health.phase
    started = phase == "Succeeded" or (phase == "Running" and not move.pod.health.ready)
    return new.node is not None and (new.serving or (started and not new.terminating))


def _lost_node(move: OpenMove, bound_to: str | None, cluster: Cluster) -> str | None:
    """The node that it was bound to or else aimed at, if that is no longer a fit home."""
    name = bound_to or move.move.command.to_node
    node = cluster.of(Node).get(name or "")
    return name if node is None or not node.ready or node.cordoned or is_leaving(node) else None


def is_good(move: OpenMove, new: Pod, state: State, clock: Clock, old: Pod | None = None) -> bool:
    """Where it was foreseen, where it lowers the penalty, or where it is misplaced no more.

    `old` is a released pod, which still runs and is judged as gone.
    """
    command, nodes = move.move.command, state.cluster.nodes
    if command.to_node is None or new.node in move.move.landings:
        return True
    if move.move.order and move.move.order.to:
        return False
    row = nodes.row(new.node)
    if row is None or nodes.row(command.from_node) is None:
        return row is not None
    penalties = Penalties(state, clock)
    if (strategy := _of_parent(move, state, penalties)) is not None:
        with supposing(state.cluster, {new.uid: None} | ({old.uid: None} if old else {})):
            return bool(penalties.judge(replace(new, node=command.from_node), strategy).good[row])
    own = [strategy for strategy in penalties.strategies if strategy.name == command.strategy]
    with supposing(state.cluster, {old.uid: None} if old else {}):
        with supposing(state.cluster, {new.uid: None}):
            before = replace(new, node=command.from_node)
            judgements = [penalties.judge(before, each) for each in own]
        if any(each.good[row] for each in judgements):
            return True
        family = state.cluster.index.family_of(new.shape)
        named = any(found.pod.uid == new.uid for each in own for found in each.misplaced(family))
    harmless = not any(rows[row] for each in judgements for rows in each.raised.values())
    return harmless and not named and new.node != command.from_node


def _marking_behind(move: OpenMove, state: State) -> Marking | None:
    parent = state.book.operations.get(move.move.parent)
    step = vacating(parent.operation) if parent else None
    return step.marking if step else None


def _of_parent(move: OpenMove, state: State, penalties: Penalties) -> Strategy | None:
    marking = _marking_behind(move, state)
    return strategy_for(marking, state.book.configuration.policy, penalties) if marking else None


def _lost_its_marks(move: OpenMove, state: State) -> bool:
    """It was forecast with its operation's nodes marked."""
    marking = _marking_behind(move, state)
    if marking is None or not state.book.is_going_on(move.move.parent):
        return bool(move.move.parent)
    nodes = filter(None, map(state.cluster.of(Node).get, marking.nodes))
    return not all(is_whole(node, marking) for node in nodes)


def _ignored_nomination(move: OpenMove, new: Pod | None, state: State) -> bool:
    command, cluster = move.move.command, state.cluster
    row = cluster.nodes.row(command.to_node)
    if new is None or row is None or not command.steer or new.node == command.to_node:
        return False
    with supposing(cluster, {new.uid: None}):
        return bool(
            Scheduler(cluster, state.book.configuration.scheduler).place(new.shape).fits[row]
        )


def _stuck_at(move: OpenMove, old: Pod | None) -> float:
    assert move.evicted_at is not None
    if old and not old.terminating and markers.EVICTION_IN_PROGRESS in old.shape.annotations:
        return move.evicted_at + DAY_S
    ends_at = min(move.old_pod_ends_at or 0, move.evicted_at + DAY_S)
    return max(ends_at, move.evicted_at) + STUCK_AFTER_S


def stuck_detail(old: Pod | None, new: Pod | None, move: OpenMove) -> str:
    if new is not None and not _is_up(new, move):
        return f"the replacement {new.name} " + ("is not Ready" if new.node else "is Pending")
    return "no replacement appeared" if old is None else "the old pod did not end"
