"""Whether a node is a fit home for a replacement."""

from collections.abc import Collection, Mapping

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause
from roost.domain.facts import Node
from roost.domain.pods import Pod
from roost.domain.quantities import PODS
from roost.domain.selectors import tolerates
from roost.safety.doubts import Doubts
from roost.scheduling.cluster import Cluster
from roost.scheduling.config import Profile, SchedulerConfig
from roost.scheduling.nodes import HARD_EFFECTS
from roost.scheduling.plugins.node_resources_fit import is_ignored
from roost.scheduling.plugins.registry import PLUGINS
from roost.scheduling.scheduler import Scheduler

_ROOM = "NodeResourcesFit"


def is_leaving(node: Node) -> bool:
    return node.deleting or any(taint.key in markers.LEAVING_TAINTS for taint in node.taints)


def is_scaled_down(node: Node) -> bool:
    """An autoscaler has marked it for removal. A spot node's reclaim is nobody's choice."""
    keys = {taint.key for taint in node.taints}
    if keys & markers.RECLAIM_TAINTS:
        return False
    spot = not markers.SPOT_LABELS.isdisjoint(node.labels.items())
    return bool(keys & markers.SCALE_DOWN_TAINTS or (keys & markers.KARPENTER_TAINTS and not spot))


def unfit(node: Node) -> Blocker | None:
    """What makes a node a bad home even when the scheduler would use it."""
    if not node.ready:
        flaw = "is not Ready"
    elif node.cordoned:
        flaw = "is cordoned"
    elif is_leaving(node):
        flaw = "is being removed"
    elif ailing := [taint.key for taint in node.taints if taint.key in markers.AILING_TAINTS]:
        flaw = f"has the taint {ailing[0]}"
    elif (
        markers.NODE_POOL_LABEL in node.labels
        and node.labels.get(markers.INITIALIZED_LABEL) != "true"
    ):
        flaw = "is not yet initialised by Karpenter"
    else:
        return None
    return Cause.NODE_UNFIT.of("Node", node.name, flaw)


def refused(node: Node, refusals: Mapping[str, str]) -> Blocker:
    """From the scheduler's refusals of a node, by plugin."""
    if PODS not in node.allocatable:
        why = "its status.allocatable gives no number of pods"
        return Cause.NODE_REFUSES.of("Node", node.name, why)
    crowded = all(PLUGINS[plugin].reads_pods for plugin in refusals)
    cause = Cause.NODE_FULL if crowded else Cause.NODE_REFUSES
    if refusals and all(PLUGINS[plugin].reads_other_nodes for plugin in refusals):
        cause = Cause.NODE_SHARED
    return cause.of("Node", node.name, "; ".join(refusals.values()))


def unchecked_room(config: SchedulerConfig, pod: Pod) -> tuple[str, ...]:
    """What this pod's scheduler leaves out of a node's room: resources, or the whole filter."""
    profile = config.profile(pod.shape.scheduler_name) or Profile()
    if _ROOM in profile.disabled_filters:
        return (_ROOM,)
    return tuple(name for name in sorted(pod.shape.requests) if is_ignored(profile, name))


def no_longer_home(
    cluster: Cluster, pod: Pod, name: str, unchecked: Collection[str]
) -> Blocker | None:
    """The part of a forecast that can be made again from one node and its pods."""
    node = cluster.of(Node).get(name)
    if node is None:
        return Cause.NODE_UNFIT.of("Node", name, "no longer exists")
    if flaw := Doubts(cluster, pod.shape).blocker(cluster.nodes.rows[name]) or unfit(node):
        return flaw
    for taint in node.taints:
        if taint.effect in HARD_EFFECTS and not tolerates(pod.shape.tolerations, taint):
            return Cause.NODE_UNFIT.of("Node", name, f"has the taint {taint}")
    # An old hub names nothing as unchecked, but it chose this node without what the node lacks.
    ignored = (*unchecked, *(pod.shape.requests.keys() - node.allocatable.keys()))
    disabled = tuple(plugin for plugin in PLUGINS if plugin != _ROOM or plugin in unchecked)
    profile = Profile(pod.shape.scheduler_name, 0, disabled, ignored_resources=ignored)
    scheduler = Scheduler(cluster, SchedulerConfig((profile,)))
    refusals = scheduler.could_not_fit(pod.shape, cluster.nodes.rows[name])
    return refused(node, refusals) if refusals else None
