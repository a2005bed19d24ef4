"""BalanceZones."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from roost.domain.controllers import controller_of
from roost.domain.facts import PersistentVolume
from roost.domain.pods import Pod, PodShape
from roost.domain.selectors import HOSTNAME, PREFER_NO_SCHEDULE, ZONE, NodeTerm
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.domains import NO_DOMAIN, placed
from roost.planning.strategies.reach import Reach, domain_names
from roost.policy.model import BaseRule
from roost.scheduling.arrays import Mask
from roost.scheduling.groups import Group
from roost.scheduling.nodes import Needs
from roost.scheduling.plugins import volume_binding, volume_zone
from roost.scheduling.volumes import bound_volumes

_ASTRAY = 2
"""More than one move can gain, so that leaving the zones or a preferred node is never a cure."""
_CROWDING = 1e-7
"""Of a move. Too little to outweigh one, or to show in a gain."""
_WHY = "its zone has more than its share of the replicas"

_Needs = tuple[Needs, bool]
"""And whether the replicas avoid sharing a node."""
_Volume = tuple[tuple[NodeTerm, ...] | None, tuple[tuple[str, str], ...]]
"""Its node affinity and its zone labels."""
_ByZone = tuple[int, ...]
_Ways = dict[int, set[int]]
"""From which zones to which a move leaves one move fewer to make, by their codes."""


class _Zones(NamedTuple):
    """Those that have a node which a workload may use and likes best."""

    codes: _ByZone
    sizes: _ByZone | None
    """How many such nodes each has, if the replicas avoid sharing one."""
    weight: int
    """Of the node preferences that those nodes meet."""


class BalanceZones(Strategy):
    """The penalty is the fewest moves that would even out each workload, so none is wasted.

    A little more counts for each crowded zone, so that 3/3/0 is better than 4/2/0.
    """

    rank = Rank.SPREAD
    has_detours = True

    def __init__(self, rule: BaseRule, context: Context) -> None:
        super().__init__(rule, context)
        self._reach = context.reach

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        if len(self._reach.ask(domain_names, ZONE)) < 2:
            return
        alike: dict[Hashable, list[Group]] = {}
        for group in groups:
            if likeness := self._likeness(group.shape):
                alike.setdefault(likeness, []).append(group)
        nodes = self.cluster.nodes
        for siblings in alike.values():
            ways = self._ways(siblings)
            for group in siblings if ways else ():
                may_leave = self._may_leave(group.shape, ways)
                for pod, row in placed(nodes, group):
                    if may_leave(row):
                        yield Misplaced(pod, 1, _WHY)

    def gain_now(self, found: Misplaced) -> float:
        shape, row = found.pod.shape, self.cluster.nodes.rows[found.pod.node or ""]
        return float(self._may_leave(shape, self._ways(self._siblings(shape)))(row))

    def costs(self, pod: Pod) -> Costs | None:
        shape, nodes = pod.shape, self.cluster.nodes
        groups = self._siblings(shape)
        alone = not any(group.rows(nodes, terminating=False).size for group in groups)
        if alone or len((zones := self._reach.work_out(_zones, self._needs(shape))).codes) < 2:
            return None
        counts = self._counts(groups, zones.codes)
        astray = _moves_to_even(counts, zones.sizes) + _ASTRAY
        by_code = np.full(nodes.domain_count(ZONE) + 1, astray, np.float64)
        inside = np.zeros(len(by_code), np.bool_)
        for index, code in enumerate(zones.codes):
            moves = _moves_to_even(_plus(counts, index, 1), zones.sizes)
            by_code[code], inside[code] = moves + _CROWDING * _crowding(counts, zones, index), True
        codes = nodes.domains(ZONE)
        disliked = inside[codes] & (nodes.preferred_by(shape) != zones.weight)
        return np.where(disliked, by_code[codes] + _ASTRAY, by_code[codes])

    def _ways(self, groups: list[Group]) -> _Ways:
        needs = self._needs(groups[0].shape)
        codes, _ = self._reach.ask(_liked, needs)
        return self._reach.ask(_ways, needs, self._counts(groups, codes)) if len(codes) > 1 else {}

    def _may_leave(self, shape: PodShape, ways: _Ways) -> Callable[[int], bool]:
        """By its node's row, whether a pod of this shape can take one of these ways."""
        codes, sources = self.cluster.nodes.domains(ZONE), set(ways)
        if shape.claims:
            attachable = self._attachable_in(shape)
            sources = {code for code in ways if not attachable.isdisjoint(ways[code])}
        if not shape.preferred_nodes:
            return lambda row: codes.item(row) in sources
        weights = self.cluster.nodes.preferred_by(shape)
        _, best = self._reach.ask(_liked, self._needs(shape))
        return lambda row: codes.item(row) in sources and weights.item(row) == best

    def _counts(self, groups: list[Group], zones: _ByZone) -> _ByZone:
        nodes, found = self.cluster.nodes, []
        codes = nodes.domains(ZONE)
        for group in groups:
            found += codes[group.rows(nodes, terminating=False)].tolist()
        return tuple(map(found.count, zones))

    def _siblings(self, shape: PodShape) -> list[Group]:
        if shape.controller is None or (likeness := self._likeness(shape)) is None:
            return []
        groups = self.cluster.index.controlled_by(shape.controller.uid)
        return [group for group in groups if self._likeness(group.shape) == likeness]

    def _likeness(self, shape: PodShape) -> Hashable:
        """Equal for replicas of one workload. None for a pod that is not to be balanced."""
        if shape.controller is None or shape.mirror or _has_own_plan(shape):
            return None
        controller = controller_of(shape.controller)
        if controller.tied_to_node or controller.runs_to_end:
            return None
        if not self.scope.has_namespace(shape.namespace):
            return None
        return shape.controller.uid, shape.images, self._needs(shape)

    def _needs(self, shape: PodShape) -> _Needs:
        return Needs.of(shape), self._keeps_apart(shape)

    def _keeps_apart(self, shape: PodShape) -> bool:
        terms = shape.required_anti_affinity + shape.preferred_anti_affinity
        return bool(terms) and any(self.cluster.index.term_matches(t, shape, shape) for t in terms)

    def _attachable_in(self, shape: PodShape) -> frozenset[int]:
        """The zones to which its volumes can follow it."""
        if any(volume_binding.claim_fault(self.cluster, shape, name) for name in shape.claims):
            return frozenset()
        volumes = tuple(
            (volume.required_nodes, tuple(sorted(volume.zone_labels.items())))
            for volume in bound_volumes(self.cluster, shape)
        )
        return self._reach.ask(_attachable, Needs.of(shape), volumes)


