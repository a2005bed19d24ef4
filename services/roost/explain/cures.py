"""What would have to change for a held pod to move."""

from roost.domain.blockers import BlockerView, Cause
from roost.domain.drains import DRAIN
from roost.domain.reasons import Reason

_WAIT = "Wait: roost tries again by itself."
_CURES: dict[str, str] = {
    Reason.NO_CONTROLLER: "Run it under a Deployment or a StatefulSet.",
    Reason.UNKNOWN_CONTROLLER: "roost moves pods of ReplicaSets, StatefulSets, "
    "ReplicationControllers and Jobs that it can read.",
    Reason.DAEMON_SET: "Change the DaemonSet's template, or disable the DaemonSetPods protection.",
    Reason.MIRROR_POD: "Move its manifest to another node's kubelet.",
    Reason.SYSTEM_CRITICAL: "Lower its priority, or disable the SystemCriticalPods protection.",
    Reason.RUNNING_JOB: "Let the Job finish, or annotate the pod "
    "descheduler.alpha.kubernetes.io/evict: true.",
    Reason.GANG: "Restart the whole gang through its own controller if it should move.",
    Reason.PRIMARY: "Switch over to a replica first, as with `kubectl cnpg promote`.",
    Reason.OWN_POD: "Delete the pod yourself if it should move.",
    Reason.OPTED_OUT: "Remove that annotation.",
    Reason.RESIZED: "Put the new size in its template and roll the workload.",
    Reason.NAMES_NODE: "Replace nodeName in the template with a node affinity.",
    Reason.LOCAL_STORAGE: "Add PodsWithLocalStorage to podProtections.defaultDisabled, or annotate "
    "the pod descheduler.alpha.kubernetes.io/evict: true.",
    Reason.POLICY: "Change that setting; `roost policy check` shows the policy in force.",
    Reason.SET_ASIDE: "Mend or delete the object that is set aside; `roost plan` says what is odd.",
    Reason.ROLLOUT: "Let the rollout finish, or undo it.",
    Reason.SCALING: "The workload must reach the number of replicas that it wants.",
    Reason.UNREADY: "Every replica must be Ready.",
    Reason.QUOTA: "The quota needs room for one more pod while the old one ends.",
    Reason.BUDGET: "The budget must allow one disruption: add a replica, or loosen it.",
    Reason.OVERLAPPING_BUDGETS: "Narrow the selectors so that one budget selects it.",
    Reason.WINDOW: "Wait for the window, or change it.",
    Reason.BACK_OFF: "Wait: roost tries again by itself. `roost why` tells of the last move.",
    Reason.WAITING: "Wait for the open moves to end, and for Pending pods to be placed.",
    Reason.NO_ROOM: "A better node must pass the scheduler's filters: mend its refusals.",
    Reason.NOT_BETTER: "A better node must have the highest total by a clear lead. Lighten that "
    "node, relax what favours the others, or run roost with --steer.",
    Reason.CLASH: "A node must suit both strategies. Add one, or turn the other strategy off.",
    Reason.PINNED_NODE: "Every pod of its node must be able to move; `roost explain` that one.",
    Reason.NEEDS_STEERING: "Run roost with --steer (not for kube-system), or set the scheduler's "
    "percentageOfNodesToScore to 100 and pass --scheduler-config.",
    Reason.SETTLING: "Wait for the node to settle, or lower --settle.",
    Reason.NODE_UNFIT: "That node must be Ready, schedulable and staying.",
    Reason.UNPREDICTABLE: "roost moves it only once it can model where it would land.",
    Reason.LIMIT: "Wait for the cycle to pass, or raise the limit.",
    Reason.OLD_EXECUTOR: "Upgrade the cluster's executor, and give it the hub's options.",
    Reason.LAST_REPLICA: "Add a replica, or accept the downtime with --allow-downtime or the "
    "annotation roost.dev/downtime: allowed.",
    Reason.RATE: "Wait, or raise --rate on both the rebalancer and the executor.",
    Reason.DRY_RUN: "Run roost with --apply: in a fleet, both the rebalancer and the executor.",
    Reason.PAUSED: "Run `roost resume`, once the reason for the pause has passed.",
    Reason.STALE: "The watcher and the rebalancer must both run; `roost clusters` shows if so.",
    Reason.AWAITING_APPROVAL: "`roost proposals` lists what waits; `roost approve` or "
    "`roost veto` decides it.",
    Reason.VETOED: "Wait until then, or lift the veto with `roost veto ID --lift`.",
    Reason.ORDERED: "Wait until then, or move it yourself with `roost move`.",
    Reason.BRAKE: "More nodes must be Ready, or raise --brake.",
    Reason.BREAKER: "Find out why with `roost history`, then run `roost resume`.",
}
_CURES_BY_CAUSE: dict[str, str] = {
    Cause.UNTRUSTED_CONTROLLER: "If that controller recreates an evicted pod, pass that option, or "
    "annotate the pod descheduler.alpha.kubernetes.io/evict: true.",
    Cause.FOLLOWS_PROPOSALS: "Approve or veto the proposals that `roost proposals` lists first.",
    Cause.CANNOT_ORDER: "Order a move of a running pod to another node.",
    Cause.CLAIM_DROPPED: "Delete the pod yourself if its data can go.",
    Cause.NEWLY_UNREADY: "Wait: it may move once it is Ready, or has been unready for that long.",
    Cause.REPLICA_AWAITED: "That replica must be Ready, or move first.",
    Cause.NOT_PROPOSED: "Decide the proposals that wait. Its own follows.",
    Cause.IN_FLIGHT: "Wait for an open move to end, or raise that limit.",
    Cause.PAUSED_IN_CLUSTER: "Lift the switch in the cluster; a resume at the hub leaves it set.",
    Cause.SETTINGS_REJECTED: "Mend the cluster's settings file. A resume does not lift this.",
    Cause.NOMINATIONS_IGNORED: "Wait for roost to try steering again, or run `roost resume`.",
    Cause.PREDICTIVE: "Set the policy's mode to Automatic.",
    Cause.NO_EXECUTOR: "Start the cluster's executor.",
    Cause.NO_PRIMARY: "Let the failover finish.",
    Cause.BUDGET_SHUT: "Waiting will not help. Loosen the budget, or let a Deployment's pod "
    "through it with --surge and the annotation roost.dev/surge: true.",
    Cause.BUDGET_NEEDS_ALL: "Waiting will not help. Keep minAvailable below the number of "
    "replicas, or start a Deployment's replacement first with --surge.",
    Cause.BUDGET_KEEPS_UNREADY: "Set the budget's unhealthyPodEvictionPolicy to AlwaysAllow.",
    Cause.LOSES_DATA: "Order the drain with `roost drain --delete-emptydir-data`.",
    Cause.WAY_BARRED: "Add a node that fits it. If that pod would land badly, --steer may help.",
    Cause.NO_WAY_IN: "Add a node that fits it, or lower its requests.",
    Cause.NODE_COMING: "Wait for the autoscaler. roost makes room if no node comes.",
}
_CURES_IN_A_DRAIN: dict[str, str] = {
    Reason.NO_CONTROLLER: "--force evicts it, and nothing brings it back.",
    Reason.RUNNING_JOB: "Let the Job finish, or evict it with --force.",
    Reason.NO_ROOM: "Add a node that fits it, or drain fewer nodes at once.",
    Cause.LOSES_DATA: "--delete-emptydir-data lets it go.",
    Cause.BUDGET_NEEDS_ALL: "--surge starts the replacement first, for a Deployment with maxSurge "
    "above 0 and no single-attach volume; else add a replica.",
    Cause.STILL_ENDING: "Look at its finalizers, and at the node's kubelet.",
    Cause.NOWHERE_BETTER: "The drain has every node: add one, or drain fewer at once.",
    Cause.NODE_REFUSES: "Add a node that it accepts, relax what it requires, or leave it there "
    "with --pod-selector.",
    Cause.OUTSCORED: "It could come back, if it tolerates the cordon, or land on an unfit node. "
    "--steer chooses its node, and --pod-selector can leave it there.",
}
_STEER = "Run roost with --steer, so that it chooses the node"
_CURES_OF_AN_ORDER: dict[str, str] = {
    Reason.NOT_BETTER: f"{_STEER}. Or leave out --to, and cordon the pod's node for the moment.",
    Reason.NO_ROOM: "Choose another node, or make room there.",
    Reason.CLASH: "That strategy would move it again at once. Choose another node.",
    Reason.LAST_REPLICA: "Add a replica, or accept the downtime with --allow-downtime.",
    Reason.DRY_RUN: "roost must run with --apply.",
    Reason.PAUSED: "`roost resume` lifts the pause.",
    Reason.BACK_OFF: "Order it again later. `roost why` tells of the last move.",
}
_OF_A_COPY = (
    " If the ReplicaSet's owner, such as an Argo Rollout, had it too, this is a copy: change it on "
    "the owner, or remove it from both."
)


