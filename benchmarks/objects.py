"""Objects as bulky as a production cluster's: the API server sends about 3 KB for each pod."""

import msgspec

from roost.sandbox import manifests
from roost.sandbox.kubelet import timestamp
from roost.sandbox.manifests import LONG_AGO, Json, Labels, condition, resource

_IMAGE = "registry.example.com/platform/service:1.42.7"
_REQUESTS = {"cpu": "500m", "memory": "2Gi"}
_CONTAINER = {
    "name": "app",
    "image": _IMAGE,
    "ports": [{"name": "http", "containerPort": 8080}],
    "env": [{"name": f"SETTING_{n}", "value": f"value-of-setting-{n}"} for n in range(6)],
    "resources": {"requests": _REQUESTS, "limits": {"memory": "2Gi"}},
    "readinessProbe": {"httpGet": {"path": "/readyz", "port": "http"}},
    "volumeMounts": [{"name": "token", "mountPath": "/var/run/secrets/token", "readOnly": True}],
}
_SPEC = {
    "containers": [_CONTAINER],
    "priority": 0,
    "volumes": [
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}
    ],
    "tolerations": [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in ("node.kubernetes.io/not-ready", manifests.UNREACHABLE)
    ],
}
_STAGES = ("Initialized", "Ready", "ContainersReady", "PodScheduled")
RUNNING = {
    "phase": "Running",
    "qosClass": "Burstable",
    "hostIP": "10.0.0.1",
    "podIP": "10.128.0.1",
    "startTime": LONG_AGO,
    "conditions": [condition(stage, "True") for stage in _STAGES],
    "containerStatuses": [
        {
            "name": "app",
            "image": _IMAGE,
            "imageID": f"{_IMAGE}@sha256:{'5e' * 32}",
            "containerID": f"containerd://{'c7' * 32}",
            "ready": True,
            "started": True,
            "restartCount": 0,
            "state": {"running": {"startedAt": LONG_AGO}},
        }
    ],
}


def node(name: str, labels: Labels) -> Json:
    return manifests.node(name, cpu=32, memory="128Gi", labels=labels)


def replica_set(name: str, namespace: str, replicas: int, rules: Json) -> Json:
    """`rules` are pod spec keys."""
    return manifests.workload("ReplicaSet", name, replicas, namespace=namespace, **_SPEC, **rules)


def deployment(name: str, namespace: str, replicas: int, gib: int, rules: Json) -> Json:
    """With the API server's default strategy, under which it surges."""
    memory = {"memory": f"{gib}Gi"}
    container = _CONTAINER | {"resources": {"requests": _REQUESTS | memory, "limits": memory}}
    spec = _SPEC | {"containers": [container], "serviceAccountName": "default"} | rules
    built = manifests.deployment(name, replicas, namespace=namespace, **spec)
    rolling = {"maxSurge": "25%", "maxUnavailable": "25%"}
    built["spec"]["strategy"] = {"type": "RollingUpdate", "rollingUpdate": rolling}
    return built


def born_now(pod: Json) -> Json:
    """A copy with all its times in the present."""
    text = msgspec.json.encode(pod).replace(LONG_AGO.encode(), timestamp().encode())
    return msgspec.json.decode(text, type=Json)


def pod(owner: Json, name: str, node_name: str | None, status: Json | None = None) -> Json:
    """Running on the node, or Pending without one. It shares its parts with its siblings."""
    above, template = owner["metadata"], owner["spec"]["template"]
    built = resource(
        "v1",
        "Pod",
        name,
        above["namespace"],
        labels=template["metadata"]["labels"],
        annotations=template["metadata"].get("annotations"),
        spec=template["spec"] | manifests.present(nodeName=node_name),
        status=RUNNING if node_name else {"phase": "Pending", "qosClass": "Burstable"},
    )
    if status:
        built["status"] = built["status"] | status
    reference = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "controller": True}
    built["metadata"]["ownerReferences"] = [reference | {k: above[k] for k in ("name", "uid")}]
    return built
