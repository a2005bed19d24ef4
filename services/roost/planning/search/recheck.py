"""Pods that are held for their landing sleep until a look at one of them finds it changed.

Every round asks whether the node that a blocker names is still in the way. A sweep forecasts one
pod for each plight, and then others in turn. One that was dear, or did not get round, is noted
in the book's `sweep`, and the next waits a while, unless a node returns.
"""

import heapq
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from roost.domain import facts
from roost.domain.blockers import Blocker, Cause, Remedy
from roost.domain.selectors import selects
from roost.journal.consequences import Sweep
from roost.planning.rehearsal import Rehearsal
from roost.planning.search.agenda import Agenda, Plight
from roost.planning.search.survey import Batch
from roost.planning.strategies.base import Strategy
from roost.planning.wishes import Choice, Wish

Verdicts = dict[tuple[str, Strategy], Blocker | None]
"""By pod UID and strategy. None where the pod turned out not to be misplaced."""

EFFORT = 50
"""In the forecaster's units: for each kind of look, and the most for a sweep that is not noted."""
_EFFORT_A_SECOND = 40
"""A sweep rests a second for this much effort, and so takes about a hundredth of a core."""
_RING_S, _LONGEST_REST_S = 300, 10
"""It rests longer while it still gets round in this time."""
_RETURN_S = 60
_STORAGE = facts.PersistentVolumeClaim, facts.PersistentVolume, facts.StorageClass
_OF_THE_NODE = Cause.NODE_UNFIT, Cause.SETTLING, Cause.NODE_LEFT_OUT
_OF_A_RETURN = *_OF_THE_NODE, Cause.NODE_REFUSES


