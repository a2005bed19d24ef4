"""A store for a lone worker with no database. It keeps no history, so it does not grow."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

from roost.domain.commands import CommandMessage
from roost.journal.entries import Entry
from roost.store.chain import Head
from roost.store.port import Bookmark, Commit, Request


class Counted(NamedTuple):
    head: Head


class MemoryTenure:
    """A `Tenure` that holds only the commands still to be sent. It has no operator and no fleet."""

    def __init__(self, cluster: str) -> None:
        self.cluster, self.head, self.bookmark = cluster, Head(), Bookmark()
        self._outbox: dict[int, CommandMessage] = {}
        self._ids = itertools.count(1)

    def prepare(self, entries: Sequence[Entry]) -> Counted:
        at = entries[-1].at if entries else self.head.at
        return Counted(Head(self.head.seq + len(entries), at=at))

    async def commit(self, commit: Commit[Counted], wall: float) -> None:
        self.head, self.bookmark = commit.append.head, commit.bookmark
        self._outbox |= {next(self._ids): command for command in commit.commands}

    async def unsent(self) -> dict[int, CommandMessage]:
        return dict(self._outbox)

    async def sent(self, ids: Collection[int]) -> None:
        self._outbox = {id_: command for id_, command in self._outbox.items() if id_ not in ids}

    async def requests(self) -> list[Request]:
        return []

    async def fleet_slots(self, cap: int, wall: float) -> int:
        raise NotImplementedError("a fleet-wide cap needs a database")

    async def save_snapshot(self, head: Head, packed: bytes) -> None:
        """Nothing outlives the process, so nothing would read it."""
