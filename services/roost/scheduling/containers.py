"""The small containers that the cluster's indexes are made of."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from roost.domain.selectors import Labels, Selector

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_MOST_ANCHORS = 16


class Cache(Generic[K, V]):
    """Starts afresh when full, which bounds it at no cost to a hit."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._values: dict[K, V] = {}

    def get(self, key: K, compute: Callable[[], V]) -> V:
        value = self._values.get(key)
        if value is None:
            value = compute()
            if len(self._values) >= self._limit:
                self._values.clear()
            self._values[key] = value
        return value

    def clear(self) -> None:
        self._values.clear()


class Buckets(Generic[K, V]):
    """Values by bucket and then by their own key. An emptied bucket is dropped."""

    def __init__(self) -> None:
        self._buckets: dict[K, dict[str, V]] = {}

    def add(self, bucket: K, key: str, value: V) -> None:
        self._buckets.setdefault(bucket, {})[key] = value

    def discard(self, bucket: K, key: str) -> None:
        members = self._buckets.get(bucket)
        if members is not None:
            members.pop(key, None)
            if not members:
                del self._buckets[bucket]

    def __getitem__(self, bucket: K) -> Mapping[str, V]:
        return self._buckets.get(bucket) or {}

    def __iter__(self) -> Iterator[K]:
        return iter(self._buckets)

    def __bool__(self) -> bool:
        return bool(self._buckets)

    def in_order(self, bucket: K) -> list[V]:
        members = self[bucket]
        return [members[key] for key in sorted(members)]


class SelectorIndex(Generic[V]):
    """Finds, from a pod's labels, the few holders of selectors that might match it.

    A selector is filed under one label that it demands. The namespace None means any.
    """

    def __init__(self) -> None:
        self._holders: Buckets[tuple[str | None, str, str], V] = Buckets()

    def add(self, namespace: str | None, selector: Selector | None, key: str, holder: V) -> None:
        for label, value in _anchors(selector):
            self._holders.add((namespace, label, value), key, holder)

    def discard(self, namespace: str | None, selector: Selector | None, key: str) -> None:
        for label, value in _anchors(selector):
            self._holders.discard((namespace, label, value), key)

    def candidates(self, namespace: str, labels: Labels) -> list[V]:
        found: dict[str, V] = {}
        for label, value in (("", ""), *labels.items()):
            found.update(self._holders[namespace, label, value])
            found.update(self._holders[None, label, value])
        return [found[key] for key in sorted(found)]

    def candidates_of_any(self, pods: Iterable[tuple[str, Labels]]) -> Iterator[V]:
        """By each pod's namespace and labels. They come in no order, and some more than once."""
        filed = {
            (scope, *label)
            for namespace, labels in pods
            for scope in (namespace, None)
            for label in (("", ""), *labels.items())
        }
        return (holder for each in filed for holder in self._holders[each].values())


def _anchors(selector: Selector | None) -> list[tuple[str, str]]:
    if selector is None:
        return []
    # Charts share `component` and `managed-by`; the last key, often `name`, tells apps apart.
    for requirement in reversed(selector):
        if requirement.operator == "In" and len(requirement.values) <= _MOST_ANCHORS:
            return [(requirement.key, value) for value in requirement.values]
    return [("", "")]
