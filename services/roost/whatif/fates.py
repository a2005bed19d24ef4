"""What a pod's controller does when the pod is lost, and how far the model can be trusted."""

from collections.abc import Collection

from roost.domain.controllers import controller_of, is_among, is_tied
from roost.domain.pods import Pod
from roost.safety.doubts import Doubts, held_by_aside
from roost.safety.owners import owners_of
from roost.safety.protections import gang_mark
from roost.safety.replacement import overlaps
from roost.scheduling.cluster import Cluster
from roost.scheduling.scheduler import Scheduler


def is_wanted(cluster: Cluster, pod: Pod) -> bool:
    """It is missed if it goes: it is not a part of its node, ending, or replaced already."""
    if pod.finished or pod.released or is_tied(pod):
        return False
    owners = owners_of(cluster, pod)
    if any(owner.deleting for owner in owners):
        return False
    if not pod.terminating:
        return True
    # A StatefulSet's pod is stuck so on a dead node, and its replacement has yet to come.
    if pod.controller is None or overlaps(cluster, pod):
        return False
    active = sum(replica.active for replica in cluster.replicas(pod.controller.uid))
    return not owners or active < owners[0].desired


def why_not_recreated(pod: Pod) -> str | None:
    if (ref := pod.controller) is None:
        return "it has no controller"
    controller = controller_of(ref)
    if controller.makes_pods and (controller.known or ref.group):
        return None
    return f"{ref.kind} {ref.name} makes no pods"


def why_unread(cluster: Cluster, pod: Pod, landing: str) -> str | None:
    """An object that is set aside may keep the replacement from that node, or from all."""
    if not cluster.aside:
        return None
    blocker, row = held_by_aside(cluster, pod), cluster.nodes.row(landing)
    if blocker is None and row is not None:
        blocker = Doubts(cluster, pod.shape).blocker(row)
    return blocker.detail if blocker else None


def why_doubted(scheduler: Scheduler, pod: Pod, trusted: Collection[str]) -> str | None:
    """Why a replacement that fits by the model may still not run."""
    if why := scheduler.unpredictable(pod.shape):
        return why
    if mark := gang_mark(pod.shape):
        return f"it has {mark}, so it runs only together with the rest of its gang"
    ref = pod.controller
    if ref is None or controller_of(ref).known or is_among(ref, trusted):
        return None
    return (
        f"it fits if {ref.kind} {ref.name} replaces it, which roost trusts only with "
        f"--controller {ref.kind}.{ref.group}"
    )
