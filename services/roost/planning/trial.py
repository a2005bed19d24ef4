"""Trying changes on the live cluster index and taking them back, which is cheaper than a copy."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from msgspec.structs import replace

from roost.domain.facts import Fact, kind_of
from roost.domain.pods import Pod, PodHealth
from roost.scheduling.cluster import Cluster

_FINISHED = PodHealth("Succeeded", ready=False)


class Trial:
    """On exit, every fact is as it was on entry. A node that comes or goes renumbers the rows."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._originals: dict[tuple[str, str], Fact | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for (kind, key), fact in self._originals.items():
            self._write(kind, key, fact)

    def put(self, fact: Fact) -> None:
        self.set(kind_of(fact), fact.key, fact)

    def set(self, kind: str, key: str, fact: Fact | None) -> None:
        """None removes it."""
        self._originals.setdefault((kind, key), self._cluster.get(kind, key))
        self._write(kind, key, fact)

    def keep_until(self, outer: "Trial") -> None:
        """Its changes so far last as long as the outer trial does."""
        for key, fact in self._originals.items():
            outer._originals.setdefault(key, fact)
        self._originals = {}

    def _write(self, kind: str, key: str, fact: Fact | None) -> None:
        if fact is None:
            self._cluster.remove(kind, key)
        else:
            self._cluster.put(fact)


@contextmanager
def supposing(cluster: Cluster, pods: Mapping[str, Pod | None]) -> Iterator[None]:
    """These pods, by UID, are changed or with None gone while the block runs."""
    with Trial(cluster) as trial:
        for uid, pod in pods.items():
            gone = cluster.pods.get(uid) if pod is None else None
            # A finished pod counts nowhere, and unlike a removed one keeps the indexes' caches.
            trial.set("Pod", uid, replace(gone, node=None, health=_FINISHED) if gone else pod)
        yield
