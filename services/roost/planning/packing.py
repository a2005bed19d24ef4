"""How large nodes and pods are, in one unit, and which node a pod fills best."""

from functools import cached_property

import numpy as np

from roost.domain.pods import Pod
from roost.domain.quantities import CPU, MEMORY, Resources
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.cluster import Cluster

_AVERAGE_NODE = 1_000_000


class Sizes:
    """Each resource weighs as much as it is in demand. Arrays are by resource and node."""

    def __init__(self, cluster: Cluster) -> None:
        self._nodes = cluster.nodes

    @cached_property
    def resources(self) -> list[str]:
        offered = {name for node in self._nodes.facts for name in node.allocatable if "/" in name}
        return [CPU, MEMORY, *(n for n in sorted(offered) if self._nodes.requested(n).any())]

    @cached_property
    def allocatable(self) -> Ints:
        return np.array([self._nodes.allocatable(name) for name in self.resources])

    def free(self) -> Ints:
        requested = np.array([self._nodes.requested(name) for name in self.resources])
        return self.allocatable - requested

    def needs(self, requests: Resources) -> Ints:
        return np.array([[requests.get(name, 0)] for name in self.resources], np.int64)

    def of(self, amounts: Ints) -> Ints:
        size: Ints = self._scaled(amounts).sum(axis=0)
        return size

    def largest_first(self, pods: list[Pod]) -> list[Pod]:
        sizes = {pod.shape.key: int(self.of(self.needs(pod.shape.requests))[0]) for pod in pods}
        return sorted(pods, key=lambda pod: (-sizes[pod.shape.key], pod.name, pod.uid))

    def tightest(self, pod: Pod, among: Mask) -> int:
        """The node that it leaves with the least that cannot be used."""
        rows = among.nonzero()[0]
        before = self.free()[:, rows]
        after = before - self.needs(pod.shape.requests)
        waste = self._stranded(after, rows) - self._stranded(before, rows)
        return int(rows[np.lexsort((self.of(after), waste.clip(min=0)))[0]])

    def _stranded(self, free: Ints, rows: Ints) -> Ints:
        """What is free beyond the share that the node has left of its scarcest resource."""
        whole = self.allocatable[:, rows]
        share = np.where(whole > 0, free / whole.clip(min=1), 1).min(axis=0)
        return self.of((free - share * whole).astype(np.int64))

    def _scaled(self, amounts: Ints) -> Ints:
        scaled: Ints = (amounts * self._weights).astype(np.int64)
        return scaled

    @cached_property
    def _weights(self) -> np.ndarray[tuple[int, ...], np.dtype[np.float64]]:
        total = [max(sum(each), 1) for each in self.allocatable.tolist()]
        used = [sum(self._nodes.requested(name).tolist()) for name in self.resources]
        percent = [max(100 * part // whole, 1) for part, whole in zip(used, total, strict=True)]
        unit = _AVERAGE_NODE * self._nodes.size / sum(percent)
        return np.array([[unit * p / whole] for p, whole in zip(percent, total, strict=True)])
