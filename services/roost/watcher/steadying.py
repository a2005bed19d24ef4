"""Turns noisy measurements into facts that change only when the usage really has."""

from collections.abc import Mapping

from msgspec.structs import replace

from roost.domain.facts import Fact, NodeUsage, PodUsage, QueryResult
from roost.domain.quantities import CPU, MEMORY

_OLD_WEIGHT = 0.9
_NODE_STEP = 0.02
_POD_STEP = 0.1
_SMALLEST_STEP = {CPU: 10, MEMORY: 16 * 2**20}
_PERCENT_STEP = 2


class Steadier:
    def __init__(self) -> None:
        self.facts: dict[str, Fact] = {}
        self._averages: dict[str, dict[str, float]] = {}

    def take(self, samples: list[Fact]) -> None:
        """Replace `facts`, keeping the very same object wherever nothing has moved by a step."""
        self.facts = {sample.key: self._steadied(sample) for sample in samples}
        self._averages = {key: self._averages[key] for key in self._averages.keys() & self.facts}

    def _steadied(self, sample: Fact) -> Fact:
        if isinstance(sample, NodeUsage):
            sample = self._smoothed(sample)
        match self.facts.get(sample.key), sample:
            case NodeUsage() as old, NodeUsage(usage=usage) if _near(old.usage, usage, _NODE_STEP):
                return old
            case PodUsage() as old, PodUsage(usage=usage) if _near(old.usage, usage, _POD_STEP):
                return old
            case QueryResult() as old, QueryResult(name, percent):
                held = {
                    node: old.percent[node]
                    for node in percent.keys() & old.percent
                    if abs(percent[node] - old.percent[node]) < _PERCENT_STEP
                }
                return old if percent | held == old.percent else QueryResult(name, percent | held)
        return sample

    def _smoothed(self, sample: NodeUsage) -> NodeUsage:
        before = self._averages.get(sample.name, sample.usage)
        average = self._averages[sample.name] = {
            name: before[name] * _OLD_WEIGHT + amount * (1 - _OLD_WEIGHT)
            for name, amount in sample.usage.items()
        }
        return replace(sample, usage={name: round(amount) for name, amount in average.items()})


def _near(old: Mapping[str, int], new: Mapping[str, int], step: float) -> bool:
    return all(
        abs(new[name] - amount) < max(amount * step, _SMALLEST_STEP[name])
        for name, amount in old.items()
    )
