"""LowNodeUtilization."""

from collections.abc import Collection, Iterator, Sequence
from itertools import compress
from operator import mul

import numpy as np

from roost.domain.pods import Pod
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.usage import Metrics, Query, Requests
from roost.policy.model import LowNodeUtilization
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.containers import Cache
from roost.scheduling.groups import Group


class LowUtilization(Strategy):
    """The penalty is the use beyond each node's target, in percent of an average node.

    One unit for all nodes means that shifting an excess to a larger node gains nothing.
    """

    rank = Rank.UTILIZATION
    looks_everywhere = True
    held_when_nowhere_is_better = True

    def __init__(self, rule: LowNodeUtilization, context: Context) -> None:
        super().__init__(rule, context)
        self._number_of_nodes = rule.number_of_nodes
        self.node_limit = 1 if rule.query and rule.node_limit is None else rule.node_limit
        self._usage = usage = _usage_for(rule, context)
        self.reads_samples = rule.metrics
        self._latest_sources: Cache[tuple[int, ...], Mask] = Cache(1)
        self._latest_excess: Cache[int, Ints] = Cache(1)
        capacity = usage.capacity[:, usage.members].sum(axis=1, dtype=np.float64).clip(min=1)
        self._unit = 100 * usage.members.sum() / capacity
        low = np.array([rule.thresholds[name] for name in usage.resources])
        high = np.array([rule.targets[name] for name in usage.resources])
        if rule.deviation:
            # Weighted by capacity, because no move can change that mean.
            mean = 100 * usage.used()[:, usage.members].sum(axis=1, dtype=np.float64) / capacity
            low, high = (mean - low).clip(0, 100), (mean + high).clip(0, 100)
        self._threshold, self._target = usage.share(low), usage.share(high)

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        usage, excess = self._usage, self._excess()
        for row in self._sources().nonzero()[0].tolist():
            beyond = excess[:, row].tolist()
            names = " and ".join(compress(usage.resources, beyond))
            why = f"{usage.nodes.names[row]} is above its target for {names}"
            gains: dict[tuple[int, ...], float] = {}
            for pod in usage.movable_on(row):
                amounts = usage.amounts(pod)
                if amounts not in gains:
                    gains[amounts] = self._relief(amounts, beyond)
                if gain := gains[amounts]:
                    yield Misplaced(pod, gain, why)

    def gain_now(self, found: Misplaced) -> float:
        row = self.cluster.nodes.rows[found.pod.node or ""]
        if not self._sources()[row]:
            return 0
        return self._relief(self._usage.amounts(found.pod), self._excess()[:, row].tolist())

    def _relief(self, amounts: Sequence[int], excess: Sequence[int]) -> float:
        """A pod can take away no more of the excess than it uses."""
        return float(sum(map(mul, self._unit.tolist(), map(min, amounts, excess))))

    def _excess(self) -> Ints:
        return self._latest_excess.get(
            self.cluster.revisions["Pod"], lambda: np.maximum(self._usage.used() - self._target, 0)
        )

    def costs(self, pod: Pod) -> Costs:
        usage = self._usage
        amounts = np.array(usage.amounts(pod), np.int64)[:, None]
        growth = (usage.used(without=pod) + amounts - self._target).clip(0, amounts)
        full = ~usage.members
        if usage.sampled:
            # Samples are noisy and late, so a pod goes only where all of it is sure to fit.
            doubtful = growth.any(axis=0) | ~self._trusted()
            if (row := usage.nodes.row(pod.node)) is not None:
                doubtful[row] = False
            full |= doubtful
        costs: Costs = (self._unit[:, None] * np.where(full, amounts, growth)).sum(axis=0)
        return costs

    def _sources(self) -> Mask:
        context = self.context
        version = self.cluster.revisions["Pod"], len(context.disturbed), len(context.reached)
        return self._latest_sources.get(version, self._find_sources)

    def _find_sources(self) -> Mask:
        """The overloaded nodes, while enough others are underused."""
        used = self._usage.used()
        over = (used > self._target).any(axis=0)
        trusted = self._trusted()
        underused = (used <= self._threshold).all(axis=0)
        # A node that was underused is filled up to its target, not only to its threshold.
        underused |= (
            self.cluster.nodes.named({n for by, n in self.context.reached if by == self.name})
            & ~over
        )
        enough = (underused & trusted).sum() > self._number_of_nodes
        sources: Mask = over & trusted & enough
        return sources

    def _trusted(self) -> Mask:
        usage = self._usage
        return usage.members & ~self.cluster.nodes.named(
            self.context.disturbed if usage.sampled else set()
        )


def _usage_for(rule: LowNodeUtilization, context: Context) -> Requests:
    if rule.query:
        return Query(context, rule.query)
    return (Metrics if rule.metrics else Requests)(context, rule.thresholds)
