"""When the model must not be trusted."""

from functools import lru_cache

from roost.domain.facts import PersistentVolume, PersistentVolumeClaim
from roost.domain.pods import PodShape, Preference
from roost.domain.selectors import LABEL_VALUE
from roost.scheduling.cluster import Cluster
from roost.scheduling.config import SchedulerConfig
from roost.scheduling.volumes import MIGRATED_DRIVERS, claim_of

OLDEST_VERSION = (1, 30)


def why_unpredictable(cluster: Cluster, config: SchedulerConfig, shape: PodShape) -> str | None:
    if shape.aside:
        return f"it is set aside: {shape.aside.why}"
    if cluster.version < OLDEST_VERSION:
        have, need = (".".join(map(str, each)) for each in (cluster.version, OLDEST_VERSION))
        return f"the cluster runs Kubernetes {have}, and roost models the scheduler from {need} on"
    profile = config.profile(shape.scheduler_name)
    if profile is None:
        return (
            f"it is placed by the scheduler {shape.scheduler_name}; if that is a kube-scheduler "
            "profile, pass its file as --scheduler-config"
        )
    if profile.unmodelled:
        return f"its scheduler profile has {profile.unmodelled[0]}, which roost does not model"
    if shape.device_claims:
        return "it claims devices, and where those are free cannot be worked out"
    if shape.preferred_nodes and (key := _unparsable(shape.preferred_nodes)):
        return f"the scheduler fails on an invalid value for {key} in its preferred node affinity"
    return _uncertain_volumes(cluster, shape)


@lru_cache(maxsize=1024)
def _unparsable(preferences: tuple[Preference, ...]) -> str | None:
    """The API server takes any text there. Such a pod is placed only if just one node fits it."""
    for preference in preferences:
        for each in preference.term.labels:
            if not (each.is_valid and all(map(LABEL_VALUE.fullmatch, filter(None, each.values)))):
                return each.key
    return None


def _uncertain_volumes(cluster: Cluster, shape: PodShape) -> str | None:
    if shape.ephemeral_claims:
        return f"its ephemeral volume {shape.ephemeral_claims[0]} is provisioned anew for each pod"
    if cluster.version < (1, 31) and any(d.type in MIGRATED_DRIVERS for d in shape.inline_disks):
        return "it mounts an in-tree cloud disk, whose limits roost models from Kubernetes 1.31 on"
    for name in shape.claims:
        claim = claim_of(cluster, shape, name)
        if claim is None:
            return f"its claim {name} {_absence(cluster, PersistentVolumeClaim)}"
        if not claim.bound:
            return f"its claim {name} is not bound to a volume yet"
        if claim.volume not in cluster.of(PersistentVolume):
            return f"the volume of its claim {name} {_absence(cluster, PersistentVolume)}"
    return None


def _absence(cluster: Cluster, fact_class: type) -> str:
    kind = fact_class.__name__
    return "does not exist" if kind in cluster.listed else f"is unknown, as no {kind}s were read"
