"""Volumes that two pods may not share: anywhere, or on one node."""

from collections.abc import Iterator
from functools import partial

from roost.domain.pods import InlineDisk, PodShape
from roost.scheduling.attempt import Attempt, Check
from roost.scheduling.volumes import EBS, RBD, claim_of


def checks(attempt: Attempt) -> Iterator[Check]:
    cluster, shape = attempt.cluster, attempt.shape
    for disk in shape.inline_disks:
        clashes = partial(_clashes, disk)
        groups = cluster.index.using_disk(disk.type, disk.id)
        users = cluster.count(group for group in groups if clashes(group.shape))
        yield Check(attempt.plus_nominees(users, clashes) == 0, f"Disk {disk.id} is in use there")
    for name in shape.claims:
        claim = claim_of(cluster, shape, name)
        if claim and claim.single_pod:
            users = cluster.count(cluster.index.using_claim(shape.namespace, name))
            nominated = attempt.plus_nominees(users, partial(_mounts, shape.namespace, name))
            free = (nominated == 0) & (not users.any())
            yield Check(free, f"The ReadWriteOncePod claim {name} is in use")


def _mounts(namespace: str, claim: str, other: PodShape) -> bool:
    return other.namespace == namespace and claim in other.claims


def _clashes(disk: InlineDisk, other: PodShape) -> bool:
    return any(
        (held.type, held.id) == (disk.type, disk.id)
        and (disk.type == EBS or not (held.read_only and disk.read_only))
        and (disk.type != RBD or not set(held.monitors).isdisjoint(disk.monitors))
        for held in other.inline_disks
    )
