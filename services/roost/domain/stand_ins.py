"""Bounds on one fact, and the small fact that stands in for an object beyond them.

A stand-in keeps every field that is within bounds, so that the worst is assumed only of the rest:
`roost.safety.doubts` says what that is. Where it can, it also says "hold" in the terms of release
0.1.0, whose hub does not see the mark.
"""

import string
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import asdict, astuple, replace

from roost.domain import markers
from roost.domain.aside import (
    EXTENDED_REQUESTS,
    OVERFLOW,
    OVERFLOWING,
    REQUESTS,
    UNCOUNTED,
    Aside,
    request_of,
)
from roost.domain.facts import (
    Fact,
    Named,
    Namespace,
    PersistentVolumeClaim,
    PodDisruptionBudget,
    ResourceQuota,
    Service,
)
from roost.domain.owners import Owner
from roost.domain.pods import OwnerRef, Pod, PodShape, PodTerm, shared
from roost.domain.quantities import CPU, MEMORY, PODS
from roost.domain.selectors import Selector

MOST_BYTES = 64 * 2**10
"""Of a fact that a namespace's user can write."""
MOST_BYTES_OF_A_CLUSTERS_OWN = 800_000
"""Of a node, a volume or the like. It must fit a message."""
MOST_ENTRIES = 1000
"""In one field, counting every key at any depth."""
MOST_COSTLY_ENTRIES = 300
MOST_TERMS = 20
"""Of one kind of rule about other pods."""
ANYWHERE = ""
"""As a topology key: all nodes are one domain."""

_TERMS = (
    *("required_affinity", "required_anti_affinity", "spread"),
    *("preferred_affinity", "preferred_anti_affinity"),
)
_COSTLY = frozenset({*_TERMS, "requests", "limits", "images", "init_images"})
"""Each entry costs a pass over the nodes or over other pods."""
_PLAIN_BYTES = 8 * 2**10
_MOST_NAME = 253
_MOST_REFERENCE_BYTES = 660
_MOST_WHY = 300
_KEPT = 16
_KEPT_NAME = 100
_PLAIN = frozenset(f"{string.ascii_letters}{string.digits}.:-")
_MOST_KEPT_BYTES = 400
_HOLD = {markers.HOLD: "set-aside"}
_REACHING = ("labels", "host_ports", "claims", "ephemeral_claims", "inline_disks")
_REPELS_ALL = (PodTerm(ANYWHERE, (), namespace_selector=()),)
_SCORED: dict[str, Any] = {
    "scored_requests": {},
    "own_scored_requests": None,
    "legacy_scored_requests": None,
}
_TITLES = {
    "required_nodes": "node affinity",
    "preferred_nodes": "preferred node affinity",
    "health": "status",
    "room": "list of limits",
    "required_anti_affinity": "required anti-affinity",
    "preferred_anti_affinity": "preferred anti-affinity",
    **{name: f"list of {name}" for name in ("annotations", "labels", "requests", "limits")},
    **{name: f"list of {name}" for name in ("tolerations", "images", "claims", "gates", "taints")},
    "host_ports": "list of host ports",
    "other_owners": "list of owners",
}

_terms_of = attrgetter(*_TERMS)
_encode = msgspec.json.Encoder().encode


def bounded(fact: Fact) -> Fact:
    """The very same fact, if it is within bounds."""
    encoded = _encode(fact)
    plain = len(encoded) <= _PLAIN_BYTES and encoded.count(b'":') <= MOST_COSTLY_ENTRIES
    return fact if plain and not _has_outsized_value(fact) else stand_in(fact)


def bounded_shape(shape: PodShape, unread: Aside | None = None) -> PodShape:
    pod = Pod("", "", shape)
    found = stand_in(pod, unread) if unread else bounded(pod)
    assert isinstance(found, Pod)
    return found.shape


