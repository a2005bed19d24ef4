"""Walking along a journal, and checking its chain on the way."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from itertools import takewhile

from roost.domain.errors import InputError
from roost.journal.entries import Entry
from roost.journal.state import State
from roost.store.chain import Head, Link
from roost.store.history import (
    DamagedJournalError,
    check_end,
    checked_entries,
    fold_in,
    read_base,
    read_extent,
    read_snapshot,
)
from roost.store.queries_journal import Connection, read_links, snapshot_heads


class Walk:
    """A state, and the entry that it has reached."""

    def __init__(self, cluster: str, state: State, head: Head) -> None:
        self.cluster, self.state, self.head = cluster, state, head

    @classmethod
    async def start(cls, connection: Connection, cluster: str, since: float | None) -> "Walk":
        """From the last snapshot before `since`, or else as early as the journal reaches."""
        base_seq, last = await read_extent(connection, cluster)
        if since is not None:
            # A snapshot taken at `since` itself would swallow the entries of that moment.
            state, head = await read_snapshot(connection, cluster, last.seq, since - 1e-3)
            if head.seq >= base_seq:
                return cls(cluster, state, head)
        return cls(cluster, *await read_base(connection, cluster, base_seq))

    async def pages(
        self, connection: Connection, *, until: float | None = None, seq: int | None = None
    ) -> AsyncIterator[list[Link]]:
        """The rest of the journal, or as far as `load_state` goes for that time or entry.

        Each page must be walked before the next is asked for.
        """
        _, head = await read_extent(connection, self.cluster)
        last = head.seq if seq is None else min(seq, head.seq)
        is_wanted = await self._up_to(connection, until)
        async for page in read_links(connection, self.cluster, self.head.seq, last):
            yield (wanted := list(takewhile(is_wanted, page)))
            if len(wanted) < len(page):
                return
        check_end(self.cluster, self.head, head, last)

    async def _up_to(self, connection: Connection, until: float | None) -> Callable[[Link], bool]:
        if until is None:
            return lambda _: True
        # Entries before a snapshot of that time are dated later only if their clock was ahead.
        taken = await snapshot_heads(connection, self.cluster)
        past = max((head.seq for head in taken if head.at <= until), default=0)
        return lambda link: link.seq <= past or link.at <= until

    def through(self, links: Iterable[Link]) -> Iterator[tuple[Link, Entry]]:
        """Gives each entry while `state` and `head` are still those from before it."""
        for link, entry in checked_entries(self.cluster, self.head, links):
            yield link, entry
            fold_in(self.cluster, self.state, link, entry)
            self.head = link.head

    def damaged(self, what: str) -> DamagedJournalError:
        return DamagedJournalError(self.cluster, what)


def nothing_recorded(cluster: str) -> InputError:
    return InputError(f"the journal of {cluster!r} has nothing in that range; widen it")
