"""Loads one picture of a cluster, from its API server or from files."""

import asyncio
import gc
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from roost.cli.options import Context, Kubeconfig, option
from roost.domain.errors import InputError
from roost.domain.facts import KubeDescheduler, Node
from roost.kube.decode import Resource
from roost.kube.decode.reading import Decoded
from roost.policy.model import Policy
from roost.policy.openshift import RESOURCE_NAME
from roost.scheduling.cluster import Cluster

Progress = Callable[[str], None]
PolicyOf = Callable[[KubeDescheduler | None], Policy]
"""Gives the policy, which may be the cluster's own KubeDescheduler."""

_PROGRESS_EVERY = 500


@dataclass(frozen=True)
class Source:
    kubeconfig: Kubeconfig = None
    context: Context = None
    filename: Annotated[
        list[str] | None,
        option(
            "--filename",
            "Read this file or folder, or - for standard input, instead of a cluster.",
            "-f",
        ),
    ] = None


class Loaded(NamedTuple):
    cluster: Cluster
    now: float
    """The API server's time, a snapshot's, or else the local time."""
    policy: Policy


class Tally:
    """Counts the objects that pass, for the progress line, and spots the KubeDescheduler."""

    def __init__(self, keep: Callable[[Resource, list[Decoded]], None], progress: Progress) -> None:
        self.descheduler: KubeDescheduler | None = None
        self.counts: Counter[str] = Counter()
        self._keep, self._progress = keep, progress
        self._unreported = 0

    def __call__(self, resource: Resource, objects: list[Decoded]) -> None:
        self._keep(resource, objects)
        if resource.kind == "KubeDescheduler":
            for _, fact in objects:
                if isinstance(fact, KubeDescheduler) and fact.name == RESOURCE_NAME:
                    self.descheduler = fact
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
    policy: Policy


def load_cluster(source: Source, policy_of: PolicyOf, progress: Progress) -> Loaded:
    """A live cluster is also asked for the measured usage that the policy needs."""
    cluster = Cluster()

    def keep(_: Resource, objects: list[Decoded]) -> None:
        for _raw, fact in objects:
            cluster.put(fact)

    tally = Tally(keep, progress)
    with _without_collection():
        if source.filename:
            reading = _read_saved(source.filename, policy_of, tally)
        else:
            reading = asyncio.run(read_live(source, policy_of, tally))
    cluster.listed = reading.listed
    kubelets = (_minor(node.kubelet_version) for node in cluster.of(Node).values())
    # No kubelet may be newer than the control plane, so the newest is the closest guess.
    cluster.version = _minor(reading.version) or max(
        filter(None, kubelets), default=cluster.version
    )
    return Loaded(cluster, reading.now, reading.policy)


async def read_live(source: Source, policy_of: PolicyOf, tally: Tally) -> Reading:
    from roost.kube.client import connect
    from roost.kube.listing import list_cluster
    from roost.kube.usage import read_needed_samples

    async with connect(source.kubeconfig, source.context) as client:
        version = await client.server_version()
        listed = await list_cluster(client, tally)
        policy = policy_of(tally.descheduler)
        listed |= await read_needed_samples(client, policy, tally)
        return Reading(listed, version, client.now(), policy)


def _read_saved(locations: list[str], policy_of: PolicyOf, tally: Tally) -> Reading:
    from roost.kube.files.reader import read_files

    contents = read_files(locations, tally)
    if "Node" not in contents.listed:
        raise InputError(
            f"there are no nodes in {', '.join(locations)}; "
            "add what `kubectl get nodes -o json` writes, or use `roost snapshot`"
        )
    policy = policy_of(tally.descheduler)
    if taken := contents.taken:
        return Reading(contents.listed, taken.server_version, taken.taken_at.timestamp(), policy)
    return Reading(contents.listed, "", time.time(), policy)


def _minor(version: str) -> tuple[int, int] | None:
    match = re.match(r"v?(1)\.([0-9]{1,3})", version)
    return (int(match[1]), int(match[2])) if match else None


@contextmanager
def _without_collection() -> Iterator[None]:
    """Loading makes no cycles, and the collector would walk the growing cluster over and over."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
