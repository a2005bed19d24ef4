"""The kept batches beside the book's holds, so that a round finds what needs it without a scan."""

from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import NamedTuple

from sortedcontainers import SortedList

from roost.domain.blockers import Blocker, Cause
from roost.domain.moves import Hold
from roost.domain.reasons import Reason
from roost.planning.search.survey import Batch
from roost.planning.search.urgency import Urgency, best_case
from roost.planning.strategies.base import Misplaced
from roost.scheduling.nodes import Needs

_ABOUT_LANDING = frozenset(
    {Cause.NODE_LEFT_OUT, Cause.BEHIND_PENDING, Cause.NODE_IN_DOUBT}
    | {
        cause
        for cause in Cause
        if cause.reason in (Reason.NO_ROOM, Reason.NOT_BETTER, Reason.CLASH, Reason.PINNED_NODE)
        or cause.reason in (Reason.NEEDS_STEERING, Reason.SETTLING, Reason.NODE_UNFIT)
    }
)
_PROPOSING = frozenset(
    cause for cause in Cause if cause.reason in (Reason.DRY_RUN, Reason.PAUSED, Reason.OLD_EXECUTOR)
)
PARKING = _PROPOSING | {Cause.BEHIND_MOVES, Cause.CYCLE_SPENT, Cause.NODE_CYCLE_SPENT}
"""In a dry run, a hold for one of these stands until the next sweep."""
_LAP_DIGITS = 6


class Plight(NamedTuple):
    """What sleepers share when a look at one of them says much about the rest."""

    blocker: Blocker
    requests: tuple[tuple[str, int], ...]
    needs: Needs


class Sleeper(NamedTuple):
    """A pod that is held for its landing."""

    plight: Plight
    wishes: list[tuple[Batch, Misplaced]]
    """Of the strategy that it was held for, and of those that come after it."""


