"""Every fact about one cluster, with indexes that each change keeps up to date.

Lists and tuples come in a fixed order. Mappings are live views in no order: sort before letting
their order decide anything, or a restored state would decide otherwise than the original.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TypeVar, cast

import numpy as np
from msgspec.structs import replace

from roost.domain.controllers import CONTROLLERS
from roost.domain.facts import (
    KINDS,
    Fact,
    Namespace,
    Namespaced,
    Node,
    PodDisruptionBudget,
    Service,
    VolumeAttachment,
    kind_of,
)
from roost.domain.owners import Owner
from roost.domain.pods import Pod, PodHealth, PodShape, PodTerm, shared
from roost.domain.selectors import Labels, Selector, selects
from roost.scheduling.arrays import Ints
from roost.scheduling.containers import Buckets, SelectorIndex
from roost.scheduling.groups import Group, GroupIndex, Groups, HeldTerm
from roost.scheduling.loads import Loads
from roost.scheduling.nodes import NodeTable

ASSUMED_VERSION = (1, 34)
"""Until a cluster says which it runs."""

F = TypeVar("F", bound=Fact)
Selecting = TypeVar("Selecting", Service, PodDisruptionBudget)


@lru_cache(maxsize=4096)
def _shared_health(health: PodHealth) -> PodHealth:
    return health


def by_name(pods: Iterable[Pod]) -> list[Pod]:
    return sorted(pods, key=lambda pod: (pod.shape.namespace, pod.name, pod.uid))


class Cluster:
    def __init__(self) -> None:
        self.version: tuple[int, int] = ASSUMED_VERSION
        self.listed: set[str] = set()
        """The kinds of which every object is known."""
        self.revisions = dict.fromkeys(KINDS, 0)
        """By kind, a counter that changes with any fact of it. For caches, not for decisions."""
        self._facts: dict[str, dict[str, Fact]] = {kind: {} for kind in KINDS}
        self._loads = Loads()
        self._in_namespace: Buckets[tuple[str, str], Fact] = Buckets()
        self._owned: Buckets[str, Owner] = Buckets()
        self._attachments: Buckets[str, VolumeAttachment] = Buckets()
        self._selecting: dict[type, SelectorIndex[Service | PodDisruptionBudget]] = {
            Service: SelectorIndex(),
            PodDisruptionBudget: SelectorIndex(),
        }
        self.index = GroupIndex(self.namespace_labels, self.owner)
        self.nodes = NodeTable(self._loads)
        self.pods = self.of(Pod)
        self.groups: Mapping[str, Group] = self.index.groups
        self.unbound: dict[str, Pod] = {}
        """Unfinished pods without a node, by UID."""
        self.nominated: dict[str, Pod] = {}
        """Those of them that have a nominated node."""
        self.terminating: dict[str, Pod] = {}
        """Unfinished pods that are being deleted and still take room on a node, by UID."""
        self.released: dict[str, Pod] = {}
        """Those that are released and neither ending nor finished, by UID."""
        self.released_in: Buckets[str, Pod] = Buckets()
        """The same by namespace."""
        self.aside: Buckets[str, Fact] = Buckets()
        """The stand-ins, by kind and key."""
        self.changes: dict[tuple[str, str], Fact | None] | None = None
        """Give it a mapping, and it gets each fact that changes from then on, as it was."""

    def put(self, fact: Fact) -> None:
        kind = kind_of(fact)
        facts = self._facts[kind]
        old = facts.get(fact.key)
        if old == fact:
            return
        self.revisions[kind] += 1
        if self.changes is not None:
            self.changes.setdefault((kind, fact.key), old)
        if isinstance(fact, Pod):
            fact = self._put_pod(fact, cast("Pod | None", old))
        elif isinstance(fact, Node):
            self.nodes.put(fact)
        else:
            if old is not None:
                self._unindex(old)
            self._index(fact)
        facts[fact.key] = fact
        if fact.aside:
            self.aside.add(kind, fact.key, fact)
        elif old is not None and old.aside:
            self.aside.discard(kind, fact.key)

    def remove(self, kind: str, key: str) -> None:
        """Removing what is not there does nothing."""
        old = self._facts[kind].pop(key, None)
        if old is None:
            return
        self.revisions[kind] += 1
        if self.changes is not None and self.changes.setdefault((kind, key), old) is None:
            del self.changes[kind, key]  # It came and went.
        self.aside.discard(kind, key)
        if isinstance(old, Pod):
            self._unplace(old)
            self.index.discard(old)
            self.released.pop(key, None)
            self.released_in.discard(old.namespace, key)
        elif isinstance(old, Node):
            self.nodes.remove(key)
        else:
            self._unindex(old)

    def get(self, kind: str, key: str) -> Fact | None:
        return self._facts[kind].get(key)

    def keys(self, kind: str) -> list[str]:
        return sorted(self._facts[kind])

    def of(self, fact_class: type[F]) -> Mapping[str, F]:
        return cast("Mapping[str, F]", self._facts[fact_class.__name__])

    def aside_of(self, fact_class: type[F]) -> list[F]:
        return cast("list[F]", self.aside.in_order(fact_class.__name__))

    def in_namespace(self, fact_class: type[F], namespace: str) -> list[F]:
        if fact_class is Pod:
            groups = self.groups_matching((), (namespace,))
            return cast("list[F]", by_name(p for group in groups for p in group.pods.values()))
        return cast("list[F]", self._in_namespace.in_order((fact_class.__name__, namespace)))

    def all_facts(self, but: str = "") -> Iterator[Fact]:
        for kind, facts in self._facts.items():
            if kind != but:
                yield from (facts[key] for key in sorted(facts))

    def owner(self, uid: str) -> Owner | None:
        for kind in CONTROLLERS:
            if found := self._facts[kind].get(uid):
                return cast("Owner", found)
        return None

    def naming_owner(self, uid: str) -> Iterable[Owner]:
        return self._owned[uid].values()

    def owned_by(self, uid: str) -> list[Owner]:
        """Anyone can name an owner in another namespace, which Kubernetes does not honour."""
        owner, owned = self.owner(uid), self._owned.in_order(uid)
        return [each for each in owned if owner is None or each.namespace == owner.namespace]

    def replicas(self, controller_uid: str) -> list[Pod]:
        """Every pod of a controller by name, terminating and finished ones too."""
        groups = self.index.controlled_by(controller_uid)
        return by_name(pod for group in groups for pod in group.pods.values())

    def pods_on(self, node: str) -> list[Pod]:
        """Every pod bound to a node by name, terminating and finished ones too."""
        return by_name(self._loads.pods_on(node).values())

    def residents(self, node: str) -> Iterable[Pod]:
        """The same in no order, which is cheaper."""
        return self._loads.pods_on(node).values()

    def absent_nodes(self) -> list[str]:
        """The nodes that unfinished pods name, and that the cluster lacks."""
        absent = self._loads.node_names - self.nodes.rows.keys()
        return sorted(n for n in absent if not all(pod.finished for pod in self.residents(n)))

    def attachments_on(self, node: str) -> list[VolumeAttachment]:
        return self._attachments.in_order(node)

    def namespace_labels(self, name: str) -> Labels:
        namespace = self.of(Namespace).get(name)
        return namespace.labels if namespace else {"kubernetes.io/metadata.name": name}

    def selecting(self, fact_class: type[Selecting], shape: PodShape) -> list[Selecting]:
        """The Services or budgets whose selector matches pods of this shape."""
        candidates = self._selecting[fact_class].candidates(shape.namespace, shape.labels)
        return cast("list[Selecting]", [c for c in candidates if selects(c.selector, shape.labels)])

    def groups_matching(
        self, selector: Selector | None, namespaces: Iterable[str] | None = None
    ) -> Groups:
        """`namespaces` None means all."""
        return self.index.matching(selector, None if namespaces is None else tuple(namespaces))

    def groups_matching_term(self, term: PodTerm, holder: PodShape) -> Groups:
        """The groups that one of `holder`'s inter-pod terms matches."""
        return self.index.matching_term(term, holder)

    def terms_matching(self, shape: PodShape) -> tuple[HeldTerm, ...]:
        """The inter-pod terms of any group, the shape's own included, that match this shape."""
        return self.index.terms_matching(shape)

    def count(self, groups: Iterable[Group], *, terminating: bool = True) -> Ints:
        """How many unfinished pods of these groups each node has."""
        rows = [group.rows(self.nodes, terminating=terminating) for group in groups]
        if not rows:
            return self.nodes.zeros()
        return np.bincount(np.concatenate(rows), minlength=self.nodes.size)

    def _put_pod(self, pod: Pod, old: Pod | None) -> Pod:
        # Comparing shapes costs less than finding a shape's key, and most updates keep theirs.
        shape = old.shape if old is not None and old.shape == pod.shape else shared(pod.shape)
        node = sys.intern(pod.node) if pod.node else None
        uid = (old or pod).uid  # The indexes keep the first copy as their key.
        pod = replace(pod, uid=uid, shape=shape, health=_shared_health(pod.health), node=node)
        same_load = (
            old is not None
            and old.shape is shape
            and old.node == node is not None
            and old.finished == pod.finished
        )
        if old is not None and not same_load:
            self._unplace(old)
            if old.shape is not shape:
                self.index.discard(old)
        self.index.add(pod)
        if old is not None and old.released:
            self.released.pop(pod.uid, None)
            self.released_in.discard(old.namespace, pod.uid)
        if pod.released and pod.active:
            self.released[pod.uid] = pod
            self.released_in.add(pod.namespace, pod.uid, pod)
        if node is not None:
            (self._loads.update if same_load else self._loads.add)(node, pod)
            if pod.deleted is not None and not pod.finished:
                self.terminating[pod.uid] = pod
            else:
                self.terminating.pop(pod.uid, None)
        elif not pod.finished:
            self.unbound[pod.uid] = pod
            if pod.nominated_node:
                self.nominated[pod.uid] = pod
        return pod

    def _unplace(self, pod: Pod) -> None:
        if pod.node is not None:
            self._loads.discard(pod.node, pod)
            self.terminating.pop(pod.uid, None)
        else:
            self.unbound.pop(pod.uid, None)
            self.nominated.pop(pod.uid, None)

    def _index(self, fact: Fact) -> None:
        if isinstance(fact, Namespaced | Owner):
            self._in_namespace.add((kind_of(fact), fact.namespace), fact.key, fact)
        if isinstance(fact, Owner) and fact.controller:
            self._owned.add(fact.controller.uid, fact.key, fact)
        elif isinstance(fact, Service | PodDisruptionBudget):
            self._selecting[type(fact)].add(fact.namespace, fact.selector, fact.key, fact)
        elif isinstance(fact, VolumeAttachment):
            self._attachments.add(fact.node, fact.key, fact)
        elif isinstance(fact, Namespace):
            self.index.forget_matches()

    def _unindex(self, fact: Fact) -> None:
        if isinstance(fact, Namespaced | Owner):
            self._in_namespace.discard((kind_of(fact), fact.namespace), fact.key)
        if isinstance(fact, Owner) and fact.controller:
            self._owned.discard(fact.controller.uid, fact.key)
        elif isinstance(fact, Service | PodDisruptionBudget):
            self._selecting[type(fact)].discard(fact.namespace, fact.selector, fact.key)
        elif isinstance(fact, VolumeAttachment):
            self._attachments.discard(fact.node, fact.key)
        elif isinstance(fact, Namespace):
            self.index.forget_matches()
