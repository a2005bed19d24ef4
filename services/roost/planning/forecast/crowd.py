"""More Pending pods than a round can place one by one: whom it places, and what the rest take."""

from collections import Counter
from collections.abc import Iterable, Sequence

from roost.domain.pods import Pod, PodShape
from roost.domain.quantities import PODS
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.nodes import Needs, NodeTable

_UNEVENNESS = 2
"""A node is taken to get this many times its even share."""
_PARTS = 1000
_MOST_SHARE = 2**62


def split(waiting: Sequence[Pod], most: int) -> tuple[list[Pod], list[Pod]]:
    """Those to place and the rest, both in their order.

    Namespaces take turns, so that the longest queues are cut. Pods that the scheduler has
    tried in vain come last.
    """
    if len(waiting) <= most:
        return list(waiting), []
    seen: Counter[tuple[bool, str]] = Counter()
    turns = []
    for index, pod in enumerate(waiting):
        seen[queue := (pod.unschedulable, pod.namespace)] += 1
        turns.append((queue[0], seen[queue], index))
    placed = {index for *_, index in sorted(turns)[:most]}
    rest = [pod for index, pod in enumerate(waiting) if index not in placed]
    return [waiting[index] for index in sorted(placed)], rest


class Crowd:
    """Pods that are only counted. Each may go to any node that allows it and has room."""

    def __init__(self, nodes: NodeTable, pods: Iterable[Pod] = ()) -> None:
        self._nodes = nodes
        self.namespaces: set[str] = set()
        """Where one of them could be placed."""
        self._shares: dict[str, Ints] = {}
        """By resource, in thousandths for pods."""
        shapes: dict[str, PodShape] = {}
        counts: Counter[str] = Counter()
        for pod in pods:
            if not pod.unschedulable:
                shapes[pod.shape.key] = pod.shape
                counts[pod.shape.key] += 1
        alike: Counter[tuple[str, Needs, tuple[tuple[str, int], ...]]] = Counter()
        for key, shape in shapes.items():
            requests = tuple(sorted(shape.requests.items()))
            alike[shape.namespace, Needs.hard(shape), requests] += counts[key]
        for (namespace, needs, requests), count in alike.items():
            if self._add(needs, dict(requests) | {PODS: 1}, count):
                self.namespaces.add(namespace)

    def _add(self, needs: Needs, requests: dict[str, int], count: int) -> bool:
        nodes = self._nodes
        open_ = nodes.required_by(needs) & ~nodes.untolerated(needs.tolerations)
        for name, amount in requests.items():
            open_ &= self._free(name) >= amount
        if not (size := int(open_.sum())):
            return False
        for name, amount in requests.items():
            total = amount * count * min(_UNEVENNESS, size) * (_PARTS if name == PODS else 1)
            shares = self._shares.setdefault(name, nodes.zeros())
            shares[open_] += min(-(-total // size), _MOST_SHARE)
            shares.clip(max=_MOST_SHARE - 1, out=shares)
        return True

    def may_fill(self, shape: PodShape) -> Mask:
        """The nodes where it may leave no room for this pod."""
        risk = ~self._nodes.everywhere()
        for name, need in (shape.requests | {PODS: 1}).items():
            if (shares := self._shares.get(name)) is not None:
                taken = -(-shares // _PARTS) if name == PODS else shares
                risk |= (taken > 0) & (self._free(name) - taken < need)
        return risk

    def _free(self, resource: str) -> Ints:
        return self._nodes.allocatable(resource) - self._nodes.requested(resource)
