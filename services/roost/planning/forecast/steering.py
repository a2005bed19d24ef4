"""Where a replacement may be steered. A nomination skips scoring, so roost must weigh instead."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from roost.domain.pods import Pod
from roost.domain.selectors import PREFER_NO_SCHEDULE
from roost.planning.penalties import NOISE, Penalties
from roost.planning.strategies.base import Costs, Strategy
from roost.planning.strategies.declared import DECLARED
from roost.planning.trial import supposing
from roost.scheduling.arrays import Mask
from roost.scheduling.cluster import Cluster
from roost.scheduling.placement import Placement


class Targets:
    def __init__(self, cluster: Cluster, penalties: Penalties) -> None:
        self._cluster, self._penalties = cluster, penalties

    def among(self, pod: Pod, placements: Sequence[Placement], good: Mask) -> Mask:
        """The good nodes that fit, less those that go against a wish or a soft taint.

        A node goes against a wish, whether or not the policy has a strategy for it, if it serves
        it worse than both the pod's present node and the node that the scheduler would pick.
        """
        nodes, winners = self._cluster.nodes, placements[0].winners
        for placement in placements:
            good = good & placement.fits
        if pod.node is None or not good.any():
            return good
        shunned = nodes.untolerated_count(pod.shape.tolerations, (PREFER_NO_SCHEDULE,))
        good &= shunned <= shunned[winners].max()
        with supposing(self._cluster, {pod.uid: None}):
            for costs in self._declared(pod):
                bearable = max(costs[nodes.rows[pod.node]], costs[winners].max())
                good &= costs <= bearable + NOISE
        return good

    def _declared(self, pod: Pod) -> Iterator[Costs]:
        shape = pod.shape
        pod_terms = shape.preferred_affinity or shape.preferred_anti_affinity
        if shape.preferred_nodes or pod_terms or shape.spread:
            yield from (c for each in self._wishes if (c := each.costs(pod)) is not None)

    @cached_property
    def _wishes(self) -> list[Strategy]:
        return self._penalties.strategies_of(DECLARED)
