"""Why a replacement missed: how the scheduler's choice stands now, against the forecast."""

from roost.domain.moves import Move
from roost.domain.pods import Pod
from roost.journal.state import State
from roost.planning.trial import supposing
from roost.scheduling.placement import Placement
from roost.scheduling.scheduler import Scheduler


def what_changed(move: Move, new: Pod, state: State) -> str:
    """A sentence to follow a move's detail, or nothing if one of the two nodes is gone."""
    cluster, aim = state.cluster, move.command.to_node
    rows = cluster.nodes.row(aim), cluster.nodes.row(new.node)
    if rows[0] is None or rows[1] is None or aim == new.node:
        return ""
    with supposing(cluster, {new.uid: None}):
        placement = Scheduler(cluster, state.book.configuration.scheduler).place(new.shape)
        if not placement.fits[rows[0]]:
            refusals = "; ".join(placement.refused_by(rows[0]).values())
            return f"By then {aim} could not take it: {refusals}"
    if move.command.steer:
        return f"{aim} still had room, so the replacement was not steered or ignored its nomination"
    if placement.fits[rows[1]] and placement.total[rows[1]] >= placement.total[rows[0]]:
        return _overtaken(move, placement, {aim or "": rows[0], new.node or "": rows[1]})
    if move.confidence < 1:
        return f"{aim} was still ahead, and the forecast had only a {move.confidence:.1%} chance"
    return (
        f"{aim} was still ahead in roost's model, so either a change came and went or the "
        "scheduler is configured otherwise (see --scheduler-config)"
    )


def _overtaken(move: Move, placement: Placement, rows: dict[str, int]) -> str:
    """`rows` has the node that it aimed at, and then the one that it landed on."""
    (aim, aim_row), (landing, landing_row) = rows.items()
    totals = placement.total[landing_row], placement.total[aim_row]
    said = f"By then {landing} scored {totals[0]} against {totals[1]} for {aim}"
    shifts = [
        ((now - before) * (-1 if each.node == aim else 1), each.node, plugin, before, now)
        for each in move.candidates
        if each.node in rows
        for plugin, before in each.scores.items()
        if plugin in placement.scores
        for now in [int(placement.scores[plugin][rows[each.node]])]
    ]
    if not shifts or max(shifts)[0] <= 0:
        return said
    _, node, plugin, before, now = max(shifts)
    return f"{said}, as {plugin} on {node} had gone from {before} to {now}"
