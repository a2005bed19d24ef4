"""RemoveDuplicates."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import compress

from roost.domain.pods import Pod, PodShape
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.domains import placed
from roost.planning.strategies.reach import Reach
from roost.policy.model import RemoveDuplicates
from roost.scheduling.groups import Group
from roost.scheduling.nodes import Needs

_Likeness = tuple[str, tuple[str, ...]]


class Duplicates(Strategy):
    """The penalty counts pairs of pods on one node that have the same controller and images."""

    rank = Rank.POD_AFFINITY

    def __init__(self, rule: RemoveDuplicates, context: Context) -> None:
        super().__init__(rule, context)
        self._excluded_kinds, self._evenly = rule.exclude_owner_kinds, rule.evenly
        self._reach = context.reach

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        alike: dict[_Likeness, list[Group]] = {}
        for group in groups:
            if likeness := self._likeness(group.shape):
                alike.setdefault(likeness, []).append(group)
        for siblings in alike.values():
            rows = self._rows(siblings)
            if len(set(rows)) < len(rows):
                yield from self._beyond_share(siblings, Counter(rows))

    def _beyond_share(self, groups: list[Group], counts: Counter[int]) -> Iterator[Misplaced]:
        most = max(counts.values())
        for group in groups:
            share = self._share(group.shape, counts)
            for pod, row in placed(self.cluster.nodes, group) if most > share else ():
                if counts[row] > share:
                    why = f"{pod.node} has more than its share of the replicas"
                    yield Misplaced(pod, counts[row] - 1, why)

    def gain_now(self, found: Misplaced) -> float:
        pod = found.pod
        counts = Counter(self._rows(self._siblings(pod.shape)))
        here = counts[self.cluster.nodes.rows[pod.node or ""]]
        return here - 1 if here > self._share(pod.shape, counts) else 0

    def costs(self, pod: Pod) -> Costs | None:
        siblings = self._siblings(pod.shape)
        return self.cluster.count(siblings, terminating=False) if siblings else None

    def _share(self, shape: PodShape, counts: Counter[int]) -> int:
        """The most that a node may keep: its part of an even spread over those that admit them."""
        needs, rows = Needs.hard(shape), self.cluster.nodes.rows
        even = self._reach.ask(_even_share, needs, counts.total())
        if not self._evenly or even == 1:
            return even
        names = self._reach.ask(_admitting, needs)
        return min(even, 1 + min((counts[rows[name]] for name in names), default=even))

    def _rows(self, groups: list[Group]) -> list[int]:
        nodes = self.cluster.nodes
        return [row for group in groups for row in group.rows(nodes, terminating=False).tolist()]

    def _siblings(self, shape: PodShape) -> list[Group]:
        if (likeness := self._likeness(shape)) is None:
            return []
        groups = self.cluster.index.controlled_by(likeness[0])
        return [group for group in groups if self._likeness(group.shape) == likeness]

    def _likeness(self, shape: PodShape) -> _Likeness | None:
        if (
            shape.controller is None
            or not self.scope.has_namespace(shape.namespace)
            or any(owner.kind in self._excluded_kinds for owner in shape.owners)
        ):
            return None
        return shape.controller.uid, tuple(sorted(shape.images))


def _even_share(reach: Reach, needs: Needs, pods: int) -> int:
    return -(-pods // max(int(reach.mask(needs).sum()), 1))


def _admitting(reach: Reach, needs: Needs) -> tuple[str, ...]:
    return tuple(compress(reach.nodes.names, reach.mask(needs).tolist()))
