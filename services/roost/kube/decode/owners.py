"""Deployments, ReplicaSets and the other controllers."""

from typing import Any

from roost.domain.owners import (
    DaemonSet,
    Deployment,
    Job,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
)
from roost.domain.selectors import Selector, equality_selector
from roost.kube.decode.meta import (
    REVISION,
    Count,
    Int32,
    LabelSelector,
    Manifest,
    Part,
    Present,
    selector,
)

_UNFINISHED = frozenset(
    {"NewReplicaSetCreated", "FoundNewReplicaSet", "ReplicaSetUpdated", "ProgressDeadlineExceeded"}
)


class TemplateSpec(Part, frozen=True):
    node_name: str = ""


class Template(Part, frozen=True):
    spec: TemplateSpec = TemplateSpec()


class UpdateStrategy(Part, frozen=True):
    type: str = ""


class RollingUpdate(Part, frozen=True):
    max_surge: int | str = "25%"


class Strategy(Part, frozen=True):
    type: str = "RollingUpdate"
    rolling_update: RollingUpdate = RollingUpdate()


class OwnerSpec(Part, frozen=True):
    replicas: Int32 = 1
    min_ready_seconds: Int32 = 0
    template: Template = Template()


class WorkloadSpec(OwnerSpec, frozen=True):
    selector: LabelSelector | None = None
    update_strategy: UpdateStrategy = UpdateStrategy()
    strategy: Strategy = Strategy()
    parallelism: Int32 = 1
    pod_management_policy: str = ""
    pod_replacement_policy: str = ""
    pod_failure_policy: Present | None = None


class ControllerSpec(OwnerSpec, frozen=True):
    selector: dict[str, str] = {}


class Progress(Part, frozen=True):
    type: str = ""
    reason: str = ""


class OwnerStatus(Part, frozen=True):
    observed_generation: Count = 0
    replicas: Int32 = 0
    updated_replicas: Int32 = 0
    current_replicas: Int32 = 0
    current_revision: str = ""
    update_revision: str = ""
    desired_number_scheduled: Int32 = 0
    current_number_scheduled: Int32 = 0
    updated_number_scheduled: Int32 = 0
    conditions: tuple[Progress, ...] = ()


class WorkloadManifest(Manifest, frozen=True):
    spec: WorkloadSpec
    status: OwnerStatus = OwnerStatus()


class ControllerManifest(Manifest, frozen=True):
    spec: ControllerSpec
    status: OwnerStatus = OwnerStatus()


def deployment(manifest: WorkloadManifest) -> Deployment:
    status = manifest.status
    # One evicted pod lowers both counts at once, and leaves the Progressing condition alone.
    old_pods_remain = status.replicas > status.updated_replicas
    unfinished = status.updated_replicas < manifest.spec.replicas and any(
        c.type == "Progressing" and c.reason in _UNFINISHED for c in status.conditions
    )
    reported = manifest.metadata.stored or status.updated_replicas > 0
    strategy = manifest.spec.strategy
    some = str(strategy.rolling_update.max_surge).rstrip("%").lstrip("0")
    return Deployment(
        **_common("Deployment", manifest),
        rolling_out=reported and (old_pods_remain or unfinished),
        surges=strategy.type == "RollingUpdate" and bool(some),
    )


def replica_set(manifest: WorkloadManifest) -> ReplicaSet:
    return ReplicaSet(**_common("ReplicaSet", manifest))


def stateful_set(manifest: WorkloadManifest) -> StatefulSet:
    status = manifest.status
    # Under OnDelete the current revision can stay behind after the last old pod has gone.
    rolling_out = status.current_revision not in ("", status.update_revision) and (
        status.current_replicas > 0 or manifest.spec.update_strategy.type != "OnDelete"
    )
    fields = _common("StatefulSet", manifest, revision=status.update_revision)
    parallel = manifest.spec.pod_management_policy == "Parallel"
    return StatefulSet(**fields, rolling_out=rolling_out, parallel=parallel)


def daemon_set(manifest: WorkloadManifest) -> DaemonSet:
    status = manifest.status
    return DaemonSet(
        **_common("DaemonSet", manifest, desired=status.desired_number_scheduled),
        rolling_out=status.updated_number_scheduled < status.current_number_scheduled,
    )


def replication_controller(manifest: ControllerManifest) -> ReplicationController:
    return ReplicationController(**_common("ReplicationController", manifest))


def job(manifest: WorkloadManifest) -> Job:
    spec = manifest.spec
    # A Job's status has no observed generation.
    fields = _common("Job", manifest, desired=spec.parallelism, observed=True)
    waits = spec.pod_replacement_policy == "Failed" or spec.pod_failure_policy is not None
    return Job(**fields, replaces_after_end=waits)


def _common(
    kind: str, manifest: WorkloadManifest | ControllerManifest, **own: Any
) -> dict[str, Any]:
    meta = manifest.metadata
    return {
        "uid": meta.uid_as(kind),
        "namespace": meta.home,
        "name": meta.name,
        "controller": meta.owners()[0],
        "annotations": meta.kept_annotations,
        "selector": _selector(manifest.spec.selector),
        "desired": manifest.spec.replicas,
        "observed": manifest.status.observed_generation >= meta.generation,
        "revision": meta.read_annotations.get(REVISION, ""),
        "names_node": bool(manifest.spec.template.spec.node_name),
        "deleting": meta.deleting,
        "min_ready_s": manifest.spec.min_ready_seconds,
        **own,
    }


def _selector(source: LabelSelector | dict[str, str] | None) -> Selector | None:
    return (equality_selector(source) or None) if isinstance(source, dict) else selector(source)
