"""The worst that an object which is set aside could mean for one pod, and nothing beyond that."""

from collections.abc import Iterator
from typing import cast

from roost.domain.aside import EXTENDED_REQUESTS, OVERFLOW, REQUESTS, request_of
from roost.domain.blockers import Blocker, Cause
from roost.domain.facts import (
    CSINode,
    Fact,
    KubeDescheduler,
    Namespace,
    Node,
    PersistentVolume,
    PersistentVolumeClaim,
    PodDisruptionBudget,
    PriorityClass,
    ResourceQuota,
    Service,
    StorageClass,
    VolumeAttachment,
    kind_of,
    name_of,
)
from roost.domain.openshift import OPERATOR_NAMESPACE, own_descheduler
from roost.domain.pods import Pod, PodShape
from roost.domain.selectors import HOSTNAME
from roost.domain.stand_ins import ANYWHERE
from roost.safety.owners import owners_of
from roost.scheduling.arrays import Mask
from roost.scheduling.cluster import Cluster
from roost.scheduling.groups import Group, TermKind, terms_of
from roost.scheduling.volumes import bound_volumes, claim_of

_VOLUMES = ("claims", "ephemeral_claims", "inline_disks")


def held_by_aside(cluster: Cluster, pod: Pod) -> Blocker | None:
    """Something that is set aside may forbid its move, wherever it would go."""
    if not cluster.aside:
        return None
    if pod.aside:
        return Cause.SET_ASIDE(pod.aside.why)
    for fact in _bearing_on(cluster, pod):
        if fact and fact.aside:
            return Cause.SET_ASIDE.of(kind_of(fact), name_of(fact), fact.aside.why)
    return None


def _bearing_on(cluster: Cluster, pod: Pod) -> Iterator[Fact | None]:
    shape = pod.shape
    yield from cast("list[Fact]", owners_of(cluster, pod))
    yield cluster.of(Namespace).get(pod.namespace)
    yield cluster.of(Node).get(pod.node or "")
    resource = own_descheduler(cluster.of(KubeDescheduler).values())
    # One in any other namespace may be a tenant's. As a policy, its stand-in is rejected.
    yield resource if resource and resource.namespace == OPERATOR_NAMESPACE else None
    yield from cluster.aside_of(PriorityClass)
    if pod.finished:
        return
    yield from cluster.selecting(PodDisruptionBudget, shape)
    yield from cluster.selecting(Service, shape)
    yield from cluster.in_namespace(ResourceQuota, pod.namespace)
    yield from (claim_of(cluster, shape, name) for name in shape.claims)
    yield from bound_volumes(cluster, shape)
    yield from _unlabelled_companions(cluster, shape)
    if any(term.namespace_selector for _, term in terms_of(shape)):
        yield from _lacking_labels(cluster.aside_of(Namespace))
    if (nodes := _lacking_labels(cluster.aside_of(Node))) and _counts_by_domain(cluster, shape):
        yield from nodes


def _lacking_labels(facts: list[Namespace] | list[Node]) -> list[Fact]:
    return [fact for fact in facts if fact.aside and fact.aside.lacks("labels")]


def _unlabelled_companions(cluster: Cluster, shape: PodShape) -> Iterator[Pod | None]:
    """Pods that its spread or its affinity may count, unknown to roost."""
    terms = shape.required_affinity
    for group in cluster.index.lacking("labels") if shape.spread or terms else ():
        home = group.shape.namespace
        if (shape.spread and home == shape.namespace) or any(
            cluster.index.covers(term, shape, home) for term in terms
        ):
            yield _first_placed(group)


def _counts_by_domain(cluster: Cluster, shape: PodShape) -> bool:
    """Where it may go depends on which zone, or the like, other pods are in."""
    held = cluster.terms_matching(shape)
    terms = [each.term for each in held if each.kind is TermKind.REQUIRED_ANTI_AFFINITY]
    terms += shape.required_affinity + shape.required_anti_affinity
    return bool(shape.spread) or any(term.topology_key != HOSTNAME for term in terms)