def stand_in(fact: Fact, unread: Aside | None = None, most_bytes: int = MOST_BYTES) -> Fact:
    """`unread` names the fields that the fact was made without."""
    fields = _fields(fact)
    cuts = _oversized(fact, fields, most_bytes)
    causes = [unread.why] if unread else []
    causes += [f"its {_TITLES.get(n, n.replace('_', ' '))} {why}" for n, why in cuts.items()]
    unknown = [*(unread.unknown if unread else ()), *cuts]
    changes = {name: _cut_down(fact, name, fields[name]) for name in cuts}
    if isinstance(fact, Pod):
        requests = changes.get(REQUESTS, fact.shape.requests)
        if REQUESTS in cuts:
            unknown[unknown.index(REQUESTS)] = EXTENDED_REQUESTS if requests else REQUESTS
        if vast := [name for name, n in requests.items() if UNCOUNTED <= n < OVERFLOWING]:
            causes.append(f"it requests more {vast[0]} than can be counted")
            unknown += map(request_of, vast) if len(vast) <= _KEPT else [REQUESTS]
            changes[REQUESTS] = {name: n for name, n in requests.items() if name not in vast}
        if name := _overflowing(fact.shape):
            causes.append(f"it requests so much {name} that the scheduler's scores may overflow")
            unknown.append(OVERFLOW)
    if not causes:
        return fact
    earlier = (fact.aside,) if fact.aside and "aside" not in cuts else ()
    why = "; ".join([*(each.why for each in earlier), *causes])[:_MOST_WHY]
    unknown += [name for each in earlier for name in each.unknown]
    return _marked(fact, changes, Aside(why, tuple(sorted(set(unknown)))))


def misleads_an_old_hub(fact: Fact) -> bool:
    """A hub that does not see the mark could take the fact for better than its object is."""
    if (aside := fact.aside) is None:
        return False
    if isinstance(fact, Pod):
        placed = bool(fact.node or fact.nominated_node) and not fact.finished
        requests = any(name.endswith(("request", REQUESTS)) for name in aside.unknown)
        return placed and (requests or aside.lacks(*_REACHING, "required_anti_affinity"))
    if isinstance(fact, Namespace | PersistentVolumeClaim):
        return aside.lacks("labels", "volume")
    if isinstance(fact, Service):
        return not fact.selector
    return not isinstance(fact, Owner | PodDisruptionBudget | ResourceQuota)


def _has_outsized_value(fact: Fact) -> bool:
    if isinstance(fact, Pod):
        vast = max(fact.shape.requests.values(), default=0) >= UNCOUNTED
        many = max(map(len, _terms_of(fact.shape))) > MOST_TERMS
        return vast or many or _is_long(fact.shape.controller)
    return isinstance(fact, Owner) and _is_long(fact.controller)


def _overflowing(shape: PodShape) -> str | None:
    """Of the resources that every pod is scored by. None once that has been noted."""
    if shape.aside and shape.aside.lacks(OVERFLOW):
        return None
    return next(
        (name for name in (CPU, MEMORY) if shape.requests.get(name, 0) >= OVERFLOWING), None
    )


def _is_long(ref: OwnerRef | None) -> bool:
    """The API server takes any text there, and it names the workload in indexes and the ledger."""
    if ref is None:
        return False
    return max(map(len, astuple(ref))) > _MOST_NAME or len(_encode(ref)) > _MOST_REFERENCE_BYTES


def _fields(fact: Fact) -> dict[str, Any]:
    """A pod's are its own and its shape's."""
    fields = asdict(fact)
    return asdict(fields.pop("shape")) | fields if isinstance(fact, Pod) else fields


def _oversized(fact: Fact, fields: dict[str, Any], most_bytes: int) -> dict[str, str]:
    """The fields that must go, each with the end of a sentence that says why."""
    clusters_own = isinstance(fact, Named) and not isinstance(fact, Namespace)
    encoded = {name: _encode(value) for name, value in fields.items() if value}
    cuts = {}
    for name, text in () if clusters_own else encoded.items():
        value = fields[name]
        most = MOST_COSTLY_ENTRIES if name in _COSTLY else MOST_ENTRIES
        entries = max(text.count(b'":'), len(value) if isinstance(value, tuple) else 0)
        if name in _TERMS and len(value) > MOST_TERMS:
            cuts[name] = f"has {len(value):,} terms, and roost reads {MOST_TERMS}"
        elif entries > most and not isinstance(value, str):
            cuts[name] = f"has {entries:,} entries, and roost reads {most:,}"
        elif isinstance(value, OwnerRef) and _is_long(value):
            cuts[name] = "has too long a name"
    most = MOST_BYTES_OF_A_CLUSTERS_OWN if clusters_own else most_bytes
    sizes = sorted((len(text), name) for name, text in encoded.items() if name not in cuts)
    while sum(size for size, _ in sizes) > most:
        size, name = sizes.pop()
        cuts[name] = f"takes {size:,} bytes, and roost reads {most:,} of one object"
    return cuts


