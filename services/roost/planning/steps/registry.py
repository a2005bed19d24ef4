"""The kind that carries out each type of step."""

from typing import Any

from roost.domain.operations import (
    EvictPod,
    EvictReleased,
    MarkNodes,
    ReleasePod,
    Step,
    UnmarkNodes,
    VacateNodes,
)
from roost.planning.steps.base import StepKind
from roost.planning.steps.evict import Evicting
from roost.planning.steps.marks import Lifting, Setting
from roost.planning.steps.surge import EvictingReleased, Releasing
from roost.planning.steps.vacate import Vacating

KINDS: dict[type[Step], StepKind[Any]] = {
    EvictPod: Evicting(),
    ReleasePod: Releasing(),
    EvictReleased: EvictingReleased(),
    MarkNodes: Setting(),
    VacateNodes: Vacating(),
    UnmarkNodes: Lifting(),
}