class Doubts:
    """The nodes that may or may not take a pod of one shape, for what is set aside.

    The model takes them to have room, since the scheduler may. But none is a good landing.
    """

    def __init__(self, cluster: Cluster, shape: PodShape) -> None:
        self._names = cluster.nodes.names
        self._culprits: dict[int, Fact] = {}
        self.sure = cluster.nodes.everywhere()
        for there, culprit in _doubts(cluster, shape) if cluster.aside else ():
            self._culprits |= dict.fromkeys((there & self.sure).nonzero()[0].tolist(), culprit)
            self.sure &= ~there

    def blocker(self, row: int) -> Blocker | None:
        if (fact := self._culprits.get(row)) is None:
            return None
        return Cause.NODE_IN_DOUBT.of("Node", self._names[row], kind_of(fact), name_of(fact))


def _doubts(cluster: Cluster, shape: PodShape) -> Iterator[tuple[Mask, Fact]]:
    nodes = cluster.nodes
    yield from ((nodes.named([node.name]), node) for node in cluster.aside_of(Node))
    for group in cluster.index.lacking(OVERFLOW):
        # One node with a score above 100 makes the scheduler give up on the pod altogether.
        allowed = nodes.required_by(shape) & ~nodes.untolerated(shape.tolerations)
        if allowed[group.rows(nodes)].any() and (culprit := _first_placed(group)):
            yield nodes.everywhere(), culprit
    for group, key in _rivals(cluster, shape):
        if culprit := _first_placed(group):
            live = (pod for pod in group.pods.values() if not pod.finished)
            there = nodes.named(pod.node or pod.nominated_node or "" for pod in live)
            if key == ANYWHERE:
                there = nodes.everywhere()
            elif key is not None:
                there = nodes.domain_totals(key, there.astype(int)) > 0
            yield there, culprit
    if shape.claims or shape.inline_disks:
        yield from _attach_limits(cluster)


def _rivals(cluster: Cluster, shape: PodShape) -> Iterator[tuple[Group, str | None]]:
    """Each with the topology key over which it may keep the pod out. None is its own node."""
    index = cluster.index
    lacks = [REQUESTS, *map(request_of, sorted(shape.requests))] if shape.requests else []
    lacks += [EXTENDED_REQUESTS] if any("/" in name for name in shape.requests) else []
    lacks += ["host_ports"] if shape.host_ports else []
    lacks += _VOLUMES if shape.claims or shape.inline_disks else []
    yield from ((group, None) for field in lacks for group in index.lacking(field))
    for group in index.lacking("required_anti_affinity"):
        for term in group.shape.repels:
            if index.term_matches(term, group.shape, shape):
                yield group, term.topology_key
    for term in shape.required_anti_affinity:
        for group in index.lacking("labels"):
            if index.covers(term, shape, group.shape.namespace):
                yield group, term.topology_key


def _attach_limits(cluster: Cluster) -> Iterator[tuple[Mask, Fact]]:
    nodes = cluster.nodes
    for csi_node in cluster.aside_of(CSINode):
        yield nodes.named([csi_node.name]), csi_node
    for attachment in cluster.aside_of(VolumeAttachment):
        yield nodes.named([attachment.node]) if attachment.node else nodes.everywhere(), attachment
    claims = cluster.aside_of(PersistentVolumeClaim)
    uncounted: dict[str, Fact] = {c.key: c for c in claims if c.aside and c.aside.lacks("volume")}
    volumes = {volume.name: volume for volume in cluster.aside_of(PersistentVolume)}
    classes = {each.name: each for each in cluster.aside_of(StorageClass)}
    for claim in cluster.of(PersistentVolumeClaim).values() if volumes or classes else ():
        if culprit := volumes.get(claim.volume) or classes.get(claim.storage_class):
            uncounted[claim.key] = culprit
    for key, fact in sorted(uncounted.items()):
        yield cluster.count(cluster.index.using_claim(*key.split("/", 1))) > 0, fact


def _first_placed(group: Group) -> Pod | None:
    placed = (p for p in group.pods.values() if (p.node or p.nominated_node) and not p.finished)
    return min(placed, key=lambda pod: (pod.name, pod.uid), default=None)
