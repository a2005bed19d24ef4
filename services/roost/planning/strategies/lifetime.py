"""PodLifeTime."""

from roost.domain.durations import format_duration
from roost.domain.pods import Pod, PodCondition, PodHealth, PodShape
from roost.planning.strategies.base import Context, Misplaced
from roost.planning.strategies.clean_up import (
    CleanUp,
    containers,
    exited_with,
    oldest_first,
    owned_by,
    reasons,
)
from roost.policy.model import ConditionFilter, PodLifeTime


class Lifetime(CleanUp):
    """The oldest pod is the most urgent."""

    def __init__(self, rule: PodLifeTime, context: Context) -> None:
        super().__init__(rule, context)
        self._rule = rule
        self._why = _why(rule)

    def takes(self, shape: PodShape) -> bool:
        included, excluded = self._rule.include_owner_kinds, self._rule.exclude_owner_kinds
        return (not included or owned_by(shape, included)) and not owned_by(shape, excluded)

    def suspects(self, health: PodHealth) -> bool:
        rule = self._rule
        seen = containers(health, init=rule.init_containers, ephemeral=rule.ephemeral_containers)
        states = {health.phase, *reasons(health, seen)}
        return (not rule.states or not states.isdisjoint(rule.states)) and exited_with(
            rule.exit_codes, containers(health, init=rule.init_containers)
        )

    def examine(self, pod: Pod) -> Misplaced | None:
        rule, clock = self._rule, self.context.clock
        # descheduler compares whole seconds, strictly.
        if rule.max_age_s is not None and not clock.reached(pod.created + rule.max_age_s + 1):
            return None
        if rule.conditions and not any(
            self._matches(wanted, condition, pod)
            for wanted in rule.conditions
            for condition in pod.health.conditions
        ):
            return None
        return Misplaced(pod, oldest_first(pod), self._why)

    def _matches(self, wanted: ConditionFilter, condition: PodCondition, pod: Pod) -> bool:
        if not (
            wanted.type in ("", condition.type)
            and wanted.status in ("", condition.status)
            and wanted.reason in ("", condition.reason)
        ):
            return False
        return wanted.min_age_s is None or (
            condition.after_s is not None
            and self.context.clock.reached(pod.created + condition.after_s + wanted.min_age_s)
        )


def _why(rule: PodLifeTime) -> str:
    criteria = [
        rule.max_age_s is not None and f"is older than {format_duration(rule.max_age_s)}",
        rule.states and f"is {' or '.join(rule.states)}",
        rule.conditions and "has a condition that the policy lists",
        rule.exit_codes and f"exited with {' or '.join(map(str, rule.exit_codes))}",
    ]
    return "it " + " and ".join(each for each in criteria if isinstance(each, str))
