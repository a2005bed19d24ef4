"""What people are told about operations on whole nodes: how each ends, and marks that stay."""

from collections.abc import Iterator

from roost.domain.facts import Node
from roost.domain.marks import PASSING_MARKS, Marking, NodeMark, is_emptied, must_leave, stamp_on
from roost.journal.entries import Round
from roost.journal.state import State
from roost.journal.whole_nodes import Purpose, marking_of, purpose_of, refusal_in, refusal_sentence
from roost.planning.strategies.domains import emptied, in_operation
from roost.policy.model import Consolidate
from roost.store.reports import EndedOperation, Notice, OperationEnd

_ENDS = {
    Purpose.VACATE: OperationEnd.DONE,
    Purpose.LIFT: OperationEnd.LIFTED,
    Purpose.ANSWER: OperationEnd.BLOCKED,
}


def operation_notices(cluster: str, state: State, at: float, round_: Round) -> Iterator[Notice]:
    """`state` is as it was before the round."""
    for ended in round_.ended:
        operation = state.book.operations[ended.operation].operation
        if (marking := marking_of(operation)) is None:
            continue
        purpose, refusal = purpose_of(operation), refusal_in(operation)
        end = OperationEnd.UNDONE if ended.failure else _ENDS[purpose]
        freed = tuple(_emptied(state, marking)) if purpose is Purpose.VACATE else ()
        told = EndedOperation(
            operation.id, operation.origin.strategy, operation.goal, end.value, marking.nodes, freed
        )
        detail = ended.failure or (refusal_sentence(refusal) if refusal else "")
        name = f"{cluster}/{operation.id}/{end}"
        yield Notice(name, f"operation.{end}", cluster, at, detail, operation=told)


def _emptied(state: State, marking: Marking) -> Iterator[str]:
    """One that is undone may have emptied some all the same. An autoscaler may have taken them."""
    for name in () if marking.mark is NodeMark.MAKING_ROOM else marking.nodes:
        node = state.cluster.of(Node).get(name)
        kept_off = node is None or node.cordoned or is_emptied(node)
        if kept_off and not any(must_leave(pod, ()) for pod in state.cluster.pods_on(name)):
            yield name


def overdue_marks(state: State, at: float) -> int:
    """A hub without --apply goes by deadlines alone, since another roost may be at work."""
    if not state.complete:
        return 0
    book, nodes = state.book, state.cluster.nodes
    settings, policy = book.configuration.settings, book.configuration.policy

    def is_overdue(node: Node) -> bool:
        stamps = filter(None, (stamp_on(node, mark) for mark in PASSING_MARKS))
        return any(
            stamp.until <= at or (settings.apply and not book.is_going_on(stamp.operation))
            for stamp in stamps
        )

    rows = {row for row in in_operation(nodes).nonzero()[0] if is_overdue(nodes.facts[row])}
    if settings.apply and not (settings.only_drains or policy.first(Consolidate)):
        rows.update(emptied(nodes).nonzero()[0])
    return len(rows)
