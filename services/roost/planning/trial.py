"""Trying changes on the live cluster index and taking them back, which is cheaper than a copy."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from roost.domain.pods import Pod
from roost.scheduling.cluster import Cluster


class Trial:
    """On exit, every pod is as it was on entry."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._originals: dict[str, Pod | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for uid, pod in self._originals.items():
            self._write(uid, pod)

    def set(self, uid: str, pod: Pod | None) -> None:
        self._originals.setdefault(uid, self._cluster.pods.get(uid))
        self._write(uid, pod)

    def _write(self, uid: str, pod: Pod | None) -> None:
        if pod is None:
            self._cluster.remove("Pod", uid)
        else:
            self._cluster.put(pod)


@contextmanager
def supposing(cluster: Cluster, pods: Mapping[str, Pod | None]) -> Iterator[None]:
    """These pods, by UID, are changed or with None gone while the block runs."""
    with Trial(cluster) as trial:
        for uid, pod in pods.items():
            trial.set(uid, pod)
        yield
