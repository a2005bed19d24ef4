"""Label selectors, node selectors, taints and tolerations, read as Kubernetes reads them."""

import re
from collections.abc import Iterable, Mapping

from roost.domain.value import Value

Labels = Mapping[str, str]

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
BINDING_LABELS = frozenset(
    {ZONE, "topology.kubernetes.io/region", "topology.k8s.io/zone", "topology.k8s.io/region"}
)
"""A pod gets these from its node as it is bound: by default from 1.35, and as `k8s.io` in alpha."""

NO_SCHEDULE = "NoSchedule"
PREFER_NO_SCHEDULE = "PreferNoSchedule"
NO_EXECUTE = "NoExecute"

LABEL_VALUE = re.compile(r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", re.ASCII)
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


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

    @property
    def is_valid(self) -> bool:
        if self.operator in ("Gt", "Lt"):
            return len(self.values) == 1 and _int64(self.values[0]) is not None
        return self.operator in (("In", "NotIn") if self.values else ("Exists", "DoesNotExist"))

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

    def __str__(self) -> str:
        return " and ".join(map(str, self.labels + self.fields))


def before_binding(
    labels: dict[str, str], node_selector: Selector, terms: tuple[NodeTerm, ...] | None
) -> dict[str, str]:
    """A pod's labels without its node's. Where it is pinned to the value, that may be its own."""

    def pinned(key: str) -> bool:
        only = Requirement(key, "In", (labels[key],))
        return all(only in node_selector + term.labels for term in terms or [NodeTerm()])

    copied = {key for key in BINDING_LABELS if key in labels and not pinned(key)}
    return {key: value for key, value in labels.items() if key not in copied} if copied else labels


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
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            # Unlike a node selector, it takes no plus sign and no leading zero.
            plain = all(map(_PLAIN_INTEGER.fullmatch, (self.value, taint.value)))
            return plain and Requirement("", self.operator, (self.value,)).accepts(taint.value)
        return self.operator == "Exists" or (
            self.operator in ("", "Equal") and self.value == taint.value
        )


def tolerates(tolerations: Iterable[Toleration], taint: Taint) -> bool:
    return any(toleration.covers(taint) for toleration in tolerations)
