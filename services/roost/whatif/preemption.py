"""Whom kube-scheduler would preempt for a pod that fits nowhere."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from roost.domain.facts import PodDisruptionBudget
from roost.domain.pods import Pod, PodShape
from roost.planning.clearing.victims import needs_of
from roost.planning.trial import supposing
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.cluster import Cluster
from roost.scheduling.groups import Group, TermKind
from roost.scheduling.placement import Placement
from roost.scheduling.plugins.registry import PLUGINS
from roost.scheduling.scheduler import Scheduler
from roost.whatif.orders import shuffled

_CANDIDATES = 100
"""The scheduler also stops at so many, of up to 1,000 nodes."""
_ROOM = "NodeResourcesFit"
_LEAST_PRIORITY = -(2**31)


class Preemption(NamedTuple):
    row: int
    victims: list[Pod]
    """The most important first."""
    violations: int


def priority_of(shape: PodShape) -> int:
    return shape.priority or 0


class Preemptor:
    """It holds for as long as no node comes or goes, and it is told of each pod that does."""

    def __init__(self, cluster: Cluster, scheduler: Scheduler, salt: int) -> None:
        self._salt = salt
        self._cluster, self._scheduler, self._nodes = cluster, scheduler, cluster.nodes
        self._below: dict[tuple[int, str], Ints] = {}

    def count(self, shape: PodShape, row: int, sign: int) -> None:
        for (priority, resource), amounts in self._below.items():
            if _yields(shape, priority):
                amounts[row] += sign * shape.need(resource)

    def find(self, pod: Pod, placement: Placement) -> Preemption | None:
        shape, profile = pod.shape, self._scheduler.profile(pod.shape)
        if not (shape.preempts and profile.preempts and priority_of(shape) > self._lowest):
            return None
        needs = {} if _ROOM in profile.disabled_filters else needs_of(pod, self._scheduler)
        hopeful, entangled = self._hopeful(shape, needs, placement)
        rows = hopeful.nonzero()[0][:_CANDIDATES].tolist()
        found = (self._on(row, pod, None if entangled[row] else needs) for row in rows)
        for best in sorted(filter(None, found), key=partial(_harm, self._salt)):
            # By resources alone it may have taken a pod that its own affinity needs.
            if self._fits_without(pod, best.row, best.victims):
                return best
        return None

    @cached_property
    def _lowest(self) -> int:
        return min(priority_of(group.shape) for group in self._cluster.groups.values())

    def _hopeful(
        self, shape: PodShape, needs: dict[str, int], placement: Placement
    ) -> tuple[Mask, Mask]:
        """The nodes where victims might help, and those where more than room is in the way."""
        nodes, priority = self._nodes, priority_of(shape)
        hopeful, entangled = placement.open_nodes() & nodes.ready(), ~nodes.everywhere()
        for plugin, check in placement.checks:
            if PLUGINS[plugin].reads_pods and plugin != _ROOM:
                entangled |= ~check.passes
        for resource, amount in needs.items() if hopeful.any() else ():
            free = nodes.allocatable(resource) - nodes.requested(resource)
            hopeful &= free + self._held_below(priority, resource) >= amount
        if (hopeful & entangled).any():
            rivals = (group for group in self._rivals(shape) if _yields(group.shape, priority))
            has_rival = self._cluster.count(rivals) > 0
            for plugin, check in placement.checks:
                if plugin not in (_ROOM, "NodeVolumeLimits"):
                    hopeful &= check.passes | has_rival
        return hopeful, entangled

    def _held_below(self, priority: int, resource: str) -> Ints:
        if (priority, resource) not in self._below:
            amounts = self._below[priority, resource] = self._nodes.zeros()
            for group in self._cluster.groups.values():
                if _yields(group.shape, priority):
                    for row in group.rows(self._nodes).tolist():
                        amounts[row] += group.shape.need(resource)
        return self._below[priority, resource]

    def _rivals(self, shape: PodShape) -> Iterator[Group]:
        """Those that can keep it off a node that has room."""
        cluster = self._cluster
        for term in shape.required_anti_affinity:
            yield from cluster.groups_matching_term(term, shape)
        for held in cluster.terms_matching(shape):
            if held.kind is TermKind.REQUIRED_ANTI_AFFINITY:
                yield held.group
        for constraint in shape.spread:
            yield from cluster.groups_matching(constraint.selector, [shape.namespace])
        for port in shape.host_ports:
            yield from cluster.index.using_port(port.protocol, port.port)
        for disk in shape.inline_disks:
            yield from cluster.index.using_disk(disk.type, disk.id)
        for claim in shape.claims:
            yield from cluster.index.using_claim(shape.namespace, claim)

    def _on(self, row: int, pod: Pod, needs: dict[str, int] | None) -> Preemption | None:
        """Take all that yield, then spare each that can stay. `needs` is all that is in the way."""
        residents = self._cluster.residents(self._nodes.names[row])
        priority = priority_of(pod.shape)
        lower = [each for each in residents if not each.finished and _yields(each.shape, priority)]
        lower.sort(key=self._importance)
        if needs is None and not self._fits_without(pod, row, lower):
            return None
        can_stay = (
            partial(self._can_stay, pod, row, {each.uid: each for each in lower})
            if needs is None
            else self._room_for(row, needs, lower)
        )
        guarded = self._guarded(lower)
        lower.sort(key=lambda each: each.uid not in guarded)
        victims = sorted((each for each in lower if not can_stay(each)), key=self._importance)
        violations = sum(each.uid in guarded for each in victims)
        return Preemption(row, victims, violations) if victims else None

    def _importance(self, pod: Pod) -> tuple[int, int, int]:
        return -priority_of(pod.shape), pod.started or pod.created, shuffled(self._salt, pod)

    def _can_stay(self, pod: Pod, row: int, taken: dict[str, Pod], other: Pod) -> bool:
        stays = self._fits_without(pod, row, [p for p in taken.values() if p is not other])
        if stays:
            del taken[other.uid]
        return stays

    def _room_for(self, row: int, needs: dict[str, int], lower: list[Pod]) -> Callable[[Pod], bool]:
        """`_can_stay` by arithmetic, which is a hundred times as quick."""
        spare = {
            resource: int(self._nodes.allocatable(resource)[row])
            - int(self._nodes.requested(resource)[row])
            + sum(each.shape.need(resource) for each in lower)
            - amount
            for resource, amount in needs.items()
        }

        def can_stay(other: Pod) -> bool:
            if any(other.shape.need(resource) > room for resource, room in spare.items()):
                return False
            for resource in spare:
                spare[resource] -= other.shape.need(resource)
            return True

        return can_stay

    def _fits_without(self, pod: Pod, row: int, others: Sequence[Pod]) -> bool:
        with supposing(self._cluster, dict.fromkeys(each.uid for each in others)):
            return bool(self._scheduler.place(pod.shape, uid=pod.uid).fits[row])

    def _guarded(self, pods: Sequence[Pod]) -> set[str]:
        """Those beyond what their budgets allow, which the scheduler spares first."""
        spent: Counter[str] = Counter()
        guarded = set()
        for pod in pods:
            for budget in self._cluster.selecting(PodDisruptionBudget, pod.shape):
                spent[budget.key] += 1
                if spent[budget.key] > budget.allowed:
                    guarded.add(pod.uid)
        return guarded


def _yields(shape: PodShape, priority: int) -> bool:
    return priority_of(shape) < priority and not shape.mirror


def _harm(salt: int, found: Preemption) -> tuple[int, ...]:
    first, priorities = found.victims[0], [priority_of(each.shape) for each in found.victims]
    total = sum(priority - _LEAST_PRIORITY for priority in priorities)
    newest = -(first.started or first.created)
    return found.violations, priorities[0], total, len(priorities), newest, shuffled(salt, first)
