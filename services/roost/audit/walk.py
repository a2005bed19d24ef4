"""Walking along a journal, and checking its chain on the way."""

from collections.abc import AsyncIterator, Iterable, Iterator

import msgspec

from roost.domain.errors import InputError, RoostError
from roost.journal.entries import Entry
from roost.journal.evolve import evolve
from roost.journal.state import State
from roost.store.chain import Head, Link, chain_hash, decode_entry
from roost.store.history import DamagedJournalError, read_extent, read_links, read_snapshot
from roost.store.queries_journal import Connection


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
        state, head = await read_snapshot(connection, cluster, base_seq)
        if head.seq != base_seq:
            raise DamagedJournalError(cluster, f"the snapshot at {base_seq} is missing")
        return cls(cluster, state, head)

    async def pages(self, connection: Connection) -> AsyncIterator[list[Link]]:
        """The rest of the journal. Each page must be walked before the next is asked for."""
        _, last = await read_extent(connection, self.cluster)
        async for page in read_links(connection, self.cluster, self.head.seq, last.seq):
            yield page
        if self.head.seq < last.seq:
            raise self.damaged(f"entry {self.head.seq + 1} is missing")
        if self.head != last:
            raise self.damaged(f"entry {last.seq} is not the recorded head")

    def through(self, links: Iterable[Link]) -> Iterator[tuple[Link, Entry]]:
        """Gives each entry while `state` and `head` are still those from before it."""
        for link in links:
            entry = self._checked(link)
            yield link, entry
            try:
                evolve(self.state, entry)
            except KeyError as error:
                raise self.damaged(
                    f"entry {link.seq} refers to {error}, which is unknown"
                ) from None
            self.head = link.head

    def damaged(self, what: str) -> DamagedJournalError:
        return DamagedJournalError(self.cluster, what)

    def _checked(self, link: Link) -> Entry:
        seq = self.head.seq + 1
        if link.seq != seq:
            raise self.damaged(f"entry {seq} is missing")
        if link.hash != chain_hash(self.head.hash, seq, link.entry):
            raise self.damaged(f"entry {seq} was changed")
        try:
            entry = decode_entry(link.entry)
        except msgspec.DecodeError as error:
            raise RoostError(
                f"entry {seq} of {self.cluster!r} is from a later release ({error}); upgrade roost"
            ) from None
        # Searches go by these two columns, which the hash does not cover.
        if link.at != entry.at or link.type != type(entry.change).__name__:
            raise self.damaged(f"the time or type of entry {seq} was changed")
        return entry


def nothing_recorded(cluster: str) -> InputError:
    return InputError(f"the journal of {cluster!r} has nothing in that range; widen it")
