"""The checks that matter to some pod, and that the input has no objects for."""

from collections.abc import Iterator

from roost.domain.facts import REQUIRED_KINDS
from roost.domain.pods import PodShape
from roost.scheduling.cluster import Cluster

_OF_EVERY_POD = ("PodDisruptionBudget", "Namespace", "Service", "ResourceQuota")
_OF_CLAIMS = ("PersistentVolumeClaim", "PersistentVolume", "CSINode")
_CHECKS = {
    "PodDisruptionBudget": "PodDisruptionBudgets",
    "Deployment": "rollouts and opt-outs of Deployments",
    "ReplicaSet": "scale changes of ReplicaSets, and the Deployments behind them",
    "StatefulSet": "rollouts and opt-outs of StatefulSets",
    "ReplicationController": "scale changes and opt-outs of ReplicationControllers",
    "Job": "opt-outs of Jobs",
    "Namespace": "labels and opt-outs of namespaces",
    "Service": "the default spreading of Services",
    "ResourceQuota": "quotas",
    "PersistentVolumeClaim": "volume claims (pods that have one are held)",
    "PersistentVolume": "where volumes can attach",
    "CSINode": "volume limits",
}


def unchecked(cluster: Cluster) -> list[str]:
    checks = [_CHECKS[kind] for kind in unread_kinds(cluster)]
    if absent := cluster.absent_nodes():
        checks.append(f"the pods of {_named(absent)}")
    return checks


def unread_kinds(cluster: Cluster) -> list[str]:
    missing = REQUIRED_KINDS - cluster.listed
    if not missing:
        return []
    shapes = {pod.shape.key: pod.shape for pod in cluster.pods.values()}.values()
    missing &= {kind for shape in shapes for kind in _kinds_read(shape, cluster)}
    return [kind for kind in _CHECKS if kind in missing]


def no_all_clear(cluster: Cluster) -> str:
    """What must go with any word that all is well. Empty if every pod's node is there."""
    if not (absent := cluster.absent_nodes()):
        return ""
    return (
        f"No all-clear: pods name {_named(absent)}, which the input lacks; "
        f"`roost what-if --without {absent[0]}` says what becomes of them."
    )


def _named(nodes: list[str]) -> str:
    return f"node {nodes[0]}" + (f" and {len(nodes) - 1:,} more" if len(nodes) > 1 else "")


def _kinds_read(shape: PodShape, cluster: Cluster) -> Iterator[str]:
    yield from _OF_EVERY_POD
    if shape.claims:
        yield from _OF_CLAIMS
    if controller := shape.controller:
        yield controller.kind
        owner = cluster.owner(controller.uid)
        if owner is None and controller.kind == "ReplicaSet":
            yield "Deployment"
        elif owner is not None and owner.controller is not None:
            yield owner.controller.kind
