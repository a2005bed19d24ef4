"""The parts that all kinds share: metadata, selectors and quantities."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from fractions import Fraction
from functools import lru_cache
from sys import intern
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

from roost.domain.aside import OVERFLOWING, UNCOUNTED
from roost.domain.controllers import CONTROLLERS, TEMPLATE_HASH_LABEL
from roost.domain.errors import InputError
from roost.domain.markers import GANG_ANNOTATIONS, KEPT_ANNOTATIONS, RELEASED
from roost.domain.pods import OwnerRef, Released
from roost.domain.quantities import CPU, Resources, parse_quantity, to_amount
from roost.domain.selectors import (
    LABEL_VALUE,
    NodeTerm,
    Requirement,
    Selector,
    Taint,
    equality_selector,
)

MIRROR = "kubernetes.io/config.mirror"
CONFIG_SOURCE = "kubernetes.io/config.source"
REVISION = "deployment.kubernetes.io/revision"
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
BETA_STORAGE_CLASS = "volume.beta.kubernetes.io/storage-class"
_READ_ANNOTATIONS = sorted(
    KEPT_ANNOTATIONS
    | {RELEASED}
    | GANG_ANNOTATIONS
    | {MIRROR, CONFIG_SOURCE, REVISION, BIND_COMPLETED, BETA_STORAGE_CLASS}
)

_VAST = Fraction(2**63)
_OUTSIZED = re.compile(r"\+?(\d++\.?+\d*+(?:[eE][+-]?\d++)?+)([numkMGTPE]|[KMGTPE]i)?", re.ASCII)
"""The API server takes any number of digits, in the exponent too."""
_VANISHING = re.compile(r"\d{1,3}[eE]\+?([3-9]\d|[1-9]\d{2,5})", re.ASCII)
_LONGEST_MARK = 2000

Time = Annotated[datetime, msgspec.Meta(tz=True)]
Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Quantities = dict[str, str | int | float]
Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
Exact = dict[str, Fraction]


class Part(msgspec.Struct, rename="camel", omit_defaults=True, frozen=True, gc=False):
    """A piece of a manifest. Fields that it does not declare are skipped, not stored."""


class Present(Part, frozen=True):
    """A mapping of which only the presence matters."""


if TYPE_CHECKING:

    class Annotations(Part, frozen=True): ...

else:
    Annotations = msgspec.defstruct(
        "Annotations",
        [
            (f"a{number}", str | None, msgspec.field(default=None, name=key))
            for number, key in enumerate(_READ_ANNOTATIONS)
        ],
        bases=(Part,),
        module=__name__,
    )


class OwnerReference(Part, frozen=True):
    kind: str
    name: str
    uid: str = ""
    api_version: str = ""
    controller: bool = False


class Metadata(Part, frozen=True):
    name: Annotated[str, msgspec.Meta(min_length=1)]
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: Count = 0
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    labels: dict[str, str] = {}
    annotations: Annotations | None = None
    owner_references: tuple[OwnerReference, ...] = ()

    @property
    def home(self) -> str:
        return intern(self.namespace or "default")

    @property
    def stored(self) -> bool:
        """It has been through an API server, so a missing status is not an omission."""
        return bool(self.resource_version)

    @property
    def deleting(self) -> bool:
        return self.deletion_timestamp is not None

    @property
    def read_annotations(self) -> dict[str, str]:
        return msgspec.to_builtins(self.annotations) if self.annotations else {}

    @property
    def kept_annotations(self) -> dict[str, str]:
        return {k: v for k, v in self.read_annotations.items() if k in KEPT_ANNOTATIONS}

    @property
    def released(self) -> Released | None:
        """A pod whose label is back is released no more, whatever its annotation says."""
        if self.annotations is None or TEMPLATE_HASH_LABEL in self.labels:
            return None
        text = self.read_annotations.get(RELEASED)
        return None if text is None else _release_in(text)

    def uid_as(self, kind: str) -> str:
        return self.uid or _made_up_uid(kind, self.home, self.name)

    def owners(self) -> tuple[OwnerRef | None, tuple[OwnerRef, ...]]:
        """The controller, and the other owners."""
        first = next((ref for ref in self.owner_references if ref.controller), None)
        others = tuple(self._owner(ref) for ref in self.owner_references if ref is not first)
        return (self._owner(first) if first else None), others

    def _owner(self, ref: OwnerReference) -> OwnerRef:
        usual = CONTROLLERS[ref.kind].group if ref.kind in CONTROLLERS else ""
        group = group_of(ref.api_version) if ref.api_version else usual
        uid = ref.uid or _made_up_uid(ref.kind, self.home, ref.name)
        return OwnerRef(intern(ref.kind), ref.name, uid, intern(group))


class Manifest(Part, frozen=True):
    metadata: Metadata


class Condition(Part, frozen=True):
    type: str
    status: str = ""
    reason: str = ""
    last_transition_time: Time | None = None


class Expression(Part, frozen=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()


class LabelSelector(Part, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Expression, ...] = ()


class NodeSelectorTerm(Part, frozen=True):
    match_expressions: tuple[Expression, ...] = ()
    match_fields: tuple[Expression, ...] = ()


class NodeSelector(Part, frozen=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class TaintSpec(Part, frozen=True):
    key: str
    effect: Effect
    value: str = ""


def _release_in(text: str) -> Released | None:
    """A pod's owner can write the annotation too. None for what roost would never write."""
    try:
        mark = msgspec.json.decode(text[:_LONGEST_MARK], type=Released)
    except (msgspec.DecodeError, RecursionError):
        return None
    ref = mark.controller
    plausible = (
        (ref.kind, ref.group) == ("ReplicaSet", "apps")
        and all(0 < len(each) <= 253 and each.isprintable() for each in (ref.name, ref.uid))
        and mark.move.isprintable()
        and LABEL_VALUE.fullmatch(mark.template_hash)
        and 0 <= mark.until < 2**33
    )
    return mark if plausible else None


