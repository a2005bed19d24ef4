"""HighNodeUtilization."""

from collections.abc import Iterator

import numpy as np

from roost.domain.pods import Pod
from roost.domain.quantities import PODS
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.usage import Requests
from roost.policy.model import HighNodeUtilization
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.containers import Cache


class HighUtilization(Strategy):
    """The penalty counts the pods that are not on a well-used node."""

    rank = Rank.UTILIZATION

    def __init__(self, rule: HighNodeUtilization, context: Context) -> None:
        super().__init__(rule, context)
        self._rule = rule
        self._usage = usage = Requests(context, rule.thresholds)
        self._pods = Requests(context, [PODS])
        self._latest_sources: Cache[int, Mask] = Cache(1)
        self._threshold = usage.share(rule.thresholds[name] for name in usage.resources)

    def misplaced(self) -> Iterator[Misplaced]:
        usage, used = self._usage, self._usage.used()
        emptiness = 1 - (used / usage.capacity.clip(min=1)).mean(axis=0)
        for row in self._sources().nonzero()[0].tolist():
            why = f"{usage.nodes.names[row]} is underused and could be emptied"
            for pod in filter(self._counts, usage.movable_on(row)):
                yield Misplaced(pod, float(emptiness[row]), why)

    def still_misplaced(self, pod: Pod) -> bool:
        row = self.cluster.nodes.row(pod.node)
        return row is not None and bool(self._sources()[row])

    def costs(self, pod: Pod) -> Costs:
        used = self._usage.used()
        amounts = np.array(self._usage.amounts(pod), np.int64)[:, None]
        pods = self._pods.used()[0]
        costs: Ints = (pods + 1) * ~self._busy(used + amounts) - pods * ~self._busy(used)
        return costs

    def _counts(self, pod: Pod) -> bool:
        requests = pod.shape.requests
        return not self._rule.only_thresholding_resources or any(
            requests.get(name) for name in self._rule.thresholds
        )

    def _busy(self, used: Ints) -> Mask:
        busy: Mask = (used > self._threshold).any(axis=0) & self._usage.members
        return busy

    def _sources(self) -> Mask:
        return self._latest_sources.get(self.cluster.revisions["Pod"], self._find_sources)

    def _find_sources(self) -> Mask:
        """The underused nodes, while there are enough of them and a busier one to go to."""
        busy = self._busy(self._usage.used())
        underused = self._usage.members & ~busy
        sources: Mask = underused & (busy.any() and underused.sum() > self._rule.number_of_nodes)
        return sources
