"""The misplaced pods, in batches that the guard need be asked about only once."""

from collections.abc import Container
from functools import cached_property

from roost.domain.blockers import Blocker, Cause, clipped
from roost.planning.rehearsal import Rehearsal
from roost.planning.strategies.base import Misplaced, Strategy
from roost.planning.wishes import Wish
from roost.safety.owners import workload_of

_OF_ONE_POD = (
    *(Cause.YOUNG, Cause.OPTED_OUT_FOR_NOW, Cause.NEWLY_UNREADY),
    *(Cause.RUNNING_JOB, Cause.NODE_CYCLE_SPENT, Cause.REPLICA_AWAITED),
)
"""These go by a pod's age, node or name, and so say nothing of the rest of its batch."""


class Batch:
    """Pods of one shape and health that one strategy names, in no order."""

    def __init__(self, rehearsal: Rehearsal, strategy: Strategy, workload: str) -> None:
        self._rehearsal, self.strategy, self.workload = rehearsal, strategy, workload
        self.found: list[Misplaced] = []

    def wish(self, found: Misplaced) -> Wish:
        return Wish(found.pod, self.workload, self.strategy, clipped(found.why))

    @cached_property
    def blocker(self) -> Blocker | None:
        """What holds them all. With None, each is still guarded before it moves."""
        first = min(self.found, key=lambda found: found.pod.uid)
        blocker = self._rehearsal.obstacle(self.wish(first))
        return None if blocker is None or blocker.cause in _OF_ONE_POD else blocker


def survey(rehearsal: Rehearsal, spared: Container[str] = ()) -> list[Batch]:
    """In a fixed order, the highest rank first. Pods that are `spared` are left out."""
    bookings, penalties = rehearsal.bookings, rehearsal.penalties
    unreal = bookings.pending | bookings.replacements.keys()
    batches: list[Batch] = []
    penalties.renew()
    for strategy in sorted(penalties.strategies, key=lambda each: each.rank):
        sources = penalties.sources(strategy)
        alike: dict[tuple[str, bool, str], Batch | None] = {}
        for found in strategy.misplaced(rehearsal.state.cluster.groups.values()):
            pod = found.pod
            key = pod.shape.key, pod.health.ready, pod.health.phase
            if key not in alike:
                wanted = strategy.covers(pod) and (strategy.cleans_up or not pod.finished)
                workload = workload_of(rehearsal.state.cluster, pod)
                alike[key] = Batch(rehearsal, strategy, workload) if wanted else None
            if (
                (batch := alike[key])
                and pod.deleted is None
                and pod.released is None
                and pod.node in sources
                and pod.uid not in unreal
                and pod.uid not in spared
            ):
                # A bare pod is a workload of its own, and a veto says nothing of siblings.
                if pod.shape.controller is None or pod.uid in rehearsal.restraints.vetoed_pods:
                    workload = workload_of(rehearsal.state.cluster, pod)
                    batch = alike[pod.uid, False, ""] = Batch(rehearsal, strategy, workload)
                batch.found.append(found)
        batches += [batch for key in sorted(alike) if (batch := alike[key]) and batch.found]
    return batches
