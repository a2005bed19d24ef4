"""Finding a pod's owners in a cluster."""

from collections.abc import Sequence

from roost.domain.controllers import TEMPLATE_HASH_LABEL
from roost.domain.owners import Owner
from roost.domain.pods import OwnerSpecs, Pod
from roost.scheduling.cluster import Cluster

OVERTAKEN = "a rollout, scale change or deletion overtook it"
MAX_OWNERS = 4  # Owner references can form a loop.


def owners_of(cluster: Cluster, pod: Pod) -> list[Owner]:
    """Its controller, that one's controller and so on, as far as they could be read."""
    owners: list[Owner] = []
    reference = pod.controller
    while reference and len(owners) < MAX_OWNERS and (owner := cluster.owner(reference.uid)):
        owners.append(owner)
        reference = owner.controller
    return owners


def workload_of(cluster: Cluster, pod: Pod) -> str:
    return workload_key(pod, owners_of(cluster, pod))


def workload_key(pod: Pod, owners: Sequence[Owner]) -> str:
    """`namespace/Kind/name` of the top owner, whether or not that one could be read."""
    top = pod.controller
    if top is None:
        return f"{pod.namespace}/Pod/{pod.name}"
    for owner in owners:
        top = owner.controller or top
    suffix = f"-{pod.shape.labels.get(TEMPLATE_HASH_LABEL)}"
    if not owners and top.kind == "ReplicaSet" and top.name.endswith(suffix):
        return f"{pod.namespace}/Deployment/{top.name.removesuffix(suffix)}"
    return f"{pod.namespace}/{top.kind}/{top.name}"


def specs_of(owners: Sequence[Owner]) -> OwnerSpecs:
    """They change with a rollout, a change of scale and a deletion."""
    return tuple((owner.desired, owner.revision) for owner in owners if not owner.deleting)


def owner_specs(cluster: Cluster, pod: Pod) -> OwnerSpecs:
    return specs_of(owners_of(cluster, pod))
