"""Whether a workload can spare a pod: its rollout, its size, its replicas and its budget."""

from collections.abc import Sequence

from roost.domain.blockers import Blocker, Cause
from roost.domain.controllers import CONTROLLERS
from roost.domain.facts import Namespace, Node, PodDisruptionBudget, kind_of
from roost.domain.owners import Owner, ReplicaSet
from roost.domain.pods import Pod
from roost.safety.clock import Clock
from roost.safety.owners import owners_of
from roost.scheduling.cluster import Cluster


def unsettled(cluster: Cluster, pod: Pod, clock: Clock) -> Blocker | None:
    """A workload that is changing or degraded cannot spare a healthy pod."""
    owners, controller = owners_of(cluster, pod), pod.shape.controller
    replicas = cluster.replicas(controller.uid) if controller else [pod]
    active = [replica for replica in replicas if replica.active]
    namespace = cluster.of(Namespace).get(pod.namespace)
    ending = namespace is not None and namespace.deleting
    return (
        _other_revision(cluster, owners)
        or (Cause.DELETING.of("Namespace", pod.namespace) if ending else None)
        or _rolling(pod, owners)
        or _scaling(owners, len(active))
        or next((Cause.REPLICA_UNREADY.of("Pod", p.name) for p in active if not p.serving), None)
        or _unavailable(cluster, owners, active, clock)
    )


def _other_revision(cluster: Cluster, owners: Sequence[Owner]) -> Blocker | None:
    """Shows a rollout where the top owner cannot be read, as with an Argo Rollout."""
    if not owners or (parent := owners[0].controller) is None:
        return None
    revisions = cluster.owned_by(parent.uid)
    if sum(isinstance(owner, ReplicaSet) and owner.desired > 0 for owner in revisions) < 2:
        return None
    return Cause.ROLLING_OUT.of(parent.kind, parent.name)


def _rolling(pod: Pod, owners: Sequence[Owner]) -> Blocker | None:
    for owner in owners:
        if owner.names_node:
            return Cause.NAMES_NODE.of(owner.kind, owner.name)
        if owner.rolling_out or not owner.observed:
            return Cause.ROLLING_OUT.of(owner.kind, owner.name)
        controller = CONTROLLERS[owner.kind]
        revision = owners[0].revision
        if controller.makes_pods:
            revision = pod.shape.labels.get(controller.revision_label, "")
        if revision and owner.revision and revision != owner.revision:
            return Cause.OUTDATED.of(owner.kind, owner.name)
    return None


def _scaling(owners: Sequence[Owner], active: int) -> Blocker | None:
    for owner in owners:
        if owner.deleting:
            return Cause.DELETING.of(owner.kind, owner.name)
        if CONTROLLERS[owner.kind].keeps_count and owner.desired != active:
            return Cause.SCALING.of(owner.kind, owner.name, active, owner.desired)
    return None


def _unavailable(
    cluster: Cluster, owners: Sequence[Owner], replicas: Sequence[Pod], clock: Clock
) -> Blocker | None:
    """Replicas that say they are Ready, and that their workload still cannot count on."""
    nodes = cluster.of(Node)
    wait_s = max((owner.min_ready_s for owner in owners), default=0)
    for replica in replicas:
        # A dead kubelet cannot report on its pods, so their status lags behind the node's.
        if (node := nodes.get(replica.node or "")) is not None and not node.ready:
            return Cause.REPLICA_CUT_OFF.of("Node", node.name, replica.name)
        if wait_s > 0 and not clock.reached(_ready_since(replica) + wait_s):
            return Cause.REPLICA_NEW.of("Pod", replica.name, wait_s)
    return None


def _ready_since(pod: Pod) -> int:
    """0 where the pod does not say, as when a plan has just landed it."""
    for condition in pod.health.conditions:
        if condition.type == "Ready" and condition.after_s is not None:
            return pod.created + condition.after_s
    return 0


def over_budget(pod: Pod, budgets: Sequence[PodDisruptionBudget], promised: int) -> Blocker | None:
    """`budgets` select the pod; `promised` of their disruptions belong to open moves."""
    if not budgets or pod.finished or pod.health.phase == "Pending":
        return None
    budget, names = budgets[0], sorted(budget.name for budget in budgets)
    if len(budgets) > 1:
        return Cause.BUDGETS_OVERLAP.of(kind_of(budget), names[0], " and ".join(names))
    spare_unready = budget.always_allow_unhealthy or budget.healthy >= budget.desired_healthy > 0
    if budget.allowed > promised or (spare_unready and not pod.health.ready):
        return None
    return Cause.BUDGET_SPENT.of(kind_of(budget), budget.name)
