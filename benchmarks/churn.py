"""An endless stream of pod changes that leaves the cluster as large and as settled as it was."""

import time
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

from benchmarks import objects
from benchmarks.synthetic import REPLICAS, Synthetic, fact_of
from roost.domain.events import Deleted, Upserted
from roost.sandbox.manifests import LONG_AGO, Json

CHANGES_A_SECOND = 200
_AT_ONCE = 10
CYCLE = 4 * _AT_ONCE
"""After each so many changes no pod is Pending or terminating."""
_TICK_S = 0.05


class Change(NamedTuple):
    pod: Json
    gone: bool = False

    def event(self) -> Upserted | Deleted:
        if self.gone:
            return Deleted("Pod", self.pod["metadata"]["uid"])
        return Upserted(fact_of(self.pod))


def changes(cluster: Synthetic) -> Iterator[Change]:
    """Replaces pods ten at a time: terminating, a Pending successor, gone, the successor Ready."""
    replacements = _replacements(cluster)
    while True:
        for stage in zip(*islice(replacements, _AT_ONCE), strict=True):
            yield from stage


def paced(stream: Iterator[Change]) -> Iterator[list[Change]]:
    """Gives what is due at `CHANGES_A_SECOND`, so a caller that falls behind gets more at once."""
    started, given = time.monotonic(), 0
    while True:
        time.sleep(_TICK_S)
        due = int((time.monotonic() - started) * CHANGES_A_SECOND) - given
        given += due
        yield list(islice(stream, due))


def _replacements(cluster: Synthetic) -> Iterator[tuple[Change, ...]]:
    for turn in count():
        generation, replica = divmod(turn, REPLICAS)
        for workload in cluster.workloads:
            owner, node = workload.replica_set(), workload.placement[replica]
            old = objects.pod(owner, workload.pod_name(replica, generation), node)
            old["metadata"] |= {"deletionTimestamp": LONG_AGO, "deletionGracePeriodSeconds": 30}
            name = workload.pod_name(replica, generation + 1)
            pending, ready = objects.pod(owner, name, None), objects.pod(owner, name, node)
            yield Change(old), Change(pending), Change(old, gone=True), Change(ready)
