"""Nodes that are added: each like one that is there, as it would be when new."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from roost.domain import markers
from roost.domain.controllers import is_tied
from roost.domain.facts import CSINode, Node
from roost.domain.pods import Pod, PodHealth
from roost.domain.quantities import CPU, MEMORY
from roost.domain.selectors import HOSTNAME, ZONE
from roost.planning.trial import Trial
from roost.scheduling.cluster import Cluster
from roost.whatif.question import Label

_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", markers.OWN_PREFIX)
_MOST_KINDS = 50
_MOST_VALUES = 100
"""A label with more names single nodes, and says nothing of their kind."""
_MEMORY_STEP = 2**28
"""Machines of one type differ by less."""


class Template(NamedTuple):
    node: Node
    daemons: tuple[Pod, ...]
    csi_node: CSINode | None

    def room(self, resource: str) -> int:
        taken = (pod.shape.need(resource) for pod in self.daemons)
        return self.node.allocatable.get(resource, 0) - sum(taken)

    @property
    def description(self) -> str:
        has, labels = self.node.allocatable, self.node.labels
        size = f"{has.get(CPU, 0) / 1000:,g} cpu", f"{has.get(MEMORY, 0) / 2**30:,.0f}Gi"
        kind = labels.get(markers.INSTANCE_TYPE_LABEL), labels.get(ZONE)
        return ", ".join(filter(None, (*size, *kind)))


def template_of(cluster: Cluster, node: Node) -> Template:
    daemons = tuple(pod for pod in cluster.pods_on(node.name) if is_tied(pod) and pod.active)
    return Template(node, daemons, cluster.of(CSINode).get(node.name))


def add_nodes(cluster: Cluster, trial: Trial, template: Template, many: int) -> list[str]:
    names = (f"{template.node.name}-new-{number}" for number in count(1))
    unused = (name for name in names if name not in cluster.of(Node))
    added = [next(unused) for _ in range(many)]
    for name in added:
        trial.put(_as_new(template.node, name))
        if template.csi_node:
            trial.put(replace(template.csi_node, name=name))
        for pod in template.daemons:
            trial.put(replace(pod, uid=f"{pod.uid}/{name}", node=name, health=PodHealth()))
    return added


def remove_nodes(cluster: Cluster, trial: Trial, names: Iterable[str]) -> None:
    for name in names:
        trial.set("Node", name, None)
        for pod in cluster.pods_on(name):
            trial.set("Pod", pod.uid, None)


def _as_new(node: Node, name: str) -> Node:
    """Storage drivers have labels of their own for a node's name."""
    old_names = node.name, node.labels.get(HOSTNAME)
    labels = {
        key: name if value in old_names and _names_a_host(key) else value
        for key, value in node.labels.items()
        if not key.startswith(markers.OWN_PREFIX)
    }
    taints = tuple(
        taint
        for taint in node.taints
        if not (taint.key.startswith(_PASSING_TAINTS) or taint.key in markers.LEAVING_TAINTS)
    )
    return Node(name, labels, allocatable=node.allocatable, taints=taints)


def _names_a_host(key: str) -> bool:
    return key.endswith(("hostname", "nodename", "/node", "/host"))


def kinds_on_offer(
    cluster: Cluster, lost: Sequence[Template], lost_labels: Sequence[Label], added: Sequence[str]
) -> list[Template]:
    """One node of each kind: those that are left before the `lost`, and the commonest first.

    No new node can have a label that is lost, so a lost zone has none to offer.
    """
    former, made_up = {each.node.name: each for each in lost}, set(added)
    nodes = sorted((n for n in cluster.nodes.facts if n.name not in made_up), key=_is_down)
    nodes += (each.node for each in lost)
    values = Counter(key for key, _ in {label for node in nodes for label in node.labels.items()})
    telling = sorted(key for key, many in values.items() if many <= _MOST_VALUES)
    kinds: dict[object, list[Node]] = {}
    for node in nodes:
        new = _as_new(node, "")
        if not any(new.labels.get(key) == value for key, value in lost_labels):
            size = {r: n // _MEMORY_STEP if n > 2**30 else n for r, n in new.allocatable.items()}
            kind = tuple(map(new.labels.get, telling)), new.taints, tuple(sorted(size.items()))
            kinds.setdefault(kind, []).append(node)
    ranked = sorted(kinds.values(), key=lambda alike: (alike[0].name in former, -len(alike)))
    firsts = [alike[0] for alike in ranked]
    workers = [node for node in firsts if markers.CONTROL_PLANE_LABELS.isdisjoint(node.labels)]
    return [
        former.get(n.name) or template_of(cluster, n) for n in (workers or firsts)[:_MOST_KINDS]
    ]


def _is_down(node: Node) -> bool:
    return not node.ready
