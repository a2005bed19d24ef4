"""Finding a pod's owners and siblings in a cluster."""

from roost.domain.facts import Namespace
from roost.domain.owners import Owner
from roost.domain.pods import Pod
from roost.safety.protections import Workload
from roost.scheduling.cluster import Cluster

_MAX_DEPTH = 4  # Owner references can form a loop.


def owners_of(cluster: Cluster, pod: Pod) -> list[Owner]:
    owners: list[Owner] = []
    reference = pod.shape.controller
    while reference and len(owners) < _MAX_DEPTH and (owner := cluster.owner(reference.uid)):
        owners.append(owner)
        reference = owner.controller
    return owners


def workload_of(cluster: Cluster, pod: Pod) -> Workload:
    controller = pod.shape.controller
    return Workload(
        pod,
        owners_of(cluster, pod),
        cluster.replicas(controller.uid) if controller else [pod],
        cluster.of(Namespace).get(pod.namespace),
    )


def owner_specs(cluster: Cluster, pod: Pod) -> tuple[tuple[int, str], ...]:
    """Changes when a rollout, a scale change or a deletion overtakes a move."""
    return tuple((o.desired, o.revision) for o in owners_of(cluster, pod) if not o.deleting)
