"""The search of one round. Its forecasts are bounded, and its listing follows what has changed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from roost.domain.moves import Hold
from roost.journal.consequences import Sweep
from roost.planning.forecast.landing import Forecast
from roost.planning.operations import Conductor
from roost.planning.rehearsal import Rehearsal
from roost.planning.search import sweep
from roost.planning.search.agenda import PARKING, Agenda
from roost.planning.search.held import Holds
from roost.planning.search.listing import Listing, Queued
from roost.planning.search.recheck import Recheck
from roost.planning.search.turns import Turns
from roost.planning.search.urgency import Urgency
from roost.planning.steps import evict
from roost.planning.wishes import Choice, Wish

ROUND_EFFORT = 1200
"""In the forecaster's units. What is left unweighed waits for the next round."""
MOST_HOLD_CHANGES = 5000
"""A round is one journal entry."""
HASTE = 200
"""The most of either for a round that has a command, which waits until the round is stored."""
_MOST_PROPOSED_BETWEEN_SWEEPS = 100


class Found(NamedTuple):
    choices: list[Choice]
    changed: dict[str, Hold]
    """By pod UID, the holds that differ from the book's."""
    unnamed: set[str]
    """The UIDs of the book's held pods that are not misplaced."""
    sweep: Sweep

    def after(self, before: Holds) -> Holds:
        gone = self.unnamed.union(choice.wish.pod.uid for choice in self.choices)
        return Holds(before.indexed, self.changed, gone)


def start_operations(rehearsal: Rehearsal, agenda: Agenda, conductor: Conductor) -> Found:
    """As many as may be under way together."""
    search = Search(rehearsal, agenda, proposing=False)
    return search.run(partial(conductor.start_move, rehearsal, ""))


def next_moves(rehearsal: Rehearsal, agenda: Agenda) -> Found:
    """The start of a plan. Between sweeps what was proposed stands, and new pods are added."""
    search = Search(rehearsal, agenda, proposing=True, parks=True)
    return search.run(lambda choice: evict.finish(choice, rehearsal))


def as_proposed(wish: Wish, to: str | None) -> Choice:
    """With no forecast. A clean-up's replacement takes room too, though it names no node."""
    node = to or (wish.pod.node if wish.strategy.cleans_up else None)
    return Choice(wish, Forecast((node,) if node else ()))


class Search:
    """Make it before any move is played."""

    def __init__(
        self, rehearsal: Rehearsal, agenda: Agenda, *, proposing: bool, parks: bool = False
    ) -> None:
        self._rehearsal, self._agenda, self._proposing = rehearsal, agenda, proposing
        self._held = rehearsal.state.book.held
        self._recheck = Recheck(rehearsal, agenda, proposing=proposing)
        self.sweeping = self._recheck.sweeping
        self._parked = parks and not self.sweeping

    def run(
        self,
        play: Callable[[Choice], None],
        played: Mapping[str, Choice] | None = None,
        queued: Queued = lambda _: None,
    ) -> Found:
        """`played` has, by pod UID, the moves that the rehearsal has seen since the survey."""
        agenda, looks, effort = self._agenda, self._recheck, ROUND_EFFORT
        looks.look()
        turns = Turns(self._rehearsal, agenda.batches, looks.verdicts, looks.sleeps, play)
        standing = self._play_standing() if self._parked else {}
        turns.chosen.update(played or standing)
        if self._parked:
            effort = sweep.EFFORT * (len(standing) < _MOST_PROPOSED_BETWEEN_SWEEPS)
        turns.run(self._bids(), effort, effort if self._proposing else min(HASTE, effort))
        chosen = {uid: choice for uid, choice in turns.chosen.items() if uid not in standing}
        listing = self._list(chosen, standing, queued)
        unnamed = agenda.strays | {uid for uid in listing.mended if uid in self._held}
        return Found(list(chosen.values()), listing.changed, unnamed, looks.next_sweep())

    def _bids(self) -> Iterator[tuple[Urgency, str]]:
        agenda = self._agenda
        for name in (agenda.unparked if self._parked else agenda.eager) | self._recheck.woken:
            yield agenda.urgency[name], name

    def _play_standing(self) -> dict[str, Choice]:
        standing = {
            hold.uid: as_proposed(batch.wish(found), hold.to)
            for proposals in self._agenda.proposed.values()
            for batch, found, hold in proposals
        }
        for uid in sorted(standing):
            evict.finish(standing[uid], self._rehearsal)
        return standing

    def _list(
        self, chosen: Mapping[str, Choice], standing: Iterable[str], queued: Queued
    ) -> Listing:
        """A workload is at rest once nothing but its batches and holds went into its listing."""
        agenda, looks, cluster = self._agenda, self._recheck, self._rehearsal.state.cluster
        listing = Listing(self._held, looks.verdicts, chosen, self._keeps, queued, standing)
        agenda.listed_by((self._parked, queued("")))
        left = {choice.wish.pod.node or "" for choice in chosen.values()}
        near = (pod.uid for node in left for pod in cluster.residents(node))
        uids = *chosen, *(uid for uid, _ in looks.verdicts), *near
        stirred = set(filter(None, map(agenda.workload_of, uids)))
        cleared = set[str]().union(*map(agenda.workloads_of.__getitem__, looks.cleared))
        agenda.restless |= stirred | cleared
        hasty = chosen and not self._proposing
        most = min(HASTE, MOST_HOLD_CHANGES) if hasty else MOST_HOLD_CHANGES
        for workload in sorted(stirred):
            listing.add(agenda.batches[workload], most)
        for workload in sorted(agenda.restless - stirred):
            if (before := len(listing.changed)) >= most:
                break
            listing.add(agenda.batches[workload], most)
            if len(listing.changed) == before and workload not in cleared:
                agenda.restless.remove(workload)
        return listing

    def _keeps(self, uid: str, workload: str) -> bool:
        if sleeper := self._agenda.sleepers.get(uid):
            return sleeper.plight not in self._recheck.cleared
        if not self._parked:
            return False
        if (hold := self._held.get(uid)) is None:
            return workload in self._agenda.proposed
        return hold.blocker is not None and hold.blocker.cause in PARKING
