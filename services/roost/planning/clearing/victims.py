"""The fewest and least important pods that must leave a node for another to fit there."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from operator import ge

import numpy as np

from roost.domain.pods import Pod
from roost.domain.quantities import PODS
from roost.planning.trial import supposing
from roost.scheduling.arrays import Mask
from roost.scheduling.cluster import Cluster
from roost.scheduling.placement import Placement
from roost.scheduling.plugins.node_resources_fit import is_ignored
from roost.scheduling.scheduler import Scheduler

MOST_VICTIMS = 8
_MOST_NODES = 500
_MOST_RIDDLES = 10
"""Nodes that refuse it for more than room. Only the scheduler can say which pod is in the way."""
_MOST_EXACT = 3
_MOST_COMPARED = 16
_ROOM = "NodeResourcesFit"


def could_ever_fit(cluster: Cluster, placement: Placement, needs: dict[str, int]) -> Mask:
    """The nodes that it would fit if they were empty."""
    possible = placement.open_nodes()
    for name, need in needs.items():
        possible &= cluster.nodes.allocatable(name) >= need
    return possible


def needs_of(pod: Pod, scheduler: Scheduler) -> dict[str, int]:
    profile = scheduler.profile(pod.shape)
    asked = sorted(pod.shape.requests.items())
    return {PODS: 1} | {
        name: need for name, need in asked if need and not is_ignored(profile, name)
    }


def fits_soon(cluster: Cluster, scheduler: Scheduler, pod: Pod, node: str) -> bool:
    """Once the pods that are ending there have gone."""
    ending = [each.uid for each in cluster.residents(node) if each.terminating]
    with supposing(cluster, dict.fromkeys([*ending, pod.uid])):
        return bool(scheduler.place(pod.shape, uid=pod.uid).fits[cluster.nodes.rows[node]])


def ways_in(
    cluster: Cluster,
    scheduler: Scheduler,
    pod: Pod,
    placement: Placement,
    among: Mask,
    may_go: Callable[[Pod], bool],
) -> list[tuple[str, list[Pod]]]:
    """A node and its victims, the best first. With no victim, ending pods are all that it needs."""
    nodes, needs = cluster.nodes, needs_of(pod, scheduler)
    lacks = np.array([n + nodes.requested(r) - nodes.allocatable(r) for r, n in needs.items()])
    share = (lacks / np.array([[need] for need in needs.values()])).max(axis=0)
    rows = among.nonzero()[0]
    ways, riddles = [], 0
    for row in rows[np.argsort(share[rows], kind="stable")[:_MOST_NODES]].tolist():
        name, residents = nodes.names[row], cluster.pods_on(nodes.names[row])
        pods = sorted(filter(may_go, residents), key=importance)
        if placement.refused_by(row).keys() <= {_ROOM}:
            ending = [each for each in residents if each.terminating and not each.finished]
            lack = _left(lacks[:, row].tolist(), ending, list(needs))
            victims = _fewest(lack, pods, list(needs))
        elif (riddles := riddles + 1) <= _MOST_RIDDLES:
            victims = _reprieved(cluster, scheduler, pod, name, pods)
        else:
            continue
        if victims is not None and len(victims) <= MOST_VICTIMS:
            ways.append((name, victims))
    return sorted(ways, key=lambda way: (len(way[1]), _weight(way[1]), way[0]))


def importance(pod: Pod) -> tuple[int, int, list[int], str]:
    shape = pod.shape
    size = [amount for _, amount in sorted(shape.requests.items())]
    return shape.priority or 0, shape.qos_rank, size, pod.uid


def _weight(victims: Sequence[Pod]) -> list[tuple[int, int, list[int]]]:
    return sorted((importance(pod)[:3] for pod in victims), reverse=True)


def _gives(pod: Pod, resources: list[str]) -> list[int]:
    return [1 if name == PODS else pod.shape.requests.get(name, 0) for name in resources]


def _left(lack: list[int], gone: Sequence[Pod], resources: list[str]) -> list[int]:
    for pod in gone:
        lack = [short - given for short, given in zip(lack, _gives(pod, resources), strict=True)]
    return lack


def _fewest(lack: list[int], pods: list[Pod], resources: list[str]) -> list[Pod] | None:
    """`pods` have the least important first. Exact for a few victims, and greedy beyond."""
    if max(lack) <= 0:
        return []
    if max(_left(lack, pods, resources)) > 0:
        return None
    for pod in pods:
        if all(map(ge, _gives(pod, resources), lack)):
            return [pod]

    def use(pod: Pod, lack: list[int]) -> int:
        pairs = zip(_gives(pod, resources), lack, strict=True)
        return sum(1000 * min(given, short) // short for given, short in pairs if short > 0)

    useful = sorted(pods, key=lambda pod: -use(pod, lack))[:_MOST_COMPARED]
    for count in range(2, _MOST_EXACT + 1):
        if enough := list(_covering(lack, useful, count, resources)):
            return min(enough, key=_weight)
    victims: list[Pod] = []
    while max(left := _left(lack, victims, resources)) > 0 and len(victims) <= MOST_VICTIMS:
        victims.append(max((p for p in pods if p not in victims), key=lambda p: use(p, left)))
    return victims


def _covering(
    lack: list[int], pods: list[Pod], count: int, resources: list[str]
) -> Iterator[list[Pod]]:
    gives = np.array([_gives(pod, resources) for pod in pods], np.int64)
    if len(pods) >= count and (np.sort(gives, axis=0)[-count:].sum(axis=0) >= lack).all():
        sets = np.array(list(combinations(range(len(pods)), count)))
        for chosen in sets[(gives[sets].sum(axis=1) >= lack).all(axis=1)].tolist():
            yield [pods[index] for index in chosen]


def _reprieved(
    cluster: Cluster, scheduler: Scheduler, pod: Pod, node: str, pods: list[Pod]
) -> list[Pod] | None:
    """All go, and then each that can stay does, the most important first."""

    def fits_without(victims: list[Pod]) -> bool:
        with supposing(cluster, dict.fromkeys(each.uid for each in victims)):
            return fits_soon(cluster, scheduler, pod, node)

    if not fits_without(victims := pods):
        return None
    for spared in reversed(pods):
        if fits_without(others := [each for each in victims if each is not spared]):
            victims = others
    return victims
