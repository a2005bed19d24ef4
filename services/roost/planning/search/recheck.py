"""Pods that are held for their landing sleep until a look at one of them finds it changed.

Every round forecasts those for which there are `hints`, and a `sweep` the others in turn.
"""

import heapq
from collections.abc import Iterable

from roost.domain.blockers import Blocker, Cause, Remedy
from roost.journal.consequences import Sweep
from roost.planning.rehearsal import Rehearsal
from roost.planning.search import hints, sweep
from roost.planning.search.agenda import Agenda, Plight
from roost.planning.search.survey import Batch
from roost.planning.strategies.base import Strategy
from roost.planning.wishes import Choice, Wish

Verdicts = dict[tuple[str, Strategy], Blocker | None]
"""By pod UID and strategy. None where the pod turned out not to be misplaced."""

_OF_A_RETURN = *hints.OF_THE_NODE, Cause.NODE_REFUSES


class Recheck:
    def __init__(self, rehearsal: Rehearsal, agenda: Agenda, *, proposing: bool) -> None:
        """Where moves are only proposed, all of a round's forecasts are a part of the sweep."""
        self._proposing = proposing
        self._rehearsal, self._agenda, self._effort_before = rehearsal, agenda, rehearsal.effort
        self._rota = rota = sweep.Rota(rehearsal, agenda)
        self.sweeping = rota.due
        self.verdicts = Verdicts()
        self.woken: set[str] = set()
        """The workloads that have a pod which no longer sleeps."""
        self.cleared: set[Plight] = set()
        """Those whose blocker is known to be true no more."""
        self._can_land: dict[str, bool] = {}
        self._awake: set[Plight | str] = set()
        self._swept: list[str] = []
        latest = heapq.nlargest(
            sweep.EFFORT, rota.returns, key=lambda each: (each[0], each[1].name)
        )
        self._hints = [
            *sorted(hints.no_more_in_the_way(rehearsal, agenda, proposing=proposing)),
            *hints.wanting((node for _, node in latest), rehearsal.state.cluster.nodes, agenda),
        ]

    def look(self) -> None:
        self._probe(self._hints)
        if self.sweeping and not self._has_a_move:
            self._probe(self._rota.next_plights())
            self._swept = self._probe(self._rota.next_pods())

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

    def next_sweep(self) -> Sweep:
        """The book's."""
        if not self.sweeping:
            return self._rehearsal.state.book.sweep
        if self._has_a_move:
            return self._rota.cut_short(self._swept)
        spent = self._rehearsal.effort - self._effort_before
        return self._rota.rested(self._swept, spent if self._proposing else len(self._swept))

    def _probe(self, places: Iterable[str]) -> list[str]:
        """Gives those that it got through."""
        rehearsal, done, most = self._rehearsal, list[str](), sweep.EFFORT
        limit = rehearsal.effort + most
        for place in places:
            if rehearsal.effort >= limit or len(done) >= most or (done and self._has_a_move):
                break
            done.append(place)
            uid, sleeper = self._agenda.sleeper_at(place)
            if uid not in self._can_land:
                wishes = (batch.wish(found) for batch, found in sleeper.wishes)
                self._can_land[uid] = any(map(self._could_go, wishes))
        return done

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
