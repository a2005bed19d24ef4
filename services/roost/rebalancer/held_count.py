"""How many pods are held and why, kept up from each round's changes."""

from collections import Counter

from roost.domain.blockers import Cause, Remedy
from roost.domain.moves import Hold
from roost.domain.reasons import Reason
from roost.journal.entries import Round
from roost.journal.state import Book

_REASONS = frozenset(Reason)
_OF_ROOST = frozenset({Reason.RATE, Reason.THROTTLED, Reason.API_ERROR, Reason.BREAKER})


class HeldCount:
    def __init__(self, book: Book) -> None:
        self._reasons: Counter[str] = Counter()
        self.waiting_for_roost = 0
        """Those that nothing of their own keeps: only other moves, Pending pods or roost's pace."""
        for hold in book.held.values():
            self._count(hold, 1)

    @property
    def by_reason(self) -> dict[str, int]:
        return dict(sorted((+self._reasons).items()))

    def follow(self, book: Book, round_: Round) -> None:
        """`book` is as it was before the round."""
        for uid in {*round_.released, *(hold.uid for hold in round_.held)}:
            if before := book.held.get(uid):
                self._count(before, -1)
        for hold in round_.held:
            self._count(hold, 1)

    def _count(self, hold: Hold, sign: int) -> None:
        # A reason may come from an executor's message, so unknown ones are counted as one.
        self._reasons[str(hold.reason) if hold.reason in _REASONS else "other"] += sign
        if blocker := hold.blocker:
            cause = blocker.cause
            behind = cause.remedy is Remedy.MOVES and cause is not Cause.FOLLOWS_PROPOSALS
            self.waiting_for_roost += sign * (behind or blocker.reason in _OF_ROOST)
