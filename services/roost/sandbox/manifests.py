"""Builders of the Kubernetes objects that the demo plays with.

Each returns plain JSON that the API server accepts. It also carries what the server would add
(a UID, a creation time, a healthy status), so that it can be decoded or bulk-loaded as it is.
"""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import NAMESPACE_URL, uuid5

Json = dict[str, Any]
Labels = Mapping[str, str]

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
LONG_AGO = "2020-01-01T00:00:00Z"
IMAGE = "example.com/app:1"
UNREACHABLE = "node.kubernetes.io/unreachable"


def uid_of(kind: str, name: str, namespace: str | None = "default") -> str:
    """The UID that the builders give an object. Cluster-wide kinds have the namespace None."""
    return str(uuid5(NAMESPACE_URL, f"{kind}/{namespace}/{name}"))


def present(**fields: Any) -> Json:
    """The fields that are not None."""
    return {key: value for key, value in fields.items() if value is not None}


def resource(
    api_version: str,
    kind: str,
    name: str,
    namespace: str | None = None,
    *,
    labels: Labels | None = None,
    annotations: Labels | None = None,
    **body: Any,
) -> Json:
    """An object of any kind; `body` holds its top-level keys, such as `spec`."""
    metadata = present(
        name=name,
        namespace=namespace,
        uid=uid_of(kind, name, namespace),
        creationTimestamp=LONG_AGO,
        labels=dict(labels) if labels else None,
        annotations=dict(annotations) if annotations else None,
    )
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def condition(kind: str, status: str, since: str = LONG_AGO) -> Json:
    return {"type": kind, "status": status, "lastTransitionTime": since}


def taint(key: str, value: str | None = None, effect: str = "NoSchedule") -> Json:
    return present(key=key, value=value, effect=effect)


def node(
    name: str,
    cpu: str | int = "8",
    memory: str = "32Gi",
    pods: int = 110,
    *,
    labels: Labels | None = None,
    annotations: Labels | None = None,
    taints: Sequence[Json] = (),
    ready: bool = True,
    since: str = LONG_AGO,
    cordoned: bool = False,
    zone: str | None = None,
    resources: Labels | None = None,
) -> Json:
    """A node. One that is down or cordoned has the taint that Kubernetes would give it."""
    all_taints = list(taints)
    if not ready:
        all_taints.append(taint(UNREACHABLE))
    if cordoned:
        all_taints.append(taint("node.kubernetes.io/unschedulable"))
    room = {"cpu": str(cpu), "memory": memory, "pods": str(pods), **(resources or {})}
    return resource(
        "v1",
        "Node",
        name,
        labels={HOSTNAME: name, **({ZONE: zone} if zone else {}), **(labels or {})},
        annotations=annotations,
        spec=present(taints=all_taints or None, unschedulable=cordoned or None),
        status={
            "capacity": dict(room),
            "allocatable": room,
            "conditions": [condition("Ready", "True" if ready else "Unknown", since)],
        },
    )


def node_term(key: str, *values: str, operator: str = "In") -> Json:
    expression = present(key=key, operator=operator, values=list(values) or None)
    return {"matchExpressions": [expression]}


def prefers(key: str, *values: str, weight: int = 100, operator: str = "In") -> Json:
    """An `affinity` that prefers the nodes whose label matches."""
    term = {"weight": weight, "preference": node_term(key, *values, operator=operator)}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}


def pod_spec(cpu: str | None = "100m", memory: str | None = "128Mi", **spec: Any) -> Json:
    """One container with these requests (None for none), plus pod spec keys as Kubernetes
    spells them."""
    requests = present(cpu=cpu, memory=memory)
    container = {"name": "app", "image": IMAGE, "resources": present(requests=requests or None)}
    return {"containers": [container], **present(**spec)}


def workload(
    kind: str,
    name: str,
    replicas: int = 1,
    *,
    namespace: str = "default",
    labels: Labels | None = None,
    annotations: Labels | None = None,
    **spec: Any,
) -> Json:
    """A healthy controller of pods labelled `app=<name>`. Labels and annotations go to its pods."""
    pod_labels = {"app": name, **(labels or {})}
    pod_metadata = present(labels=pod_labels, annotations=dict(annotations or {}) or None)
    built = resource(
        "apps/v1",
        kind,
        name,
        namespace,
        labels=pod_labels,
        spec={
            "replicas": replicas,
            "selector": {"matchLabels": dict(pod_labels)},
            "template": {"metadata": pod_metadata, "spec": pod_spec(**spec)},
        },
        status={
            "observedGeneration": 1,
            "replicas": replicas,
            "readyReplicas": replicas,
            "availableReplicas": replicas,
        },
    )
    built["metadata"]["generation"] = 1
    return built


def deployment(name: str, replicas: int = 1, **options: Any) -> Json:
    """A Deployment that has finished rolling out. The options are those of `workload`."""
    built = workload("Deployment", name, replicas, **options)
    built["status"]["updatedReplicas"] = replicas
    built["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": "1"}
    return built
