"""Where a pod may land. A placement stays as it is when the cluster changes afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.attempt import Check
from roost.scheduling.plugins.registry import PLUGINS
from roost.scheduling.sampling import chance_in_random_sample, chance_in_run, every_run_is_good

Checks = Sequence[tuple[str, Check]]


def refusals(checks: Checks, row: int) -> dict[str, str]:
    reasons: dict[str, list[str]] = {}
    for plugin, (passes, why) in checks:
        if not passes[row]:
            reasons.setdefault(plugin, []).append(why if isinstance(why, str) else why(row))
    return {plugin: "; ".join(dict.fromkeys(found)) for plugin, found in reasons.items()}


@dataclass(frozen=True, slots=True)
class Placement:
    unpredictable: str | None
    """Why the rest is only a guess, as a clause about the pod."""
    checks: Checks
    fits: Mask
    scores: Mapping[str, Ints]
    """Weighted, and 0 where the pod does not fit. A skipped plugin is absent."""
    total: Ints
    winners: Mask
    """The best feasible nodes if all are scored, or the nominated node if that fits."""
    sample: int | None
    """How many nodes the scheduler scores, if that is fewer than fit."""

    @property
    def sampled(self) -> bool:
        return self.sample is not None

    def refused_by(self, row: int) -> dict[str, str]:
        """Every plugin that refuses the node, in running order, with its reason."""
        return refusals(self.checks, row)

    def open_nodes(self) -> Mask:
        """A new mask of the nodes where nothing but other pods could be in the way."""
        nodes = np.ones(len(self.fits), np.bool_)
        for plugin, check in self.checks:
            if not PLUGINS[plugin].reads_pods:
                nodes &= check.passes
        return nodes

    def lead(self, good: Mask) -> int | None:
        """By how much the best of these nodes leads the others that fit. None if there is none."""
        rivals, own = self.total[self.fits & ~good], self.total[self.fits & good]
        return int(own.max() - rivals.max()) if len(rivals) and len(own) else None

    def upset(self, good: Mask, points: int) -> "Placement":
        """As it would be if every other node scored this much more."""
        total = self.total + points * (self.fits & ~good)
        return replace(self, total=total, winners=self.fits & (total == total.max()))

    def chance(self, good: Mask) -> float:
        """That the pod lands on one of these nodes; 0 if it is unpredictable or fits nowhere."""
        if self.unpredictable or not (good & self.fits).any():
            return 0.0
        if self.sample is None:
            return int((good & self.winners).sum()) / int(self.winners.sum())
        rows = self.fits.nonzero()[0]
        totals, good = self.total[rows], good[rows]
        if good.all():
            return 1.0
        at_random = chance_in_random_sample(totals, good, self.sample)
        if every_run_is_good(totals, good, self.sample):
            return at_random
        # The real sample is a run of the scheduler's node list, whose order cannot be read. A
        # pool's nodes are often neighbours in it, as they are by name, so take the worse case.
        starts = np.diff(rows, prepend=rows[-1] - len(self.fits))
        return min(at_random, chance_in_run(totals, good, self.sample, starts))
