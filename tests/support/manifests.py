"""Builders of Kubernetes objects as plain JSON, for pure tests and for `cluster.add`.

Keywords that a builder does not know are pod spec keys, spelt as Kubernetes spells them:
`pod("a", affinity=prefers(ZONE, "z1"), nodeSelector={...}, priorityClassName="high")`.
"""

from copy import deepcopy

from roost.sandbox.manifests import (
    HOSTNAME,
    IMAGE,
    LONG_AGO,
    ZONE,
    condition,
    deployment,
    node,
    node_term,
    pod_spec,
    prefers,
    present,
    resource,
    taint,
    uid_of,
    workload,
)

__all__ = [
    "HOSTNAME",
    "LONG_AGO",
    "ZONE",
    "affinities",
    "avoids",
    "claim",
    "daemon_set",
    "deployment",
    "job",
    "joins",
    "mounts",
    "namespace",
    "node",
    "pdb",
    "pod",
    "pod_spec",
    "prefers",
    "replica_set",
    "requires",
    "resource",
    "running",
    "service",
    "spread",
    "stateful_set",
    "taint",
    "toleration",
    "uid_of",
    "volume",
]

REVISION = "5d8f7c9b6"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def requires(key, *values, operator="In"):
    """An `affinity` that allows only the nodes whose label matches."""
    terms = [node_term(key, *values, operator=operator)]
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}


def joins(app, topology=HOSTNAME, *, weight=None, **term):
    """Pod affinity for an app's name or a dict of labels: required, or preferred by `weight`."""
    return {"podAffinity": _pod_terms(app, topology, weight, term)}


def avoids(app, topology=HOSTNAME, *, weight=None, **term):
    """Pod anti-affinity, with the arguments of `joins`."""
    return {"podAntiAffinity": _pod_terms(app, topology, weight, term)}


def affinities(*parts):
    """One `affinity` that holds the terms of all the parts."""
    merged = {}
    for part in parts:
        for key, value in part.items():
            if isinstance(value, dict):
                merged[key] = affinities(merged.get(key, {}), value)
            else:
                merged[key] = merged.get(key, []) + value
    return merged


def spread(app, topology=ZONE, *, max_skew=1, hard=True, **constraint):
    """One entry of `topologySpreadConstraints`."""
    return {
        "maxSkew": max_skew,
        "topologyKey": topology,
        "whenUnsatisfiable": "DoNotSchedule" if hard else "ScheduleAnyway",
        "labelSelector": _selector(app),
        **constraint,
    }


def toleration(key, value=None, effect=None):
    return present(key=key, operator="Equal" if value else "Exists", value=value, effect=effect)


def mounts(claim_name):
    """One entry of a pod's `volumes`."""
    return {"name": claim_name, "persistentVolumeClaim": {"claimName": claim_name}}


def pod(
    name,
    node=None,
    owner=None,
    *,
    namespace=None,
    labels=None,
    annotations=None,
    ready=True,
    phase=None,
    restarts=0,
    created=LONG_AGO,
    terminating=False,
    nominated=None,
    **spec,
):
    """A pod: Running on `node`, or Pending without one. It starts from its owner's template."""
    template = deepcopy(owner["spec"]["template"]) if owner else {"metadata": {}, "spec": {}}
    own_spec = pod_spec(nodeName=node, **spec)
    if owner and not {"cpu", "memory", "containers"} & spec.keys():
        del own_spec["containers"]
    built = resource(
        "v1",
        "Pod",
        name,
        namespace or (owner["metadata"]["namespace"] if owner else "default"),
        labels=template["metadata"].get("labels", {}) | _identity(name, owner) | (labels or {}),
        annotations=template["metadata"].get("annotations", {}) | (annotations or {}),
        spec=template["spec"] | own_spec,
    )
    phase = phase or ("Running" if node else "Pending")
    built["status"] = _pod_status(built["spec"], phase, ready, restarts, created)
    built["status"] |= present(nominatedNodeName=nominated)
    built["metadata"]["creationTimestamp"] = created
    if terminating:
        built["metadata"] |= {"deletionTimestamp": created, "deletionGracePeriodSeconds": 30}
    return _owned(built, owner)


def replica_set(name, replicas=1, *, owner=None, **options):
    """A ReplicaSet. Under a Deployment it takes that Deployment's template and namespace."""
    if owner is None:
        return workload("ReplicaSet", name, replicas, **options)
    template = deepcopy(owner["spec"]["template"])
    labels = template["metadata"]["labels"]
    labels["pod-template-hash"] = name.rpartition("-")[2]
    home = owner["metadata"]["namespace"]
    built = workload("ReplicaSet", name, replicas, namespace=home, labels=labels)
    built["spec"]["template"] = template
    built["metadata"]["annotations"] = dict(owner["metadata"]["annotations"])
    return _owned(built, owner)


def stateful_set(name, replicas=1, **options):
    built = workload("StatefulSet", name, replicas, **options)
    built["spec"]["serviceName"] = name
    built["status"] |= {
        "currentReplicas": replicas,
        "updatedReplicas": replicas,
        "currentRevision": f"{name}-{REVISION}",
        "updateRevision": f"{name}-{REVISION}",
    }
    return built


