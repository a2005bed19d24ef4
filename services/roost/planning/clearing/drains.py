"""A drain: every node of an order is emptied, or none is touched."""

from collections.abc import Iterator
from hashlib import blake2b

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Release
from roost.domain.drains import (
    DRAIN,
    MOST_NODES,
    MOST_PODS,
    DrainOrder,
    DrainReport,
    DrainState,
    InTheWay,
    order_text,
    read_order,
)
from roost.domain.errors import InputError
from roost.domain.facts import Node
from roost.domain.marks import Marking, NodeMark
from roost.domain.reasons import Reason
from roost.journal.state import State
from roost.planning.clearing.clearance import Clearance, Finding, movable_on, trying, wishes_for
from roost.planning.packing import Sizes
from roost.planning.rehearsal import Rehearsal
from roost.planning.steps.base import PATIENCE_S
from roost.planning.steps.marks import still_on
from roost.planning.strategies.leaving import Drain
from roost.planning.whole_nodes import Proof, Stuck, prove
from roost.planning.wishes import Wish
from roost.safety.mode import unknown_to

_WHY = "its node is being drained"
_MOST_REPORTED = 200
_MOST_TRIES = 4
_NOT_OF_MOVES = Reason.RUNNING_JOB, Reason.OPTED_OUT, Reason.WINDOW, Reason.BACK_OFF


def orders(state: State, busy: set[str]) -> Iterator[Marking]:
    """Those that are complete. `busy` nodes belong to an open operation, and wait for it."""
    nodes, by_text = state.cluster.nodes, dict[str, list[str]]()
    for row in nodes.where("ordered", lambda node: bool(order_text(node))).nonzero()[0].tolist():
        if (text := order_text(nodes.facts[row])) != "true" or nodes.names[row] not in busy:
            by_text.setdefault(text, []).append(nodes.names[row])
    for text, names in sorted(by_text.items()):
        order = _readable(text)
        if busy.isdisjoint(names) and (isinstance(order, Blocker) or len(names) >= order.nodes):
            yield Marking(NodeMark.DRAINING, tuple(names), "", text)


def subject_of(marking: Marking) -> str:
    digest = blake2b(" ".join((marking.order, *marking.nodes)).encode(), digest_size=6)
    return f"{DRAIN}/{digest.hexdigest()}"


def find_drain(marking: Marking, rehearsal: Rehearsal) -> Finding:
    cluster, order = rehearsal.state.cluster, _readable(marking.order)
    if isinstance(order, Blocker):
        return Finding(pins=dict.fromkeys(marking.nodes, (None, order)))
    strategy = Drain(order, rehearsal.penalties)
    strategy.nodes, sizes = set(marking.nodes), Sizes(cluster)
    pods = [pod for node in marking.nodes for pod in movable_on(cluster, node)]
    pods = sizes.largest_first(list(filter(strategy.takes, pods)))
    wishes = wishes_for(cluster, pods, strategy, _WHY)
    if refusal := _refusal(order, marking, wishes, rehearsal.state):
        return Finding(pins=dict.fromkeys(marking.nodes, (None, refusal)))
    proof = _best_proof(wishes, marking, strategy, sizes, rehearsal)
    proof.stuck.extend(_never_ending(marking, strategy, rehearsal))
    if not proof.stuck:
        goal = f"drain {listed(marking.nodes)}"
        return Finding(Clearance(strategy, marking, goal, subject_of(marking), proof.choices, _WHY))
    finding = Finding(holds=[wish.held(blocker, blocker.detail) for wish, blocker in proof.stuck])
    for wish, blocker in reversed(proof.stuck):
        finding.pins[wish.pod.node or ""] = wish.pod, blocker
    return finding


def awaits_moves(finding: Finding, state: State) -> bool:
    """roost's own moves may be all that is in the way."""
    passing = [hold.blocker and _may_come_of_a_move(hold.blocker) for hold in finding.holds]
    return bool(state.book.open and passing) and all(passing)


def _may_come_of_a_move(blocker: Blocker) -> bool:
    return blocker.cause.passes and blocker.reason not in _NOT_OF_MOVES


def refusal_of(finding: Finding, state: State) -> DrainReport:
    if not finding.holds:
        [(_, blocker), *_] = finding.pins.values()
        return DrainReport(DrainState.BLOCKED, blocker.detail)
    blockers = [hold.blocker for hold in finding.holds if hold.blocker]
    pods = tuple(
        InTheWay(
            hold.node or "",
            hold.namespace,
            hold.pod,
            hold.reason,
            blocker.cause,
            blocker.detail,
            state.cluster.pods[hold.uid].shape.requests,
        )
        for hold, blocker in zip(finding.holds[:_MOST_REPORTED], blockers, strict=False)
    )
    count = len(blockers)
    said = f"{count} pods are in the way" if count > 1 else "1 pod is in the way"
    return DrainReport(DrainState.BLOCKED, said, pods=pods)


def listed(names: tuple[str, ...]) -> str:
    return ", ".join(names) if len(names) < 5 else f"{names[0]} and {len(names) - 1} more nodes"


def _readable(text: str) -> DrainOrder | Blocker:
    try:
        return read_order(text)
    except InputError as error:
        return Cause.BAD_ORDER(f"the annotation {markers.DRAIN} cannot be read: {error}")


def _refusal(order: DrainOrder, marking: Marking, all_: list[Wish], state: State) -> Blocker | None:
    if len(marking.nodes) > MOST_NODES or len(all_) > MOST_PODS:
        return Cause.BAD_ORDER(f"a drain takes at most {MOST_NODES} nodes and {MOST_PODS} pods")
    if order.surge and not state.book.configuration.settings.surge:
        return Cause.BAD_ORDER("the roost that runs in this cluster lacks --surge")
    nodes = state.cluster.of(Node)
    if dead := sorted(name for wish in all_ if not nodes[name := wish.pod.node or ""].ready):
        return Cause.NODE_UNFIT.of("Node", dead[0], "is not Ready, so its pods would never end")
    return unknown_to(state.book.executor, Release) if order.surge else None


def _never_ending(marking: Marking, strategy: Drain, rehearsal: Rehearsal) -> Iterator[Stuck]:
    """Pods that have been terminating for longer than a drain would wait."""
    for pod in still_on(rehearsal.state, marking):
        if pod.deleted is not None and rehearsal.clock.reached(pod.deleted + PATIENCE_S):
            [wish] = wishes_for(rehearsal.state.cluster, [pod], strategy, _WHY)
            yield Stuck(wish, Cause.STILL_ENDING.of("Pod", pod.name))


def _best_proof(
    wishes: list[Wish], marking: Marking, strategy: Drain, sizes: Sizes, rehearsal: Rehearsal
) -> Proof:
    """Where the room is tight, the order matters: those that found none go first next time."""
    proofs: list[Proof] = []
    for _ in range(_MOST_TRIES):
        with trying(rehearsal.state.cluster, marking) as trial:
            proofs.append(proof := prove(rehearsal, wishes, trial, thorough=True))
        if not any(blocker.cause is Cause.NODE_FULL for _, blocker in proof.stuck):
            break
        if rehearsal.state.book.steers and not strategy.packs:
            strategy.packs = sizes.tightest
            continue
        first = {wish.pod.uid for wish, _ in proof.stuck}
        wishes = sorted(wishes, key=lambda wish: wish.pod.uid not in first)
    return min(proofs, key=lambda proof: len(proof.stuck))
