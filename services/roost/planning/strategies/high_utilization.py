"""HighNodeUtilization."""

from collections.abc import Collection, Iterator

import numpy as np

from roost.domain.pods import Pod
from roost.domain.quantities import PODS
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.usage import Requests, can_relocate
from roost.policy.model import HighNodeUtilization
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.containers import Cache
from roost.scheduling.groups import Group


class HighUtilization(Strategy):
    """The penalty counts the pods that are not on a well-used node.

    Between two underused nodes, the fuller is a little better, so that one can be emptied even
    where all are underused. Such a move makes the fuller one fuller still, and so cannot cycle.
    """

    rank = Rank.UTILIZATION
    looks_everywhere = True
    empties_nodes = True

    def __init__(self, rule: HighNodeUtilization, context: Context) -> None:
        super().__init__(rule, context)
        self._rule = rule
        self._usage = usage = Requests(context, rule.thresholds)
        self._pods = Requests(context, [PODS])
        self._latest_gains: Cache[int, Costs] = Cache(1)
        self._threshold = usage.share(rule.thresholds[name] for name in usage.resources)

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        usage, gains = self._usage, self._gains()
        for row in gains.nonzero()[0].tolist():
            why, gain = f"{usage.nodes.names[row]} is underused and could be emptied", gains[row]
            for pod in filter(self._counts, usage.movable_on(row)):
                yield Misplaced(pod, float(gain), why)

    def gain_now(self, found: Misplaced) -> float:
        return float(self._gains()[self.cluster.nodes.rows[found.pod.node or ""]])

    def must_all_go(self, node: str) -> list[Pod]:
        pods = self.cluster.pods_on(node)
        return [pod for pod in pods if can_relocate(pod) and self._counts(pod)]

    def costs(self, pod: Pod) -> Costs:
        used, pods = self._usage.used(), self._pods.used()[0]
        amounts = np.array(self._usage.amounts(pod), np.int64)[:, None]
        busy, busy_with_it = self._busy(used), self._busy(used + amounts)
        costs: Costs = (pods + 1) * ~busy_with_it - pods * ~busy
        here = self.cluster.nodes.row(pod.node)
        if here is None or busy_with_it[here]:
            return costs
        used[:, here] += amounts[:, 0]
        pods[here] += 1
        slight: Costs = costs + self._emptiness(used, pods) * ~busy / 2
        return slight

    def _emptiness(self, used: Ints, pods: Ints) -> Costs:
        """Each node's place from the fullest to the emptiest, between 0 and 1. No two tie."""
        permille = (used * 1000.0 // self._usage.capacity.clip(min=1)).sum(axis=0)
        order = np.lexsort((-pods, -permille, ~self._usage.members))
        return (order.argsort() + 1) / len(order)

    def _counts(self, pod: Pod) -> bool:
        requests = pod.shape.requests
        return not self._rule.only_thresholding_resources or any(
            requests.get(name) for name in self._rule.thresholds
        )

    def _busy(self, used: Ints) -> Mask:
        busy: Mask = (used > self._threshold).any(axis=0) & self._usage.members
        return busy

    def _gains(self) -> Costs:
        return self._latest_gains.get(self.cluster.revisions["Pod"], self._find_gains)

    def _find_gains(self) -> Costs:
        """The emptiest go first, while enough are underused. The fullest has nowhere to go."""
        used, members = self._usage.used(), self._usage.members
        underused = members & ~self._busy(used)
        emptiness = self._emptiness(used, self._pods.used()[0])
        sources = underused & (emptiness > emptiness.min(initial=1))
        return np.where(sources & (underused.sum() > self._rule.number_of_nodes), emptiness, 0)
