"""What a verdict is about: a cluster at one time, and whether roost is deciding for it."""

from datetime import UTC, datetime
from typing import NamedTuple

from roost.domain.durations import format_moment
from roost.journal.state import State


class Picture(NamedTuple):
    state: State
    now: float
    stale: str | None = None
    """Why roost is not deciding."""

    @property
    def as_of(self) -> datetime:
        return datetime.fromtimestamp(self.now, UTC)

    @property
    def journalled(self) -> bool:
        """A file or a direct read knows of no running roost, and so of no mode and no pace."""
        book = self.state.book
        return book.watcher is not None or book.executor is not None


def stale_warning(stale: str, as_of: datetime) -> str:
    moment = format_moment(as_of.timestamp())
    return f"Stale: {stale}. Nothing moves, and this is the cluster as of {moment}."
