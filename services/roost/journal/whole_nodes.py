"""How an operation on whole nodes reads. The store, notices and `why` tell it alike."""

from enum import StrEnum

from roost.domain.drains import DrainReport, DrainState
from roost.domain.marks import Marking, NodeMark
from roost.domain.operations import (
    EvictPod,
    MarkNodes,
    Operation,
    ReleasePod,
    StepState,
    UnmarkNodes,
    VacateNodes,
)
from roost.domain.scope import EVERYTHING, Scope


class Purpose(StrEnum):
    VACATE = "vacate"
    """It marks nodes and moves pods off them."""
    LIFT = "lift"
    """It only lifts a mark."""
    ANSWER = "answer"
    """It only tells a node why its drain cannot begin."""


class OperationState(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    UNDOING = "undoing"
    DONE = "done"
    UNDONE = "undone"

    @classmethod
    def at(cls, step: StepState) -> "OperationState":
        states = {StepState.WAITING: cls.WAITING, StepState.UNDOING: cls.UNDOING}
        return states.get(step, cls.RUNNING)

    @classmethod
    def after(cls, failure: str) -> "OperationState":
        return cls.UNDONE if failure else cls.DONE


def marking_of(operation: Operation) -> Marking | None:
    """None for an operation that is just one move."""
    first = operation.steps[0]
    return first.marking if isinstance(first, MarkNodes | UnmarkNodes) else None


def vacating(operation: Operation) -> VacateNodes | None:
    return next((step for step in operation.steps if isinstance(step, VacateNodes)), None)


def refusal_in(operation: Operation) -> DrainReport | None:
    first = operation.steps[0]
    report = first.report if isinstance(first, UnmarkNodes) else None
    return report if report and report.state is DrainState.BLOCKED else None


def purpose_of(operation: Operation) -> Purpose:
    if vacating(operation):
        return Purpose.VACATE
    return Purpose.ANSWER if refusal_in(operation) else Purpose.LIFT


def planned_moves(operation: Operation, scope: Scope = EVERYTHING) -> int:
    """With the move that room is made for, which is a step of its own."""
    step = vacating(operation)
    own = [each.eviction if isinstance(each, ReleasePod) else each for each in operation.steps]
    steps = (*own, *(step.moves if step else ()))
    return sum(isinstance(each, EvictPod) and scope.sees(each.namespace) for each in steps)


def short_name(mark: NodeMark) -> str:
    return mark.rpartition("/")[2]


def refusal_sentence(report: DrainReport) -> str:
    if not report.pods:
        return report.detail
    first = report.pods[0]
    lead = ", first" if len(report.pods) > 1 else ":"
    return f"{report.detail}{lead} {first.namespace}/{first.pod} ({first.detail})"
