"""RemovePodsHavingTooManyRestarts."""

from roost.domain.pods import Pod, PodHealth
from roost.planning.strategies.base import Context, Misplaced
from roost.planning.strategies.clean_up import CleanUp, containers
from roost.policy.model import RemovePodsHavingTooManyRestarts


class Restarts(CleanUp):
    """The pod with the most restarts is the most urgent."""

    def __init__(self, rule: RemovePodsHavingTooManyRestarts, context: Context) -> None:
        super().__init__(rule, context)
        self._rule = rule

    def suspects(self, health: PodHealth) -> bool:
        rule = self._rule
        states = {health.phase, *(c.waiting for c in containers(health, init=rule.init_containers))}
        return self._restarts(health) >= rule.threshold and (
            not rule.states or not states.isdisjoint(rule.states)
        )

    def examine(self, pod: Pod) -> Misplaced:
        why = f"it has restarted {self._rule.threshold} times or more"
        return Misplaced(pod, self._restarts(pod.health), why)

    def _restarts(self, health: PodHealth) -> int:
        return sum(each.restarts for each in containers(health, init=self._rule.init_containers))
