"""One installation of a chart: its layers of values, and those that the file only points to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from roost.domain.errors import InputError
from roost.policy.documents import read_documents
from roost.policy.helm.chart import (
    POLICY,
    READ_KEYS,
    are_chart_values,
    has_profiles,
    policy_of_values,
)
from roost.policy.helm.values import Values, merged, with_set
from roost.policy.model import Policy
from roost.policy.placeholders import path_below, placeholder_in
from roost.policy.schema import FieldError, at

_CHART = re.compile(r"(.*/)?descheduler(-helm-chart|-chart)?(-v?\d.*\.tgz|[:@][^/]*)?/?")
_ELSEWHERE = re.compile(r"(?i)values?_?(from|files?)")
_MOST_PARAMETERS = 1000

_T = TypeVar("_T", dict[Any, Any], list[Any], str)


def part(holder: object, key: str, kind: type[_T]) -> _T:
    """Empty if it is left out. To pass over one of another type would lose values."""
    value = holder.get(key) if isinstance(holder, dict) else None
    if value is None:
        return kind()
    if not isinstance(value, kind):
        wanted = {dict: "a mapping", list: "a list", str: "text"}[kind]
        raise InputError(placeholder_in(value, key) or f"{key}: must be {wanted}; correct it")
    return value


def shown(name: object) -> str:
    return repr(str(name)[:80])


def is_the_chart(name: object) -> bool:
    return isinstance(name, str) and _CHART.fullmatch(name[-300:]) is not None


def concerns_us(chart: object, settings: object) -> bool:
    return is_the_chart(chart) or POLICY in str(settings)


def may_matter(parameter: object) -> bool:
    return any(key in str(parameter) for key in READ_KEYS) or parameter == "descheduler"


def elsewhere(key: str, what: str) -> FieldError:
    return FieldError(
        key,
        f"takes values from {what}, which this file does not hold; "
        "give those values, or the ConfigMap that the chart renders",
    )


@dataclass
class Release:
    chart: object = None
    version: object = None
    is_published: bool = True
    """False for a chart in a repository of the user's, whose own values.yaml may be anything."""
    values: Values = field(default_factory=dict)
    _parameters: int = 0

    def add(self, key: str, layer: object) -> None:
        """A layer over those so far: a mapping, or the text of one."""
        with at(key):
            for each in read_documents(layer.encode()) if isinstance(layer, str) else [layer]:
                if each is not None and not isinstance(each, dict):
                    raise InputError(placeholder_in(each) or "must be a mapping of values")
                self.values = merged(self.values, each or {})

    def set(self, name: object, value: object) -> None:
        self._parameters += 1
        if self._parameters > _MOST_PARAMETERS:
            raise InputError(f"has more than {_MOST_PARAMETERS:,} parameters; use values instead")
        self.values = with_set(self.values, str(name), value)

    def policy(self, notes: list[str]) -> Policy:
        nested = [] if are_chart_values(self.values) else list(values_within(self.values))
        if len(nested) > 1:
            raise InputError(f"holds {len(nested)} policies; keep one")
        path, values = nested[0] if nested else ("", self.values)
        is_known = self.is_published and is_the_chart(self.chart) and not nested
        if not is_known:
            beneath = f"the chart {shown(self.chart)}" if self.chart else "what this file patches"
            if not has_profiles(values):
                raise elsewhere("", beneath)
            notes.append(f"Any values that come from {beneath} are not seen.")
        with at(path):
            return policy_of_values(values, str(self.version) if is_known else "", notes)


def values_within(value: object, path: str = "") -> Iterator[tuple[str, Values]]:
    """The chart's values and their path, be they a whole file or a part of an umbrella's."""
    if isinstance(value, list):
        for index, each in enumerate(value):
            yield from values_within(each, f"{path}[{index}]")
    elif isinstance(value, dict) and are_chart_values(value):
        yield path, value
    elif isinstance(value, dict):
        for key, each in value.items():
            inner = path_below(path, key)
            found = list(values_within(each, inner))
            if not found and key == "descheduler" and _runs_a_workload(each):
                found = [(inner, each)]
            if found and (more := next((k for k in value if _points_away(k, value[k])), None)):
                raise elsewhere(f"{path}.{more}".lstrip("."), "somewhere else too")
            yield from found


def _runs_a_workload(values: object) -> bool:
    return isinstance(values, dict) and (
        values.get("kind") in ("CronJob", "Deployment") or "schedule" in values
    )


def _points_away(key: object, value: object) -> bool:
    return bool(value) and _ELSEWHERE.fullmatch(str(key)) is not None
