"""RemovePodsViolatingNodeTaints."""

from collections.abc import Collection, Iterator
from functools import cached_property

from roost.domain import markers
from roost.domain.pods import Pod
from roost.domain.selectors import NO_SCHEDULE, PREFER_NO_SCHEDULE, Taint, tolerates
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.policy.model import RemovePodsViolatingNodeTaints
from roost.scheduling.groups import Group

# A cordon is not a drain, and an autoscaler drains for itself.
_PASSING_PREFIXES = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    markers.OWN_PREFIX,
)


class NodeTaints(Strategy):
    """The penalty counts pods on a node with a taint that they do not tolerate."""

    rank = Rank.HARD

    def __init__(self, rule: RemovePodsViolatingNodeTaints, context: Context) -> None:
        super().__init__(rule, context)
        self._rule = rule

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        taints_on = self._taints_on
        for group in groups if taints_on else ():
            for pod in group.pods.values():
                if pod.node in taints_on and (taint := _untolerated(pod, taints_on[pod.node])):
                    yield Misplaced(pod, 1, f"it does not tolerate {pod.node}'s taint {taint}")

    def costs(self, pod: Pod) -> Costs | None:
        if not self._tainted:
            return None
        costs = self.cluster.nodes.zeros()
        for taints, rows in self._tainted.items():
            if _untolerated(pod, taints):
                costs[rows] = 1
        return costs

    def compels(self, pod: Pod) -> bool:
        row = self.cluster.nodes.row(pod.node)
        return row is not None and bool(self.cluster.nodes.untolerated(pod.shape.tolerations)[row])

    @cached_property
    def _taints_on(self) -> dict[str | None, tuple[Taint, ...]]:
        nodes = self.cluster.nodes
        tainted = nodes.where("tainted", lambda node: bool(node.taints)).nonzero()[0].tolist()
        counting = (tuple(filter(self._counts, nodes.facts[row].taints)) for row in tainted)
        return {nodes.names[row]: each for row, each in zip(tainted, counting, strict=True) if each}

    @cached_property
    def _tainted(self) -> dict[tuple[Taint, ...], list[int]]:
        rows: dict[tuple[Taint, ...], list[int]] = {}
        for name, taints in self._taints_on.items():
            rows.setdefault(taints, []).append(self.cluster.nodes.rows[name or ""])
        return rows

    def _counts(self, taint: Taint) -> bool:
        rule = self._rule
        soft = taint.effect == PREFER_NO_SCHEDULE and rule.include_prefer_no_schedule
        if taint.effect != NO_SCHEDULE and not soft:
            return False
        names = {taint.key, f"{taint.key}={taint.value}"}
        if rule.included is not None:
            return not names.isdisjoint(rule.included)
        passing = taint.key.startswith(_PASSING_PREFIXES) or taint.key in markers.LEAVING_TAINTS
        return not passing and names.isdisjoint(rule.excluded)


def _untolerated(pod: Pod, taints: tuple[Taint, ...]) -> Taint | None:
    return next((t for t in taints if not tolerates(pod.shape.tolerations, t)), None)
