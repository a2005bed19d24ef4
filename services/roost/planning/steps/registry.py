"""The kind that carries out each type of step."""

from typing import Any

from roost.domain.operations import EvictPod, Step
from roost.planning.steps.base import StepKind
from roost.planning.steps.evict import Evicting

KINDS: dict[type[Step], StepKind[Any]] = {EvictPod: Evicting()}
