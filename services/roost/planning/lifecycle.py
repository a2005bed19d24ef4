"""How open moves go on and end. Where pod facts and an outcome disagree, the facts win."""

from collections.abc import Iterator

from msgspec.structs import replace

from roost.domain import markers
from roost.domain.events import Result
from roost.domain.facts import Node
from roost.domain.moves import MoveState
from roost.domain.pods import Pod
from roost.journal.bookkeeping import DAY_S, UNDO_WINDOW_S
from roost.journal.entries import Transition, Undone
from roost.journal.state import OpenMove, State
from roost.planning.penalties import Penalties
from roost.planning.trial import supposing
from roost.safety.clock import Clock
from roost.safety.owners import owner_specs
from roost.safety.protections import is_leaving

STUCK_AFTER_S = 600
LATE_MARGIN_S = 30
"""After a command expires, time for an eviction at its last moment to show in the facts."""

_ENDS = {
    Result.REFUSED: MoveState.REFUSED,
    Result.EXPIRED: MoveState.EXPIRED,
    Result.SUPERSEDED: MoveState.SUPERSEDED,
}


def transitions(state: State, clock: Clock) -> Iterator[Transition]:
    for _, move in sorted(state.book.open.items()):
        step = _planned if move.state is MoveState.PLANNED else _evicted
        if transition := step(move, state, clock):
            yield transition


def undone(state: State, clock: Clock) -> Iterator[Undone]:
    nodes = state.cluster.of(Node)
    for workload, landing in sorted(state.book.landings.items()):
        node = nodes.get(landing.node)
        if clock.now < landing.at + UNDO_WINDOW_S and (node is None or is_leaving(node)):
            yield Undone(workload, landing.node)


def _planned(move: OpenMove, state: State, clock: Clock) -> Transition | None:
    """While its command could still be carried out, only an outcome may end a move."""
    move_id, outcome = move.move.id, move.outcome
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
    new = cluster.pods.get(move.replacement or "")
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
            for strategy, _ in penalties.rules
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
