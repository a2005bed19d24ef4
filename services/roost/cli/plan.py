"""`roost plan`."""

from collections import Counter

from msgspec.structs import asdict

from roost.cli.options import Format, Output, with_groups
from roost.cli.plan_input import MoreFiles, PlanInput, note_unchecked
from roost.planning.outlook import Outlook, outlook
from roost.planning.plan import Plan, PlannedMove, plan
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
            ((m.namespace, m.pod, m.source, _destination(m), m.why) for m in planned.moves),
        )
        _print_downtime([move for move in planned.moves if move.downtime])
    if planned.held:
        reasons = Counter(held.reason for held in planned.held).most_common()
        tally = ", ".join(f"{count:,} {reason}" for reason, count in reasons)
        say()
        say(f"{counted(len(planned.held), 'pod')} held: {tally}", "bold yellow")
        print_table(
            ["namespace", "pod", "node", "reason", "detail"],
            ((h.namespace, h.pod, h.node, h.reason, h.detail) for h in planned.held),
        )


def _destination(move: PlannedMove) -> str | None:
    ways = {"steered": move.steered, "surge": move.surge, "downtime": move.downtime}
    marks = ", ".join(way for way, holds in ways.items() if holds)
    return f"{move.to or '-'} ({marks})" if marks else move.to


def _print_downtime(moves: list[PlannedMove]) -> None:
    """One row for each piece of advice, since hundreds of single replicas can share one."""
    if not moves:
        return
    by_advice: dict[str | None, dict[str, None]] = {}
    for move in moves:
        by_advice.setdefault(move.downtime_advice, {})[move.workload] = None
    say()
    down = counted(len({move.workload for move in moves}), "workload")
    say(f"Downtime: {down} would have no Ready replica for a while", "bold red")
    rows = []
    for advice, workloads in by_advice.items():
        first, *others = workloads
        rows.append((f"{first} and {len(others):,} more" if others else first, advice))
    print_table(["workload", "to avoid it"], rows)
