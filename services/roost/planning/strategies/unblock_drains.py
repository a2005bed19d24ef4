"""UnblockDrains."""

from collections.abc import Collection, Iterator

from roost.domain.blockers import Cause
from roost.domain.facts import Node, PodDisruptionBudget
from roost.domain.marks import NodeMark
from roost.domain.pods import Pod
from roost.planning.strategies.base import Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.usage import can_relocate
from roost.safety.availability import over_budget
from roost.safety.destination import is_leaving
from roost.scheduling.arrays import Mask
from roost.scheduling.groups import Group
from roost.scheduling.nodes import HARD_EFFECTS


class UnblockDrains(Strategy):
    """The penalty counts the pods on nodes that another is draining.

    It names only those whose budget would never let that drain evict them.
    """

    rank = Rank.DRAIN
    looks_everywhere = True
    held_when_nowhere_is_better = True

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        cluster = self.cluster
        for row in self._drained().nonzero()[0].tolist():
            node = cluster.nodes.names[row]
            for pod in filter(can_relocate, cluster.residents(node)):
                budgets = cluster.selecting(PodDisruptionBudget, pod.shape)
                blocker = over_budget(cluster, pod, budgets, 0)
                if blocker and blocker.cause in (Cause.BUDGET_NEEDS_ALL, Cause.BUDGET_SHUT):
                    yield Misplaced(pod, 1, f"its budget blocks the drain of {node}")

    def costs(self, pod: Pod) -> Costs | None:
        drained = self._drained()
        return self.cluster.nodes.zeros() + drained if drained.any() else None

    def _drained(self) -> Mask:
        return self.cluster.nodes.where("drained by another", _is_drained)


def _is_drained(node: Node) -> bool:
    """An autoscaler's soft taint marks only a candidate."""
    barred = node.deleting or any(taint.effect in HARD_EFFECTS for taint in node.taints)
    return NodeMark.DRAINING not in node.labels and (node.cordoned or (barred and is_leaving(node)))
