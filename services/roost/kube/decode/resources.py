"""The table of everything that roost reads from a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from roost.domain.facts import REQUIRED_KINDS, Fact
from roost.kube.decode import nodes, owners, rules, samples, storage
from roost.kube.decode.meta import Manifest, group_of
from roost.kube.decode.pod_manifest import PodManifest
from roost.kube.decode.pods import pod_fact
from roost.kube.stored import segment

_KEYED_BY_UID = (PodManifest, owners.WorkloadManifest, owners.ControllerManifest)


@dataclass(frozen=True, eq=False)
class Resource:
    kind: str
    """The name of its fact."""
    api_version: str
    plural: str
    manifest: type[Manifest]
    to_fact: Callable[[Any], Fact]
    sampled_as: str = ""
    """The API's own kind, for measurements, which are polled and cannot be watched."""

    @property
    def api_kind(self) -> str:
        return self.sampled_as or self.kind

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    @property
    def qualified_name(self) -> str:
        """As RBAC rules and kubectl name it."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def optional(self) -> bool:
        """A cluster need not have it."""
        return self.kind not in REQUIRED_KINDS

    @property
    def path(self) -> str:
        return f"{self._root}/{self.plural}"

    def path_to(self, namespace: str | None, name: str | None = None) -> str:
        """Of one object or, without a name, of all in the namespace."""
        home = "" if namespace is None else f"/namespaces/{segment(namespace)}"
        return f"{self._root}{home}/{self.plural}" + ("" if name is None else f"/{segment(name)}")

    def key_of(self, namespace: str, name: str, uid: str) -> str:
        """The key of an object's fact, for when the fact itself cannot be made."""
        if self.manifest in _KEYED_BY_UID:
            return uid
        return f"{namespace}/{name}" if namespace else name

    @property
    def _root(self) -> str:
        return f"/apis/{self.api_version}" if self.group else f"/api/{self.api_version}"


_APPS, _STORAGE, _METRICS = "apps/v1", "storage.k8s.io/v1", "metrics.k8s.io/v1beta1"
_WORKLOAD = owners.WorkloadManifest

# fmt: off
_TABLE = (
    Resource("Node", "v1", "nodes", nodes.NodeManifest, nodes.node),
    Resource("Pod", "v1", "pods", PodManifest, pod_fact),
    Resource("Namespace", "v1", "namespaces", Manifest, rules.namespace),
    Resource("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets",
             rules.BudgetManifest, rules.budget),
    Resource("Service", "v1", "services", rules.ServiceManifest, rules.service),
    Resource("Deployment", _APPS, "deployments", _WORKLOAD, owners.deployment),
    Resource("ReplicaSet", _APPS, "replicasets", _WORKLOAD, owners.replica_set),
    Resource("StatefulSet", _APPS, "statefulsets", _WORKLOAD, owners.stateful_set),
    Resource("DaemonSet", _APPS, "daemonsets", _WORKLOAD, owners.daemon_set),
    Resource("ReplicationController", "v1", "replicationcontrollers",
             owners.ControllerManifest, owners.replication_controller),
    Resource("Job", "batch/v1", "jobs", _WORKLOAD, owners.job),
    Resource("PersistentVolumeClaim", "v1", "persistentvolumeclaims",
             storage.ClaimManifest, storage.claim),
    Resource("PersistentVolume", "v1", "persistentvolumes", storage.VolumeManifest, storage.volume),
    Resource("StorageClass", _STORAGE, "storageclasses",
             storage.StorageClassManifest, storage.storage_class),
    Resource("CSINode", _STORAGE, "csinodes", storage.CSINodeManifest, storage.csi_node),
    Resource("VolumeAttachment", _STORAGE, "volumeattachments",
             storage.AttachmentManifest, storage.attachment),
    Resource("ResourceQuota", "v1", "resourcequotas", rules.QuotaManifest, rules.quota),
    Resource("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses",
             rules.PriorityClassManifest, rules.priority_class),
    Resource("NodePool", "karpenter.sh/v1", "nodepools", nodes.NodePoolManifest, nodes.node_pool),
    Resource("KubeDescheduler", "operator.openshift.io/v1", "kubedeschedulers",
             rules.DeschedulerManifest, rules.descheduler),
    Resource("NodeUsage", _METRICS, "nodes",
             samples.NodeMetricsManifest, samples.node_usage, "NodeMetrics"),
    Resource("PodUsage", _METRICS, "pods",
             samples.PodMetricsManifest, samples.pod_usage, "PodMetrics"),
    Resource("QueryResult", "roost.dev/v1", "queryresults",
             samples.QueryResultManifest, samples.query_result, "QueryResult"),
)
# fmt: on

RESOURCES = {resource.kind: resource for resource in _TABLE}
PODS = RESOURCES["Pod"]
WATCHED = tuple(resource for resource in _TABLE if not resource.sampled_as)
_BY_API_KIND = {resource.api_kind: resource for resource in _TABLE}


def resource_for(api_version: str, kind: str) -> Resource | None:
    """Other groups reuse kinds' names, as Knative does with Service."""
    resource = _BY_API_KIND.get(kind)
    if resource and api_version and group_of(api_version) != resource.group:
        return None
    return resource
