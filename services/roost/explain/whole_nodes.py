"""What a drain, Consolidate or MakeRoom means for one pod."""

from collections.abc import Iterator
from typing import NamedTuple

from roost.domain.drains import DRAIN, order_text
from roost.domain.facts import Node
from roost.domain.marks import Marking, NodeMark, must_leave
from roost.domain.moves import Hold
from roost.domain.operations import Operation
from roost.domain.pods import Pod
from roost.journal.state import State
from roost.journal.whole_nodes import vacating
from roost.planning.plan import Plan
from roost.policy.model import Consolidate, MakeRoom


class Awaited(NamedTuple):
    """An open operation has yet to move this pod, or to seat it."""

    pod: Pod
    operation: Operation
    why: str
    to: str | None
    hold: Hold | None


def awaited(state: State) -> Iterator[Awaited]:
    book, cluster = state.book, state.cluster
    for name, current in sorted(book.operations.items()):
        operation = current.operation
        if not (book.is_going_on(name) and (step := vacating(operation))):
            continue
        for pod in filter(None, map(cluster.unbound.get, step.seats)):
            if pod.active:
                yield Awaited(pod, operation, step.why, step.marking.nodes[0], None)
        planned = {move.pod_uid: move.to for move in step.moves}
        for pod in (pod for node in step.marking.nodes for pod in cluster.pods_on(node)):
            hold = book.held.get(pod.uid)
            own = hold if hold and hold.strategy == operation.origin.strategy else None
            if pod.active and (own or pod.uid in planned):
                yield Awaited(pod, operation, step.why, planned.get(pod.uid), own)


def seat_sentence(name: str, node: str, whole: Plan) -> str:
    leaving = [f"{m.namespace}/{m.pod}" for m in whole.moves if m.source == node]
    when = f"{', '.join(leaving)} moved away" if leaving else "its moves made"
    return f"{name} is Pending. The plan seats it on {node}, with {when}."


def why_not_emptied(state: State, pod: Pod, whole: Plan) -> str:
    """For a pod that stays, and would have to go for its node to be emptied."""
    ordered = _ordered_with(state, pod.node)
    if not must_leave(pod, ()) or pod.node in whole.emptied:
        return ""
    pins = [pin for pin in whole.pinned if pin.node == pod.node]
    for pin in pins or [pin for pin in whole.pinned if pin.node in ordered]:
        lead = f"The drain of {pod.node} cannot begin" if ordered else f"{pod.node} is not freed"
        about = f" because of {pin.namespace}/{pin.pod}" if pin.pod else ""
        return f" {lead}{about}: {pin.detail}."
    return ""


def marking_for(state: State, pod: Pod, strategy: str, whole: Plan) -> Marking | None:
    """The marks that the scheduler would see when this strategy moves the pod."""
    if strategy == DRAIN:
        return Marking(NodeMark.DRAINING, _ordered_with(state, pod.node), "")
    if strategy == Consolidate.__name__:
        return Marking(NodeMark.EMPTIED, tuple(whole.emptied), "")
    if strategy == MakeRoom.__name__ and pod.node:
        return Marking(NodeMark.MAKING_ROOM, (pod.node,), "")
    return None


def _ordered_with(state: State, name: str | None) -> tuple[str, ...]:
    nodes = state.cluster.of(Node)
    text = order_text(node) if (node := nodes.get(name or "")) else ""
    return tuple(each.name for each in nodes.values() if text and order_text(each) == text)
