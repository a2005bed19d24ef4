"""What a move for another's sake must not cost a workload, whatever the policy has."""

from collections.abc import Collection, Iterable

import numpy as np

from roost.domain.pods import Pod
from roost.domain.selectors import ZONE
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.domains import NO_DOMAIN
from roost.policy import model
from roost.scheduling.groups import Group

DECLARED = model.Profile(
    "what a pod declares",
    (
        model.RemovePodsViolatingNodeAffinity(preferred=True),
        model.RemovePodsViolatingPreferredPodAffinity(),
        model.RemovePodsViolatingTopologySpreadConstraint(hard=False, soft=True),
    ),
)


class Redundancy(Strategy):
    """A workload keeps as many zones as it has, and one that has two nodes keeps two."""

    rank = Rank.SPREAD

    def __init__(self, context: Context) -> None:
        super().__init__(model.BaseRule(), context)
        self.name = "its workload's spread over nodes and zones"

    def misplaced(self, groups: Collection[Group]) -> Iterable[Misplaced]:
        return ()

    def costs(self, pod: Pod) -> Costs | None:
        nodes, owner = self.cluster.nodes, pod.shape.controller
        groups = self.cluster.index.controlled_by(owner.uid) if owner else []
        rows = {row for group in groups for row in group.rows(nodes, terminating=False).tolist()}
        if not rows:
            return None
        zones, taken = nodes.domains(ZONE), np.zeros(nodes.domain_count(ZONE) + 1, np.int64)
        taken[zones[list(rows)]] = taken[NO_DOMAIN] = 1
        costs = taken[zones]
        costs[list(rows)] += len(rows) == 1
        return costs
