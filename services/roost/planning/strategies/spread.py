"""RemovePodsViolatingTopologySpreadConstraint."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from roost.domain.pods import Pod, PodShape, SpreadConstraint
from roost.domain.selectors import Requirement, selects
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.domains import NO_DOMAIN, Reach, count_by_domain, fewest, placed
from roost.planning.strategies.pod_terms import total
from roost.policy.model import BaseRule
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.containers import Cache, SelectorIndex
from roost.scheduling.groups import Group

NO_TOPOLOGY = 10**7
"""More than any skew can cost, so that leaving for an unlabelled node never looks like a cure."""


class _Spread(NamedTuple):
    """A constraint with all that decides which nodes count, so that equal ones count once."""

    namespace: str
    constraint: SpreadConstraint
    eligibility: Hashable


class _Eligible(NamedTuple):
    nodes: Mask
    domains: Ints
    codes: list[int]
    """By row, the domain of an eligible node."""


class TopologySpread(Strategy):
    """The penalty sums, for each constraint and domain, the square of the skew beyond maxSkew.

    Pods and domains are counted as the scheduler counts them.
    """

    def __init__(self, rule: BaseRule, context: Context, *, hard: bool) -> None:
        super().__init__(rule, context)
        self.rank = Rank.HARD if hard else Rank.SPREAD
        self._hard = hard
        self._reach = Reach(context)
        self._eligible: Cache[Hashable, _Eligible] = Cache(256)
        self._holders: dict[_Spread, list[Group]] = {}
        self._index: SelectorIndex[_Spread] | None = None
        for group in self.cluster.groups.values():
            if group.shape.spread and any(pod.active for pod in group.pods.values()):
                for spread in self._spreads_of(group.shape):
                    self._holders.setdefault(spread, []).append(group)

    def misplaced(self) -> Iterator[Misplaced]:
        found: dict[str, Misplaced] = {}
        for spread, groups in self._holders.items():
            for each in self._crowded(spread, groups):
                if rival := found.get(each.pod.uid):
                    each = Misplaced(each.pod, each.gain + rival.gain, max(each.why, rival.why))
                found[each.pod.uid] = each
        return iter(found.values())

    def gain_now(self, found: Misplaced) -> float:
        shape, nodes = found.pod.shape, self.cluster.nodes
        row, gain = nodes.rows[found.pod.node or ""], 0
        for spread in self._spreads_of(shape):
            gains = self._gains(spread, self._counts(spread, shape), shape)
            gain += gains.get(self._eligible_for(spread, shape).codes[row], 0)
        return gain

    def costs(self, pod: Pod) -> Costs | None:
        shape, nodes = pod.shape, self.cluster.nodes
        own = self._spreads_of(shape)
        holders = {s: self._holders[s][0].shape for s in self._selecting(shape)}
        holders |= dict.fromkeys(own, shape)
        parts = [
            self._growth(spread, holder)
            for spread, holder in holders.items()
            if selects(spread.constraint.selector, shape.labels)
        ]
        for spread in own:
            parts.append(NO_TOPOLOGY * (nodes.domains(spread.constraint.topology_key) < 0))
        return total(parts)

    def _spreads_of(self, shape: PodShape) -> list[_Spread]:
        constraints = [each for each in shape.spread if each.hard == self._hard]
        keys = frozenset(each.topology_key for each in constraints)
        affinity = shape.node_selector, shape.required_nodes
        return [
            _Spread(
                shape.namespace,
                each,
                (keys, each.honor_affinity and affinity, each.honor_taints and shape.tolerations),
            )
            for each in constraints
            if each.selector  # The scheduler counts no pods for an empty selector.
        ]

    def _selecting(self, shape: PodShape) -> list[_Spread]:
        if self._index is None:
            self._index = SelectorIndex()
            for number, spread in enumerate(self._holders):
                self._index.add(spread.namespace, spread.constraint.selector, str(number), spread)
        return self._index.candidates(shape.namespace, shape.labels)

    def _eligible_for(self, spread: _Spread, holder: PodShape) -> _Eligible:
        nodes, constraint = self.cluster.nodes, spread.constraint

        def compute() -> _Eligible:
            keys = [each.topology_key for each in holder.spread if each.hard == self._hard]
            mask = nodes.matching(tuple(Requirement(key, "Exists") for key in keys))
            if constraint.honor_affinity:
                mask = mask & nodes.required_by(holder)
            if constraint.honor_taints:
                mask = mask & ~nodes.untolerated(holder.tolerations)
            codes = nodes.domains(constraint.topology_key)
            return _Eligible(
                mask, np.unique(codes[mask]), np.where(mask, codes, NO_DOMAIN).tolist()
            )

        return self._eligible.get((constraint.topology_key, spread.eligibility), compute)

    def _counts(self, spread: _Spread, holder: PodShape) -> Counter[int]:
        groups = self.cluster.groups_matching(spread.constraint.selector, (spread.namespace,))
        among = self._eligible_for(spread, holder).nodes
        return count_by_domain(self.cluster.nodes, groups, spread.constraint.topology_key, among)

    def _allowed(self, spread: _Spread, counts: Counter[int], holder: PodShape) -> int:
        """The most pods that a domain may have."""
        domains, constraint = len(self._eligible_for(spread, holder).domains), spread.constraint
        every_domain_has_one = len(counts) == domains >= constraint.min_domains
        return constraint.max_skew + (min(counts.values(), default=0) * every_domain_has_one)

    def _crowded(self, spread: _Spread, groups: list[Group]) -> Iterator[Misplaced]:
        holder, constraint = groups[0].shape, spread.constraint
        counts = self._counts(spread, holder)
        if max(counts.values(), default=0) <= self._allowed(spread, counts, holder):
            return
        why = f"its {constraint.topology_key} is skewed beyond maxSkew {constraint.max_skew}"
        nodes, eligible = self.cluster.nodes, self._eligible_for(spread, holder)
        for group in groups:
            gains = self._gains(spread, counts, group.shape)
            for pod, row in placed(nodes, group) if gains else ():
                if gain := gains.get(eligible.codes[row]):
                    yield Misplaced(pod, gain, why)

    def _gains(self, spread: _Spread, counts: Counter[int], shape: PodShape) -> dict[int, int]:
        """By domain, what leaving it saves, if an emptier domain is within reach."""
        constraint = spread.constraint
        least = fewest(counts, self._reach.domains(shape, constraint.topology_key))
        if least is None or not selects(constraint.selector, shape.labels):
            return {}
        allowed = self._allowed(spread, counts, shape)
        limit = max(allowed, least + 1)
        return {d: 2 * (here - allowed) - 1 for d, here in counts.items() if here > limit}

    def _growth(self, spread: _Spread, holder: PodShape) -> Ints:
        """By node, how the constraint's penalty changes with one more pod there."""
        constraint, nodes = spread.constraint, self.cluster.nodes
        eligible, codes = self._eligible_for(spread, holder), nodes.domains(constraint.topology_key)
        if not len(eligible.domains):
            return nodes.zeros()
        found = self._counts(spread, holder)
        by_code = np.zeros(nodes.domain_count(constraint.topology_key), np.int64)
        by_code[list(found)] = list(found.values())
        counts, allowed = by_code[eligible.domains], self._allowed(spread, found, holder)
        excess = np.maximum(counts - allowed, 0)
        growth = np.maximum(counts + 1 - allowed, 0) ** 2 - excess**2
        emptiest = counts == counts.min()
        if emptiest.sum() == 1 and len(counts) >= constraint.min_domains:
            # Filling the one emptiest domain raises what every other may have.
            growth[emptiest] = (np.maximum(excess - 1, 0) ** 2 - excess**2).sum()
        by_code[eligible.domains] = growth
        return np.where(eligible.nodes, by_code[codes], 0)
