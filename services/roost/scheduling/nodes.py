"""The nodes as columns, in name order. Columns are built on demand and are read-only."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from itertools import compress
from operator import is_not
from typing import Any, NamedTuple

import numpy as np

from roost.domain.facts import Node
from roost.domain.pods import PodShape, Preference
from roost.domain.selectors import (
    NO_EXECUTE,
    NO_SCHEDULE,
    NodeTerm,
    Requirement,
    Selector,
    Taint,
    Toleration,
    tolerates,
)
from roost.scheduling.arrays import Ints, Mask, frozen
from roost.scheduling.containers import Cache
from roost.scheduling.loads import LEGACY_EXTRA, MOUNTS, SCORED, Loads

HARD_EFFECTS = (NO_SCHEDULE, NO_EXECUTE)


class Needs(NamedTuple):
    """What a shape asks of a node's labels and taints. Workloads share these, but never a shape."""

    node_selector: Selector = ()
    required_nodes: tuple[NodeTerm, ...] | None = None
    tolerations: tuple[Toleration, ...] = ()
    preferred_nodes: tuple[Preference, ...] = ()

    @classmethod
    def hard(cls, shape: PodShape) -> "Needs":
        return cls(shape.node_selector, shape.required_nodes, shape.tolerations)

    @classmethod
    def of(cls, shape: PodShape) -> "Needs":
        return cls(
            shape.node_selector, shape.required_nodes, shape.tolerations, shape.preferred_nodes
        )


class _Coded(NamedTuple):
    """A column of strings as codes, numbered in row order; -1 stands for an absent one."""

    codes: Ints
    code_of: Mapping[str, int]

    @classmethod
    def of(cls, values: Iterable[str | None]) -> "_Coded":
        code_of: dict[str, int] = {}
        codes = [-1 if v is None else code_of.setdefault(v, len(code_of)) for v in values]
        return cls(frozen(np.array(codes, np.int64)), code_of)

    def accepted_by(self, requirement: Requirement) -> Mask:
        if requirement.operator in ("In", "NotIn"):
            accepted = np.full(len(self.code_of) + 1, requirement.operator == "NotIn")
            listed = [self.code_of[v] for v in requirement.values if v in self.code_of]
            accepted[listed] = requirement.operator == "In"
        else:
            accepted = np.array([requirement.accepts(v) for v in (*self.code_of, None)])
        return accepted[self.codes]


class _Tested:
    """The last answers to a test, and the nodes that gave them."""

    def __init__(self) -> None:
        self.facts: list[Node] = []
        self.mask: Mask = np.zeros(0, np.bool_)


