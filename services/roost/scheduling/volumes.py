"""From a pod's claims to the volumes behind them."""

from collections.abc import Iterator

from roost.domain.facts import PersistentVolume, PersistentVolumeClaim
from roost.domain.pods import PodShape
from roost.scheduling.cluster import Cluster

EBS = "awsElasticBlockStore"
RBD = "rbd"
MIGRATED_DRIVERS = {EBS: "ebs.csi.aws.com", "gcePersistentDisk": "pd.csi.storage.gke.io"}
"""The CSI drivers that serve in-tree disks, by `InlineDisk.type`."""


def claim_of(cluster: Cluster, shape: PodShape, name: str) -> PersistentVolumeClaim | None:
    return cluster.of(PersistentVolumeClaim).get(f"{shape.namespace}/{name}")


def bound_volumes(cluster: Cluster, shape: PodShape) -> Iterator[PersistentVolume]:
    for name in shape.claims:
        claim = claim_of(cluster, shape, name)
        if claim and (volume := cluster.of(PersistentVolume).get(claim.volume)):
            yield volume
