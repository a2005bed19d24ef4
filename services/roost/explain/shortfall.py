"""By how much a held pod misses its better node, once the plan's moves are made."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from roost.domain.pods import Pod
from roost.domain.quantities import CPU, MEMORY, PODS, Resources
from roost.journal.state import State
from roost.planning.clearing.victims import needs_of
from roost.planning.operations import rehearsing
from roost.planning.penalties import Judgement
from roost.planning.plan import PlannedMove
from roost.safety.clock import Clock
from roost.safety.replacement import as_replaced
from roost.scheduling.nodes import NodeTable
from roost.scheduling.placement import Placement

_MIB = 2**20


class Shortfall(NamedTuple):
    node: str
    advice: list[str]


def shortfall(
    state: State, now: float, pod: Pod, strategy: str, moves: Sequence[PlannedMove], *, beside: bool
) -> Shortfall | None:
    """`beside` leaves the old pod running, as a surge does."""
    cluster = state.cluster
    if cluster.nodes.row(pod.node) is None:
        return None
    destinations = {(move.namespace, move.pod): move.to for move in moves if move.to}
    with rehearsing(state, Clock(now)) as rehearsal:
        trial, penalties = rehearsal.trial, rehearsal.penalties
        for other in list(cluster.pods.values()):
            if to := destinations.get((other.namespace, other.name)):
                trial.put(replace(other, node=to))
        trial.set("Pod", pod.uid, None)
        named = (each for each in penalties.strategies if each.name == strategy)
        judgements = (penalties.judge(pod, each) for each in named)
        judgement = next((each for each in judgements if each.better.any()), None)
        if judgement is None:
            return None
        needs = needs_of(pod, rehearsal.scheduler)
        for old in (pod, None) if beside else (as_replaced(cluster, pod), None):
            trial.set("Pod", pod.uid, old)
            placement = rehearsal.scheduler.place(pod.shape)
            if found := _measure(cluster.nodes, needs, judgement, placement):
                return found
    return None


def _measure(
    nodes: NodeTable, needs: Resources, judgement: Judgement, placement: Placement
) -> Shortfall | None:
    reachable, good = judgement.better & placement.fits, judgement.good
    if not reachable.any():
        row = int(judgement.gains.argmax())
        advice = list(_missing_room(nodes, row, needs, placement))
    elif not (reachable & good).any():
        row = int(np.where(reachable, judgement.gains, -np.inf).argmax())
        against = " and ".join(name for name, rows in judgement.raised.items() if rows[row])
        advice = [f"{nodes.names[row]} must also suit {against}."]
    elif (rivals := placement.winners & ~good).any():
        row = int(np.where(reachable & good, placement.total, -1).argmax())
        advice = [_missing_points(nodes.names, row, int(rivals.argmax()), placement)]
    else:
        return None
    return Shortfall(nodes.names[row], advice)


def _missing_room(
    nodes: NodeTable, row: int, needs: Resources, placement: Placement
) -> Iterator[str]:
    for plugin, why in placement.refused_by(row).items():
        if plugin != "NodeResourcesFit":
            yield f"{nodes.names[row]} must pass {plugin}: {why}."
            continue
        for resource, need in sorted(needs.items()):
            free = int(nodes.allocatable(resource)[row] - nodes.requested(resource)[row])
            if need > free:
                yield f"{nodes.names[row]} needs room for {_more(resource, need - free)}."


def _more(resource: str, amount: int) -> str:
    if resource == PODS:
        return f"{amount} more pod{'' if amount == 1 else 's'}"
    return f"{quantity(resource, amount)} more {resource}"


def quantity(resource: str, amount: int) -> str:
    if resource in (MEMORY, "ephemeral-storage"):
        return f"{-(-amount // _MIB)}Mi"
    return f"{amount}m" if resource == CPU else str(amount)


def amounts_in_words(amounts: Mapping[str, int]) -> str:
    said = (f"{quantity(name, each)} {name}" for name, each in sorted(amounts.items()) if each)
    return ", ".join(said) or "no requests"


def _missing_points(names: Sequence[str], row: int, rival: int, placement: Placement) -> str:
    gap = int(placement.total[rival] - placement.total[row])
    standing = f"is {gap} behind" if gap else "ties with"
    deficit, plugin = max(
        ((int(scores[rival] - scores[row]), name) for name, scores in placement.scores.items()),
        default=(0, ""),
    )
    cause = f"; it loses most, {deficit} points, on {plugin}" if deficit > 0 else ""
    return f"{names[row]} {standing} {names[rival]} in the total score{cause}."
