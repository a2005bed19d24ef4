"""Counting pods by topology domain, in time that grows with the pods and not with the nodes."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator

from roost.domain.marks import PASSING_MARKS, is_emptied
from roost.domain.pods import Pod
from roost.safety.destination import unfit
from roost.scheduling.arrays import Mask
from roost.scheduling.cluster import Cluster
from roost.scheduling.groups import Group
from roost.scheduling.nodes import NodeTable

NO_DOMAIN = -1


def count_by_domain(
    nodes: NodeTable, groups: Iterable[Group], key: str, among: Mask | None = None
) -> Counter[int]:
    """Pods that are here to stay. A domain that has none is absent."""
    codes, found = nodes.domains(key), []
    for group in groups if nodes.has_label(key) else ():
        rows = group.rows(nodes, terminating=False)
        found += codes[rows if among is None else rows[among[rows]]].tolist()
    counts = Counter(found)
    counts.pop(NO_DOMAIN, None)
    return counts


class Tallies:
    """Counts by domain, kept until a pod or a node changes."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._as_of = cluster, (-1, -1)
        self._counts: dict[Hashable, Counter[int]] = {}

    def get(self, key: Hashable, count: Callable[[], Counter[int]]) -> Counter[int]:
        if self._as_of != (now := (self._cluster.revisions["Pod"], self._cluster.nodes.version)):
            self._counts, self._as_of = {}, now
        if (counts := self._counts.get(key)) is None:
            counts = self._counts[key] = count()
        return counts


def placed(nodes: NodeTable, group: Group) -> Iterator[tuple[Pod, int]]:
    """The pods that `count_by_domain` counts, each with its node's row."""
    rows = nodes.rows
    for pod in group.pods.values():
        if (row := rows.get(pod.node or "")) is not None and pod.active:
            yield pod, row


def in_service(nodes: NodeTable) -> Mask:
    return nodes.where("in service", lambda node: node.ready and not node.cordoned)


def fit(nodes: NodeTable) -> Mask:
    return nodes.where("fit", lambda node: unfit(node) is None)


def emptied(nodes: NodeTable) -> Mask:
    return nodes.where("emptied", is_emptied)


def in_operation(nodes: NodeTable) -> Mask:
    """They are being drained, or having room made on them."""
    return nodes.where("in operation", lambda node: any(m in node.labels for m in PASSING_MARKS))
