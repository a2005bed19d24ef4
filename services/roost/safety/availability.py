"""Replicas that say they are Ready, and that their workload still cannot count on."""

from roost.domain.facts import Node
from roost.domain.pods import Pod
from roost.domain.reasons import Objection, Reason
from roost.safety.clock import Clock
from roost.safety.protections import Workload
from roost.scheduling.cluster import Cluster


def unavailable(workload: Workload, cluster: Cluster, clock: Clock) -> Objection | None:
    nodes = cluster.of(Node)
    wait_s = max((owner.min_ready_s for owner in workload.owners), default=0)
    for replica in workload.replicas:
        if not replica.active:
            continue
        # A dead kubelet cannot report on its pods, so their status lags behind the node's.
        if (node := nodes.get(replica.node or "")) is not None and not node.ready:
            flaw = f"is on {node.name}, which is not Ready"
        elif wait_s > 0 and not clock.reached(_ready_since(replica) + wait_s):
            flaw = f"has not yet been Ready for minReadySeconds ({wait_s})"
        else:
            continue
        return Objection(Reason.UNREADY, f"replica {replica.name} {flaw}")
    return None


def _ready_since(pod: Pod) -> int:
    """0 where the pod does not say, as when a plan has just landed it."""
    for condition in pod.health.conditions:
        if condition.type == "Ready" and condition.after_s is not None:
            return pod.created + condition.after_s
    return 0
