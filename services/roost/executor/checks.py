"""Whether a command still holds, on facts that the executor has read itself."""

from collections.abc import Iterable

from msgspec.structs import replace

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Evict
from roost.domain.events import Result
from roost.domain.facts import PodDisruptionBudget
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.domain.selectors import selects
from roost.executor.answers import Answer
from roost.executor.port import Scene
from roost.executor.rules import Rules
from roost.safety.clock import Clock
from roost.safety.destination import no_longer_home
from roost.safety.guard import Guard
from roost.safety.surge import cannot_surge, is_last_replica, why_taken_back


def is_gone(pod: Pod | None, uid: str) -> bool:
    """Whether the pod with this UID is gone or going, given the pod that has its name now."""
    return pod is None or pod.uid != uid or pod.terminating


def obstacle(
    command: Evict, scene: Scene, now: float, rules: Rules, *, surging: bool = False
) -> Answer | None:
    """What to answer instead of evicting the pod, or of releasing it if `surging`."""
    pod = scene.pod
    if pod is None or is_gone(pod, command.pod_uid):
        return Answer(Result.SUPERSEDED, detail="the pod is already gone or terminating")
    if pod.node != command.from_node:
        return Answer(Result.SUPERSEDED, detail=f"the pod is now on {pod.node or 'no node'}")
    if command.unhealthy and pod.serving:
        return Answer(Result.SUPERSEDED, detail="the pod has become Ready")
    if command.background and markers.EVICTION_IN_PROGRESS in pod.shape.annotations:
        return Answer(Result.IN_BACKGROUND, detail="its eviction is already under way")
    if why := _out_of_step(command, pod, scene, now, surging):
        return Answer(Result.SUPERSEDED, detail=why)
    if scene.paused is not None:
        return Answer(Result.REFUSED, Reason.PAUSED, scene.paused)
    blocker = _blocker(command, scene, now, rules, surging)
    if blocker is None:
        return None
    overtaken = blocker.reason in (Reason.ROLLOUT, Reason.SCALING)
    return Answer(
        Result.SUPERSEDED if overtaken else Result.REFUSED, blocker.reason, blocker.detail
    )


def _out_of_step(command: Evict, pod: Pod, scene: Scene, now: float, surging: bool) -> str | None:
    if not command.released:
        if pod.released:
            return "the pod is released for another move"
        return "the pod is no longer Ready" if surging and not pod.serving else None
    if pod.released is None or pod.released.move != command.move:
        return "the pod has been taken back"
    return why_taken_back(pod.released, scene.family.owners, now)


def _blocker(
    command: Evict, scene: Scene, now: float, rules: Rules, surging: bool
) -> Blocker | None:
    # A released pod's replacement is in place already.
    cluster, pod, to = scene.as_cluster(), scene.pod, None if command.released else command.to_node
    assert pod is not None
    windows = rules.windows, command.windows
    guard = Guard(cluster, Clock(now), windows, command.controllers, background=command.background)
    # An old hub sends no waiver with a clean-up.
    waivers = replace(command.waivers, newly_unready=True) if command.unhealthy else command.waivers
    keeps_one = command.released or (command.keeps_one and not surging)
    return (
        guard.lasting(pod, waivers)
        or guard.passing(pod, unhealthy=command.unhealthy, surging=surging)
        or (cannot_surge(cluster, pod) if surging else None)
        or (Cause.LAST_REPLICA() if keeps_one and is_last_replica(cluster, pod) else None)
        or (None if surging or guard.goes_in_background(pod) else _lagging_budget(scene))
        or _cannot_steer(command, rules)
        or (no_longer_home(cluster, pod, to, command.unchecked) if to else None)
    )


def _lagging_budget(scene: Scene) -> Blocker | None:
    """The Eviction API trusts a budget's status, which may still count pods that have gone."""
    budget = unproven_budget(scene)
    if budget is None or _has_spare(budget, scene.covered):
        return None
    return Cause.BUDGET_LAGS.of("PodDisruptionBudget", budget.name)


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


def _cannot_steer(command: Evict, rules: Rules) -> Blocker | None:
    if command.steer and command.namespace == markers.UNSTEERED_NAMESPACE:
        return Cause.NEVER_STEERED.of("Namespace", command.namespace)
    return Cause.WEBHOOK_DOWN() if command.steer and not rules.steering else None
