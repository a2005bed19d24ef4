"""What roost keeps of each Kubernetes object. Times are seconds since the epoch."""

from typing import get_args

from roost.domain.aside import MayStandIn, SetAsideObject
from roost.domain.owners import (
    DaemonSet,
    Deployment,
    Job,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
)
from roost.domain.pods import Pod
from roost.domain.quantities import Resources
from roost.domain.selectors import NodeTerm, Selector, Taint


class Named(MayStandIn, frozen=True, tag=True, tag_field="kind"):
    name: str

    @property
    def key(self) -> str:
        return self.name


class Namespaced(MayStandIn, frozen=True, tag=True, tag_field="kind"):
    namespace: str
    name: str

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class Node(Named, frozen=True):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    allocatable: Resources = {}
    capacity: Resources = {}
    """Kept only when `allocatable` is empty."""
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    ready: bool = True
    ready_since: int = 0
    """The last transition of its Ready condition."""
    deleting: bool = False
    images: dict[str, int] = {}
    """Size in bytes by each of an image's names."""
    kubelet_version: str = ""


class Namespace(Named, frozen=True):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    deleting: bool = False


class PodDisruptionBudget(Namespaced, frozen=True):
    selector: Selector | None = None
    allowed: int = 0
    """0 while the status lags behind the spec."""
    healthy: int = 0
    desired_healthy: int = 0
    always_allow_unhealthy: bool = False
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    """As written: a count, or a percentage with its sign. An old watcher sends neither."""
    expected: int = 0
    """The pods that it counts on. 0 while the status lags behind the spec."""

    @property
    def forbids_all(self) -> bool:
        """It says "never", however many pods there are."""
        return self.max_unavailable in (0, "0%") or self.min_available == "100%"


class Service(Namespaced, frozen=True):
    selector: Selector | None = None


class PersistentVolumeClaim(Namespaced, frozen=True):
    volume: str = ""
    bound: bool = False
    """It names a volume and carries `pv.kubernetes.io/bind-completed`."""
    storage_class: str = ""
    single_pod: bool = False
    """ReadWriteOncePod."""
    many_nodes: bool = False
    """Its only modes are ReadWriteMany and ReadOnlyMany."""
    lost: bool = False
    deleting: bool = False


class PersistentVolume(Named, frozen=True):
    zone_labels: dict[str, str] = {}
    required_nodes: tuple[NodeTerm, ...] | None = None
    driver: str = ""
    """The CSI driver, also of a migrated in-tree volume."""
    handle: str = ""


class StorageClass(Named, frozen=True):
    provisioner: str = ""
    waits_for_consumer: bool = False


class CSINode(Named, frozen=True):
    limits: dict[str, int] = {}


class VolumeAttachment(Named, frozen=True):
    node: str
    driver: str
    volume: str = ""


class ResourceQuota(Namespaced, frozen=True):
    room: Resources = {}
    """Hard minus used, by the quota's own names; the cpu entries are in millicores."""
    scopes: Selector = ()
    """`scopes` and `scopeSelector` together, keyed by scope name."""


class PriorityClass(Named, frozen=True):
    value: int = 0


class NodePool(Named, frozen=True):
    """A Karpenter NodePool; its template's labels are folded into `requirements`."""

    requirements: Selector = ()
    taints: tuple[Taint, ...] = ()
    consolidates: bool = True
    """Karpenter itself frees its underused nodes."""


class NodeUsage(Named, frozen=True):
    """The metrics API's smoothed sample of a node."""

    usage: Resources = {}


class PodUsage(Namespaced, frozen=True):
    usage: Resources = {}


class QueryResult(Named, frozen=True):
    """A Prometheus query, which is its name, and the whole percent it gave for each node."""

    percent: dict[str, int] = {}


class KubeDescheduler(Namespaced, frozen=True):
    """OpenShift's resource, with its `spec` as JSON text."""

    spec: str = "{}"


Fact = (
    Node
    | Pod
    | Namespace
    | PodDisruptionBudget
    | Service
    | Deployment
    | ReplicaSet
    | StatefulSet
    | DaemonSet
    | ReplicationController
    | Job
    | PersistentVolumeClaim
    | PersistentVolume
    | StorageClass
    | CSINode
    | VolumeAttachment
    | ResourceQuota
    | PriorityClass
    | NodePool
    | NodeUsage
    | PodUsage
    | QueryResult
    | KubeDescheduler
)

KINDS: dict[str, type[Fact]] = {fact.__name__: fact for fact in get_args(Fact)}
REQUIRED_KINDS = frozenset(
    {
        *("Node", "Pod", "Namespace", "PodDisruptionBudget", "Service", "ResourceQuota"),
        *("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController", "Job"),
        *("PersistentVolumeClaim", "PersistentVolume", "StorageClass", "CSINode"),
        *("VolumeAttachment", "PriorityClass"),
    }
)
"""A cluster is complete once these are listed. Add none: an old watcher would never list it."""


def kind_of(fact: Fact) -> str:
    return type(fact).__name__


def name_of(fact: Fact) -> str:
    """With its namespace, if it has one."""
    return fact.name if isinstance(fact, Named) else f"{fact.namespace}/{fact.name}"


def set_aside_object(fact: Fact) -> SetAsideObject:
    namespace = None if isinstance(fact, Named) else fact.namespace
    return SetAsideObject(kind_of(fact), namespace, fact.name, fact.aside.why if fact.aside else "")
