"""When the pods that are held for their landing are forecast again, and whose turn it is.

A sweep that was dear, or did not get round, is noted in the book, and the next waits a while
unless a node returns.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from roost.journal.consequences import Sweep
from roost.planning.rehearsal import Rehearsal
from roost.planning.search.agenda import Agenda

EFFORT = 50
"""In the forecaster's units: for each kind of look, and the most for a sweep that is not noted."""
_EFFORT_A_SECOND = 40
"""A sweep rests a second for this much effort, and so takes about a fiftieth of a core."""
_RING_S, _LONGEST_REST_S = 300, 10
"""It rests longer while it still gets round in this time."""
_RETURN_S = 60


class Rota:
    def __init__(self, rehearsal: Rehearsal, agenda: Agenda) -> None:
        self._agenda, self._clock = agenda, rehearsal.clock
        self._last = last = rehearsal.state.book.sweep
        # A moment that an earlier sweep waited for is a change like any other.
        woken = last.wake_at is not None and self._clock.reached(last.wake_at)
        self._unchanged = 0 if woken else last.unchanged
        noted = (last.not_before or rehearsal.unswept) and agenda.ring
        returns = rehearsal.destinations.returns(_RETURN_S) if noted else []
        self.returns = [(moment, node) for moment, node in returns if moment > last.returned]
        behind = self._unchanged < max(len(agenda.ring), 1)
        has_turn = behind and not rehearsal.unswept and self._clock.reached(last.not_before)
        self.due = has_turn or bool(self.returns)
        self._start = agenda.ring.bisect_right(last.after)

    def next_plights(self) -> list[str]:
        """A place of each. They go at the ring's pace, and being fewer get round sooner."""
        return self._next_of(sorted(ring[0] for ring in self._agenda.ring_of.values()))

    def next_pods(self) -> list[str]:
        return self._next_of(self._agenda.ring)

    def _next_of(self, places: Sequence[str]) -> list[str]:
        size = len(places)
        return [places[(self._start + n) % size] for n in range(min(EFFORT, size))]

    def cut_short(self, swept: Sequence[str]) -> Sweep:
        """The book's next, if the next round is to go on."""
        last = self._last
        return replace(last, after=swept[-1]) if swept and last.not_before else last

    def rested(self, swept: Sequence[str], effort: int) -> Sweep:
        """The book's next, after a whole sweep. `swept` are those of `next_pods` that it got to."""
        clock, size, count = self._clock, len(self._agenda.ring), len(swept)
        if count == size and effort <= EFFORT:
            # From another start it might run out of effort, and be noted again for ever.
            return Sweep(self._last.after)
        rest_s = min(_RING_S * count / max(size, 1), _LONGEST_REST_S) or _LONGEST_REST_S
        rest_s = max(rest_s, max(effort, 2 * EFFORT) / _EFFORT_A_SECOND)
        return Sweep(
            swept[-1] if swept else self._last.after,
            min(self._unchanged + max(count, 1), max(size, 1)),
            round(clock.now + rest_s, 3),
            clock.review_at,
            max((moment for moment, _ in self.returns), default=self._last.returned),
        )
