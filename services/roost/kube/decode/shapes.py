"""The part of a pod that its replicas share."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from sys import intern

from roost.domain.markers import GANG_ANNOTATIONS
from roost.domain.pods import (
    DEFAULT_SCHEDULER,
    HostPort,
    InlineDisk,
    PodShape,
    PodTerm,
    Preference,
    SpreadConstraint,
    shared,
)
from roost.domain.selectors import (
    Requirement,
    Selector,
    Toleration,
    before_binding,
    equality_selector,
)
from roost.kube.decode.meta import (
    CONFIG_SOURCE,
    MIRROR,
    LabelSelector,
    Metadata,
    interned,
    node_term,
    node_terms,
    selector,
)
from roost.kube.decode.pod_manifest import (
    AffinityTerm,
    PodAffinity,
    PodSpec,
    Spread,
    TolerationSpec,
    Volume,
)
from roost.kube.decode.requests import Granted, demand, is_sidecar

_MOST_CACHED = 32
_BUILT_IN_PRIORITIES = {
    "system-cluster-critical": 2_000_000_000,
    "system-node-critical": 2_000_001_000,
}


def pod_shape(meta: Metadata, spec: PodSpec, granted: Granted, resize: str) -> PodShape:
    """`resize` is empty, `Infeasible`, or any other word for a resize done or under way."""
    needs = demand(spec, granted, infeasible=resize == "Infeasible")
    controller, other_owners = meta.owners()
    labels, notes = interned(meta.labels), meta.read_annotations
    nodes = spec.affinity.node_affinity
    together, apart = spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity
    node_selector = equality_selector(interned(spec.node_selector))
    required_nodes = node_terms(nodes.required)
    own = before_binding(labels, node_selector, required_nodes)
    priority, few = spec.priority, len(spec.tolerations) <= _MOST_CACHED
    shape = PodShape(
        namespace=meta.home,
        labels=labels,
        annotations=meta.kept_annotations,
        controller=None if meta.released else controller,
        other_owners=other_owners,
        scheduler_name=intern(spec.scheduler_name or DEFAULT_SCHEDULER),
        priority=_BUILT_IN_PRIORITIES.get(spec.priority_class_name)
        if priority is None
        else priority,
        qos=needs.qos,
        requests=needs.requests,
        scored_requests=needs.scored,
        own_scored_requests=needs.own_scored,
        legacy_scored_requests=needs.legacy_scored,
        limits=needs.limits,
        node_selector=node_selector,
        required_nodes=required_nodes,
        preferred_nodes=tuple(
            Preference(p.weight, node_term(p.preference)) for p in nodes.preferred
        ),
        tolerations=(_tolerations if few else _tolerations.__wrapped__)(spec.tolerations),
        required_affinity=tuple(_pod_term(term, own) for term in together.required),
        required_anti_affinity=tuple(_pod_term(term, own) for term in apart.required),
        preferred_affinity=_preferred(together, own),
        preferred_anti_affinity=_preferred(apart, own),
        spread=tuple(_spread(rule, own) for rule in spec.topology_spread_constraints),
        host_ports=tuple(_host_ports(spec)),
        images=tuple(intern(container.image) for container in spec.containers),
        init_images=tuple(intern(container.image) for container in spec.init_containers),
        volume_images=tuple(volume.image.reference for volume in spec.volumes if volume.image),
        claims=tuple(
            v.persistent_volume_claim.claim_name for v in spec.volumes if v.persistent_volume_claim
        ),
        ephemeral_claims=tuple(volume.name for volume in spec.volumes if volume.ephemeral),
        inline_disks=tuple(filter(None, map(_inline_disk, spec.volumes))),
        local_storage=any(volume.empty_dir or volume.host_path for volume in spec.volumes),
        device_claims=bool(spec.resource_claims),
        mirror=MIRROR in notes or notes.get(CONFIG_SOURCE, "api") != "api",
        resized=bool(resize) or needs.resized,
        gang=_gang(spec, notes),
        preempts=spec.preemption_policy != "Never",
    )
    return shared(shape)


def _gang(spec: PodSpec, annotations: Mapping[str, str]) -> str:
    if spec.workload_ref or spec.scheduling_group:
        return "spec.workloadRef" if spec.workload_ref else "spec.schedulingGroup"
    return min(GANG_ANNOTATIONS.intersection(annotations), default="")


@lru_cache(maxsize=256)
def _tolerations(specs: tuple[TolerationSpec, ...]) -> tuple[Toleration, ...]:
    return tuple(Toleration(t.key, t.operator or "Equal", t.value, t.effect) for t in specs)


def _folded(
    source: LabelSelector | None,
    labels: Mapping[str, str],
    same: tuple[str, ...],
    different: tuple[str, ...] = (),
) -> Selector | None:
    """Add the pod's own values for these keys, unless the API server already has."""
    base = selector(source)
    if base is None:
        return None
    own = (
        Requirement(key, operator, (labels[key],))
        for operator, keys in (("In", same), ("NotIn", different))
        for key in keys
        if key in labels
    )
    has = frozenset(base)
    return base + tuple(requirement for requirement in own if requirement not in has)


def _pod_term(term: AffinityTerm, labels: Mapping[str, str], weight: int = 0) -> PodTerm:
    return PodTerm(
        intern(term.topology_key),
        _folded(term.label_selector, labels, term.match_label_keys, term.mismatch_label_keys),
        term.namespaces,
        selector(term.namespace_selector),
        weight,
    )


def _preferred(affinity: PodAffinity, labels: Mapping[str, str]) -> tuple[PodTerm, ...]:
    return tuple(_pod_term(p.pod_affinity_term, labels, p.weight) for p in affinity.preferred)


def _spread(rule: Spread, labels: Mapping[str, str]) -> SpreadConstraint:
    return SpreadConstraint(
        topology_key=intern(rule.topology_key),
        max_skew=rule.max_skew,
        hard=rule.when_unsatisfiable == "DoNotSchedule",
        selector=_folded(rule.label_selector, labels, rule.match_label_keys),
        min_domains=rule.min_domains,
        honor_affinity=rule.node_affinity_policy == "Honor",
        honor_taints=rule.node_taints_policy == "Honor",
    )


def _host_ports(spec: PodSpec) -> Iterator[HostPort]:
    sidecars = tuple(filter(is_sidecar, spec.init_containers))
    for sidecar, containers in ((False, spec.containers), (True, sidecars)):
        for port in (port for container in containers for port in container.ports):
            number = port.host_port or (port.container_port if spec.host_network else 0)
            if number > 0:
                yield HostPort(number, port.protocol or "TCP", port.host_ip or "0.0.0.0", sidecar)


def _inline_disk(volume: Volume) -> InlineDisk | None:
    if disk := volume.aws_elastic_block_store:
        # Not even readers may share an EBS volume.
        return InlineDisk("awsElasticBlockStore", disk.volume_id)
    if disk := volume.gce_persistent_disk:
        return InlineDisk("gcePersistentDisk", disk.pd_name, disk.read_only)
    if disk := volume.iscsi:
        return InlineDisk("iscsi", disk.iqn, disk.read_only)
    if disk := volume.rbd:
        return InlineDisk("rbd", f"{disk.pool}/{disk.image}", disk.read_only, disk.monitors)
    return None
