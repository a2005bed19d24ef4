"""Pods grouped by shape, and the indexes that find groups without a scan."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from enum import StrEnum
from itertools import count
from typing import NamedTuple

import numpy as np

from roost.domain.owners import Owner
from roost.domain.pods import Pod, PodShape, PodTerm
from roost.domain.selectors import Labels, Selector, selects
from roost.scheduling.arrays import Ints
from roost.scheduling.containers import Buckets, Cache, SelectorIndex
from roost.scheduling.nodes import NodeTable

_FEW = 4
_MOST_LABELS = 1000


class Group:
    """Every pod of one shape, by UID and in no order: unbound and finished ones too."""

    __slots__ = ("_rows", "pods", "shape", "version")

    def __init__(self, shape: PodShape) -> None:
        self.shape = shape
        self.pods: dict[str, Pod] = {}
        self.version = 0
        """Changes with any of its pods. Never reused in a cluster, so it can key a cache."""
        self._rows: tuple[int, int, Ints, int] | None = None

    def rows(self, nodes: NodeTable, *, terminating: bool = True) -> Ints:
        """The row of each unfinished pod that is on a known node, in no order."""
        if self._rows is None or self._rows[:2] != (self.version, nodes.layout):
            row_of = nodes.rows
            staying: list[int] = []
            leaving: list[int] = []
            for pod in self.pods.values():
                if pod.node and pod.node in row_of and not pod.finished:
                    (staying if pod.deleted is None else leaving).append(row_of[pod.node])
            rows = np.array(staying + leaving, np.int64)
            self._rows = self.version, nodes.layout, rows, len(staying)
        return self._rows[2] if terminating else self._rows[2][: self._rows[3]]


Groups = tuple[Group, ...]


class TermKind(StrEnum):
    """The values are fields of `PodShape`."""

    REQUIRED_AFFINITY = "required_affinity"
    REQUIRED_ANTI_AFFINITY = "required_anti_affinity"
    PREFERRED_AFFINITY = "preferred_affinity"
    PREFERRED_ANTI_AFFINITY = "preferred_anti_affinity"


class HeldTerm(NamedTuple):
    group: Group
    kind: TermKind
    term: PodTerm


def terms_of(shape: PodShape) -> Iterator[tuple[TermKind, PodTerm]]:
    return ((kind, term) for kind in TermKind for term in getattr(shape, kind))


def family_key(shape: PodShape) -> str:
    return controlled_family(shape.controller.uid) if shape.controller else shape.key


def controlled_family(uid: str) -> str:
    """A pod can name any text as its owner's UID, but no shape's key starts like this."""
    return f"/{uid}"


def _scope(term: PodTerm, holder: PodShape) -> tuple[str, ...] | None:
    """The namespaces that a term covers, or None where their labels decide."""
    return (term.namespaces or (holder.namespace,)) if term.namespace_selector is None else None


def _filed_under(term: PodTerm, holder: PodShape) -> tuple[str | None, ...]:
    """A term is filed once for each namespace and value, so a long list counts as any."""
    scope = _scope(term, holder)
    return scope if scope and len(scope) <= _FEW else (None,)


def _uses(shape: PodShape) -> Iterator[Hashable]:
    yield from (("port", port.protocol, port.port) for port in shape.host_ports)
    yield from (("disk", disk.type, disk.id) for disk in shape.inline_disks)
    yield from (("claim", shape.namespace, claim) for claim in shape.claims)
    yield from (("unknown", field) for field in (shape.aside.unknown if shape.aside else ()))


class GroupIndex:
    """Every look-up answers in the order of shape keys."""

    def __init__(
        self, namespace_labels: Callable[[str], Labels], owner: Callable[[str], Owner | None]
    ) -> None:
        self.groups: dict[str, Group] = {}
        self._namespace_labels, self._owner = namespace_labels, owner
        self._versions = count(1)
        self._by_namespace: Buckets[str, Group] = Buckets()
        self._by_controller: Buckets[str, Group] = Buckets()
        self._by_use: Buckets[Hashable, Group] = Buckets()
        # Only the label keys that some selector has asked about.
        self._by_label: dict[str, Buckets[str, Group]] = {}
        self._term_holders: SelectorIndex[Group] = SelectorIndex()
        self._spread_holders: SelectorIndex[Group] = SelectorIndex()
        self._matches: Cache[Hashable, Groups] = Cache(4096)
        self._held_terms: Cache[str, tuple[HeldTerm, ...]] = Cache(4096)

    def add(self, pod: Pod) -> None:
        group = self.groups.get(pod.shape.key)
        if group is None:
            group = self.groups[pod.shape.key] = Group(pod.shape)
            self._index(group)
        group.pods[pod.uid] = pod
        group.version = next(self._versions)

    def discard(self, pod: Pod) -> None:
        group = self.groups[pod.shape.key]
        del group.pods[pod.uid]
        group.version = next(self._versions)
        if not group.pods:
            del self.groups[pod.shape.key]
            self._unindex(group.shape)

    def forget_matches(self) -> None:
        self._matches.clear()
        self._held_terms.clear()

    def controlled_by(self, uid: str) -> list[Group]:
        """Without pods of other namespaces, which can name any owner."""
        groups = self._by_controller.in_order(uid)
        if len(groups) > 1 and (owner := self._owner(uid)):
            return [group for group in groups if group.shape.namespace == owner.namespace]
        return groups

    def lacking(self, field: str) -> list[Group]:
        """The stand-ins of which this is unknown."""
        return self._by_use.in_order(("unknown", field))

    def family_of(self, shape: PodShape) -> list[Group]:
        """The groups of its controller's pods, or without a controller its own."""
        return self.family(family_key(shape))

    def family(self, key: str) -> list[Group]:
        if key.startswith("/"):
            return self._by_controller.in_order(key[1:])
        return [self.groups[key]] if key in self.groups else []

    def using_port(self, protocol: str, port: int) -> list[Group]:
        return self._by_use.in_order(("port", protocol, port))

    def using_disk(self, disk_type: str, disk_id: str) -> list[Group]:
        return self._by_use.in_order(("disk", disk_type, disk_id))

    def using_claim(self, namespace: str, claim: str) -> list[Group]:
        return self._by_use.in_order(("claim", namespace, claim))

    def matching(self, selector: Selector | None, namespaces: tuple[str, ...] | None) -> Groups:
        if selector is None:
            return ()

        def compute() -> Groups:
            found = {
                key: group
                for bucket in self._narrowest(selector, namespaces)
                for key, group in bucket.items()
                if (namespaces is None or group.shape.namespace in namespaces)
                and selects(selector, group.shape.labels)
            }
            return tuple(found[key] for key in sorted(found))

        return self._matches.get((selector, namespaces), compute)

    def matching_term(self, term: PodTerm, holder: PodShape) -> Groups:
        scope = _scope(term, holder)
        groups = self.matching(term.selector, scope)
        if scope is not None:
            return groups
        return self._matches.get(
            term, lambda: tuple(g for g in groups if self.covers(term, holder, g.shape.namespace))
        )

    def terms_matching(self, shape: PodShape) -> tuple[HeldTerm, ...]:
        return self._held_terms.get(
            shape.key,
            lambda: tuple(
                HeldTerm(group, kind, term)
                for group in self._term_holders.candidates(shape.namespace, shape.labels)
                for kind, term in terms_of(group.shape)
                if self.term_matches(term, group.shape, shape)
            ),
        )

    def spreading_with(self, shape: PodShape) -> list[Group]:
        """The groups with a spread constraint that may count pods of this shape."""
        return self._spread_holders.candidates(shape.namespace, shape.labels)

    def minding(self, shapes: Collection[PodShape]) -> Iterator[Group]:
        """Those, and the groups with an inter-pod term that may, whatever a namespace's labels."""
        for holders in (self._term_holders, self._spread_holders):
            yield from holders.candidates_of_any((each.namespace, each.labels) for each in shapes)

    def term_matches(self, term: PodTerm, holder: PodShape, other: PodShape) -> bool:
        return selects(term.selector, other.labels) and self.covers(term, holder, other.namespace)

    def covers(self, term: PodTerm, holder: PodShape, namespace: str) -> bool:
        return namespace in (_scope(term, holder) or term.namespaces) or selects(
            term.namespace_selector, self._namespace_labels(namespace)
        )

    def _narrowest(
        self, selector: Selector, namespaces: Iterable[str] | None
    ) -> list[Mapping[str, Group]]:
        choices: list[list[Mapping[str, Group]]] = [
            [self.groups] if namespaces is None else [self._by_namespace[n] for n in namespaces]
        ]
        # Each label that is new here costs a pass over every group.
        for requirement in [each for each in selector if each.operator == "In"][-_FEW:]:
            by_value = self._by_value(requirement.key)
            choices.append([by_value[value] for value in requirement.values])
        return min(choices, key=lambda buckets: sum(map(len, buckets)))

    def _by_value(self, label: str) -> Buckets[str, Group]:
        if label not in self._by_label:
            if len(self._by_label) >= _MOST_LABELS:
                self._by_label.clear()
            by_value = self._by_label[label] = Buckets()
            for key, group in self.groups.items():
                if label in group.shape.labels:
                    by_value.add(group.shape.labels[label], key, group)
        return self._by_label[label]

    def _index(self, group: Group) -> None:
        shape, key = group.shape, group.shape.key
        self.forget_matches()
        self._by_namespace.add(shape.namespace, key, group)
        if shape.controller:
            self._by_controller.add(shape.controller.uid, key, group)
        for use in _uses(shape):
            self._by_use.add(use, key, group)
        for label in shape.labels.keys() & self._by_label.keys():
            self._by_label[label].add(shape.labels[label], key, group)
        for _, term in terms_of(shape):
            for namespace in _filed_under(term, shape):
                self._term_holders.add(namespace, term.selector, key, group)
        for constraint in shape.spread:
            self._spread_holders.add(shape.namespace, constraint.selector or None, key, group)

    def _unindex(self, shape: PodShape) -> None:
        key = shape.key
        self.forget_matches()
        self._by_namespace.discard(shape.namespace, key)
        if shape.controller:
            self._by_controller.discard(shape.controller.uid, key)
        for use in _uses(shape):
            self._by_use.discard(use, key)
        for label in shape.labels.keys() & self._by_label.keys():
            self._by_label[label].discard(shape.labels[label], key)
        for _, term in terms_of(shape):
            for namespace in _filed_under(term, shape):
                self._term_holders.discard(namespace, term.selector, key)
        for constraint in shape.spread:
            self._spread_holders.discard(shape.namespace, constraint.selector or None, key)
