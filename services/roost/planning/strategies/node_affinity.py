"""RemovePodsViolatingNodeAffinity."""

from collections.abc import Collection, Iterator

import numpy as np

from roost.domain.pods import Pod
from roost.planning.strategies.base import Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.reach import Reach
from roost.scheduling.groups import Group
from roost.scheduling.nodes import Needs


class RequiredNodeAffinity(Strategy):
    """The penalty counts pods whose node no longer meets their required affinity."""

    rank = Rank.HARD

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        nodes = self.cluster.nodes
        for group in groups:
            if group.shape.required_nodes is None:
                continue
            allowed = nodes.required_by(group.shape)
            if allowed[group.rows(nodes)].all():
                continue
            for pod in group.pods.values():
                row = nodes.row(pod.node)
                if row is not None and not allowed[row]:
                    yield Misplaced(pod, 1, f"{pod.node} no longer meets its required affinity")

    def costs(self, pod: Pod) -> Costs | None:
        if pod.shape.required_nodes is None:
            return None
        return (~self.cluster.nodes.required_by(pod.shape)).astype(np.int64)


class PreferredNodeAffinity(Strategy):
    """The penalty is the weight of every preference that a pod's node does not meet."""

    rank = Rank.NODE_PREFERENCE

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        nodes = self.cluster.nodes
        for group in groups:
            shape = group.shape
            if not shape.preferred_nodes:
                continue
            weights = nodes.preferred_by(shape)
            best = self.context.reach.ask(_best_weight, Needs.of(shape))
            if weights[group.rows(nodes)].min(initial=best) >= best:
                continue
            for pod in group.pods.values():
                row = nodes.row(pod.node)
                if row is not None and weights[row] < best:
                    yield Misplaced(pod, best - int(weights[row]), self._wish(pod, row))

    def _wish(self, pod: Pod, row: int) -> str:
        nodes = self.cluster.nodes
        unmet = [p.term for p in pod.shape.preferred_nodes if not nodes.matching_term(p.term)[row]]
        return "it prefers " + ", and ".join(map(str, unmet))

    def costs(self, pod: Pod) -> Costs | None:
        return -self.cluster.nodes.preferred_by(pod.shape) if pod.shape.preferred_nodes else None


def _best_weight(reach: Reach, needs: Needs) -> int:
    allowed = reach.nodes.required_by(needs) & reach.selected
    return int((reach.nodes.preferred_by(needs) * allowed).max(initial=0))