def _cut_down(fact: Fact, name: str, value: Any) -> Any:
    if isinstance(value, str):
        return value[:_MOST_NAME]
    if isinstance(value, OwnerRef):
        plain = ("".join(filter(_PLAIN.__contains__, t[:_MOST_NAME])) for t in astuple(value))
        return OwnerRef(*(text[:_KEPT_NAME] for text in plain))
    if name == "selector":
        return _widened(value)
    if name == REQUESTS:
        native = {resource: amount for resource, amount in value.items() if "/" not in resource}
        return native if len(_encode(native)) <= _MOST_KEPT_BYTES else {}
    if name == "health":
        phase = value.phase[:_MOST_NAME]
        return replace(value, phase=phase, reason="", conditions=(), containers=())
    holder = fact.shape if isinstance(fact, Pod) and name in PodShape.__struct_fields__ else fact
    [field] = (each for each in msgspec.structs.fields(holder) if each.name == name)
    return field.default if field.default is not msgspec.NODEFAULT else type(value)()


def _widened(selector: Selector | None) -> Selector:
    """Every requirement must hold, so a few of them select all that the whole does, and more."""
    few = (selector or ())[: 4 * _KEPT]
    return tuple(each for each in few if len(_encode(each)) <= _MOST_KEPT_BYTES)[:_KEPT]


def _marked(fact: Fact, changes: dict[str, Any], aside: Aside) -> Fact:
    if isinstance(fact, Pod):
        return _marked_pod(fact, changes, aside)
    fact = replace(fact, **changes | {"aside": aside})
    match fact:
        case Owner():
            return replace(fact, annotations=_HOLD, observed=False)
        case Namespace():
            return replace(fact, annotations=_HOLD)
        case PodDisruptionBudget():
            selector = (fact.selector or ()) if aside.lacks("selector") else fact.selector
            return PodDisruptionBudget(fact.namespace, fact.name, selector, aside=aside)
        case Service() if aside.lacks("selector"):
            return replace(fact, selector=fact.selector or ())
        case ResourceQuota():
            return replace(fact, room={PODS: -1}, scopes=())
        case PersistentVolumeClaim():
            return replace(fact, bound=False)
    return fact


def _marked_pod(pod: Pod, changes: dict[str, Any], aside: Aside) -> Pod:
    own = {name: changes.pop(name) for name in Pod.__struct_fields__ if name in changes}
    changes |= {"aside": aside, "annotations": _HOLD}
    if max(pod.shape.scored_requests.values(), default=0) >= UNCOUNTED:
        changes |= _SCORED
    if "required_anti_affinity" in changes:
        changes["repels"] = _repelling(pod.shape.required_anti_affinity, pod.namespace)
    elif aside.lacks("required_anti_affinity", "repels"):
        changes["repels"] = changes.get("repels", pod.shape.repels) or _REPELS_ALL
    return replace(pod, **own, shape=shared(replace(pod.shape, **changes)))


def _repelling(terms: Sequence[PodTerm], home: str) -> tuple[PodTerm, ...]:
    """A few small terms that repel all that these do, and reach no further in kind."""
    by_key: dict[str, list[PodTerm]] = {}
    for term in terms:
        by_key.setdefault(term.topology_key, []).append(term)
    if len(by_key) > _KEPT // 4 or max(map(len, by_key)) > _MOST_KEPT_BYTES:
        by_key = {ANYWHERE: list(terms)}
    return tuple(_merged(key, alike, home) for key, alike in sorted(by_key.items()))


def _merged(key: str, terms: Sequence[PodTerm], home: str) -> PodTerm:
    selector = _common(term.selector for term in terms)[: _KEPT // 4]
    if any(term.namespace_selector is not None for term in terms):
        named = any(term.namespaces or term.namespace_selector is None for term in terms)
        wide = () if named else _common(term.namespace_selector for term in terms)[: _KEPT // 4]
        return PodTerm(key, selector, namespace_selector=wide)
    namespaces = sorted({name for term in terms for name in term.namespaces or (home,)})
    if len(_encode(namespaces)) > _MOST_KEPT_BYTES:
        return PodTerm(key, selector, namespace_selector=())
    return PodTerm(key, selector, tuple(namespaces))


def _common(selectors: Iterable[Selector | None]) -> Selector:
    """A null selector matches nothing, so it widens nothing."""
    first, *others = [each for each in selectors if each is not None] or [()]
    kept = _widened(first)
    for other in map(frozenset, others):
        kept = tuple(each for each in kept if each in other)
    return kept