class Recheck:
    def __init__(self, rehearsal: Rehearsal, agenda: Agenda, *, proposing: bool) -> None:
        """Where moves are only proposed, all of a round's forecasts are a part of the sweep."""
        self._proposing = proposing
        self._rehearsal, self._agenda, self._effort_before = rehearsal, agenda, rehearsal.effort
        self._before = last = rehearsal.state.book.sweep
        clock = rehearsal.clock
        due = last.unchanged < max(len(agenda.ring), 1)
        due = due or (last.wake_at is not None and clock.reached(last.wake_at))
        noted = last.not_before and agenda.ring
        returns = rehearsal.destinations.returns(_RETURN_S) if noted else []
        self._returns = [(moment, node) for moment, node in returns if moment > last.returned]
        self.sweeping = (due and clock.reached(last.not_before)) or bool(self._returns)
        self.verdicts = Verdicts()
        self.woken: set[str] = set()
        """The workloads that have a pod which no longer sleeps."""
        self.cleared: set[Plight] = set()
        """Those whose blocker is known to be true no more."""
        self._can_land: dict[str, bool] = {}
        self._awake: set[Plight | str] = set()
        self._after, self._swept = last.after, 0
        self._hints = [*sorted(self._hinted()), *self._wanting_returned()]

    def look(self) -> None:
        agenda = self._agenda
        self._probe(self._hints)
        if self.sweeping and agenda.ring and not self._has_a_move:
            rings = agenda.ring_of.values()
            commonest = heapq.nsmallest(EFFORT, rings, key=lambda ring: (-len(ring), ring[0]))
            self._probe(ring[0] for ring in commonest)
            ring, start = agenda.ring, agenda.ring.bisect_right(self._after)
            places = [ring[(start + n) % len(ring)] for n in range(min(EFFORT, len(ring)))]
            self._swept = self._probe(places)
            self._after = places[self._swept - 1]

    @property
    def _has_a_move(self) -> bool:
        """Then the round need not be longer. The next goes on."""
        return bool(self._awake) and not self._proposing

    def sleeps(self, uid: str, batch: Batch) -> bool:
        """A strategy that outranks the one for which it was held finds it awake."""
        sleeper = self._agenda.sleepers.get(uid)
        if sleeper is None or all(each is not batch for each, _ in sleeper.wishes):
            return False
        if uid in self._can_land:
            return not self._can_land[uid]
        return sleeper.plight not in self._awake and batch.workload not in self._awake

    def sweep(self) -> Sweep:
        """The book's next."""
        if not self.sweeping:
            return self._before
        if self._has_a_move:
            return (
                replace(self._before, after=self._after)
                if self._before.not_before
                else self._before
            )
        rehearsal, size = self._rehearsal, len(self._agenda.ring)
        effort = rehearsal.effort - self._effort_before if self._proposing else self._swept
        if self._swept == size and effort <= EFFORT:
            return Sweep()
        rest_s = min(_RING_S * self._swept / max(size, 1), _LONGEST_REST_S) or _LONGEST_REST_S
        rest_s = max(rest_s, max(effort, 2 * EFFORT) / _EFFORT_A_SECOND)
        unchanged = min(self._before.unchanged + max(self._swept, 1), max(size, 1))
        clock = rehearsal.clock
        returned = max((moment for moment, _ in self._returns), default=self._before.returned)
        return Sweep(
            self._after, unchanged, round(clock.now + rest_s, 3), clock.review_at, returned
        )

    def _wanting_returned(self) -> list[str]:
        """The first place of each plight that asks for a returned node, the choosiest first."""
        nodes, found = self._rehearsal.state.cluster.nodes, []
        latest = heapq.nlargest(EFFORT, self._returns, key=lambda each: (each[0], each[1].name))
        for (*_, needs), ring in self._agenda.ring_of.items() if latest else ():
            terms = *(each.term for each in needs.preferred_nodes), *(needs.required_nodes or ())
            wanted = (t for t in terms if any(selects(t.labels, n.labels) for _, n in latest))
            if sizes := [int(nodes.matching_term(term).sum()) for term in wanted]:
                found.append((min(sizes), ring[0]))
        return [place for _, place in sorted(found)]

    def _hinted(self) -> Iterator[str]:
        """The first place of each plight whose node is in the way no more."""
        cluster = self._rehearsal.state.cluster
        storage = sum(cluster.revisions[kind.__name__] for kind in _STORAGE)
        # Proposals take their room only on the trial.
        refusals = Cause.NODE_REFUSES, *(() if self._proposing else (Cause.NODE_FULL,))
        for (blocker, *_), ring in self._agenda.ring_of.items():
            if blocker.kind != "Node":
                continue
            batch, found = self._agenda.sleeper_at(ring[0])[1].wishes[0]
            if (row := cluster.nodes.row(blocker.name)) is None:
                yield ring[0]
            elif blocker.cause in _OF_THE_NODE:
                if self._rehearsal.destinations.blocker(row, batch.strategy) != blocker:
                    yield ring[0]
            elif blocker.cause in refusals:
                shape, known = found.pod.shape, self._agenda.refusals.setdefault(blocker.name, {})
                if (key := (shape.key, storage)) not in known:
                    known[key] = bool(self._rehearsal.scheduler.could_not_fit(shape, row))
                if not known[key]:
                    yield ring[0]

    def _probe(self, places: Iterable[str]) -> int:
        """Gives how many it got through."""
        rehearsal, count = self._rehearsal, 0
        limit = rehearsal.effort + EFFORT
        for place in places:
            if rehearsal.effort >= limit or count >= EFFORT or (count and self._has_a_move):
                break
            count += 1
            uid, sleeper = self._agenda.sleeper_at(place)
            if uid not in self._can_land:
                wishes = (batch.wish(found) for batch, found in sleeper.wishes)
                self._can_land[uid] = any(map(self._could_go, wishes))
        return count

    def _could_go(self, wish: Wish) -> bool:
        uid, verdict = wish.pod.uid, self._rehearsal.weigh(wish)
        if not isinstance(verdict, Choice):
            self.verdicts[uid, wish.strategy] = wish.worth_telling(verdict)
            return False
        plight, live = self._agenda.sleepers[uid].plight, self._rehearsal.pacing is not None
        cause = plight.blocker.cause
        self.woken.add(wish.workload)
        # A dry run never takes the room, so it would wake the same pods for ever.
        lasting = cause.remedy is Remedy.TIME or cause in _OF_A_RETURN
        if live or lasting:
            self.verdicts[uid, wish.strategy] = Cause.BEHIND_MOVES()
            self._awake |= {wish.workload, plight} if live else {plight}
            self.woken |= self._agenda.workloads_of[plight]
        if cause in _OF_A_RETURN:
            self.cleared.add(plight)
        return True
