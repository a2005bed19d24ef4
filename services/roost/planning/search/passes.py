"""The search of a plan, which goes on until nothing is left to move."""

import math
from collections import Counter

from roost.domain.moves import Hold
from roost.planning.rehearsal import Rehearsal
from roost.planning.search.listing import Listing
from roost.planning.search.recheck import Verdicts
from roost.planning.search.survey import Batch, survey
from roost.planning.search.turns import Turns
from roost.planning.search.urgency import best_case
from roost.planning.steps import evict
from roost.planning.wishes import Choice

_MOST_MOVES_OF_A_POD = 10
"""Falling penalties already end a plan. This ends it even if a strategy is at fault."""


def moves_to_rest(rehearsal: Rehearsal) -> tuple[list[Choice], list[Hold]]:
    """Every move until none is left, each taken to land at once, and the pods that never move."""
    choices: list[Choice] = []
    times_moved: Counter[str] = Counter()
    spared: set[str] = set()
    while True:
        batches, verdicts = dict[str, list[Batch]](), Verdicts()
        for batch in survey(rehearsal, spared):
            batches.setdefault(batch.workload, []).append(batch)
        turns = Turns(
            rehearsal, batches, verdicts, lambda *_: False, lambda c: evict.finish(c, rehearsal)
        )
        bids = ((min(map(best_case, each)), name) for name, each in batches.items())
        turns.run(bids, math.inf, math.inf)
        if not turns.chosen:
            break
        choices += turns.chosen.values()
        times_moved.update(turns.chosen.keys())
        for uid, choice in turns.chosen.items():
            if choice.wish.strategy.cleans_up or times_moved[uid] >= _MOST_MOVES_OF_A_POD:
                spared.add(uid)
        rehearsal.place_pending()
    listing = Listing({}, verdicts, {})
    for each in batches.values():
        listing.add(each, math.inf)
    return choices, [hold for uid, hold in listing.changed.items() if uid not in times_moved]