def job(name, replicas=1, **options):
    built = workload("Job", name, replicas, **({"restartPolicy": "Never"} | options))
    built["spec"] |= {"parallelism": built["spec"].pop("replicas"), "manualSelector": True}
    status = {"active": replicas, "ready": replicas, "startTime": LONG_AGO}
    return built | {"apiVersion": "batch/v1", "status": status}


def daemon_set(name, replicas=1, **options):
    built = workload("DaemonSet", name, replicas, **options)
    del built["spec"]["replicas"]
    counts = ("currentNumberScheduled", "desiredNumberScheduled", "numberReady")
    status = dict.fromkeys(counts, replicas) | {"numberMisscheduled": 0, "observedGeneration": 1}
    return built | {"status": status}


def running(name, placement, kind="Deployment", **options):
    """A healthy workload as a list: its owners, top first, then pod `<name>-<i>` on each node."""
    top = _OWNERS[kind](name, len(placement), **options)
    owners = [top]
    if kind == "Deployment":
        owners.append(replica_set(f"{name}-{REVISION}", len(placement), owner=top))
    return owners + [pod(f"{name}-{i}", host, owners[-1]) for i, host in enumerate(placement)]


def pdb(
    name,
    app=None,
    *,
    min_available=None,
    max_unavailable=None,
    allowed=1,
    healthy=3,
    selector=None,
    namespace="default",
):
    """A budget over an app (by default of its own name) whose status allows `allowed` evictions.

    With no bound given, one that allows none is waiting for a pod.
    """
    expected = healthy
    if min_available is None and max_unavailable is None:
        min_available, expected = healthy - allowed, healthy + (allowed == 0)
    spec = present(
        selector=_selector(app or name) if selector is None else selector,
        minAvailable=min_available,
        maxUnavailable=max_unavailable,
    )
    status = {
        "observedGeneration": 1,
        "disruptionsAllowed": allowed,
        "currentHealthy": healthy,
        "desiredHealthy": max(healthy - allowed, 0),
        "expectedPods": expected,
    }
    built = resource("policy/v1", "PodDisruptionBudget", name, namespace, spec=spec, status=status)
    built["metadata"]["generation"] = 1
    return built


def service(name, selector=None):
    spec = {"selector": selector or {"app": name}, "ports": [{"port": 80}]}
    return resource("v1", "Service", name, "default", spec=spec)


def namespace(name, labels=None, annotations=None):
    labels = {"kubernetes.io/metadata.name": name} | (labels or {})
    status = {"phase": "Active"}
    return resource("v1", "Namespace", name, labels=labels, annotations=annotations, status=status)


def volume(
    name, claim=None, *, zone=None, node=None, driver="csi.example.com", namespace="default"
):
    """A CSI volume, bound to the claim of that name and tied to a zone or a node if given."""
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": driver, "volumeHandle": name},
    }
    if zone or node:
        term = node_term(ZONE, zone) if zone else node_term(HOSTNAME, node)
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    if claim:
        spec["claimRef"] = {"namespace": namespace, "name": claim}
    status = {"phase": "Bound" if claim else "Available"}
    return resource("v1", "PersistentVolume", name, spec=spec, status=status)


def claim(name, volume=None, *, access="ReadWriteOnce", storage_class=None, namespace="default"):
    """A claim, bound to the volume of that name if given."""
    return resource(
        "v1",
        "PersistentVolumeClaim",
        name,
        namespace,
        annotations={"pv.kubernetes.io/bind-completed": "yes"} if volume else None,
        spec=present(
            accessModes=[access],
            resources={"requests": {"storage": "1Gi"}},
            volumeName=volume,
            storageClassName=storage_class,
        ),
        status={"phase": "Bound" if volume else "Pending"},
    )


_OWNERS = {
    "Deployment": deployment,
    "ReplicaSet": replica_set,
    "StatefulSet": stateful_set,
    "Job": job,
    "DaemonSet": daemon_set,
}


def _selector(app):
    return {"matchLabels": {"app": app} if isinstance(app, str) else dict(app)}


def _pod_terms(app, topology, weight, extra):
    term = {"labelSelector": _selector(app), "topologyKey": topology, **extra}
    if weight is None:
        return {REQUIRED: [term]}
    return {PREFERRED: [{"weight": weight, "podAffinityTerm": term}]}


def _identity(name, owner):
    if owner is None or owner["kind"] != "StatefulSet":
        return {}
    return {
        "controller-revision-hash": owner["status"]["updateRevision"],
        "statefulset.kubernetes.io/pod-name": name,
    }


def _owned(built, owner):
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        built["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return built


def _pod_status(spec, phase, ready, restarts, since):
    if "nodeName" not in spec:
        return {"phase": phase}
    ready = ready and phase == "Running"
    states = {
        "Pending": {"waiting": {"reason": "ContainerCreating"}},
        "Running": {"running": {"startedAt": since}},
        "Succeeded": {"terminated": {"exitCode": 0, "reason": "Completed"}},
        "Failed": {"terminated": {"exitCode": 1, "reason": "Error"}},
    }
    container = {"image": IMAGE, "imageID": "", "ready": ready, "restartCount": restarts}
    return {
        "phase": phase,
        "startTime": since,
        "conditions": [
            condition("PodScheduled", "True", since),
            condition("Ready", str(ready), since),
        ],
        "containerStatuses": [
            {"name": each["name"], "state": deepcopy(states[phase]), **container}
            for each in spec["containers"]
        ],
    }
