"""The room that consolidation leaves free. Nodes with other taints are another pool."""

import numpy as np

from roost.domain.blockers import Blocker, Cause
from roost.domain.quantities import CPU, MEMORY
from roost.planning.strategies.domains import emptied, fit
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.nodes import HARD_EFFECTS, NodeTable

_KEPT_FREE = CPU, MEMORY


class Spare:
    """It reads the pods afresh, and is told which nodes are marked."""

    def __init__(self, nodes: NodeTable, selected: Mask, percent: int) -> None:
        self._nodes, self._percent = nodes, percent
        self.usable = selected & fit(nodes)
        self.remaining = self.usable & ~emptied(nodes)
        codes: dict[object, int] = {(): 0}
        taints = (tuple(t for t in n.taints if t.effect in HARD_EFFECTS) for n in nodes.facts)
        self.pools = np.array([codes.setdefault(each, len(codes)) for each in taints], np.int64)

    def against_freeing(self, row: int, moving: dict[str, int]) -> Blocker | None:
        """Before any forecast: all pools together, with the requests that are `moving`."""
        others = self.remaining.copy()
        others[row] = False
        if self.pools[row] == 0 and not (others & (self.pools == 0)).any():
            return Cause.NODE_KEPT.of("Node", self._nodes.names[row], "is the last untainted node")
        return self._short(others, 2 * self._percent, moving)

    def could_do_without(self, gone: Mask) -> bool:
        moving = {name: sum(self._nodes.requested(name)[gone].tolist()) for name in _KEPT_FREE}
        return self._short(self.remaining & ~gone, 2 * self._percent, moving) is None

    def lacking(self, pools: Ints) -> Blocker | None:
        found = (self._short(self._of(pool), 2 * self._percent, {}) for pool in np.unique(pools))
        return next(filter(None, found), None)

    def indispensable(self, staying: Mask, keepers: Ints, resources: list[str]) -> Mask:
        """The first `keepers` of each pool, short of enough to hold its pods with the `staying`."""
        needed, nodes = ~self._nodes.everywhere(), self._nodes
        for pool in np.unique(self.pools[self.remaining]):
            members = self._of(pool)
            rows = keepers[(members & ~staying)[keepers]]
            for name in resources:
                offered = nodes.allocatable(name)
                lack = nodes.requested(name)[members].sum() - offered[members & staying].sum()
                needed[rows[offered[rows].cumsum() < lack]] = True
        return needed

    def is_used_up(self, pool: int) -> bool:
        """Half of it. Marks that were lifted at the same level at which they are set would flap."""
        return self._short(self._of(pool), self._percent, {}) is not None

    def _of(self, pool: int) -> Mask:
        mask: Mask = self.remaining & (self.pools == pool)
        return mask

    def _short(self, among: Mask, half_percents: int, moving: dict[str, int]) -> Blocker | None:
        for name in _KEPT_FREE:
            whole = sum(self._nodes.allocatable(name)[among].tolist())
            free = whole - sum(self._nodes.requested(name)[among].tolist()) - moving.get(name, 0)
            if 200 * free < half_percents * whole:
                return Cause.SPARE_NEEDED(f"{self._percent}%", name)
        return None