class Agenda:
    def __init__(self) -> None:
        self.batches: dict[str, list[Batch]] = {}
        """By workload, in order."""
        self.sleepers: dict[str, Sleeper] = {}
        self.ring: SortedList[str] = SortedList()
        """The places of the sleepers that the guard would let go. Each lap has one a workload."""
        self.ring_of: dict[Plight, SortedList[str]] = {}
        self.workloads_of: dict[Plight, set[str]] = {}
        self.urgency: dict[str, Urgency] = {}
        """By workload, the most that it could bid for a turn."""
        self.eager: set[str] = set()
        """Workloads with a pod that is awake, and that the guard would let go."""
        self.unparked: set[str] = set()
        """Those of them in which a dry run has something new to weigh."""
        self.proposed: dict[str, list[tuple[Batch, Misplaced, Hold]]] = {}
        """By workload, the moves that a dry run has proposed."""
        self.restless: set[str] = set()
        """Workloads whose holds may not be what the listing would give."""
        self.strays: set[str] = set()
        """The UIDs of held pods that no batch has."""
        self.refusals: dict[str, dict[tuple[str, int], bool]] = {}
        """By node, whether it refuses the shapes last asked about, until it or its pods change."""
        self._manner: object = None
        self._waiting: set[str] = set()
        self._workload_of: dict[str, str] = {}
        self._places: dict[str, list[tuple[str, Plight]]] = {}
        self._left: list[str] = []
        self._changed: set[str] = set()

    def replace(self, old: Iterable[Batch], new: Iterable[Batch]) -> None:
        """Call `settle` once all are in."""
        for batch in old:
            self.batches[batch.workload].remove(batch)
            self._left += [found.pod.uid for found in batch.found]
            self._changed.add(batch.workload)
        for batch in new:
            self.batches.setdefault(batch.workload, []).append(batch)
            self._changed.add(batch.workload)

    def settle(
        self, held: Mapping[str, Hold], changed_holds: Iterable[str], nodes: Iterable[str | None]
    ) -> None:
        """`nodes` are those that have changed, or whose pods have."""
        uids = {*changed_holds, *self._left}
        self._changed.update(filter(None, map(self._workload_of.get, uids)))
        for uid in uids:
            self._workload_of.pop(uid, None)
            self.sleepers.pop(uid, None)
        for workload in self._changed:
            self._unfile(workload)
        for workload in self._changed:
            if self.batches.get(workload):
                self._file(workload, held)
            else:
                self.batches.pop(workload, None)
        self.strays -= uids
        self.strays.update(uid for uid in uids if uid in held and uid not in self._workload_of)
        for node in nodes:
            self.refusals.pop(node or "", None)
        self._left, self._changed = [], set()

    def listed_by(self, manner: object) -> None:
        """What the listing says of a pod that is not weighed depends on this."""
        if manner != self._manner:
            self.restless |= self._waiting
            self._manner = manner

    def sleeper_at(self, place: str) -> tuple[str, Sleeper]:
        uid = place[_LAP_DIGITS:]
        return uid, self.sleepers[uid]

    def workload_of(self, uid: str) -> str | None:
        return self._workload_of.get(uid)

    def _unfile(self, workload: str) -> None:
        for place, plight in self._places.pop(workload, ()):
            self.ring.remove(place)
            self.ring_of[plight].remove(place)
            self.workloads_of[plight].discard(workload)
            if not self.ring_of[plight]:
                del self.ring_of[plight], self.workloads_of[plight]
        for workloads in (self.eager, self.unparked, self.restless, self._waiting):
            workloads.discard(workload)
        self.urgency.pop(workload, None)
        self.proposed.pop(workload, None)

    def _file(self, workload: str, held: Mapping[str, Hold]) -> None:
        batches, sleepers, free = self.batches[workload], dict[str, Sleeper](), set[str]()
        batches.sort(key=attrgetter("place"))
        plights: dict[Plight, Plight] = {}
        for batch in batches:
            shape = batch.found[0].pod.shape
            requests = tuple(sorted(shape.requests.items()))
            for found in batch.found:
                uid, hold = found.pod.uid, held.get(found.pod.uid)
                self._workload_of[uid] = workload
                self.strays.discard(uid)
                self.sleepers.pop(uid, None)
                own = hold.blocker if hold and hold.strategy == batch.strategy.name else None
                if uid not in sleepers and own and own.cause in _ABOUT_LANDING:
                    plight = Plight(own, requests, Needs.of(shape))
                    sleepers[uid] = Sleeper(plights.setdefault(plight, plight), [])
                if uid in sleepers:
                    sleepers[uid].wishes.append((batch, found))
                    free.update([] if batch.blocker_of(uid) else [uid])
                else:
                    self._file_awake(batch, found, hold)
        self.sleepers |= sleepers
        self._put_in_ring(workload, sorted(free))
        self.urgency[workload] = min(map(best_case, batches))
        self.restless.add(workload)
        if workload in self.proposed:
            self.unparked.discard(workload)

    def _file_awake(self, batch: Batch, found: Misplaced, hold: Hold | None) -> None:
        blocker = batch.blocker_of(found.pod.uid)
        if blocker is None or blocker.cause is Cause.BEHIND_MOVES:
            self._waiting.add(batch.workload)
        if blocker:
            return
        self.eager.add(batch.workload)
        cause = hold.blocker.cause if hold and hold.blocker else None
        if cause not in PARKING:
            self.unparked.add(batch.workload)
        elif hold and cause in _PROPOSING and hold.strategy == batch.strategy.name:
            self.proposed.setdefault(batch.workload, []).append((batch, found, hold))

    def _put_in_ring(self, workload: str, uids: list[str]) -> None:
        for lap, uid in enumerate(uids):
            place, plight = f"{lap:0{_LAP_DIGITS}}{uid}", self.sleepers[uid].plight
            self._places.setdefault(workload, []).append((place, plight))
            if plight not in self.ring_of:
                self.ring_of[plight], self.workloads_of[plight] = SortedList(), set()
            self.ring.add(place)
            self.ring_of[plight].add(place)
            self.workloads_of[plight].add(workload)
