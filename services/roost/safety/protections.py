"""Reasons for a pod to stay that the planner and the executor both check, each on its own facts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from roost.domain import markers
from roost.domain.commands import Waivers
from roost.domain.durations import parse_duration
from roost.domain.errors import InputError
from roost.domain.facts import Namespace, Node, PodDisruptionBudget, kind_of
from roost.domain.owners import DaemonSet, Deployment, Job, Owner, StatefulSet, is_builtin
from roost.domain.pods import Pod
from roost.domain.reasons import Objection, Reason
from roost.domain.windows import any_open
from roost.policy.model import SYSTEM_CRITICAL_PRIORITY

_REVISION_LABEL = "controller-revision-hash"
_TEMPLATE_HASH_LABEL = "pod-template-hash"


class Workload(NamedTuple):
    """A pod and what surrounds it."""

    pod: Pod
    owners: Sequence[Owner]
    """Its controller, that one's controller and so on, as far as they could be read."""
    replicas: Sequence[Pod]
    """Every pod of its controller, itself included."""
    namespace: Namespace | None


def workload_key(pod: Pod, owners: Sequence[Owner]) -> str:
    """`namespace/Kind/name` of the top owner, whether or not that one could be read."""
    top = pod.shape.controller
    if top is None:
        return f"{pod.namespace}/Pod/{pod.name}"
    for owner in owners:
        top = owner.controller or top
    suffix = f"-{pod.shape.labels.get(_TEMPLATE_HASH_LABEL)}"
    if not owners and top.kind == "ReplicaSet" and top.name.endswith(suffix):
        return f"{pod.namespace}/Deployment/{top.name.removesuffix(suffix)}"
    return f"{pod.namespace}/{top.kind}/{top.name}"


def pinned(pod: Pod, waivers: Waivers) -> Objection | None:
    """What the pod is, whatever goes on around it."""
    shape = pod.shape
    if shape.mirror:
        return Objection(Reason.MIRROR_POD, "it is a static pod, which only its kubelet manages")
    if markers.OWN_POD_LABEL in shape.labels.items():
        return Objection(Reason.OWN_POD, "it is one of roost's own pods")
    if (shape.priority or 0) >= SYSTEM_CRITICAL_PRIORITY and not waivers.system_critical:
        return Objection(Reason.SYSTEM_CRITICAL, "it has a system-critical priority")
    return _controller_objection(pod, waivers)


def _controller_objection(pod: Pod, waivers: Waivers) -> Objection | None:
    controller = pod.shape.controller
    if controller is None:
        if pod.health.phase == "Failed" and (waivers.failed_bare or pod.shape.other_owners):
            return None
        if pod.shape.other_owners:
            return Objection(
                Reason.NO_CONTROLLER,
                "no owner is marked `controller: true`, so nothing would recreate it",
            )
        return Objection(Reason.NO_CONTROLLER, "it has no controller, so nothing would recreate it")
    if controller.kind == "DaemonSet" and not waivers.daemon_set:
        return Objection(Reason.DAEMON_SET, f"DaemonSet {controller.name} ties it to its node")
    if pod.finished:
        return None
    if not is_builtin(controller) or controller.kind == "Deployment":
        return Objection(
            Reason.UNKNOWN_CONTROLLER,
            f"roost does not know how {controller.kind} {controller.name} replaces a pod",
        )
    if controller.kind == "Job" and pod.health.phase == "Running" and not waivers.running_job:
        return Objection(
            Reason.RUNNING_JOB,
            f"an eviction would lose Job {controller.name}'s work and spend its backoffLimit",
        )
    return None


def _annotated(workload: Workload) -> Iterator[tuple[str, Mapping[str, str]]]:
    yield "the pod", workload.pod.shape.annotations
    for owner in workload.owners:
        yield _title(owner), owner.annotations
    if workload.namespace is not None:
        yield f"namespace {workload.namespace.name}", workload.namespace.annotations


def _title(owner: Owner) -> str:
    return f"{type(owner).__name__} {owner.name}"


def opted_out(workload: Workload, now: float) -> Objection | None:
    for holder, annotations in _annotated(workload):
        for key, value in sorted(annotations.items()):
            if _opts_out(key, value.strip().lower(), workload.pod, now):
                return Objection(Reason.OPTED_OUT, f"{holder} has the annotation {key}: {value}")
    return None


