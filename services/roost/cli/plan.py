"""`roost plan`."""

from msgspec.structs import asdict

from roost.cli.options import Format, Output, with_groups
from roost.cli.plan_input import MoreFiles, PlanInput
from roost.cli.plan_output import print_plan
from roost.planning.outlook import Outlook, outlook
from roost.planning.plan import freed_by_steering, plan
from roost.runtime.terminal import counted, print_json, progress, say


@with_groups
def command(given: PlanInput, more_files: MoreFiles = None, output: Output = Format.TABLE) -> None:
    """List every move until the cluster is at rest, and every held pod. Changes nothing."""
    state, now = given.load(more_files)
    with progress("Planning"):
        planned = plan(state, now)
        more_freed = freed_by_steering(state, now, planned)
        # With --at, the policy is the one that was in force then.
        beyond = outlook(state, now, planned) if given.policy is None and given.at is None else None
    if output is Format.JSON:
        print_json(asdict(planned) | {"recommended": beyond, "freed_by_steering": more_freed})
        return
    print_plan(planned, state)
    if more_freed:
        say()
        say(f"With --steer, Consolidate would free {counted(more_freed, 'more node')}.")
    if beyond is not None:
        say()
        say(_advice(beyond))


def _advice(beyond: Outlook) -> str:
    if not beyond.workloads:
        return "--policy recommended would look at no other workload."
    tally = ", ".join(f"{count:,} {name}" for name, count in beyond.strategies.items())
    more = counted(beyond.workloads, "more workload")
    return f"Add --policy recommended to look at {more} that may be misplaced: {tally}."
