"""The three searches: for a live round, for a dry run, and for a plan."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from roost.domain.moves import Hold
from roost.journal.consequences import Sweep
from roost.planning.operations import Conductor
from roost.planning.rehearsal import Rehearsal
from roost.planning.search.listing import Listing, Queued
from roost.planning.search.recheck import Recheck, Verdicts
from roost.planning.search.survey import Batch, survey
from roost.planning.search.turns import Turns
from roost.planning.steps import evict
from roost.planning.wishes import Choice

ROUND_EFFORT = 1200
"""In the forecaster's units. What is left unweighed waits for the next round."""
MOST_HOLD_CHANGES = 5000
"""A round is one journal entry, and its commands wait until that is stored."""
_MOST_MOVES_OF_A_POD = 10
"""Falling penalties already end a plan. This ends it even if a strategy is at fault."""


class Found(NamedTuple):
    choices: list[Choice]
    changed: dict[str, Hold]
    """By pod UID, the holds that differ from the book's."""
    named: set[str]
    """The UIDs of the pods that are held or chosen."""
    sweep: Sweep

    def standing(self, before: Mapping[str, Hold]) -> dict[str, Hold]:
        """All the holds of the pods that it names."""
        chosen = {choice.wish.pod.uid for choice in self.choices}
        kept = {uid: before[uid] for uid in (before.keys() & self.named) - chosen}
        return kept | self.changed


def start_operations(rehearsal: Rehearsal, conductor: Conductor) -> Found:
    """As many as may be under way together."""
    return _round(rehearsal, partial(conductor.start_move, rehearsal, ""))


def next_moves(rehearsal: Rehearsal) -> Found:
    """The start of a plan, as far as a round's effort goes. Each is taken to land at once."""
    return _round(rehearsal, lambda choice: evict.finish(choice, rehearsal))


def moves_to_rest(rehearsal: Rehearsal) -> tuple[list[Choice], list[Hold]]:
    """Every move until none is left, each taken to land at once, and the pods that never move."""
    choices: list[Choice] = []
    times_moved: Counter[str] = Counter()
    spared: set[str] = set()
    while True:
        batches, verdicts = survey(rehearsal, spared), Verdicts()
        turns = Turns(
            rehearsal, batches, verdicts, lambda *_: False, lambda c: evict.finish(c, rehearsal)
        )
        turns.run(math.inf)
        if not turns.chosen:
            break
        choices += turns.chosen.values()
        times_moved.update(turns.chosen.keys())
        for uid, choice in turns.chosen.items():
            if choice.wish.strategy.cleans_up or times_moved[uid] >= _MOST_MOVES_OF_A_POD:
                spared.add(uid)
        rehearsal.place_pending()
    listing = Listing({}, verdicts, {}, lambda _: False)
    for batch in batches:
        listing.add(batch, math.inf)
    return choices, [hold for uid, hold in listing.changed.items() if uid not in times_moved]


def _round(rehearsal: Rehearsal, play: Callable[[Choice], None]) -> Found:
    return search_on(rehearsal, survey(rehearsal), play, {}, lambda _: None)


def search_on(
    rehearsal: Rehearsal,
    batches: list[Batch],
    play: Callable[[Choice], None],
    played: Mapping[str, Choice],
    queued: Queued,
) -> Found:
    """`played` has, by pod UID, the moves that the rehearsal has seen since the survey."""
    verdicts = Verdicts()
    recheck = Recheck(rehearsal, batches, verdicts)
    turns = Turns(rehearsal, batches, verdicts, recheck.sleeps, play)
    turns.chosen.update(played)
    turns.run(ROUND_EFFORT)
    listing = Listing(rehearsal.state.book.held, verdicts, turns.chosen, recheck.was_held, queued)
    for batch in batches:
        listing.add(batch, MOST_HOLD_CHANGES)
    return Found(list(turns.chosen.values()), listing.changed, listing.named, recheck.sweep)
