"""The order in which misplaced pods get their turn."""

import math
from typing import NamedTuple

from roost.domain import markers
from roost.domain.pods import PodShape
from roost.planning.search.survey import Batch
from roost.planning.strategies.base import Rank


class Urgency(NamedTuple):
    """Sorts most urgent first."""

    rank: Rank
    loss: float
    standing: tuple[float, int, bool]


def best_case(batch: Batch) -> Urgency:
    gain = max(found.gain for found in batch.found)
    return Urgency(batch.strategy.rank, loss_of(gain), standing_of(batch.found[0].pod.shape))


def loss_of(gain: float) -> float:
    return -round(float(gain), 6)


def standing_of(shape: PodShape) -> tuple[float, int, bool]:
    """Among equal gains, the pod that matters least goes first, as with descheduler."""
    priority = -math.inf if shape.priority is None else shape.priority
    return priority, shape.qos_rank, markers.PREFER_NO_EVICTION in shape.annotations
