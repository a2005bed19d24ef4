"""A report's figures in words, alike in each of its forms."""

from roost.audit.report.figures import Figures, NodeCounts
from roost.domain.durations import format_duration
from roost.runtime.terminal import counted


def lasting(seconds: float) -> str:
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    return format_duration(seconds if seconds < 3600 else seconds // 60 * 60)


def at_least(seconds: float, unended: int) -> str:
    return "at least " * bool(unended) + lasting(seconds)


def downtime_of(figures: Figures) -> str:
    if figures.downtime_moves:
        return at_least(figures.downtime_s, figures.downtime_unended + figures.downtime_unknown)
    return "not recorded" if figures.downtime_unknown else "none"


def summary_of(totals: Figures, nodes: NodeCounts | None, *, all_holds: bool) -> str:
    said = [_moves(totals)]
    if totals.downtime_moves:
        moves = counted(totals.downtime_moves, "move")
        said.append(
            f"{moves} left a workload with no Ready replica, for {downtime_of(totals)} in all."
        )
    elif totals.evicted and not totals.downtime_unknown:
        said.append("None took a workload's last Ready replica.")
    if nodes and (nodes.freed or nodes.given_back):
        back = f", and {nodes.given_back:,} given back" if nodes.given_back else ""
        said.append(f"{counted(nodes.freed, 'node')} freed{back}.")
    if nodes and nodes.drained:
        said.append(f"{counted(nodes.drained, 'node')} drained.")
    if totals.held:
        still = f", {totals.held_now:,} of them still" if totals.held_now else ""
        said.append("At least " * (not all_holds) + f"{counted(totals.held, 'pod')} held{still}.")
    return " ".join(said)


def _moves(totals: Figures) -> str:
    if not totals.moves:
        return "No move."
    ends = {"missed": totals.missed, "stuck": totals.stuck, "called off": totals.called_off}
    others = "".join(f", {n:,} {end}" for end, n in (ends | {"open": totals.open}).items() if n)
    return f"{counted(totals.moves, 'move')}: {totals.landed:,} landed{others}."