def _made_up_uid(kind: str, namespace: str, name: str) -> str:
    return f"{kind}:{namespace}:{name}"


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def seconds(time: datetime | None) -> int:
    return int(time.timestamp()) if time else 0


def interned(labels: Mapping[str, str]) -> dict[str, str]:
    return {intern(key): intern(value) for key, value in labels.items()}


def requirements(expressions: Iterable[Expression]) -> Selector:
    return tuple(Requirement(intern(e.key), e.operator, e.values) for e in expressions)


def selector(source: LabelSelector | None) -> Selector | None:
    if source is None:
        return None
    return equality_selector(interned(source.match_labels)) + requirements(source.match_expressions)


def node_term(term: NodeSelectorTerm) -> NodeTerm:
    return NodeTerm(requirements(term.match_expressions), requirements(term.match_fields))


def node_terms(source: NodeSelector | None) -> tuple[NodeTerm, ...] | None:
    return None if source is None else tuple(map(node_term, source.node_selector_terms))


def taints(specs: Iterable[TaintSpec]) -> tuple[Taint, ...]:
    return tuple(Taint(intern(spec.key), spec.effect, spec.value) for spec in specs)


def exact(quantities: Quantities) -> Exact:
    texts = ((name, str(value)) for name, value in quantities.items())
    return {
        intern(name): (_short_quantity if len(text) < 100 else _stored_quantity)(name, text)
        for name, text in texts
    }


def _stored_quantity(name: str, text: str) -> Fraction:
    """The API server rounds up to a thousandth."""
    try:
        quantity = min(parse_quantity(text), _VAST)
    except InputError as error:
        if not (outsized := _OUTSIZED.fullmatch(text)):
            raise InputError(f"{name[:80]}: {error}") from None
        scale = parse_quantity(f"1{outsized[2] or ''}")
        quantity = min(Fraction(min(float(outsized[1]), 1e40)) * scale, _VAST)
    if quantity < 0:
        raise InputError(f"{name[:80]}: {text!r} is negative; write zero or more")
    return Fraction(math.ceil(quantity * 1000), 1000)


_short_quantity = lru_cache(maxsize=4096)(_stored_quantity)


def requested(quantities: Quantities) -> Exact:
    """A pod's. Of an absurd one, only what the scheduler would make of it is kept."""
    found = exact(quantities)
    for name, quantity in found.items():
        unit = 1000 if name == CPU else 1
        if quantity * unit >= UNCOUNTED // 2:
            vanishes = _VANISHING.fullmatch(str(quantities[name]))
            found[name] = Fraction(UNCOUNTED if vanishes else OVERFLOWING, unit)
    return found


def amounts(quantities: Exact) -> Resources:
    return {name: to_amount(name, quantity) for name, quantity in quantities.items()}
