"""One scheduling cycle: filter, score, and say who wins."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from roost.domain.pods import Pod, PodShape
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.attempt import Attempt
from roost.scheduling.cluster import Cluster
from roost.scheduling.config import Profile, SchedulerConfig
from roost.scheduling.placement import Checks, Placement, refusals
from roost.scheduling.plugins.node_affinity import named_nodes
from roost.scheduling.plugins.registry import PLUGINS
from roost.scheduling.predictability import why_unpredictable
from roost.scheduling.sampling import sample_size

_LOCAL = [name for name, plugin in PLUGINS.items() if not plugin.reads_other_nodes]


class Room(NamedTuple):
    fits: Mask
    checks: Checks


class Scheduler:
    """Holds no state of its own: each answer is for the cluster as it is at the call."""

    def __init__(self, cluster: Cluster, config: SchedulerConfig) -> None:
        self._cluster = cluster
        self._config = config

    def place(
        self,
        shape: PodShape,
        *,
        uid: str = "",
        nominated_node: str | None = None,
        like: Placement | None = None,
    ) -> Placement:
        """Give a pending pod's `uid`, so that its own nomination holds no room against it.

        `like` saves work: it is this shape's placement when only terminating pods were different.
        """
        shape = shape if uid else shape.unbound
        attempt = Attempt(self._cluster, self.profile(shape), shape, self._nominees(shape, uid))
        checks = _checks(attempt, PLUGINS)
        fits = self._passing(checks)
        known = like.scores if like is not None and np.array_equal(like.fits, fits) else {}
        scores = _scores(attempt, fits, known) if fits.any() else {}
        total = sum(scores.values(), attempt.nodes.zeros())
        winners = fits & (total == total.max(initial=0))
        named = named_nodes(attempt)
        size = sample_size(len(fits) if named is None else named, attempt.profile.percentage)
        sample = size if size < np.count_nonzero(fits) else None
        nominated = attempt.nodes.row(nominated_node)
        if nominated is not None and fits[nominated]:
            winners[:], sample = False, None
            winners[nominated] = True
        unpredictable = self.unpredictable(shape)
        return Placement(unpredictable, checks, fits, scores, total, winners, sample)

    def unpredictable(self, shape: PodShape) -> str | None:
        """What `place` would give as `.unpredictable`, without the work."""
        return why_unpredictable(self._cluster, self._config, shape)

    def knows(self, shape: PodShape) -> bool:
        return self._config.profile(shape.scheduler_name) is not None

    def could_fit(self, shape: PodShape) -> Mask:
        """A cheap upper bound on `fits` that no change to *other* nodes' pods can raise.

        A node's own pods do count, so a running pod may be what fills its own node.
        """
        return self.room_for(shape).fits

    def could_not_fit(self, shape: PodShape, row: int) -> dict[str, str]:
        """Why `could_fit` leaves a node out, in the form of `Placement.refused_by`."""
        return refusals(self._local_checks(shape), row)

    def room_for(self, shape: PodShape) -> Room:
        """Both of those at once. It is good until the cluster changes."""
        checks = self._local_checks(shape)
        return Room(self._passing(checks), checks)

    def _local_checks(self, shape: PodShape) -> Checks:
        return _checks(Attempt(self._cluster, self.profile(shape), shape), _LOCAL)

    def profile(self, shape: PodShape) -> Profile:
        return self._config.profile(shape.scheduler_name) or Profile()

    def _passing(self, checks: Checks) -> Mask:
        fits = self._cluster.nodes.everywhere()
        for _, check in checks:
            fits &= check.passes
        return fits

    def _nominees(self, shape: PodShape, uid: str) -> dict[int, list[Pod]]:
        by_row: dict[int, list[Pod]] = {}
        for pod in self._cluster.nominated.values():
            row = self._cluster.nodes.row(pod.nominated_node)
            outranks = (pod.shape.priority or 0) >= (shape.priority or 0)
            if row is not None and outranks and pod.uid != uid:
                by_row.setdefault(row, []).append(pod)
        return by_row


def _checks(attempt: Attempt, plugins: Iterable[str]) -> Checks:
    return [
        (name, check)
        for name in plugins
        if (run := PLUGINS[name].filter) and name not in attempt.profile.disabled_filters
        for check in run(attempt)
    ]


def _scores(attempt: Attempt, fits: Mask, known: Mapping[str, Ints]) -> dict[str, Ints]:
    weighted = {
        weight: fits * weight for weight in {weight for _, weight in attempt.profile.scores}
    }
    scores = {}
    for name, weight in attempt.profile.scores:
        plugin = PLUGINS[name]
        if name in known and not plugin.scores_terminating_pods:
            scores[name] = known[name]
        elif plugin.score and (score := plugin.score(attempt, fits)) is not None:
            scores[name] = score * weighted[weight]
    return scores
