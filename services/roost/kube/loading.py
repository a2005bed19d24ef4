"""Loads one picture of a cluster, from its API server or from files."""

import asyncio
import gc
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from roost.domain.errors import InputError
from roost.domain.facts import Fact, KubeDescheduler, Node
from roost.domain.openshift import own_descheduler
from roost.domain.usage import QueriesOf
from roost.domain.versions import parse_version
from roost.kube.decode import Resource
from roost.kube.decode.reading import Decoded
from roost.scheduling.cluster import Cluster

Progress = Callable[[str], None]

_PROGRESS_EVERY = 500


class Loaded(NamedTuple):
    cluster: Cluster
    now: float
    """The API server's time, a snapshot's, or else the local time."""
    descheduler: KubeDescheduler | None


class Tally:
    """Counts the objects that pass, for the progress line, and spots the KubeDescheduler."""

    def __init__(self, keep: Callable[[Resource, list[Decoded]], None], progress: Progress) -> None:
        self.counts: Counter[str] = Counter()
        self._keep, self._progress = keep, progress
        self._unreported = 0
        self._deschedulers: dict[str, Fact] = {}

    @property
    def descheduler(self) -> KubeDescheduler | None:
        return own_descheduler(self._deschedulers.values())

    def __call__(self, resource: Resource, objects: list[Decoded]) -> None:
        self._keep(resource, objects)
        if resource.kind == "KubeDescheduler":
            self._deschedulers |= {fact.key: fact for _, fact in objects}
        self.counts[resource.kind] += len(objects)
        self._unreported += len(objects)
        if self._unreported >= _PROGRESS_EVERY:
            self._unreported = 0
            self._progress(f"Read {self}")

    def __str__(self) -> str:
        nodes, pods = self.counts["Node"], self.counts["Pod"]
        others = self.counts.total() - nodes - pods
        return f"{nodes:,} nodes, {pods:,} pods and {others:,} other objects"


class Reading(NamedTuple):
    listed: set[str]
    version: str
    now: float


def load_live(
    kubeconfig: Path | None, context: str | None, queries_of: QueriesOf, progress: Progress
) -> Loaded:
    return _load(
        lambda tally: asyncio.run(read_live(kubeconfig, context, queries_of, tally)), progress
    )


def load_files(locations: list[str], progress: Progress) -> Loaded:
    return _load(lambda tally: _read_saved(locations, tally), progress)


def _load(read: Callable[[Tally], Reading], progress: Progress) -> Loaded:
    cluster = Cluster()

    def keep(_: Resource, objects: list[Decoded]) -> None:
        for _raw, fact in objects:
            cluster.put(fact)

    tally = Tally(keep, progress)
    with _without_collection():
        reading = read(tally)
    cluster.listed = reading.listed
    kubelets = (_release(node.kubelet_version) for node in cluster.of(Node).values())
    # No kubelet may be newer than the control plane, so the newest is the closest guess.
    cluster.version = _release(reading.version) or max(
        filter(None, kubelets), default=cluster.version
    )
    return Loaded(cluster, reading.now, tally.descheduler)


async def read_live(
    kubeconfig: Path | None, context: str | None, queries_of: QueriesOf, tally: Tally
) -> Reading:
    from roost.kube.client import connect
    from roost.kube.listing import list_cluster
    from roost.kube.usage import read_needed_samples

    async with connect(kubeconfig, context) as client:
        version = await client.server_version()
        listed = await list_cluster(client, tally)
        listed |= await read_needed_samples(client, queries_of(tally.descheduler), tally)
        return Reading(listed, version, client.now())


def _read_saved(locations: list[str], tally: Tally) -> Reading:
    from roost.kube.files.reader import read_files

    contents = read_files(locations, tally)
    if "Node" not in contents.listed:
        raise InputError(
            f"there are no nodes in {', '.join(locations)}; "
            "add what `kubectl get nodes -o json` writes, or use `roost snapshot`"
        )
    if taken := contents.taken:
        return Reading(contents.listed, taken.server_version, taken.taken_at.timestamp())
    return Reading(contents.listed, "", time.time())


def _release(text: str) -> tuple[int, int] | None:
    """A build from source or a simulated kubelet may call itself v0.0.0, which says nothing."""
    version = parse_version(text)
    return version if version and version[0] == 1 else None


@contextmanager
def _without_collection() -> Iterator[None]:
    """Loading makes no cycles, and the collector would walk the growing cluster over and over."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
