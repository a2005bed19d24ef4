"""Counting pods by topology domain, in time that grows with the pods and not with the nodes."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from roost.domain.marks import PASSING_MARKS, is_emptied
from roost.domain.pods import Pod, PodShape
from roost.planning.strategies.base import Context
from roost.safety.destination import unfit
from roost.scheduling.arrays import Mask
from roost.scheduling.containers import Cache
from roost.scheduling.groups import Group
from roost.scheduling.nodes import NodeTable

NO_DOMAIN = -1


def count_by_domain(
    nodes: NodeTable, groups: Iterable[Group], key: str, among: Mask | None = None
) -> Counter[int]:
    """Pods that are here to stay. A domain that has none is absent."""
    codes, found = nodes.domains(key), []
    for group in groups:
        rows = group.rows(nodes, terminating=False)
        found += codes[rows if among is None else rows[among[rows]]].tolist()
    counts = Counter(found)
    counts.pop(NO_DOMAIN, None)
    return counts


def placed(nodes: NodeTable, group: Group) -> Iterator[tuple[Pod, int]]:
    """The pods that `count_by_domain` counts, each with its node's row."""
    rows = nodes.rows
    for pod in group.pods.values():
        if (row := rows.get(pod.node or "")) is not None and pod.active:
            yield pod, row


def fewest(counts: Counter[int], domains: frozenset[int]) -> int | None:
    """The smallest count among these domains; None if there are none."""
    if len(domains) > len(counts):
        return 0
    return min((counts[domain] for domain in domains), default=None)


class Reach:
    """Where a shape could go if there were room. A dead or barred domain is no reason to move."""

    def __init__(self, context: Context) -> None:
        self._nodes = context.cluster.nodes
        self._selected = context.selected
        self._domains: Cache[Hashable, frozenset[int]] = Cache(256)
        self._sizes: Cache[Hashable, int] = Cache(4096)

    def domains(self, shape: PodShape, key: str) -> frozenset[int]:
        def compute() -> frozenset[int]:
            codes = self._nodes.domains(key)[self.mask(shape)]
            return frozenset(codes.tolist()) - {NO_DOMAIN}

        return self._domains.get((key, _limits(shape)), compute)

    def node_count(self, shape: PodShape) -> int:
        return self._sizes.get(_limits(shape), lambda: int(self.mask(shape).sum()))

    def mask(self, shape: PodShape) -> Mask:
        nodes = self._nodes
        allowed = nodes.required_by(shape) & ~nodes.untolerated(shape.tolerations)
        return allowed & self._selected & in_service(nodes)


def in_service(nodes: NodeTable) -> Mask:
    return nodes.where("in service", lambda node: node.ready and not node.cordoned)


def fit(nodes: NodeTable) -> Mask:
    return nodes.where("fit", lambda node: unfit(node) is None)


def emptied(nodes: NodeTable) -> Mask:
    return nodes.where("emptied", is_emptied)


def in_operation(nodes: NodeTable) -> Mask:
    """They are being drained, or having room made on them."""
    return nodes.where("in operation", lambda node: any(m in node.labels for m in PASSING_MARKS))


def _limits(shape: PodShape) -> Hashable:
    return shape.node_selector, shape.required_nodes, shape.tolerations
