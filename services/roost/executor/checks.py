"""Whether a command still holds, on facts that the executor has read itself."""

from collections.abc import Iterable

from roost.domain import markers
from roost.domain.commands import Evict
from roost.domain.events import Result
from roost.domain.facts import Node, PodDisruptionBudget
from roost.domain.owners import is_builtin
from roost.domain.pods import Pod
from roost.domain.reasons import Objection, Reason
from roost.domain.selectors import PREFER_NO_SCHEDULE, selects, tolerates
from roost.executor.answers import Answer
from roost.executor.port import Family, Scene
from roost.executor.rules import Rules
from roost.safety import protections


def is_gone(pod: Pod | None, uid: str) -> bool:
    """Whether the pod with this UID is gone or going, given the pod that has its name now."""
    return pod is None or pod.uid != uid or pod.terminating


def obstacle(command: Evict, scene: Scene, now: float, rules: Rules) -> Answer | None:
    """What to answer instead of calling the Eviction API, if anything."""
    pod = scene.pod
    if pod is None or is_gone(pod, command.pod_uid):
        return Answer(Result.SUPERSEDED, detail="the pod is already gone or terminating")
    if pod.node != command.from_node:
        return Answer(Result.SUPERSEDED, detail=f"the pod is now on {pod.node or 'no node'}")
    if command.unhealthy and pod.serving:
        return Answer(Result.SUPERSEDED, detail="the pod has become Ready")
    if _asks_for_background(command, pod) and markers.EVICTION_IN_PROGRESS in pod.shape.annotations:
        return Answer(Result.IN_BACKGROUND, detail="its eviction is already under way")
    objection = _objection(command, scene, pod, now, rules)
    if objection is None:
        return None
    overtaken = objection.reason in (Reason.ROLLOUT, Reason.SCALING)
    return Answer(Result.SUPERSEDED if overtaken else Result.REFUSED, *objection)


def _objection(
    command: Evict, scene: Scene, pod: Pod, now: float, rules: Rules
) -> Objection | None:
    if scene.paused is not None:
        return Objection(Reason.PAUSED, scene.paused)
    family = scene.family
    workload = protections.Workload(pod, family.owners, family.replicas, scene.namespace)
    return (
        protections.pinned(pod, command.waivers)
        or _orphaned(pod, family)
        or protections.opted_out(workload, now)
        or protections.outside_window(workload, now, rules.windows)
        or protections.outside_window(workload, now, command.windows)
        or (None if command.unhealthy else protections.unsettled(workload))
        or _cannot_steer(command, rules)
        or _bad_destination(pod, command.to_node, scene.destination)
        # Such pods have a closed budget on purpose; their controller answers before it is asked.
        or (None if _asks_for_background(command, pod) else _over_budget(pod, scene))
    )


def _over_budget(pod: Pod, scene: Scene) -> Objection | None:
    """The Eviction API trusts a budget's status, which may still count pods that have gone."""
    if objection := protections.over_budget(pod, _budgets_of(pod, scene)):
        return objection
    budget = unproven_budget(scene)
    if budget is None or _has_spare(budget, scene.covered):
        return None
    return Objection(
        Reason.BUDGET, f"PodDisruptionBudget {budget.name} has fewer Ready pods than it says"
    )


def unproven_budget(scene: Scene) -> PodDisruptionBudget | None:
    """A Ready pod's budget, unless the pod's siblings are enough to meet it."""
    if scene.pod is None or not scene.pod.serving:
        return None
    budgets = _budgets_of(scene.pod, scene)
    return next((b for b in budgets if not _has_spare(b, scene.family.replicas)), None)


def _budgets_of(pod: Pod, scene: Scene) -> list[PodDisruptionBudget]:
    return [budget for budget in scene.budgets if selects(budget.selector, pod.shape.labels)]


def _has_spare(budget: PodDisruptionBudget, pods: Iterable[Pod]) -> bool:
    ready = sum(pod.serving and selects(budget.selector, pod.shape.labels) for pod in pods)
    return ready > budget.desired_healthy


def _asks_for_background(command: Evict, pod: Pod) -> bool:
    return command.background and markers.REQUEST_EVICT_ONLY in pod.shape.annotations


def _orphaned(pod: Pod, family: Family) -> Objection | None:
    ref = family.owners[-1].controller if family.owners else pod.shape.controller
    if ref is None or pod.finished or not is_builtin(ref):
        return None
    return Objection(Reason.NO_CONTROLLER, f"its owner, {ref.kind} {ref.name}, no longer exists")


def _cannot_steer(command: Evict, rules: Rules) -> Objection | None:
    if command.steer and command.namespace == markers.UNSTEERED_NAMESPACE:
        return Objection(Reason.NEEDS_STEERING, f"pods in {command.namespace} are never steered")
    if command.steer and not rules.steering:
        return Objection(Reason.NEEDS_STEERING, "the steering webhook cannot be reached")
    return None


def _bad_destination(pod: Pod, name: str | None, node: Node | None) -> Objection | None:
    if name is None:
        return None
    if node is None:
        return Objection(Reason.NODE_UNFIT, f"{name} no longer exists")
    if flaw := protections.unfit_destination(node):
        return flaw
    for taint in node.taints:
        if taint.effect != PREFER_NO_SCHEDULE and not tolerates(pod.shape.tolerations, taint):
            return Objection(Reason.NODE_UNFIT, f"{name} has the taint {taint}")
    return None
