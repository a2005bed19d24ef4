"""A bound volume may be reachable from some nodes only."""

from collections.abc import Iterator

from roost.domain.facts import PersistentVolume, StorageClass
from roost.domain.pods import PodShape
from roost.domain.selectors import NodeTerm
from roost.scheduling.attempt import Attempt, Check
from roost.scheduling.cluster import Cluster
from roost.scheduling.nodes import NodeTable
from roost.scheduling.plugins.node_affinity import describe
from roost.scheduling.volumes import bound_volumes, claim_of


def checks(attempt: Attempt) -> Iterator[Check]:
    for name in attempt.shape.claims:
        if fault := claim_fault(attempt.cluster, attempt.shape, name):
            yield attempt.nowhere(f"The claim {name} {fault}")
    for volume in bound_volumes(attempt.cluster, attempt.shape):
        yield from volume_checks(attempt.nodes, volume)


def volume_checks(nodes: NodeTable, volume: PersistentVolume) -> Iterator[Check]:
    terms = volume.required_nodes
    # The scheduler passes every `matchFields` of a volume, so such a term alone allows all.
    if terms is not None and not any(term.fields and not term.labels for term in terms):
        by_label = tuple(NodeTerm(term.labels) for term in terms)
        why = f"The volume {volume.name} needs {describe(by_label)}"
        yield Check(nodes.matching_any(by_label), why)


def claim_fault(cluster: Cluster, shape: PodShape, name: str) -> str | None:
    claim = claim_of(cluster, shape, name)
    if claim is None:
        return "does not exist" if "PersistentVolumeClaim" in cluster.listed else None
    if claim.lost or claim.deleting:
        return "has lost its volume" if claim.lost else "is being deleted"
    storage_class = cluster.of(StorageClass).get(claim.storage_class)
    waits = storage_class and storage_class.waits_for_consumer
    return None if claim.bound or waits else "is not bound"
