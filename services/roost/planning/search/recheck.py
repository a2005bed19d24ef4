"""Pods that were held for their landing sleep until a look at one of them finds it changed.

A round looks at one pod for each blocker, and then at as many others as it can afford. Where that
is not all, the book's `sweep` says where the next round goes on.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable

from roost.domain.blockers import Blocker, Cause, Remedy
from roost.domain.reasons import Reason
from roost.journal.consequences import Sweep
from roost.planning.rehearsal import Rehearsal
from roost.planning.search.survey import Batch
from roost.planning.strategies.base import Misplaced, Strategy
from roost.planning.wishes import Choice, Wish

Verdicts = dict[tuple[str, Strategy], Blocker | None]
"""By pod UID and strategy. None where the pod turned out not to be misplaced."""

EFFORT = 600
"""For each of the two looks, in the forecaster's units."""
_ABOUT_LANDING = frozenset(
    {Cause.NODE_LEFT_OUT, Cause.BEHIND_PENDING}
    | {
        cause
        for cause in Cause
        if cause.reason in (Reason.NO_ROOM, Reason.NOT_BETTER, Reason.CLASH, Reason.PINNED_NODE)
        or cause.reason in (Reason.NEEDS_STEERING, Reason.SETTLING, Reason.NODE_UNFIT)
    }
)


class Recheck:
    def __init__(self, rehearsal: Rehearsal, batches: list[Batch], verdicts: Verdicts) -> None:
        self._rehearsal, self._verdicts = rehearsal, verdicts
        book = rehearsal.state.book
        self._blockers = {
            uid: hold.blocker
            for uid, hold in book.held.items()
            if hold.blocker and hold.blocker.cause in _ABOUT_LANDING
        }
        self._wishes: dict[str, list[tuple[Batch, Misplaced]]] = {}
        for batch in batches if self._blockers else ():
            for found in batch.found:
                if (uid := found.pod.uid) in self._wishes:
                    self._wishes[uid].append((batch, found))
                elif uid in self._blockers and book.held[uid].strategy == batch.strategy.name:
                    self._wishes[uid] = [(batch, found)]
        self._can_land: dict[str, bool] = {}
        self._woken: set[Blocker | str] = set()
        self.sweep = self._look(book.sweep)

    def was_held(self, uid: str) -> bool:
        return uid in self._wishes

    def sleeps(self, uid: str, batch: Batch) -> bool:
        """A strategy that outranks the one for which it was held finds it awake."""
        if uid not in self._wishes or all(each is not batch for each, _ in self._wishes[uid]):
            return False
        if uid in self._can_land:
            return not self._can_land[uid]
        return self._blockers[uid] not in self._woken and batch.workload not in self._woken

    def _look(self, before: Sweep) -> Sweep:
        busy = self._rehearsal.busy
        uids = sorted(uid for uid, each in self._wishes.items() if each[0][0].workload not in busy)
        sizes = Counter(self._blockers[uid] for uid in uids)
        first_with = {self._blockers[uid]: uid for uid in reversed(uids)}
        self._probe(first_with[blocker] for blocker, _ in sizes.most_common())
        if before.unchanged >= len(uids) > len(self._can_land):
            return before
        start = bisect_right(uids, before.after)
        ring = uids[start:] + uids[:start]
        count = self._probe(ring)
        return Sweep() if count == len(ring) else Sweep(ring[count - 1], before.unchanged + count)

    def _probe(self, uids: Iterable[str]) -> int:
        """Gives how many it got through."""
        rehearsal, count = self._rehearsal, 0
        limit = rehearsal.effort + EFFORT
        for uid in uids:
            if rehearsal.effort + count >= limit:
                break
            count += 1
            if uid not in self._can_land:
                wishes = (batch.wish(found) for batch, found in self._wishes[uid])
                self._can_land[uid] = any(map(self._could_go, wishes))
        return count

    def _could_go(self, wish: Wish) -> bool:
        uid, live = wish.pod.uid, self._rehearsal.pacing is not None
        verdict = self._rehearsal.weigh(wish)
        if not isinstance(verdict, Choice):
            self._verdicts[uid, wish.strategy] = wish.worth_telling(verdict)
            return False
        # A dry run never takes the room, so it would wake the same pods for ever.
        if live:
            self._verdicts[uid, wish.strategy] = Cause.BEHIND_MOVES()
            self._woken.add(wish.workload)
        if live or self._blockers[uid].cause.remedy is Remedy.TIME:
            self._woken.add(self._blockers[uid])
        return True
