"""How open moves go on and end. Where pod facts and an outcome disagree, the facts win."""

from msgspec.structs import replace

from roost.domain import markers
from roost.domain.controllers import controller_of
from roost.domain.events import Outcome, Result
from roost.domain.facts import Node
from roost.domain.moves import MoveState
from roost.domain.pods import Pod
from roost.journal.entries import Transition
from roost.journal.state import OpenMove, State
from roost.planning.aftermath import DAY_S, owner_specs
from roost.planning.penalties import Penalties
from roost.planning.trial import supposing
from roost.safety.clock import Clock
from roost.safety.destination import is_leaving
from roost.scheduling.cluster import Cluster
from roost.scheduling.scheduler import Scheduler

STUCK_AFTER_S = 600
LATE_MARGIN_S = 30
"""After a command expires, time for an eviction at its last moment to show in the facts."""

_ENDS = {
    Result.REFUSED: MoveState.REFUSED,
    Result.EXPIRED: MoveState.EXPIRED,
    Result.SUPERSEDED: MoveState.SUPERSEDED,
}


def replacement_of(move: OpenMove, cluster: Cluster) -> Pod | None:
    any_name = not controller_of(move.pod.shape.controller).same_name
    arrivals = (cluster.pods[uid] for uid in move.arrivals)
    return next((pod for pod in arrivals if any_name or pod.name == move.pod.name), None)


def transition_of(
    move: OpenMove, outcome: Outcome | None, state: State, clock: Clock
) -> Transition | None:
    if move.state is MoveState.PLANNED:
        return _planned(move, outcome, state, clock)
    return _evicted(move, state, clock)


def _planned(
    move: OpenMove, outcome: Outcome | None, state: State, clock: Clock
) -> Transition | None:
    """While its command could still be carried out, only an outcome may end a move."""
    move_id = move.move.id
    pod = state.cluster.pods.get(move.pod.uid)
    going = pod is None or pod.terminating
    if outcome is None or outcome.result is Result.UNKNOWN:
        late = clock.reached(move.move.command.expires_at + LATE_MARGIN_S)
        if going and (late or outcome is not None):
            return Transition(move_id, MoveState.EVICTED, "the pod went, with no clear answer")
        if late:
            return Transition(move_id, MoveState.EXPIRED, "no executor evicted the pod in time")
        return None
    if outcome.result not in _ENDS:
        return Transition(move_id, MoveState.EVICTED, outcome.detail)
    if going:
        return Transition(move_id, MoveState.SUPERSEDED, "something else removed the pod")
    return Transition(move_id, _ENDS[outcome.result], outcome.detail or outcome.reason)


def _evicted(move: OpenMove, state: State, clock: Clock) -> Transition | None:
    move_id, cluster = move.move.id, state.cluster
    old = cluster.pods.get(move.pod.uid)
    if move.move.command.unhealthy and old is None:
        return Transition(move_id, MoveState.LANDED, "the pod is gone")
    new = replacement_of(move, cluster)
    node, name = (new.node, new.name) if new else (None, None)
    overtaken = owner_specs(cluster, move.pod) != move.owner_specs
    command, end = move.move.command, None
    if new and _is_up(new, move) and (old is None or old.terminating) and not command.unhealthy:
        if _is_good(move, new, state, clock):
            end = MoveState.LANDED, f"{name} is {'Ready' if new.serving else 'bound'} on {node}"
        else:
            end = MoveState.MISSED, f"the replacement landed on {node}, which is no better"
    elif clock.reached(_stuck_at(move, old)):
        end = MoveState.STUCK, _stuck_detail(old, new, move)
    if end is None or end[0] is not MoveState.LANDED:
        if overtaken:
            end = MoveState.SUPERSEDED, "a rollout, scale change or deletion overtook it"
        elif end and (
            lost := _lost_node(move, node if end[0] is MoveState.STUCK else None, cluster)
        ):
            end = MoveState.SUPERSEDED, f"{lost} went away meanwhile"
    if end is None:
        return None
    judged = new is not None and end[0] in (MoveState.LANDED, MoveState.MISSED)
    return Transition(move_id, *end, node, name, judged and _ignored_nomination(move, new, state))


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


def _is_good(move: OpenMove, new: Pod, state: State, clock: Clock) -> bool:
    """Where it was foreseen, where it lowers the penalty, or where it is misplaced no more."""
    command, nodes = move.move.command, state.cluster.nodes
    if command.to_node is None or new.node in move.move.landings:
        return True
    row = nodes.row(new.node)
    if row is None or nodes.row(command.from_node) is None:
        return row is not None
    penalties = Penalties(state, clock)
    own = [strategy for strategy in penalties.strategies if strategy.name == command.strategy]
    with supposing(state.cluster, {new.uid: None}):
        judgements = [penalties.judge(replace(new, node=command.from_node), each) for each in own]
    if any(each.good[row] for each in judgements):
        return True
    harmless = not any(rows[row] for each in judgements for rows in each.raised.values())
    named = any(found.pod.uid == new.uid for each in own for found in each.misplaced())
    return harmless and not named and new.node != command.from_node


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
    return max(move.old_pod_ends_at or 0, move.evicted_at) + STUCK_AFTER_S


def _stuck_detail(old: Pod | None, new: Pod | None, move: OpenMove) -> str:
    if new is not None and not _is_up(new, move):
        return f"the replacement {new.name} " + ("is not Ready" if new.node else "is Pending")
    return "no replacement appeared" if old is None else "the old pod did not end"
