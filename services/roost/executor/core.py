"""One command, from its arrival to its outcome. All I/O and time come through the port."""

from roost.domain.commands import Mark, Release, Restore, StepCommand, Unmark
from roost.domain.errors import UnavailableError
from roost.domain.events import Outcome, Result
from roost.domain.reasons import Reason
from roost.executor.answers import Answer
from roost.executor.execution import RETRY_S, Execution, outcome_of
from roost.executor.marks import ChangingNodes
from roost.executor.port import ClusterPort
from roost.executor.rules import Rules
from roost.executor.surge import EvictingReleased, Releasing, Restoring


async def execute(command: StepCommand, port: ClusterPort, rules: Rules) -> Outcome:
    """Safe to cancel at any await, to repeat, and to run in two executors at once."""
    if not rules.apply:
        dry = Answer(Result.REFUSED, Reason.DRY_RUN, "the executor runs without --apply")
        return outcome_of(command, dry, port.now())
    execution = _execution(command, port, rules)
    while True:
        try:
            if outcome := await execution.attempt():
                return outcome
        except UnavailableError as error:
            # Any firmer answer must be in the ledger first, or a copy could contradict it.
            if port.now() >= command.expires_at:
                unknown = Answer(Result.UNKNOWN, Reason.API_ERROR, str(error))
                return outcome_of(command, unknown, port.now())
            await port.sleep(RETRY_S)


def _execution(
    command: StepCommand, port: ClusterPort, rules: Rules
) -> Execution | Restoring | ChangingNodes:
    if isinstance(command, Mark | Unmark):
        return ChangingNodes(command, port)
    if isinstance(command, Restore):
        return Restoring(command, port)
    if isinstance(command, Release):
        return Releasing(command, port, rules)
    return (EvictingReleased if command.released else Execution)(command, port, rules)
