"""The chance of a good landing when the scheduler scores only some of the feasible nodes."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from roost.scheduling.arrays import Ints, Mask, frozen

_MIN_SAMPLE = 100


def sample_size(node_count: int, percentage: int) -> int:
    """How many feasible nodes the scheduler finds before it stops looking."""
    if node_count < _MIN_SAMPLE:
        return node_count
    percentage = percentage or max(5, 50 - node_count // 125)
    return max(_MIN_SAMPLE, node_count * percentage // 100)


def chance_in_random_sample(totals: Ints, good: Mask, size: int) -> float:
    """`totals` and `good` cover the feasible nodes, of which any `size` may be scored."""
    feasible = len(totals)
    below_best = totals.max() - totals
    if below_best.max() > feasible:
        below_best = np.unique(below_best, return_inverse=True)[1]
    tied = np.bincount(below_best)
    good_share = np.bincount(below_best, weights=good) / np.maximum(tied, 1)
    all_missed, through = _all_missed(feasible, size), np.cumsum(tied)
    return _sum((all_missed[through - tied] - all_missed[through]) * good_share)


@lru_cache(maxsize=16)
def _all_missed(feasible: int, size: int) -> NDArray[np.float64]:
    """At m, the chance that the sample holds none of the best m nodes."""
    left = np.arange(feasible, 0, -1)
    return frozen(np.concatenate(([1.0], np.cumprod(np.maximum(left - size, 0) / left))))


def every_run_is_good(totals: Ints, good: Mask, size: int) -> bool:
    """A quick sufficient test: each run holds a node that beats every node that is not good."""
    sure = (totals > (totals * ~good).max()).nonzero()[0]
    if len(sure) == 0:
        return False
    around_the_end = sure[0] + len(totals) - sure[-1]
    return bool((sure[1:] - sure[:-1]).max(initial=around_the_end) <= size)


def chance_in_run(totals: Ints, good: Mask, size: int, starts: Ints) -> float:
    """The same for `size` neighbours in a ring. `starts` counts the ways to begin at each."""
    feasible = len(totals)
    ring = np.concatenate((totals, totals[: size - 1]))
    best, width = ring, 1
    while width < size:
        step = min(width, size - width)
        best, width = np.maximum(best[:-step], best[step:]), width + step
    # Ordered by total and then by position, the nodes that tie for a run's best are adjacent.
    keys = ring * len(ring) + np.arange(len(ring))
    first = best * len(ring) + np.arange(feasible)

    def tied_among(candidates: Ints) -> Ints:
        ordered = np.sort(candidates)
        return np.searchsorted(ordered, first + size) - np.searchsorted(ordered, first)

    good_ring = np.concatenate((good, good[: size - 1]))
    return _sum(starts * tied_among(keys[good_ring]) / tied_among(keys)) / int(starts.sum())


def _sum(values: NDArray[np.floating]) -> float:
    # Left to right: `sum` may group terms by processor, and a replay must get the same bits.
    return float(np.cumsum(values)[-1])
