"""How open moves go on and end. Where pod facts and an outcome disagree, the facts win."""

from msgspec.structs import replace

from roost.domain import markers
from roost.domain.controllers import controller_of
from roost.domain.events import Outcome, Result
from roost.domain.moves import MoveState
from roost.domain.pods import Pod
from roost.journal.entries import Transition
from roost.journal.state import OpenMove, State
from roost.planning.aftermath import DAY_S, owner_specs
from roost.planning.penalties import Penalties
from roost.planning.trial import supposing
from roost.safety.clock import Clock
from roost.scheduling.cluster import Cluster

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
    end: tuple[MoveState, str] | None = None
    if new and _is_up(new) and (old is None or old.terminating) and not move.move.command.unhealthy:
        if _is_good(move, new, state, clock):
            end = MoveState.LANDED, f"{name} is Ready on {node}"
        elif not overtaken:
            end = MoveState.MISSED, f"the replacement landed on {node}, which is no better"
    if end is None and overtaken:
        end = MoveState.SUPERSEDED, "a rollout, scale change or deletion overtook it"
    if end is None and clock.reached(_stuck_at(move, old)):
        end = MoveState.STUCK, _stuck_detail(old, new)
    return None if end is None else Transition(move_id, *end, node, name)


def _is_up(pod: Pod) -> bool:
    return pod.node is not None and (pod.serving or pod.health.phase == "Succeeded")


def _is_good(move: OpenMove, new: Pod, state: State, clock: Clock) -> bool:
    command, nodes = move.move.command, state.cluster.nodes
    if command.to_node is None or new.node in move.move.landings:
        return True
    row = nodes.row(new.node)
    if row is None or nodes.row(command.from_node) is None:
        return row is not None
    penalties = Penalties(state, clock)
    before = replace(new, node=command.from_node)
    with supposing(state.cluster, {new.uid: None}):
        return any(
            penalties.judge(before, strategy).good[row]
            for strategy in penalties.strategies
            if strategy.name == command.strategy
        )


def _stuck_at(move: OpenMove, old: Pod | None) -> float:
    assert move.evicted_at is not None
    if old and not old.terminating and markers.EVICTION_IN_PROGRESS in old.shape.annotations:
        return move.evicted_at + DAY_S
    return max(move.old_pod_ends_at or 0, move.evicted_at) + STUCK_AFTER_S


def _stuck_detail(old: Pod | None, new: Pod | None) -> str:
    if new is not None and not _is_up(new):
        return f"the replacement {new.name} " + ("is not Ready" if new.node else "is Pending")
    return "no replacement appeared" if old is None else "the old pod did not end"
