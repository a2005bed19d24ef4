"""The steps that mark nodes and lift the mark. Each is done once the nodes themselves show it."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from roost.domain.commands import Mark, Unmark
from roost.domain.drains import DrainReport, DrainState, order_text, read_order, report_on
from roost.domain.events import Result
from roost.domain.facts import Node
from roost.domain.marks import Marking, NodeMark, bears, is_whole, must_leave, unmarked
from roost.domain.operations import MarkNodes, UnmarkNodes
from roost.domain.pods import Pod
from roost.journal.state import OpenOperation, State
from roost.planning.clearing.clearance import put_marks
from roost.planning.rehearsal import Rehearsal
from roost.planning.steps.base import Begun, Ids, Review, StepKind
from roost.planning.steps.evict import COMMAND_LIFE_S
from roost.planning.steps.move_ends import LATE_MARGIN_S
from roost.safety.clock import Clock

LIFE_S = {NodeMark.DRAINING: 12 * 3600, NodeMark.MAKING_ROOM: 2 * 3600, NodeMark.EMPTIED: 0}
DONE = DrainReport(DrainState.DONE)


class _WithoutRoom:
    def reserve(self, step: object, rehearsal: Rehearsal) -> None:
        """A mark takes no room."""

    def release(self, step: object, rehearsal: Rehearsal) -> None:
        pass


class Setting(_WithoutRoom, StepKind[MarkNodes]):
    command = Mark

    def begin(self, step: MarkNodes, ids: Ids, rehearsal: Rehearsal) -> Begun:
        now, marking = rehearsal.clock.now, step.marking
        put_marks(rehearsal.state.cluster, rehearsal.trial, marking)
        return Begun(Mark(ids.command, now + COMMAND_LIFE_S, marking, now + LIFE_S[marking.mark]))

    def resume(self, operation: OpenOperation, rehearsal: Rehearsal) -> None:
        assert isinstance(operation.command, Mark)
        put_marks(rehearsal.state.cluster, rehearsal.trial, operation.command.marking)

    def review(self, operation: OpenOperation, state: State, clock: Clock) -> Review:
        command = operation.command
        if isinstance(command, Mark):
            return _shown(operation, state, clock, lambda node: is_whole(node, command.marking))
        assert isinstance(command, Unmark)
        # The facts may not show the mark yet, so only the executor's word rules it out.
        if operation.outcome is None and not _is_late(operation, clock):
            return Review()
        return _shown(operation, state, clock, lambda node: not bears(node, command.marking))

    def undo(self, step: MarkNodes, ids: Ids, state: State, now: float, why: str) -> Unmark | None:
        """A node that has been emptied stays marked, and a drain that has ended stays cordoned."""
        marking = step.marking
        report = None
        if marking.mark is NodeMark.EMPTIED:
            occupied = dict.fromkeys(pod.node or "" for pod in still_on(state, marking))
            marking = replace(marking, nodes=tuple(occupied))
        elif marking.mark is NodeMark.DRAINING and _was_marked(state, ids.operation):
            marking, report = _answer(marking, state, why)
        return Unmark(ids.command, now + COMMAND_LIFE_S, marking, report) if marking.nodes else None


class Lifting(_WithoutRoom, StepKind[UnmarkNodes]):
    command = Unmark

    def begin(self, step: UnmarkNodes, ids: Ids, rehearsal: Rehearsal) -> Begun:
        expires_at = rehearsal.clock.now + COMMAND_LIFE_S
        return Begun(Unmark(ids.command, expires_at, step.marking, step.report))

    def resume(self, operation: OpenOperation, rehearsal: Rehearsal) -> None:
        """Nothing may count on the nodes before the mark has gone."""

    def review(self, operation: OpenOperation, state: State, clock: Clock) -> Review:
        command = operation.command
        assert isinstance(command, Unmark)
        marking, report = command.marking, command.report
        return _shown(operation, state, clock, lambda n: unmarked(n, marking, report) == n)


def nodes_of(state: State, marking: Marking) -> list[Node]:
    """One that has been deleted is as empty as it will ever be."""
    return list(filter(None, map(state.cluster.of(Node).get, marking.nodes)))


def still_on(state: State, marking: Marking) -> Iterator[Pod]:
    """The pods that keep its nodes from being empty, terminating ones too."""
    selector = read_order(marking.order).pod_selector if marking.order else ()
    for node in nodes_of(state, marking):
        yield from (pod for pod in state.cluster.pods_on(node.name) if must_leave(pod, selector))


def is_withdrawn(state: State, marking: Marking) -> bool:
    orders = map(order_text, nodes_of(state, marking))
    return bool(marking.order) and any(text != marking.order for text in orders)


def _was_marked(state: State, operation: str) -> bool:
    """Until then its order stands, since only the nodes that bear the mark would take an answer."""
    last = state.book.operations[operation].command
    return not (isinstance(last, Mark) or (isinstance(last, Unmark) and last.report is None))


def _answer(marking: Marking, state: State, why: str) -> tuple[Marking, DrainReport]:
    """For the nodes that an earlier command has not yet reported as done."""
    done = replace(DONE, operation=marking.operation)
    nodes = [node for node in nodes_of(state, marking) if report_on(node) != done]
    marking = replace(marking, nodes=tuple(node.name for node in nodes))
    whole = all(is_whole(node, marking) for node in nodes)
    if whole and not any(still_on(state, marking)) and not is_withdrawn(state, marking):
        return marking, done
    return marking, DrainReport(DrainState.FAILED, why, marking.operation)


def _is_late(operation: OpenOperation, clock: Clock) -> bool:
    assert operation.command is not None
    return clock.reached(operation.command.expires_at + LATE_MARGIN_S)


def _shown(
    operation: OpenOperation, state: State, clock: Clock, shows: Callable[[Node], bool]
) -> Review:
    command, outcome = operation.command, operation.outcome
    assert isinstance(command, Mark | Unmark)
    if all(map(shows, nodes_of(state, command.marking))):
        return Review(done=True)
    if outcome and outcome.result not in (Result.MARKED, Result.UNMARKED):
        return Review(failure=outcome.detail or outcome.result)
    late = _is_late(operation, clock)
    return Review(failure="the nodes did not change in time" if late else "")
