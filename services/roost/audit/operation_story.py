"""The story of one operation on whole nodes, from the journal alone."""

from collections.abc import Iterator

import msgspec

from roost.audit.timeline import Step, outcome_step, rounds_and_outcomes
from roost.audit.trigger import Trigger, recorded_trigger
from roost.domain.commands import Evict, Mark, Release, Restore, StepCommand, Unmark
from roost.domain.drains import DrainState, InTheWay
from roost.domain.events import Outcome
from roost.domain.marks import NodeMark
from roost.domain.operations import MarkNodes, StepState, UnmarkNodes, VacateNodes
from roost.domain.scope import EVERYTHING, Scope
from roost.journal.entries import Round, StepChange
from roost.journal.whole_nodes import marking_of, refusal_in
from roost.planning.clearing.drains import listed
from roost.store.queries import MoveView, moment, moves_of_operation
from roost.store.queries_journal import Connection
from roost.store.queries_operations import NodeOperation, RecordedOperation
from roost.store.queries_proposals import Signed

_MOST_MOVES = 100
_SEARCH_ON = 2000
"""The nodes may show a step's end before its outcome comes, so the search goes on this far."""
_DONE: dict[type, str] = {
    MarkNodes: "the nodes bear the mark",
    VacateNodes: "no pod is left to move",
    UnmarkNodes: "the mark has gone",
}


class OperationStory(msgspec.Struct, frozen=True):
    """`order` is a drain's annotation. `moves` has the latest 100, oldest first."""

    operation: NodeOperation
    trigger: Trigger
    order: str | None
    in_the_way: tuple[InTheWay, ...]
    steps: list[Step]
    moves: list[MoveView]
    moves_left_out: bool
    approval: Signed | None = None


async def tell_operation(
    connection: Connection, recorded: RecordedOperation, scope: Scope = EVERYTHING
) -> OperationStory:
    view, operation = recorded.view, recorded.operation
    marking, refusal = marking_of(operation), refusal_in(operation)
    moves = await moves_of_operation(connection, view.cluster, view.id, _MOST_MOVES + 1, scope)
    return OperationStory(
        operation=view,
        approval=Signed.of(operation.origin.consent),
        trigger=recorded_trigger(operation.origin.trigger),
        order=(marking and marking.order) or None,
        in_the_way=refusal.pods if refusal else (),
        steps=await _steps(connection, recorded),
        moves=moves[:_MOST_MOVES][::-1],
        moves_left_out=len(moves) > _MOST_MOVES,
    )


async def _steps(connection: Connection, recorded: RecordedOperation) -> list[Step]:
    """Its row gives the start and the end, also once the entries have been pruned."""
    view, reader = recorded.view, _Reader(recorded)
    seqs = range(recorded.round_seq, recorded.changed_seq + _SEARCH_ON)
    names = [f'"operation":"{view.id}"']
    steps = [Step(view.opened_at, "started", view.goal)]
    for _, entry in await rounds_and_outcomes(connection, view.cluster, seqs, names, reader.owns):
        at, change = moment(entry.at), entry.change
        if isinstance(change, Round):
            steps += [Step(at, *said) for said in reader.read(change)]
        elif isinstance(change, Outcome):
            steps.append(outcome_step(at, change))
    if view.ended_at:
        steps.append(Step(view.ended_at, view.state, view.detail or view.goal))
    return sorted(steps, key=lambda step: step.at)


class _Reader:
    def __init__(self, recorded: RecordedOperation) -> None:
        self._view, self._operation = recorded.view, recorded.operation
        self._state: StepState | None = None

    def read(self, round_: Round) -> Iterator[tuple[str, str]]:
        for change in filter(self.owns, round_.steps):
            if change.state is StepState.UNDOING and self._state is not StepState.UNDOING:
                yield "undoing", change.failure
            yield self._said(change)
            self._state = change.state

    def owns(self, change: StepChange) -> bool:
        return change.operation == self._view.id

    def _said(self, change: StepChange) -> tuple[str, str]:
        if change.command:
            return "command", _order(change.command)
        if change.state is StepState.WAITING:
            return "waiting", change.failure
        if change.state is StepState.DONE:
            step = self._operation.steps[change.step]
            return "step-done", _DONE.get(type(step), "the replacement is available")
        if self._state is StepState.WAITING:
            return "vacating", "it goes on"
        return "vacating", f"move pods off {listed(tuple(self._view.nodes))}"


def _order(command: StepCommand) -> str:
    match command:
        case Mark(marking=marking) if marking.mark is NodeMark.DRAINING:
            return f"cordon {listed(marking.nodes)}"
        case Mark(marking=marking):
            return f"taint {listed(marking.nodes)} with {marking.mark}"
        case Unmark():
            return _lifting(command)
        case Evict():
            return f"evict {command.namespace}/{command.pod}"
        case Release(eviction=eviction):
            return f"release {eviction.namespace}/{eviction.pod}"
        case Restore():
            return f"take {command.namespace}/{command.pod} back"


def _lifting(command: Unmark) -> str:
    marking, state = command.marking, command.report and command.report.state
    nodes = listed(marking.nodes)
    if state is DrainState.BLOCKED:
        return f"note on {nodes} that the drain is blocked"
    if state is DrainState.DONE:
        return f"note on {nodes} that the drain is done, and leave the cordon"
    cordon = ", with roost's own cordon" if marking.mark is NodeMark.DRAINING else ""
    return f"lift {marking.mark} from {nodes}{cordon}"