def _opts_out(key: str, value: str, pod: Pod, now: float) -> bool:
    match key:
        case markers.HOLD:
            return value != "false"
        case markers.EVICT:
            return value == "false"
        case markers.SAFE_TO_EVICT:
            return value in ("false", "on-completion") and not pod.finished
        case markers.DO_NOT_DISRUPT if value != "false" and not pod.finished:
            try:
                return pod.started is None or now < pod.started + parse_duration(value)
            except InputError:
                return True  # "true", or a typo in something that was meant to protect it
    return False


def outside_window(workload: Workload, now: float, windows: Sequence[str]) -> Objection | None:
    """The cluster's windows and those of every annotation must all be open."""
    limits = [("the cluster", windows)] + [
        (holder, [annotations[markers.WINDOW]])
        for holder, annotations in _annotated(workload)
        if markers.WINDOW in annotations
    ]
    for holder, texts in limits:
        try:
            if not any_open(texts, now):
                return Objection(Reason.WINDOW, f"{holder} allows moves only {'; '.join(texts)}")
        except InputError as error:
            return Objection(Reason.WINDOW, f"the window of {holder} cannot be read: {error}")
    return None


def unsettled(workload: Workload) -> Objection | None:
    """A workload that is changing or degraded cannot spare a healthy pod."""
    pod = workload.pod
    if workload.namespace is not None and workload.namespace.deleting:
        return Objection(Reason.SCALING, f"namespace {pod.namespace} is being deleted")
    active = [replica for replica in workload.replicas if replica.active]
    objection = _rolling(pod, workload.owners) or _scaling(workload.owners, len(active))
    if objection:
        return objection
    unready = min((replica.name for replica in active if not replica.serving), default=None)
    return None if unready is None else Objection(Reason.UNREADY, f"replica {unready} is not Ready")


def _rolling(pod: Pod, owners: Sequence[Owner]) -> Objection | None:
    for owner in owners:
        if owner.names_node:
            return Objection(Reason.NAMES_NODE, f"the template of {_title(owner)} names its node")
        if owner.rolling_out or not owner.observed:
            return Objection(Reason.ROLLOUT, f"{_title(owner)} is rolling out a change")
        if isinstance(owner, StatefulSet):
            revision = pod.shape.labels.get(_REVISION_LABEL, "")
        else:
            revision = owners[0].revision if isinstance(owner, Deployment) else ""
        if revision and owner.revision and revision != owner.revision:
            return Objection(Reason.ROLLOUT, f"it is of an outdated revision of {_title(owner)}")
    return None


def _scaling(owners: Sequence[Owner], active: int) -> Objection | None:
    for owner in owners:
        if owner.deleting:
            return Objection(Reason.SCALING, f"{_title(owner)} is being deleted")
        if not isinstance(owner, Job | DaemonSet) and owner.desired != active:
            return Objection(
                Reason.SCALING, f"{_title(owner)} has {active} replicas and wants {owner.desired}"
            )
    return None


def over_budget(
    pod: Pod, budgets: Sequence[PodDisruptionBudget], promised: int = 0
) -> Objection | None:
    """`budgets` select the pod; `promised` of their disruptions belong to open moves."""
    if not budgets or pod.finished or pod.health.phase == "Pending":
        return None
    if len(budgets) > 1:
        names = " and ".join(sorted(budget.name for budget in budgets))
        return Objection(
            Reason.OVERLAPPING_BUDGETS,
            f"PodDisruptionBudgets {names} select it, and Kubernetes evicts no such pod",
        )
    [budget] = budgets
    spare_unready = budget.always_allow_unhealthy or budget.healthy >= budget.desired_healthy > 0
    if budget.allowed > promised or (spare_unready and not pod.health.ready):
        return None
    return Objection(Reason.BUDGET, f"{kind_of(budget)} {budget.name} allows no disruption now")


def is_leaving(node: Node) -> bool:
    return node.deleting or any(taint.key in markers.LEAVING_TAINTS for taint in node.taints)


def unfit_destination(node: Node) -> Objection | None:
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
    return Objection(Reason.NODE_UNFIT, f"{node.name} {flaw}")
