"""A plan as tables."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import astuple

from roost.cli.plan_input import note_unchecked
from roost.domain.scope import EVERYTHING, Scope
from roost.explain.picture import stale_warning
from roost.explain.verdicts import Verdict
from roost.journal.state import State
from roost.planning.plan import FreedNode, HeldPod, PinnedNode, Plan, PlannedMove
from roost.planning.unchecked import no_all_clear
from roost.runtime.terminal import counted, note, print_table, say


def print_stale(stale: str | None, as_of: datetime) -> None:
    if stale:
        say(stale_warning(stale, as_of), "bold red")


def print_plan(
    planned: Plan,
    state: State,
    moving: Sequence[Verdict] = (),
    scope: Scope = EVERYTHING,
    search: str | None = None,
) -> None:
    if doubt := no_all_clear(state.cluster):
        say(doubt, "bold red")
    if search:
        say(f"Only the rows that hold {search!r}.")
    if moving:
        say(f"{counted(len(moving), 'pod')} being moved", "bold")
        rows = ((v.namespace, v.pod, v.node, v.to, v.move, v.detail) for v in moving)
        print_table(["namespace", "pod", "node", "to", "move", "why"], rows)
        say()
    if planned.moves or planned.held or planned.emptied or doubt or moving or search:
        _print_pods(planned)
    else:
        pods = counted(sum(scope.sees(p.namespace) for p in state.cluster.pods.values()), "pod")
        nodes, names = counted(state.cluster.nodes.size, "node"), ", ".join(scope.namespaces or ())
        where = f"in {names}" if names else f"on {nodes}"
        say(f"Nothing to move: no misplaced pod among {pods} {where}.")
    _print_freed(planned.freed)
    _print_pinned(planned.pinned)
    if planned.seated:
        _heading(f"{counted(len(planned.seated), 'Pending pod')} seated", "bold green")
        print_table(["namespace", "pod", "node"], map(astuple, planned.seated))
    if planned.set_aside:
        _heading(f"{counted(len(planned.set_aside), 'object')} set aside", "bold yellow")
        print_table(["kind", "namespace", "name", "why"], map(astuple, planned.set_aside))
    note_unchecked(planned.unchecked)
    for each in planned.notes:
        note(each)


def _heading(text: str, style: str) -> None:
    say()
    say(text, style)


def _print_freed(freed: list[FreedNode]) -> None:
    if not freed:
        return
    prices = [node.price for node in freed if node.price is not None]
    cpu, memory, gpus = map(sum, zip(*((n.millicpu, n.memory, n.gpus) for n in freed), strict=True))
    rows = [*freed, FreedNode("total", cpu, memory, gpus, sum(prices) if prices else None)]
    _heading(f"{counted(len(freed), 'node')} emptied", "bold green")
    print_table(["node", "cpu", "memory", "gpus", "price an hour"], map(_capacity, rows))


def _capacity(node: FreedNode) -> tuple[object, ...]:
    price = None if node.price is None else f"{node.price:,.6g}"
    return (
        node.node,
        f"{node.millicpu / 1000:,g}",
        f"{node.memory / 2**30:,.1f}Gi",
        node.gpus,
        price,
    )


def _print_pinned(pinned: list[PinnedNode]) -> None:
    if pinned:
        _heading(f"{counted(len(pinned), 'node')} kept", "bold yellow")
        rows = ((n.node, n.pod and f"{n.namespace}/{n.pod}", n.detail) for n in pinned)
        print_table(["node", "pinned by", "detail"], rows)


def _print_pods(planned: Plan) -> None:
    _print_moves(planned.moves)
    if planned.held:
        _heading(f"{counted(len(planned.held), 'pod')} held: {_tally(planned.held)}", "bold yellow")
        print_table(
            ["namespace", "pod", "node", "reason", "detail"],
            ((h.namespace, h.pod, h.node, h.reason, h.detail) for h in planned.held),
        )


def _print_moves(moves: list[PlannedMove]) -> None:
    title, holds = counted(len(moves), "move"), [move.hold for move in moves if move.hold]
    say(f"{title}, held for now: {_tally(holds)}" if holds else title, "bold green")
    if holds:
        print_table(["namespace", "pod", "from", "to", "held", "why"], map(_held_move, moves))
    elif moves:
        rows = ((m.namespace, m.pod, m.source, _destination(m), m.why) for m in moves)
        print_table(["namespace", "pod", "from", "to", "why"], rows)
    _print_downtime([move for move in moves if move.downtime])


def _held_move(move: PlannedMove) -> tuple[object, ...]:
    reason, why = (move.hold.reason, move.hold.detail) if move.hold else (None, move.why)
    return move.namespace, move.pod, move.source, _destination(move), reason, why


def _tally(held: list[HeldPod]) -> str:
    reasons = Counter(each.reason for each in held).most_common()
    return ", ".join(f"{count:,} {reason}" for reason, count in reasons)


def _destination(move: PlannedMove) -> str | None:
    ways = {"steered": move.steered, "surge": move.surge, "downtime": move.downtime}
    ways["gone for good"] = move.workload == f"{move.namespace}/Pod/{move.pod}"
    marks = ", ".join(way for way, holds in ways.items() if holds)
    return f"{move.to or '-'} ({marks})" if marks else move.to


def _print_downtime(moves: list[PlannedMove]) -> None:
    """One row for each piece of advice, since hundreds of single replicas can share one."""
    if not moves:
        return
    by_advice: dict[str | None, dict[str, None]] = {}
    for move in moves:
        by_advice.setdefault(move.downtime_advice, {})[move.workload] = None
    down = counted(len({move.workload for move in moves}), "workload")
    _heading(f"Downtime: {down} would have no Ready replica for a while", "bold red")
    rows = []
    for advice, workloads in by_advice.items():
        first, *others = workloads
        rows.append((f"{first} and {len(others):,} more" if others else first, advice))
    print_table(["workload", "to avoid it"], rows)
