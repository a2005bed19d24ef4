"""Every modelled plugin, with the filters in running order."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.attempt import Attempt, Check
from roost.scheduling.plugins import (
    balanced_allocation,
    image_locality,
    inter_pod_affinity,
    node_affinity,
    node_ports,
    node_resources_fit,
    node_unschedulable,
    node_volume_limits,
    pod_topology_spread,
    taint_toleration,
    volume_binding,
    volume_restrictions,
    volume_zone,
)


class Plugin(NamedTuple):
    filter: Callable[[Attempt], Iterable[Check]] | None = None
    score: Callable[[Attempt, Mask], Ints | None] | None = None
    """0 to 100 for the nodes in the mask, which is never empty; None when it is skipped."""
    scores_terminating_pods: bool = False
    reads_pods: bool = False
    """Its refusal could be lifted by moving other pods."""
    reads_other_nodes: bool = False
    """Its verdict on one node depends on the pods of others."""


PLUGINS = {
    "NodeUnschedulable": Plugin(node_unschedulable.checks),
    "TaintToleration": Plugin(taint_toleration.checks, taint_toleration.score),
    "NodeAffinity": Plugin(node_affinity.checks, node_affinity.score),
    "NodePorts": Plugin(node_ports.checks, reads_pods=True),
    "NodeResourcesFit": Plugin(
        node_resources_fit.checks,
        node_resources_fit.score,
        scores_terminating_pods=True,
        reads_pods=True,
    ),
    "VolumeRestrictions": Plugin(
        volume_restrictions.checks, reads_pods=True, reads_other_nodes=True
    ),
    "NodeVolumeLimits": Plugin(node_volume_limits.checks, reads_pods=True),
    "VolumeBinding": Plugin(volume_binding.checks),
    "VolumeZone": Plugin(volume_zone.checks),
    "PodTopologySpread": Plugin(
        pod_topology_spread.checks,
        pod_topology_spread.score,
        reads_pods=True,
        reads_other_nodes=True,
    ),
    "InterPodAffinity": Plugin(
        inter_pod_affinity.checks,
        inter_pod_affinity.score,
        scores_terminating_pods=True,
        reads_pods=True,
        reads_other_nodes=True,
    ),
    "NodeResourcesBalancedAllocation": Plugin(
        score=balanced_allocation.score, scores_terminating_pods=True
    ),
    "ImageLocality": Plugin(score=image_locality.score),
}
