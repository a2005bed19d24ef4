"""An endless stream of pod changes that leaves each replica where it was, misplaced or not."""

import random
import time
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from benchmarks import objects
from benchmarks.synthetic import Synthetic, Workload, fact_of
from roost.domain.events import Deleted, Upserted
from roost.sandbox.kubelet import timestamp
from roost.sandbox.manifests import Json, uid_of

CHANGES_A_SECOND = 200
_TICK_S = 0.05

Generations = Counter[tuple[str, int]]
"""How often each replica of each workload has been replaced."""


class Change(NamedTuple):
    pod: Json
    gone: bool = False

    @property
    def stage(self) -> tuple[object, ...]:
        return self.gone, self.pod["status"]["phase"], "deletionTimestamp" in self.pod["metadata"]

    def event(self) -> Upserted | Deleted:
        if self.gone:
            return Deleted("Pod", self.pod["metadata"]["uid"])
        return Upserted(fact_of(self.pod))


class Churn(Iterator[Change]):
    """Replaces all pods in a random order: terminating, a Pending successor, gone, and Ready.

    Those that are replaced at once are on different nodes, so a full node never has much room.
    """

    def __init__(
        self, cluster: Synthetic, generations: Generations | None = None, at_once: int = 10
    ) -> None:
        self._cluster, self._at_once = cluster, at_once
        self._generations = Generations() if generations is None else generations
        seats = [(each, n) for each in cluster.workloads for n in range(len(each.placement))]
        random.Random(self._generations.total()).shuffle(seats)
        self._seats, self._due = deque(seats), deque[Change]()

    def __next__(self) -> Change:
        if not self._due:
            replacements = [self._replace(*seat) for seat in self._next_seats()]
            self._due += (each for stage in zip(*replacements, strict=True) for each in stage)
        return self._due.popleft()

    def rest(self) -> list[Change]:
        """After these, no pod is Pending or terminating."""
        return list(islice(self, len(self._due)))

    def paced(self) -> Iterator[list[Change]]:
        """What is due at `CHANGES_A_SECOND`, so a caller that falls behind gets more at once."""
        started, given = time.monotonic(), 0
        while True:
            time.sleep(_TICK_S)
            due = int((time.monotonic() - started) * CHANGES_A_SECOND) - given
            given += due
            yield list(islice(self, due))

    def pod(self, workload: Workload, replica: int) -> Json:
        """The replica as it runs now."""
        name, node = self._name(workload, replica), workload.placement[replica]
        return objects.pod(workload.replica_set(), name, node)

    def nodes_by_uid(self) -> dict[str, str]:
        return {
            uid_of("Pod", self._name(workload, replica), workload.namespace): node
            for workload in self._cluster.workloads
            for replica, node in enumerate(workload.placement)
        }

    def _name(self, workload: Workload, replica: int) -> str:
        return workload.pod_name(replica, self._generations[workload.name, replica])

    def _next_seats(self) -> list[tuple[Workload, int]]:
        by_node: dict[str, tuple[Workload, int]] = {}
        put_off = []
        while len(by_node) < self._at_once:
            workload, replica = seat = self._seats.popleft()
            if by_node.setdefault(workload.placement[replica], seat) is not seat:
                put_off.append(seat)
        self._seats.extendleft(put_off)
        self._seats.extend(by_node.values())
        return list(by_node.values())

    def _replace(self, workload: Workload, replica: int) -> tuple[Change, ...]:
        old = self.pod(workload, replica)
        old["metadata"] |= {"deletionTimestamp": timestamp(), "deletionGracePeriodSeconds": 30}
        self._generations[workload.name, replica] += 1
        pending = objects.pod(workload.replica_set(), self._name(workload, replica), None)
        pending, ready = map(objects.born_now, (pending, self.pod(workload, replica)))
        return Change(old), Change(pending), Change(old, gone=True), Change(ready)