def drain_cure(reason: str, cause: str) -> str:
    """Both may come from a roost of a later release."""
    found = _CURES_IN_A_DRAIN.get(cause) or _CURES_BY_CAUSE.get(cause)
    return found or _CURES_IN_A_DRAIN.get(reason) or _CURES.get(reason, _WAIT)


def hold_cure(strategy: str | None, reason: str, blocker: BlockerView | None) -> str:
    if strategy == DRAIN and blocker:
        return drain_cure(reason, blocker.cause)
    return _cure_for(reason, blocker)


def order_cure(blocker: BlockerView) -> str:
    """Nothing tries a refused order again."""
    found = _CURES_BY_CAUSE.get(blocker.cause) or _CURES_OF_AN_ORDER.get(blocker.reason)
    cure = found or _cure_for(blocker.reason, blocker)
    return "Order it again later." if cure == _WAIT else cure


def _cure_for(reason: str, blocker: BlockerView | None) -> str:
    if blocker and blocker.cause in _CURES_BY_CAUSE:
        return _CURES_BY_CAUSE[blocker.cause]
    if blocker and blocker.kind == "ReplicaSet" and reason in (Reason.OPTED_OUT, Reason.WINDOW):
        return _CURES[Reason(reason)] + _OF_A_COPY
    return _CURES.get(reason, _WAIT)
