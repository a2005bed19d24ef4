"""Nodes, and the Karpenter NodePools that supply them."""

from sys import intern

from msgspec import field

from roost.domain.facts import Node, NodePool
from roost.domain.selectors import Requirement, equality_selector
from roost.kube.decode.meta import (
    Condition,
    Count,
    Manifest,
    Part,
    Quantities,
    TaintSpec,
    amounts,
    exact,
    interned,
    seconds,
    taints,
)


class NodeSpec(Part, frozen=True):
    unschedulable: bool = False
    taints: tuple[TaintSpec, ...] = ()


class Image(Part, frozen=True):
    names: tuple[str, ...] | None = None
    size_bytes: Count = 0


class NodeInfo(Part, frozen=True):
    kubelet_version: str = ""


class NodeStatus(Part, frozen=True):
    allocatable: Quantities | None = None
    capacity: Quantities = {}
    conditions: tuple[Condition, ...] = ()
    images: tuple[Image, ...] = ()
    node_info: NodeInfo = NodeInfo()


class NodeManifest(Manifest, frozen=True):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = field(default_factory=NodeStatus)


def node(manifest: NodeManifest) -> Node:
    meta, status = manifest.metadata, manifest.status
    capacity = amounts(exact(status.capacity))
    allocatable = capacity if status.allocatable is None else amounts(exact(status.allocatable))
    ready = next((c for c in status.conditions if c.type == "Ready"), None)
    return Node(
        name=intern(meta.name),
        labels=interned(meta.labels),
        annotations=meta.kept_annotations,
        allocatable=allocatable,
        capacity={} if allocatable else capacity,
        taints=taints(manifest.spec.taints),
        cordoned=manifest.spec.unschedulable,
        ready=ready.status == "True" if ready else not meta.stored,
        ready_since=seconds(ready.last_transition_time) if ready else 0,
        deleting=meta.deleting,
        images={intern(name): i.size_bytes for i in status.images for name in i.names or ()},
        kubelet_version=intern(status.node_info.kubelet_version),
    )


class ClaimLabels(Part, frozen=True):
    labels: dict[str, str] = {}


class PoolRequirement(Part, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()


class ClaimSpec(Part, frozen=True):
    requirements: tuple[PoolRequirement, ...] = ()
    taints: tuple[TaintSpec, ...] = ()


class ClaimTemplate(Part, frozen=True):
    metadata: ClaimLabels = field(default_factory=ClaimLabels)
    spec: ClaimSpec = ClaimSpec()


class Disruption(Part, frozen=True):
    consolidation_policy: str = ""
    consolidate_after: str = ""


class PoolSpec(Part, frozen=True):
    template: ClaimTemplate
    disruption: Disruption = Disruption()


class NodePoolManifest(Manifest, frozen=True):
    spec: PoolSpec


def node_pool(manifest: NodePoolManifest) -> NodePool:
    template, disruption = manifest.spec.template, manifest.spec.disruption
    return NodePool(
        manifest.metadata.name,
        tuple(map(_requirement, template.spec.requirements))
        + equality_selector(template.metadata.labels),
        taints(template.spec.taints),
        disruption.consolidation_policy != "WhenEmpty" and disruption.consolidate_after != "Never",
    )


def _requirement(source: PoolRequirement) -> Requirement:
    """Karpenter adds inclusive bounds to Kubernetes' operators."""
    match source.operator, source.values:
        case "Gte", (bound,) if bound.isdecimal() and len(bound) < 19:
            return Requirement(source.key, "Gt", (str(int(bound) - 1),))
        case "Lte", (bound,) if bound.isdecimal() and len(bound) < 19:
            return Requirement(source.key, "Lt", (str(int(bound) + 1),))
    return Requirement(source.key, source.operator, source.values)
