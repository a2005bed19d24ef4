"""The misplaced pods, in batches that the guard need be asked about only once."""

from collections.abc import Collection, Container, Iterable, Mapping
from functools import cached_property

from roost.domain.blockers import Blocker, Cause, clipped
from roost.planning.rehearsal import Rehearsal
from roost.planning.strategies.base import Misplaced, Strategy
from roost.planning.wishes import Wish
from roost.safety.owners import workload_of
from roost.scheduling.groups import Group

_OF_ONE_POD = (
    *(Cause.YOUNG, Cause.OPTED_OUT_FOR_NOW, Cause.NEWLY_UNREADY),
    *(Cause.RUNNING_JOB, Cause.REPLICA_AWAITED, Cause.VETOED),
)

_Likeness = tuple[str, bool, str]


def _is_of_one_pod(blocker: Blocker) -> bool:
    """It goes by a pod's age, node or name, and so says nothing of the rest of its batch."""
    of_a_node = blocker.cause is Cause.SET_ASIDE and blocker.kind == "Node"
    return of_a_node or blocker.cause in _OF_ONE_POD


class Batch:
    """Pods of one shape and health that one strategy names, in no order."""

    def __init__(self, survey: "Survey", place: tuple[int, _Likeness], workload: str) -> None:
        """`place` puts batches in order. It starts with the strategy's, the highest rank first."""
        self._survey, self.place, self.workload = survey, place, workload
        self.found: list[Misplaced] = []

    @property
    def strategy(self) -> Strategy:
        return self._survey.strategies[self.place[0]]

    def wish(self, found: Misplaced) -> Wish:
        return Wish(found.pod, self.workload, self.strategy, clipped(found.why))

    def blocker_of(self, uid: str) -> Blocker | None:
        """With None, the pod is still guarded before it moves."""
        shared, own = self.guarded
        return own.get(uid, shared)

    @cached_property
    def guarded(self) -> tuple[Blocker | None, Mapping[str, Blocker]]:
        """What holds them all, and by UID what holds single pods."""
        shared = self._obstacle(min(self.found, key=lambda found: found.pod.uid))
        if shared and _is_of_one_pod(shared):
            shared, singled = None, self.found
        else:
            vetoed = self._survey.rehearsal.restraints.vetoed_pods
            singled = [f for f in self.found if f.pod.uid in vetoed]
        return shared, {f.pod.uid: own for f in singled if (own := self._obstacle(f))}

    def _obstacle(self, found: Misplaced) -> Blocker | None:
        """A node's limit comes and goes with other workloads' moves, so it is left to the turn."""
        blocker = self._survey.rehearsal.obstacle(self.wish(found))
        return None if blocker and blocker.cause is Cause.NODE_CYCLE_SPENT else blocker


class Survey:
    """Batches can outlast a rehearsal: they then go by the one that it has taken up since."""

    def __init__(self, rehearsal: Rehearsal) -> None:
        self.take_up(rehearsal)

    def take_up(self, rehearsal: Rehearsal) -> None:
        penalties = rehearsal.penalties
        penalties.renew()
        rehearsal.guard.forget_all()
        self.rehearsal = rehearsal
        self.strategies = sorted(penalties.strategies, key=lambda each: each.rank)
        self.unreal = rehearsal.bookings.unreal
        self._sources = [penalties.sources(strategy) for strategy in self.strategies]

    def batches(
        self,
        groups: Collection[Group],
        known: Mapping[int, Iterable[Misplaced]],
        spared: Container[str] = (),
    ) -> list[Batch]:
        """In order. `known` has, by its place, a strategy's answer that need not be asked for."""
        batches: list[Batch] = []
        for index, strategy in enumerate(self.strategies):
            alike: dict[_Likeness, Batch | None] = {}
            for found in known[index] if index in known else strategy.misplaced(groups):
                if found.pod.uid not in spared:
                    self._file(found, index, alike)
            if alike:
                batches += [b for key in sorted(alike) if (b := alike[key]) and b.found]
        return batches

    def _file(self, found: Misplaced, index: int, alike: dict[_Likeness, Batch | None]) -> None:
        pod, cluster = found.pod, self.rehearsal.state.cluster
        key = pod.shape.key, pod.health.ready, pod.health.phase
        if key not in alike:
            strategy = self.strategies[index]
            wanted = strategy.covers(pod) and (strategy.cleans_up or not pod.finished)
            alike[key] = Batch(self, (index, key), workload_of(cluster, pod)) if wanted else None
        if (
            (batch := alike[key])
            and pod.deleted is None
            and pod.released is None
            and pod.node in self._sources[index]
            and pod.uid not in self.unreal
        ):
            if pod.shape.controller is None:  # Each such pod is a workload of its own.
                key = pod.uid, False, ""
                batch = alike[key] = Batch(self, (index, key), workload_of(cluster, pod))
            batch.found.append(found)


def survey(rehearsal: Rehearsal, spared: Container[str] = ()) -> list[Batch]:
    """Of the whole cluster, afresh. Pods that are `spared` are left out."""
    return Survey(rehearsal).batches(rehearsal.state.cluster.groups.values(), {}, spared)
