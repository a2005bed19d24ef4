"""Whether a workload can spare a pod: its rollout, its size, its replicas and its budget."""

from collections.abc import Sequence

from roost.domain.blockers import Blocker, Cause
from roost.domain.controllers import CONTROLLERS, controller_of
from roost.domain.durations import format_duration
from roost.domain.facts import Namespace, Node, PodDisruptionBudget, kind_of
from roost.domain.owners import Owner, ReplicaSet, StatefulSet
from roost.domain.pods import Pod
from roost.safety.clock import Clock
from roost.safety.operators import changing, ordinal
from roost.safety.owners import owners_of
from roost.scheduling.cluster import Cluster

UNREADY_GRACE_S = 300


def unsettled(cluster: Cluster, pod: Pod, clock: Clock) -> Blocker | None:
    """A workload that is changing can spare no pod, and one that is degraded no Ready pod."""
    owners, controller = owners_of(cluster, pod), pod.controller
    replicas = cluster.replicas(controller.uid) if controller else [pod]
    active = [replica for replica in replicas if replica.active]
    namespace = cluster.of(Namespace).get(pod.namespace)
    ending = namespace is not None and namespace.deleting
    blocker = (
        _other_revision(cluster, owners)
        or (Cause.DELETING.of("Namespace", pod.namespace) if ending else None)
        or _rolling(pod, owners)
        or _released_sibling(cluster, pod)
        or _scaling(owners, len(active))
        or (changing(controller, replicas) if controller else None)
    )
    if blocker or not (pod.health.ready or pod.released):
        return blocker
    unready = (Cause.REPLICA_UNREADY.of("Pod", p.name) for p in active if not p.serving)
    return next(unready, None) or _unavailable(cluster, owners, active, clock)


def _released_sibling(cluster: Cluster, pod: Pod) -> Blocker | None:
    others = (each for each in cluster.released_in[pod.namespace].values() if each.uid != pod.uid)
    name = min((each.name for each in others if each.controller == pod.controller), default=None)
    return None if name is None else Cause.SIBLING_RELEASED.of("Pod", name)


def newly_unready(pod: Pod, clock: Clock) -> Blocker | None:
    """It may be starting, or about to recover."""
    if pod.health.ready or pod.finished:
        return None
    if clock.reached(max(pod.started or pod.created, _ready_since(pod)) + UNREADY_GRACE_S):
        return None
    return Cause.NEWLY_UNREADY(format_duration(UNREADY_GRACE_S))


def awaited_replica(cluster: Cluster, pod: Pod) -> Blocker | None:
    """An unready pod need not wait for its siblings, but its replacement may have to."""
    ref = pod.shape.controller
    if ref is None or (awaits := controller_of(ref).awaits) == "none":
        return None
    if isinstance(owner := cluster.owner(ref.uid), StatefulSet) and owner.parallel:
        return None
    for other in cluster.replicas(ref.uid):
        earlier = (ordinal(other, ref) or 0) < (ordinal(pod, ref) or 0)
        if (
            other.active
            and not other.serving
            and other.uid != pod.uid
            and (earlier or awaits == "all")
        ):
            return Cause.REPLICA_AWAITED.of("Pod", other.name)
    return None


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
    """Or unready since. 0 where the pod does not say, as when a plan has just landed it."""
    for condition in pod.health.conditions:
        if condition.type == "Ready" and condition.after_s is not None:
            return pod.created + condition.after_s
    return 0


def over_budget(
    cluster: Cluster, pod: Pod, budgets: Sequence[PodDisruptionBudget], promised: int
) -> Blocker | None:
    """`budgets` select the pod; `promised` of their disruptions belong to open moves."""
    if not budgets or pod.finished or pod.health.phase == "Pending":
        return None
    budget, names = budgets[0], sorted(budget.name for budget in budgets)
    if len(budgets) > 1:
        return Cause.BUDGETS_OVERLAP.of(kind_of(budget), names[0], " and ".join(names))
    spare_unready = budget.always_allow_unhealthy or budget.healthy >= budget.desired_healthy > 0
    if budget.allowed > promised or (spare_unready and not pod.health.ready):
        return None
    if budget.allowed == 0 and (why := _why_shut(cluster, budget)):
        cause = Cause.BUDGET_SHUT if budget.forbids_all else Cause.BUDGET_NEEDS_ALL
        return cause.of(kind_of(budget), budget.name, why)
    cause = Cause.BUDGET_SPENT if pod.health.ready else Cause.BUDGET_KEEPS_UNREADY
    return cause.of(kind_of(budget), budget.name)


def over_budget_with_one_more(
    budgets: Sequence[PodDisruptionBudget], blocker: Blocker | None, *, insisted: bool
) -> Blocker | None:
    """What is left of `blocker` once the replacement is Ready beside the old pod."""
    if blocker is None or len(budgets) != 1:
        return blocker
    [budget] = budgets
    if budget.forbids_all and not insisted:
        return blocker
    if budget.healthy >= budget.desired_healthy and budget.expected:
        return None
    return Cause.BUDGET_SPENT.of(kind_of(budget), budget.name)


def _why_shut(cluster: Cluster, budget: PodDisruptionBudget) -> str | None:
    """Why it would allow nothing even with every pod Ready."""
    if budget.forbids_all:
        if budget.min_available is None:
            return f"maxUnavailable is {budget.max_unavailable}"
        return f"minAvailable is {budget.min_available}"
    # Under a count, it expects the pods that exist: finished ones too, and none that is missing.
    groups, expected = cluster.groups_matching(budget.selector, [budget.namespace]), budget.expected
    if isinstance(budget.min_available, int) and expected > budget.desired_healthy:
        expected -= sum(pod.finished for group in groups for pod in group.pods.values())
    if not 0 < expected <= budget.desired_healthy:
        return None
    for uid in {group.shape.controller.uid for group in groups if group.shape.controller}:
        owner = cluster.owner(uid)
        if owner and owner.desired > sum(replica.active for replica in cluster.replicas(uid)):
            return None
    return f"it needs {budget.desired_healthy} Ready of its {expected} pods"
