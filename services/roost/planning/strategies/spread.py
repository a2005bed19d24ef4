"""RemovePodsViolatingTopologySpreadConstraint."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from roost.domain.pods import Pod, PodShape, SpreadConstraint
from roost.domain.selectors import Requirement, selects
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.domains import NO_DOMAIN, Tallies, count_by_domain, placed
from roost.planning.strategies.pod_terms import total
from roost.planning.strategies.reach import Reach
from roost.policy.model import BaseRule
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.containers import Cache
from roost.scheduling.groups import Group
from roost.scheduling.nodes import Needs

NO_TOPOLOGY = 10**7
"""More than any skew can cost, so that leaving for an unlabelled node never looks like a cure."""


class _Eligibility(NamedTuple):
    """Which nodes a constraint counts."""

    topology_key: str
    labelled: frozenset[str]
    needs: Needs
    honor_taints: bool


class _Spread(NamedTuple):
    """A constraint with all that decides which nodes count, so that equal ones count once."""

    namespace: str
    constraint: SpreadConstraint
    eligibility: _Eligibility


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
        self._reach = context.reach
        self._spreads: Cache[str, list[_Spread]] = Cache(4096)
        self._tallies = Tallies(self.cluster)

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        holders: dict[_Spread, list[Group]] = {}
        for group in groups:
            for spread in self._spreads_of(group.shape) if group.shape.spread else ():
                holders.setdefault(spread, []).append(group)
        found: dict[str, Misplaced] = {}
        for spread, alike in holders.items():
            for each in self._crowded(spread, alike):
                if rival := found.get(each.pod.uid):
                    each = Misplaced(each.pod, each.gain + rival.gain, max(each.why, rival.why))
                found[each.pod.uid] = each
        return iter(found.values())

    def gain_now(self, found: Misplaced) -> float:
        shape, nodes = found.pod.shape, self.cluster.nodes
        row, gain = nodes.rows[found.pod.node or ""], 0
        for spread in self._spreads_of(shape):
            gains = self._gains(spread, self._counts(spread), shape)
            gain += gains.get(self._eligible_for(spread).codes[row], 0)
        return gain

    def costs(self, pod: Pod) -> Costs | None:
        shape, nodes = pod.shape, self.cluster.nodes
        own = self._spreads_of(shape)
        others = (
            spread
            for group in self.cluster.index.spreading_with(shape)
            if any(each.active for each in group.pods.values())
            for spread in self._spreads_of(group.shape)
        )
        parts = [
            self._growth(spread)
            for spread in dict.fromkeys((*others, *own))
            if selects(spread.constraint.selector, shape.labels)
        ]
        for spread in own:
            parts.append(NO_TOPOLOGY * (nodes.domains(spread.constraint.topology_key) < 0))
        return total(parts)

    def _spreads_of(self, shape: PodShape) -> list[_Spread]:
        return self._spreads.get(shape.key, lambda: _spreads_of(shape, hard=self._hard))

    def _eligible_for(self, spread: _Spread) -> _Eligible:
        return self._reach.work_out(_eligible, spread.eligibility)

    def _counts(self, spread: _Spread) -> Counter[int]:
        def count() -> Counter[int]:
            cluster, constraint = self.cluster, spread.constraint
            groups = cluster.groups_matching(constraint.selector, (spread.namespace,))
            among = self._eligible_for(spread).nodes
            return count_by_domain(cluster.nodes, groups, constraint.topology_key, among)

        return self._tallies.get(spread, count)

    def _allowed(self, spread: _Spread, counts: Counter[int]) -> int:
        """The most pods that a domain may have."""
        constraint = spread.constraint
        every_domain_has_one = len(counts) >= constraint.min_domains and self._reach.ask(
            _has_domains, spread.eligibility, len(counts)
        )
        return constraint.max_skew + (min(counts.values(), default=0) * every_domain_has_one)

    def _crowded(self, spread: _Spread, groups: list[Group]) -> Iterator[Misplaced]:
        constraint, counts = spread.constraint, self._counts(spread)
        if max(counts.values(), default=0) <= self._allowed(spread, counts):
            return
        why = f"its {constraint.topology_key} is skewed beyond maxSkew {constraint.max_skew}"
        nodes, eligible = self.cluster.nodes, self._eligible_for(spread)
        for group in groups:
            gains = self._gains(spread, counts, group.shape)
            for pod, row in placed(nodes, group) if gains else ():
                if gain := gains.get(eligible.codes[row]):
                    yield Misplaced(pod, gain, why)

    def _gains(self, spread: _Spread, counts: Counter[int], shape: PodShape) -> dict[int, int]:
        """By domain, what leaving it saves, if an emptier domain is within reach."""
        constraint = spread.constraint
        least = self._reach.fewest(counts, shape, constraint.topology_key)
        if least is None or not selects(constraint.selector, shape.labels):
            return {}
        allowed = self._allowed(spread, counts)
        limit = max(allowed, least + 1)
        return {d: 2 * (here - allowed) - 1 for d, here in counts.items() if here > limit}

    def _growth(self, spread: _Spread) -> Ints:
        """By node, how the constraint's penalty changes with one more pod there."""
        constraint, nodes = spread.constraint, self.cluster.nodes
        eligible, codes = self._eligible_for(spread), nodes.domains(constraint.topology_key)
        if not len(eligible.domains):
            return nodes.zeros()
        found = self._counts(spread)
        by_code = np.zeros(nodes.domain_count(constraint.topology_key), np.int64)
        by_code[list(found)] = list(found.values())
        counts, allowed = by_code[eligible.domains], self._allowed(spread, found)
        excess = np.maximum(counts - allowed, 0)
        growth = np.maximum(counts + 1 - allowed, 0) ** 2 - excess**2
        emptiest = counts == counts.min()
        if emptiest.sum() == 1 and len(counts) >= constraint.min_domains:
            # Filling the one emptiest domain raises what every other may have.
            growth[emptiest] = (np.maximum(excess - 1, 0) ** 2 - excess**2).sum()
        by_code[eligible.domains] = growth
        return np.where(eligible.nodes, by_code[codes], 0)


def _spreads_of(shape: PodShape, *, hard: bool) -> list[_Spread]:
    constraints = [each for each in shape.spread if each.hard == hard]
    keys = frozenset(each.topology_key for each in constraints)
    spreads = []
    for each in constraints:
        if each.selector:  # The scheduler counts no pods for an empty selector.
            affinity = (
                (shape.node_selector, shape.required_nodes) if each.honor_affinity else ((), None)
            )
            needs = Needs(*affinity, shape.tolerations if each.honor_taints else ())
            eligibility = _Eligibility(each.topology_key, keys, needs, each.honor_taints)
            spreads.append(_Spread(shape.namespace, each, eligibility))
    return spreads


def _eligible(reach: Reach, eligibility: _Eligibility) -> _Eligible:
    nodes, (key, labelled, needs, honor_taints) = reach.nodes, eligibility
    mask = nodes.matching(tuple(Requirement(each, "Exists") for each in sorted(labelled)))
    mask = mask & nodes.required_by(needs)
    if honor_taints:
        mask &= ~nodes.untolerated(needs.tolerations)
    codes = nodes.domains(key)
    return _Eligible(mask, np.unique(codes[mask]), np.where(mask, codes, NO_DOMAIN).tolist())


def _has_domains(reach: Reach, eligibility: _Eligibility, count: int) -> bool:
    return len(reach.work_out(_eligible, eligibility).domains) == count
