"""RemoveFailedPods."""

from roost.domain.pods import Pod, PodHealth, PodShape
from roost.planning.strategies.base import Context, Misplaced
from roost.planning.strategies.clean_up import (
    CleanUp,
    containers,
    exited_with,
    oldest_first,
    owned_by,
    reasons,
)
from roost.policy.model import RemoveFailedPods


class FailedPods(CleanUp):
    """The oldest pod is the most urgent."""

    def __init__(self, rule: RemoveFailedPods, context: Context) -> None:
        super().__init__(rule, context)
        self._rule = rule

    def takes(self, shape: PodShape) -> bool:
        return not owned_by(shape, self._rule.exclude_owner_kinds)

    def suspects(self, health: PodHealth) -> bool:
        rule = self._rule
        seen = containers(health, init=rule.init_containers)
        return (
            health.phase == "Failed"
            and (not rule.reasons or not reasons(health, seen).isdisjoint(rule.reasons))
            and exited_with(rule.exit_codes, seen)
        )

    def examine(self, pod: Pod) -> Misplaced | None:
        clock = self.context.clock
        if not clock.reached(pod.created + self._rule.min_age_s):
            return None
        return Misplaced(pod, oldest_first(pod), "it has failed")
