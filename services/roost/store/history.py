"""Reading a journal back: its rows, its snapshots, and the state at any point."""

import asyncio
import gzip
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import msgspec
from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.errors import InputError, RoostError
from roost.journal.entries import Entry
from roost.journal.evolve import evolve
from roost.journal.state import State
from roost.store.chain import Head, Link, chain_hash, decode_entry
from roost.store.database import Database
from roost.store.packing import pack_state, unpack_state
from roost.store.queries_journal import read_links
from roost.store.tables import clusters, snapshots


class DamagedJournalError(RoostError):
    def __init__(self, cluster: str, what: str) -> None:
        super().__init__(
            f"the journal of {cluster!r} is damaged: {what}; restore the database from a backup"
        )


class Extent(NamedTuple):
    """The journal holds the entries after `base_seq`, up to `head`."""

    base_seq: int
    head: Head


class Loaded(NamedTuple):
    state: State
    head: Head
    """The last entry that is part of `state`."""
    snapshot: Head
    """Where the snapshot that it started from was taken."""


async def load_state(
    database: Database, cluster: str, *, at: float | None = None, seq: int | None = None
) -> Loaded:
    """The state after entry `seq`, after the last entry up to time `at`, or else the latest."""
    async with database.brief_read() as connection:
        extent = await read_extent(connection, cluster)
        last = extent.head.seq if seq is None else min(seq, extent.head.seq)
        state, start = await read_snapshot(connection, cluster, last, at)
        if start.seq < extent.base_seq:
            if at is None and last >= extent.base_seq:
                raise _no_base(cluster, extent.base_seq)
            raise InputError(
                f"the journal of {cluster!r} no longer reaches back that far; ask for a later time"
            )
        head = start
        async for page in read_links(connection, cluster, start.seq, last):
            wanted = list(takewhile(lambda link: at is None or link.at <= at, page))
            head = await asyncio.to_thread(fold, cluster, state, head, wanted)
            if len(wanted) < len(page):
                return Loaded(state, head, start)
    check_end(cluster, head, extent.head, last)
    return Loaded(state, head, start)


async def read_extent(connection: AsyncConnection, cluster: str) -> Extent:
    rows = await connection.execute(select(clusters).where(clusters.c.name == cluster))
    row = rows.first()
    if row is None:
        raise unknown_cluster(cluster)
    return Extent(row.base_seq, Head(row.head_seq, row.head_hash, row.head_at))


def unknown_cluster(cluster: str) -> InputError:
    return InputError(f"there is no cluster named {cluster[:80]!r}; `roost clusters` lists them")


async def read_snapshot(
    connection: AsyncConnection, cluster: str, seq: int, at: float | None = None
) -> tuple[State, Head]:
    """The latest snapshot up to `seq` and `at`, or the empty state if there is none."""
    query = select(snapshots).where(snapshots.c.cluster == cluster, snapshots.c.seq <= seq)
    if at is not None:
        query = query.where(snapshots.c.at <= at)
    row = (await connection.execute(query.order_by(snapshots.c.seq.desc()).limit(1))).first()
    if row is None:
        return State(), Head()
    try:
        state = await asyncio.to_thread(unpack_state, row.state)
    except (gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError):
        raise DamagedJournalError(cluster, f"the snapshot at {row.seq} is unreadable") from None
    return state, Head(row.seq, row.hash, row.at)


async def read_base(connection: AsyncConnection, cluster: str, base_seq: int) -> tuple[State, Head]:
    """The state that the first entry which is kept follows."""
    state, head = await read_snapshot(connection, cluster, base_seq)
    if head.seq != base_seq:
        raise _no_base(cluster, base_seq)
    return state, head


async def snapshot_equals(
    connection: AsyncConnection, cluster: str, seq: int, state: State
) -> bool:
    """Equal bytes spare loading it. Another release or zlib may write other bytes."""
    packed = pack_state(state)
    this_one = (snapshots.c.cluster == cluster) & (snapshots.c.seq == seq)
    if await connection.scalar(select(snapshots.c.state).where(this_one)) == packed:
        return True
    stored, _ = await read_snapshot(connection, cluster, seq)
    return pack_state(stored) == packed


def checked_entries(
    cluster: str, head: Head, links: Iterable[Link]
) -> Iterator[tuple[Link, Entry]]:
    """Decode the rows that follow `head`, as long as the chain holds. `check_end` comes last."""
    seq, digest, _ = head
    for link in links:
        seq += 1
        if link.seq != seq:
            raise DamagedJournalError(cluster, f"entry {seq} is missing")
        if link.hash != (digest := chain_hash(digest, seq, link.entry)):
            raise DamagedJournalError(cluster, f"entry {seq} was changed")
        try:
            entry = decode_entry(link.entry)
        except msgspec.DecodeError as error:
            raise RoostError(
                f"entry {seq} of {cluster!r} is from a later release ({error}); upgrade roost"
            ) from None
        # Searches go by these two columns, which the hash does not cover.
        if link.at != entry.at or link.type != type(entry.change).__name__:
            raise DamagedJournalError(cluster, f"the time or type of entry {seq} was changed")
        yield link, entry


def check_end(cluster: str, reached: Head, recorded: Head, wanted: int | None = None) -> None:
    """A reading must have reached entry `wanted`, by default the journal's `recorded` head."""
    wanted = recorded.seq if wanted is None else wanted
    if reached.seq < wanted:
        raise DamagedJournalError(cluster, f"entry {reached.seq + 1} is missing")
    if wanted == recorded.seq and reached != recorded:
        raise DamagedJournalError(cluster, f"entry {recorded.seq} is not the recorded head")


def fold_in(cluster: str, state: State, link: Link, entry: Entry) -> None:
    try:
        evolve(state, entry)
    except KeyError as error:
        what = f"entry {link.seq} refers to {error}, which is unknown"
        raise DamagedJournalError(cluster, what) from None


def fold(cluster: str, state: State, head: Head, links: Sequence[Link]) -> Head:
    for link, entry in checked_entries(cluster, head, links):
        fold_in(cluster, state, link, entry)
    return links[-1].head if links else head


def _no_base(cluster: str, base_seq: int) -> DamagedJournalError:
    return DamagedJournalError(cluster, f"the snapshot at {base_seq} is missing")