def _homes(reach: Reach, needs: Needs) -> tuple[Mask, int]:
    nodes = reach.nodes
    shunned = nodes.untolerated(needs.tolerations, (PREFER_NO_SCHEDULE,))
    usable, weights = reach.mask(needs) & ~shunned, nodes.preferred_by(needs)
    best = int(weights[usable].max(initial=0))
    return usable & (weights == best) & (nodes.domains(ZONE) != NO_DOMAIN), best


def _zones(reach: Reach, needs: _Needs) -> _Zones:
    homes, weight = _homes(reach, needs[0])
    sizes = np.bincount(reach.nodes.domains(ZONE)[homes])
    [codes] = sizes.nonzero()
    return _Zones(tuple(codes.tolist()), tuple(sizes[codes].tolist()) if needs[1] else None, weight)


def _liked(reach: Reach, needs: _Needs) -> tuple[_ByZone, int]:
    """Without the zones' sizes, which every cordon changes."""
    zones = reach.work_out(_zones, needs)
    return zones.codes, zones.weight


def _ways(reach: Reach, needs: _Needs, counts: _ByZone) -> _Ways:
    zones = reach.work_out(_zones, needs)
    return _ways_to_even(counts, zones) if len(counts) == len(zones.codes) else {}


def _attachable(reach: Reach, needs: Needs, volumes: tuple[_Volume, ...]) -> frozenset[int]:
    homes, _ = _homes(reach, needs)
    for terms, labels in volumes:
        volume = PersistentVolume("", dict(labels), terms)
        for plugin in (volume_binding, volume_zone):
            for check in plugin.volume_checks(reach.nodes, volume):
                homes &= check.passes
    return frozenset(reach.nodes.domains(ZONE)[homes].tolist())


def _has_own_plan(shape: PodShape) -> bool:
    """Company on a node fixes the zone too. Avoiding a node leaves it open."""
    avoided = shape.required_anti_affinity + shape.preferred_anti_affinity
    return bool(shape.spread or shape.required_affinity or shape.preferred_affinity) or (
        bool(avoided) and any(term.topology_key != HOSTNAME for term in avoided)
    )


def _crowding(counts: _ByZone, zones: _Zones, index: int) -> int:
    """What one more pod finds there. If replicas avoid sharing a node, having to counts most."""
    doubled = counts[index] // zones.sizes[index] if zones.sizes else 0
    return counts[index] + doubled * sum(counts)


def _plus(counts: _ByZone, index: int, change: int) -> _ByZone:
    return (*counts[:index], counts[index] + change, *counts[index + 1 :])


@lru_cache(maxsize=4096)
def _ways_to_even(counts: _ByZone, zones: _Zones) -> _Ways:
    ways: _Ways = {}
    if not (moves := _moves_to_even(counts, zones.sizes)):
        return ways
    least, most = _shares(sum(counts), len(counts), zones.sizes)
    targets = [index for index, count in enumerate(counts) if count < most[index]]
    for source in (index for index, count in enumerate(counts) if count > least[index]):
        for target in targets:
            if _moves_to_even(_plus(_plus(counts, source, -1), target, 1), zones.sizes) < moves:
                ways.setdefault(zones.codes[source], set()).add(zones.codes[target])
    return ways


def _moves_to_even(counts: _ByZone, sizes: _ByZone | None) -> int:
    least, most = _shares(sum(counts), len(counts), sizes)
    return max(
        sum(max(count - share, 0) for count, share in zip(counts, most, strict=True)),
        sum(max(share - count, 0) for count, share in zip(counts, least, strict=True)),
    )


@lru_cache(maxsize=4096)
def _shares(pods: int, zones: int, sizes: _ByZone | None) -> tuple[_ByZone, _ByZone]:
    """The least and the most that each zone has at rest.

    With `sizes`, no node is to get another replica before every node has as many.
    """
    limits = sizes or (pods + 1,) * zones
    each_node = pods // sum(limits)

    def filled(level: int) -> _ByZone:
        return tuple(min(max(level, each_node * size), (each_node + 1) * size) for size in limits)

    level = bisect_right(range(pods + 1), pods, key=lambda level: sum(filled(level))) - 1
    least = filled(level)
    return least, least if sum(least) == pods else filled(level + 1)
