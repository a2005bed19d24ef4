"""The steps of a surge that are no state of its move. Notices and `why` tell them alike."""

from enum import StrEnum

from roost.domain.commands import Release, Restore, StepCommand
from roost.domain.events import Outcome, Result
from roost.domain.operations import StepState
from roost.journal.entries import Round


class SurgeStep(StrEnum):
    REPLACEMENT_READY = "replacement-ready"
    UNDOING = "undoing"
    UNDONE = "undone"


def surge_step(
    round_: Round, operation: str, command: StepCommand | None, outcome: Outcome | None
) -> tuple[SurgeStep, str] | None:
    """`command` and `outcome` are the operation's before the round. An undo is told once."""
    change = next((each for each in round_.steps if each.operation == operation), None)
    if change and isinstance(change.command, Restore):
        if isinstance(command, Restore):
            return None
        return SurgeStep.UNDOING, "the old pod is to go back to its ReplicaSet"
    if isinstance(command, Release) and change and change.state is StepState.DONE:
        return SurgeStep.REPLACEMENT_READY, "the replacement is available, so the old pod may go"
    ended = any(each.operation == operation for each in round_.ended)
    if isinstance(command, Restore) and (change or ended):
        return SurgeStep.UNDONE, _undone(outcome)
    return None


def _undone(outcome: Outcome | None) -> str:
    if outcome and outcome.result is Result.RESTORED:
        return "the old pod was taken back"
    if outcome and outcome.result is Result.SUPERSEDED:
        return f"the executor took nothing back: {outcome.detail or 'the pod was not released'}"
    return "no executor confirmed it, but the old pod is not released"
