"""`roost plan`."""

from collections import Counter

from msgspec.structs import asdict

from roost.cli.options import Format, Output, with_groups
from roost.cli.plan_input import MoreFiles, PlanInput, note_unchecked
from roost.planning.outlook import Outlook, outlook
from roost.planning.plan import Plan, plan
from roost.runtime.terminal import counted, note, print_json, print_table, progress, say


@with_groups
def command(given: PlanInput, more_files: MoreFiles = None, output: Output = Format.TABLE) -> None:
    """List every move until the cluster is at rest, and every held pod. Changes nothing."""
    state, now = given.load(more_files)
    with progress("Planning"):
        planned = plan(state, now)
        # With --at, the policy is the one that was in force then.
        beyond = outlook(state, now, planned) if given.policy is None and given.at is None else None
    if output is Format.JSON:
        print_json(asdict(planned) | {"recommended": beyond})
        return
    _print(planned, counted(len(state.cluster.pods), "pod"), state.cluster.nodes.size)
    note_unchecked(planned.unchecked)
    for each in planned.notes:
        note(each)
    if beyond is not None:
        say()
        say(_advice(beyond))


def _advice(beyond: Outlook) -> str:
    if not beyond.workloads:
        return "--policy recommended would look at no other workload."
    tally = ", ".join(f"{count:,} {name}" for name, count in beyond.strategies.items())
    more = counted(beyond.workloads, "more workload")
    return f"Add --policy recommended to look at {more} that may be misplaced: {tally}."


def _print(planned: Plan, pods: str, nodes: int) -> None:
    if not planned.moves and not planned.held:
        say(f"Nothing to move: no misplaced pod among {pods} on {counted(nodes, 'node')}.")
        return
    say(counted(len(planned.moves), "move"), "bold green")
    if planned.moves:
        print_table(
            ["namespace", "pod", "from", "to", "why"],
            (
                (m.namespace, m.pod, m.source, f"{m.to} (steered)" if m.steered else m.to, m.why)
                for m in planned.moves
            ),
        )
    if planned.held:
        reasons = Counter(held.reason for held in planned.held).most_common()
        tally = ", ".join(f"{count:,} {reason}" for reason, count in reasons)
        say()
        say(f"{counted(len(planned.held), 'pod')} held: {tally}", "bold yellow")
        print_table(
            ["namespace", "pod", "node", "reason", "detail"],
            ((h.namespace, h.pod, h.node, h.reason, h.detail) for h in planned.held),
        )
