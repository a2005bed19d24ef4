"""By how much a held pod misses its better node, once the plan's moves are made."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from roost.domain.pods import Pod
from roost.domain.quantities import CPU, MEMORY, PODS
from roost.planning.clock import Clock
from roost.planning.plan import PlannedMove
from roost.planning.replacement import as_replaced
from roost.planning.search import Search
from roost.planning.state import State
from roost.planning.trial import Trial
from roost.scheduling.arrays import Mask
from roost.scheduling.nodes import NodeTable
from roost.scheduling.placement import Placement
from roost.scheduling.scheduler import Scheduler

_MIB = 2**20


def shortfall(
    state: State, now: float, pod: Pod, strategy: str, moves: Sequence[PlannedMove]
) -> list[str]:
    cluster = state.cluster
    if cluster.nodes.row(pod.node) is None:
        return []
    scheduler = Scheduler(cluster, state.book.configuration.scheduler)
    destinations = {(move.namespace, move.pod): move.to for move in moves if move.to}
    with Trial(cluster) as trial:
        search = Search(state, Clock(now), trial, steering=False)
        search.bookings.book_pending()
        for other in list(cluster.pods.values()):
            if to := destinations.get((other.namespace, other.name)):
                trial.set(other.uid, replace(other, node=to))
        trial.set(pod.uid, None)
        gains = np.maximum.reduce(
            [
                search.penalties.judge(pod, rule.strategy).gains
                for rule in search.penalties.rules
                if rule.strategy.name == strategy
            ]
        )
        better = gains > 0
        if not better.any():
            return []
        for old in as_replaced(cluster, pod), None:
            trial.set(pod.uid, old)
            placement = scheduler.place(pod.shape)
            if not (better & placement.fits).any():
                return list(_missing_room(cluster.nodes, int(gains.argmax()), pod, placement))
            if (placement.winners & ~better).any():
                return [_missing_points(cluster.nodes.names, better, placement)]
    return []


def _missing_room(nodes: NodeTable, row: int, pod: Pod, placement: Placement) -> Iterator[str]:
    for plugin, why in placement.refused_by(row).items():
        if plugin != "NodeResourcesFit":
            yield f"{nodes.names[row]} must pass {plugin}: {why}."
            continue
        for resource, need in sorted({**pod.shape.requests, PODS: 1}.items()):
            free = int(nodes.allocatable(resource)[row] - nodes.requested(resource)[row])
            if need and need > free:
                yield f"{nodes.names[row]} needs room for {_more(resource, need - free)}."


def _more(resource: str, amount: int) -> str:
    if resource == PODS:
        return f"{amount} more pod{'' if amount == 1 else 's'}"
    if resource == CPU:
        return f"{amount}m more cpu"
    if resource in (MEMORY, "ephemeral-storage"):
        return f"{-(-amount // _MIB)}Mi more {resource}"
    return f"{amount} more {resource}"


def _missing_points(names: Sequence[str], better: Mask, placement: Placement) -> str:
    row = int(np.where(better & placement.fits, placement.total, -1).argmax())
    rival = int((placement.winners & ~better).argmax())
    gap = int(placement.total[rival] - placement.total[row])
    standing = f"is {gap} behind" if gap else "ties with"
    deficit, plugin = max(
        ((int(scores[rival] - scores[row]), name) for name, scores in placement.scores.items()),
        default=(0, ""),
    )
    cause = f"; it loses most, {deficit} points, on {plugin}" if deficit > 0 else ""
    return f"{names[row]} {standing} {names[rival]} in the total score{cause}."
