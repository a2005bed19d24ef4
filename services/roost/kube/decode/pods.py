"""A Pod's manifest to its fact. This runs once per pod, so all that can be shared is cached."""

from functools import lru_cache
from hashlib import blake2b
from sys import intern

import msgspec
from msgspec.structs import replace

from roost.domain.pods import ContainerState, Pod, PodCondition, PodHealth, PodShape
from roost.domain.stand_ins import bounded_shape
from roost.kube.decode.crowded_pods import as_two_containers, why_crowded
from roost.kube.decode.meta import seconds
from roost.kube.decode.pod_manifest import ContainerStatus, PodManifest, PodStatus
from roost.kube.decode.requests import Granted, is_sidecar
from roost.kube.decode.shapes import pod_shape

# Lists come sorted by name, so replicas are neighbours and a small cache serves them all.
_SHAPE_CACHE_SIZE = 2048
_LONGEST_KEY = 8192
_USUAL_STATES = 32
"""Caches keep nothing beyond these, or a few odd pods would fill the memory."""
_RESIZE_CONDITIONS = ("PodResizePending", "PodResizeInProgress")

_shapes: dict[bytes, PodShape] = {}
_encode = msgspec.msgpack.Encoder().encode

_ConditionKey = tuple[str, str, str, int | None]


def pod_fact(manifest: PodManifest) -> Pod:
    meta, spec, status = manifest.metadata, manifest.spec, manifest.status
    created = seconds(meta.creation_timestamp or status.start_time)
    return Pod(
        meta.uid or meta.uid_as("Pod"),
        meta.name,
        _shape(manifest),
        _health(manifest, created),
        intern(spec.node_name) or None,
        created,
        seconds(meta.deletion_timestamp) if meta.deletion_timestamp else None,
        status.nominated_node_name or None,
        tuple(gate.name for gate in spec.scheduling_gates) if spec.scheduling_gates else (),
        meta.released,
    )


def _shape(manifest: PodManifest) -> PodShape:
    meta = manifest.metadata
    # The service account's projected volume has a random name in each replica.
    volumes = tuple([volume for volume in manifest.spec.volumes if volume.projected is None])
    spec = replace(manifest.spec, node_name="", scheduling_gates=(), volumes=volumes)
    granted, resize = _granted(manifest), _resize(manifest)
    key = _encode(
        (
            meta.namespace,
            meta.labels,
            meta.annotations,
            meta.owner_references,
            spec,
            granted,
            resize,
        )
    )
    key = key if len(key) <= _LONGEST_KEY else blake2b(key).digest()
    shape = _shapes.get(key)
    if shape is None:
        if len(_shapes) >= _SHAPE_CACHE_SIZE:
            _shapes.clear()
        if crowded := why_crowded(spec):
            spec, granted = as_two_containers(spec, granted), {}
        shape = _shapes[key] = bounded_shape(pod_shape(meta, spec, granted, resize), crowded)
    return shape


def _granted(manifest: PodManifest) -> Granted:
    statuses = manifest.status.container_statuses
    if init_statuses := manifest.status.init_container_statuses:
        sidecars = {c.name for c in manifest.spec.init_containers if is_sidecar(c)}
        statuses += tuple(status for status in init_statuses if status.name in sidecars)
    return {s.name: (s.resources.requests, s.allocated_resources) for s in statuses if s.resources}


def _resize(manifest: PodManifest) -> str:
    resize = manifest.status.resize
    for condition in manifest.status.conditions:
        if condition.type in _RESIZE_CONDITIONS and resize != "Infeasible":
            resize = condition.reason or "InProgress"
    for writer in manifest.metadata.managed_fields:
        if writer.subresource == "resize":
            return resize or "Done"
    return resize


def _health(manifest: PodManifest, created: int) -> PodHealth:
    status = manifest.status
    conditions = [
        (
            c.type,
            c.status,
            c.reason,
            int(c.last_transition_time.timestamp()) - created if c.last_transition_time else None,
        )
        for c in status.conditions
    ]
    containers = _troubled_containers(status)
    usual = len(conditions) + len(containers) <= _USUAL_STATES
    return (_shared_health if usual else _shared_health.__wrapped__)(
        status.phase or ("Running" if manifest.spec.node_name else "Pending"),
        manifest.metadata.stored,
        status.reason,
        seconds(status.start_time) - created if status.start_time else None,
        tuple(conditions),
        containers,
    )


@lru_cache(maxsize=4096)
def _shared_health(
    phase: str,
    stored: bool,
    reason: str,
    started_after_s: int | None,
    conditions: tuple[_ConditionKey, ...],
    containers: tuple[ContainerState, ...],
) -> PodHealth:
    said = next((status for type_, status, _, _ in conditions if type_ == "Ready"), None)
    # A hand-written running pod that says nothing of its readiness is taken to be Ready.
    ready = said == "True" if said or stored else phase == "Running"
    return PodHealth(
        intern(phase),
        ready and phase not in ("Succeeded", "Failed"),
        reason,
        started_after_s,
        tuple(map(_shared_condition, conditions)),
        containers,
    )


@lru_cache(maxsize=4096)
def _shared_condition(key: _ConditionKey) -> PodCondition:
    type_, status, reason, after_s = key
    return PodCondition(intern(type_), intern(status), intern(reason), after_s)


def _troubled_containers(status: PodStatus) -> tuple[ContainerState, ...]:
    return tuple(
        [
            _container_state(role, container)
            for role, containers in (
                ("app", status.container_statuses),
                ("init", status.init_container_statuses),
                ("ephemeral", status.ephemeral_container_statuses),
            )
            for container in containers
            if container.restart_count or container.state.waiting or container.state.terminated
        ]
    )


def _container_state(role: str, container: ContainerStatus) -> ContainerState:
    waiting, terminated = container.state.waiting, container.state.terminated
    return ContainerState(
        role,
        container.restart_count,
        intern(waiting.reason) if waiting else "",
        intern(terminated.reason) if terminated else "",
        terminated.exit_code if terminated else None,
    )
