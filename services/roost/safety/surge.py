"""Whether a pod's replacement can be started first, and whether a move would mean downtime."""

from collections.abc import Sequence

from msgspec.structs import replace

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause
from roost.domain.controllers import TEMPLATE_HASH_LABEL, controller_of
from roost.domain.facts import PersistentVolumeClaim, PodDisruptionBudget, Service, kind_of
from roost.domain.owners import Deployment, Owner
from roost.domain.pods import Pod, PodShape, Released, shared
from roost.domain.selectors import selects
from roost.safety.owners import OVERTAKEN, owners_of, specs_of
from roost.safety.protections import annotations_of
from roost.scheduling.cluster import Cluster

LONGEST_WAIT_S = 600
"""A release holds a slot and a rate token, which all namespaces share, for as long as it lasts."""


def cannot_surge(cluster: Cluster, pod: Pod) -> Blocker | None:
    """Quota and budgets are the guard's, which asks about them for every move."""
    ref, owners = pod.shape.controller, owners_of(cluster, pod)
    if ref is None or not controller_of(ref).surges or len(owners) < 2:
        return Cause.NOT_A_DEPLOYMENT()
    if not isinstance(top := owners[1], Deployment) or not _is_held_by_its_hash(pod, owners[0]):
        return Cause.NOT_A_DEPLOYMENT()
    if not top.surges:
        unknown = top.surges is None
        return (Cause.STRATEGY_UNKNOWN if unknown else Cause.NO_MAX_SURGE).of(top.kind, top.name)
    if max(owner.min_ready_s for owner in owners) > LONGEST_WAIT_S:
        return Cause.SLOW_TO_SURGE.of(top.kind, top.name, LONGEST_WAIT_S)
    for kind, name, value in annotations_of(cluster, pod, markers.SURGE):
        if value != "true":
            return Cause.SURGE_REFUSED.of(kind, name, value)
    return _single_attach(cluster, pod.shape) or _selected_by_hash(cluster, pod.shape)


def _is_held_by_its_hash(pod: Pod, replica_set: Owner) -> bool:
    return selects(replica_set.selector, pod.shape.labels) and not selects(
        replica_set.selector, released_shape(pod.shape).labels
    )


def _single_attach(cluster: Cluster, shape: PodShape) -> Blocker | None:
    for name in shape.claims:
        claim = cluster.of(PersistentVolumeClaim).get(f"{shape.namespace}/{name}")
        if claim is None or not claim.many_nodes:
            return Cause.SINGLE_ATTACH.of("PersistentVolumeClaim", name)
    return next((Cause.SINGLE_ATTACH.of("disk", disk.id) for disk in shape.inline_disks), None)


def _selected_by_hash(cluster: Cluster, shape: PodShape) -> Blocker | None:
    """Released, the pod would drop out of a Service or a budget, or into one."""
    released = released_shape(shape)
    services = (cluster.selecting(Service, each) for each in (shape, released))
    budgets = (cluster.selecting(PodDisruptionBudget, each) for each in (shape, released))
    for before, after in (services, budgets):
        for each in (*before, *after):
            if each not in before or each not in after:
                return Cause.SELECTS_ON_HASH.of(kind_of(each), each.name)
    return None


def released_shape(shape: PodShape) -> PodShape:
    labels = {key: value for key, value in shape.labels.items() if key != TEMPLATE_HASH_LABEL}
    return shared(replace(shape, labels=labels, controller=None))


def why_taken_back(mark: Released, owners: Sequence[Owner], now: float) -> str | None:
    """What an edge can tell by itself. After a rollout, the pod would go on serving old code."""
    if specs_of(owners) != mark.owner_specs:
        return OVERTAKEN
    return "the release is overdue" if now >= mark.until else None


def insists_on_surge(cluster: Cluster, pod: Pod) -> bool:
    """Its owner lets a released pod through a budget that says never."""
    return any(value == "true" for *_, value in annotations_of(cluster, pod, markers.SURGE))


def is_last_replica(cluster: Cluster, pod: Pod) -> bool:
    """Its eviction would leave its workload with no Ready replica."""
    ref, controller = pod.controller, controller_of(pod.controller)
    if ref is None or not pod.serving or controller.runs_to_end or controller.tied_to_node:
        return False
    groups = cluster.index.controlled_by(ref.uid)
    return not any(p.serving and p.uid != pod.uid for g in groups for p in g.pods.values())


def bears_downtime(cluster: Cluster, pod: Pod) -> bool:
    said = [value for *_, value in annotations_of(cluster, pod, markers.DOWNTIME)]
    return bool(said) and all(value == "allowed" for value in said)
