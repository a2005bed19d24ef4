"""Label selectors, node selectors, taints and tolerations, read as Kubernetes reads them."""

import re
from collections.abc import Iterable, Mapping

from roost.domain.value import Value

Labels = Mapping[str, str]

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"

NO_SCHEDULE = "NoSchedule"
PREFER_NO_SCHEDULE = "PreferNoSchedule"
NO_EXECUTE = "NoExecute"

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


def _int64(text: str | None) -> int | None:
    if text is None or not _INTEGER.fullmatch(text):
        return None
    return int(text) if -(2**63) <= int(text) < 2**63 else None


class Requirement(Value, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether a label with this value, or an absent one, passes."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if len(self.values) == 1:
                have, bound = _int64(value), _int64(self.values[0])
                if have is None or bound is None:
                    return False
                return have > bound if self.operator == "Gt" else have < bound
        return False

    def __str__(self) -> str:
        if self.operator == "In" and len(self.values) == 1:
            return f"{self.key}={self.values[0]}"
        return f"{self.key} {self.operator} {','.join(self.values)}".rstrip()


Selector = tuple[Requirement, ...]
"""All must hold, so the empty selector matches everything. A null selector is `None`."""


def selects(selector: Selector | None, labels: Labels) -> bool:
    return selector is not None and all(r.accepts(labels.get(r.key)) for r in selector)


def equality_selector(labels: Labels) -> Selector:
    return tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items()))


class NodeTerm(Value, frozen=True):
    """One term of a node selector. An empty term matches no node."""

    labels: Selector = ()
    fields: Selector = ()

    def matches(self, name: str, labels: Labels) -> bool:
        return (
            bool(self.labels or self.fields)
            and selects(self.labels, labels)
            and selects(self.fields, {"metadata.name": name})
        )

    def __str__(self) -> str:
        return " and ".join(map(str, self.labels + self.fields))


class Taint(Value, frozen=True):
    key: str
    effect: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class Toleration(Value, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def covers(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (
                self.operator == "Exists"
                or (self.operator in ("", "Equal") and self.value == taint.value)
            )
        )


def tolerates(tolerations: Iterable[Toleration], taint: Taint) -> bool:
    return any(toleration.covers(taint) for toleration in tolerations)
