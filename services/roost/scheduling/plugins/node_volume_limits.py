"""A CSI driver can attach only so many volumes to a node."""

from collections.abc import Iterable, Iterator

from roost.domain.facts import CSINode, Node, PersistentVolume, StorageClass
from roost.domain.pods import Pod, PodShape
from roost.scheduling.arrays import Ints
from roost.scheduling.attempt import Attempt, Check
from roost.scheduling.cluster import Cluster
from roost.scheduling.volumes import MIGRATED_DRIVERS, claim_of

_Volume = tuple[str, str]
"""A driver and a handle."""

_UNLIMITED = 2**62


def checks(attempt: Attempt) -> Iterator[Check]:
    wanted = set(_volumes(attempt.cluster, attempt.shape, attempt.shape.claims))
    for driver in sorted({driver for driver, _ in wanted if driver}):
        own = {volume for volume in wanted if volume[0] == driver}
        limits = _limits(attempt.cluster, driver)
        # Counting distinct volumes is slow, so it is done only where a rough count is too high.
        passes = _most_in_use(attempt.cluster) + len(own) <= limits
        for row in {*(~passes).nonzero()[0].tolist(), *attempt.nominees}:
            pods = attempt.cluster.pods_on(attempt.nodes.names[row])
            passes[row] = _has_room(attempt, row, own, pods, limits[row])
            if row in attempt.nominees:
                pods += attempt.nominees[row]
                passes[row] &= _has_room(attempt, row, own, pods, limits[row])
        yield Check(passes, f"Too many {driver} volumes")


def _has_room(attempt: Attempt, row: int, own: set[_Volume], pods: list[Pod], limit: int) -> bool:
    cluster, driver = attempt.cluster, min(own)[0]
    used = {
        volume
        for pod in pods
        if not pod.finished
        for volume in _volumes(cluster, pod.shape, _claims(pod))
    }
    new = own - used
    if cluster.version >= (1, 32):
        for attachment in cluster.attachments_on(attempt.nodes.names[row]):
            if volume := cluster.of(PersistentVolume).get(attachment.volume):
                used.add((attachment.driver, volume.handle))
    return not new or sum(volume[0] == driver for volume in used) + len(new) <= limit


def _claims(pod: Pod) -> list[str]:
    return [*pod.shape.claims, *(f"{pod.name}-{name}" for name in pod.shape.ephemeral_claims)]


def _volumes(cluster: Cluster, shape: PodShape, claims: Iterable[str]) -> Iterator[_Volume]:
    for disk in shape.inline_disks:
        if disk.type in MIGRATED_DRIVERS:
            yield MIGRATED_DRIVERS[disk.type], disk.id
    for name in claims:
        if claim := claim_of(cluster, shape, name):
            if volume := cluster.of(PersistentVolume).get(claim.volume):
                yield volume.driver, volume.handle
            elif storage_class := cluster.of(StorageClass).get(claim.storage_class):
                yield storage_class.provisioner, f"claim {claim.key}"


def _limits(cluster: Cluster, driver: str) -> Ints:
    from_allocatable = cluster.version < (1, 32)

    def limit(node: Node) -> int:
        csi_node = cluster.of(CSINode).get(node.name)
        if csi_node and driver in csi_node.limits:
            return csi_node.limits[driver]
        if from_allocatable:
            return node.allocatable.get(f"attachable-volumes-csi-{driver}", _UNLIMITED)
        return _UNLIMITED

    key = ("volume limit", driver, from_allocatable, cluster.revisions["CSINode"])
    return cluster.nodes.column(key, limit)


def _most_in_use(cluster: Cluster) -> Ints:
    key = ("attachments", cluster.revisions["VolumeAttachment"])
    attached = cluster.nodes.column(key, lambda node: len(cluster.attachments_on(node.name)))
    return attached + cluster.nodes.mounts()
