"""The kind that carries out each type of step."""

from typing import Any

from roost.domain.operations import EvictPod, EvictReleased, ReleasePod, Step
from roost.planning.steps.base import StepKind
from roost.planning.steps.evict import Evicting
from roost.planning.steps.surge import EvictingReleased, Releasing

KINDS: dict[type[Step], StepKind[Any]] = {
    EvictPod: Evicting(),
    ReleasePod: Releasing(),
    EvictReleased: EvictingReleased(),
}