class NodeTable:
    def __init__(self, loads: Loads) -> None:
        self.version = 0
        """Changes when a node's fact does, and only then."""
        self.layout = 0
        """Changes when a node comes or goes, which renumbers the rows."""
        self._nodes: dict[str, Node] = {}
        self._loads = loads
        self._labels: Cache[str, _Coded] = Cache(64)
        self._label_masks: Cache[Hashable, Mask] = Cache(512)
        self._weights: Cache[tuple[Preference, ...], Ints] = Cache(64)
        self._taint_counts: Cache[Hashable, Ints] = Cache(32)
        self._masks: Cache[Hashable, Mask] = Cache(128)
        self._tested: Cache[Hashable, _Tested] = Cache(128)
        self._columns: Cache[Hashable, Ints] = Cache(32)
        self._allocatable: Cache[str, Ints] = Cache(32)
        self._images: Cache[str, tuple[Mask, int]] = Cache(512)
        self._memos: dict[Hashable, Cache[Hashable, Any]] = {}

    def put(self, node: Node) -> None:
        old = self._nodes.get(node.name)
        self._nodes[node.name] = node
        self._forget(old, node)

    def remove(self, name: str) -> None:
        self._forget(self._nodes.pop(name), None)

    def _forget(self, old: Node | None, new: Node | None) -> None:
        self.version += 1
        self._masks.clear()
        self._columns.clear()
        self._memos.clear()
        stale = ["facts"]
        if old is None or new is None:
            self.layout += 1
            stale += ["names", "rows", "_coded_names"]
        if old is None or new is None or old.labels != new.labels:
            self._labels.clear()
            self._label_masks.clear()
            self._weights.clear()
            if old is None or new is None or old.labels.keys() != new.labels.keys():
                stale.append("_label_keys")
        if old is None or new is None or old.taints != new.taints:
            self._taint_counts.clear()
            stale.append("_taint_sets")
        if old is None or new is None or old.allocatable != new.allocatable:
            self._allocatable.clear()
        if old is None or new is None or old.images != new.images:
            self._images.clear()
            stale.append("_with_images")
        for name in stale:
            self.__dict__.pop(name, None)

    @property
    def size(self) -> int:
        return len(self._nodes)

    @cached_property
    def names(self) -> list[str]:
        return sorted(self._nodes)

    @cached_property
    def rows(self) -> Mapping[str, int]:
        return dict(zip(self.names, range(self.size), strict=True))

    @cached_property
    def facts(self) -> list[Node]:
        """By row."""
        return [self._nodes[name] for name in self.names]

    def row(self, name: str | None) -> int | None:
        return None if name is None else self.rows.get(name)

    def everywhere(self) -> Mask:
        """A new mask of all nodes, which the caller may change."""
        return np.ones(self.size, np.bool_)

    def named(self, names: Iterable[str]) -> Mask:
        """A new mask. A name that no node has is passed over."""
        mask, rows = np.zeros(self.size, np.bool_), self.rows
        mask[[rows[name] for name in names if name in rows]] = True
        return mask

    def zeros(self) -> Ints:
        return np.zeros(self.size, np.int64)

    def where(self, key: Hashable, test: Callable[[Node], bool]) -> Mask:
        """The nodes that pass a test, cached under `key`. Only changed nodes are tested again."""
        return self._masks.get(key, lambda: self._retest(key, test))

    def _retest(self, key: Hashable, test: Callable[[Node], bool]) -> Mask:
        facts, last = self.facts, self._tested.get(key, _Tested)
        if len(last.facts) == len(facts):
            mask = last.mask.copy()
            for row in compress(range(len(facts)), map(is_not, facts, last.facts)):
                mask[row] = test(facts[row])
        else:
            mask = np.fromiter(map(test, facts), np.bool_, len(facts))
        last.facts, last.mask = facts, frozen(mask)
        return last.mask

    def ready(self) -> Mask:
        return self.where("ready", lambda node: node.ready)

    def column(self, key: Hashable, value: Callable[[Node], int]) -> Ints:
        """A number for each node, cached under `key` until any node changes."""
        return self._columns.get(
            key, lambda: frozen(np.fromiter(map(value, self.facts), np.int64, self.size))
        )

    def memo(self, subject: Hashable) -> Cache[Hashable, Any]:
        """A cache of the caller's, which lasts until any node changes."""
        if subject not in self._memos:
            self._memos[subject] = Cache(512)
        return self._memos[subject]

    def has_label(self, key: str) -> bool:
        return key in self._label_keys

    def domains(self, topology_key: str) -> Ints:
        """Each node's domain as a code from 0 up, or -1 where it lacks the label."""
        return self._label(topology_key).codes

    def domain_names(self, topology_key: str) -> tuple[str, ...]:
        """By code."""
        return tuple(self._label(topology_key).code_of)

    def domain_count(self, topology_key: str) -> int:
        return len(self._label(topology_key).code_of)

    def domain_totals(self, topology_key: str, per_node: Ints) -> Ints:
        """For each node, the sum of `per_node` over its domain; 0 where it has none."""
        codes, code_of = self._label(topology_key)
        totals = np.zeros(len(code_of) + 1, np.int64)
        rows = (per_node != 0).nonzero()[0]
        np.add.at(totals, codes[rows], per_node[rows])
        totals[-1] = 0
        return totals[codes]

    def matching(self, selector: Selector) -> Mask:
        def compute() -> Mask:
            mask = self.everywhere()
            for requirement in selector:
                mask &= self._label(requirement.key).accepted_by(requirement)
            return frozen(mask)

        return self._label_masks.get(selector, compute)

    def matching_term(self, term: NodeTerm) -> Mask:
        if not term.fields:
            return self.matching(term.labels) if term.labels else ~self.everywhere()
        mask = self.matching(term.labels)
        for requirement in term.fields:
            if requirement.key == "metadata.name":
                mask = mask & self._coded_names.accepted_by(requirement)
            else:
                mask = mask & requirement.accepts(None)
        return mask

    def matching_any(self, terms: tuple[NodeTerm, ...] | None) -> Mask:
        """A node selector's terms. None, for no selector, allows every node."""
        if terms is None:
            return self.matching(())
        mask = ~self.everywhere()
        for term in terms:
            mask |= self.matching_term(term)
        return mask

    def required_by(self, shape: PodShape | Needs) -> Mask:
        """The nodes that its nodeSelector and required node affinity allow."""
        selector, terms = shape.node_selector, shape.required_nodes
        return self._label_masks.get(
            ("required", selector, terms),
            lambda: frozen(self.matching(selector) & self.matching_any(terms)),
        )

    def preferred_by(self, shape: PodShape | Needs) -> Ints:
        return self.weights(shape.preferred_nodes)

    def weights(self, preferences: tuple[Preference, ...]) -> Ints:
        """The summed weights of the preferences that each node meets."""

        def compute() -> Ints:
            total = self.zeros()
            for preference in preferences:
                total += preference.weight * self.matching_term(preference.term)
            return frozen(total)

        return self._weights.get(preferences, compute)

    def untolerated(
        self, tolerations: tuple[Toleration, ...], effects: tuple[str, ...] = HARD_EFFECTS
    ) -> Mask:
        """The nodes that have a taint of these effects which is not tolerated."""
        return self._masks.get(
            ("untolerated", tolerations, effects),
            lambda: frozen(self.untolerated_count(tolerations, effects) > 0),
        )

    def untolerated_count(
        self, tolerations: tuple[Toleration, ...], effects: tuple[str, ...]
    ) -> Ints:
        def compute() -> Ints:
            codes, taint_sets = self._taint_sets
            counts = [
                sum(t.effect in effects and not tolerates(tolerations, t) for t in taints)
                for taints in taint_sets
            ]
            return frozen(np.array(counts, np.int64)[codes])

        return self._taint_counts.get((tolerations, effects), compute)

    def allocatable(self, resource: str) -> Ints:
        def compute() -> Ints:
            amounts = [node.allocatable.get(resource, 0) for node in self.facts]
            return frozen(np.array(amounts, np.int64))

        return self._allocatable.get(resource, compute)

    def requested(self, resource: str) -> Ints:
        """By unfinished pods, terminating ones too; `pods` counts them. Copy it to keep it."""
        return self._loads.column(resource, self.rows)

    def scored_requested(self, resource: str, *, legacy: bool = False) -> Ints:
        """cpu or memory, with the scheduler's defaults for containers that request none."""
        scored = self._loads.column(SCORED + resource, self.rows)
        return scored + self._loads.column(LEGACY_EXTRA + resource, self.rows) if legacy else scored

    def mounts(self) -> Ints:
        """Its pods' claims and inline disks, a shared one counted for each pod."""
        return self._loads.column(MOUNTS, self.rows)

    def image(self, name: str) -> tuple[Mask, int]:
        """The nodes that hold an image, and its size on the first of them."""

        def compute() -> tuple[Mask, int]:
            rows = [row for row, images in self._with_images if name in images]
            mask = ~self.everywhere()
            mask[rows] = True
            return frozen(mask), self.facts[rows[0]].images[name] if rows else 0

        return self._images.get(name, compute)

    def _label(self, key: str) -> _Coded:
        # Pods can name any number of keys that no node has, and all those share one column.
        key = key if self.has_label(key) else ""
        return self._labels.get(key, lambda: _Coded.of([n.labels.get(key) for n in self.facts]))

    @cached_property
    def _label_keys(self) -> set[str]:
        return set().union(*(node.labels for node in self._nodes.values()))

    @cached_property
    def _coded_names(self) -> _Coded:
        return _Coded(np.arange(self.size), self.rows)

    @cached_property
    def _taint_sets(self) -> tuple[Ints, list[tuple[Taint, ...]]]:
        code_of: dict[tuple[Taint, ...], int] = {}
        codes = [code_of.setdefault(node.taints, len(code_of)) for node in self.facts]
        return np.array(codes, np.int64), list(code_of)

    @cached_property
    def _with_images(self) -> list[tuple[int, dict[str, int]]]:
        return [(row, node.images) for row, node in enumerate(self.facts) if node.images]
