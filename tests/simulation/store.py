"""A model of one cluster's rows in the database. tests/store holds it to what the real one does."""

from typing import NamedTuple

import msgspec

from roost.journal.entries import Round
from roost.journal.state import State
from roost.store.chain import Head, extend
from roost.store.history import Loaded, check_end, fold
from roost.store.memory import MemoryTenure
from roost.store.packing import unpack_state
from roost.store.port import FencedError, Request, RoundRefusedError


class Append(NamedTuple):
    head: Head
    entries: list
    links: list


class Store:
    """`travel` is awaited on the way to the store and on the way back, and may fail on either."""

    def __init__(self, cluster, travel, on_entry=lambda _: None):
        self.row = MemoryTenure(cluster)
        self.travel, self.on_entry = travel, on_entry
        self.epoch, self.links, self.requests, self.snapshot = 0, [], [], None

    def submit(self, action, author, details=None, wall=0):
        said = details and msgspec.json.encode(details).decode()
        self.requests.append(Request(len(self.requests) + 1, action, author, "", said, wall))

    async def claim(self):
        await self.travel()
        self.epoch += 1
        return Tenure(self)

    async def load(self):
        await self.travel()
        start, packed = self.snapshot or (Head(), None)
        state, cluster = unpack_state(packed) if packed else State(), self.row.cluster
        head = fold(cluster, state, start, self.links[start.seq :])
        check_end(cluster, head, self.row.head)
        return Loaded(state, head, start)


class Tenure:
    def __init__(self, store):
        self._store, self._row, self._epoch = store, store.row, store.epoch
        self.cluster, self.head, self.bookmark = (
            store.row.cluster,
            store.row.head,
            store.row.bookmark,
        )

    def prepare(self, entries):
        links = extend(self.head, entries)
        return Append(links[-1].head if links else self.head, list(entries), links)

    async def commit(self, commit, wall):
        store, (head, entries, links) = self._store, commit.append
        await store.travel()
        self._check()
        opens = any(isinstance(entry.change, Round) and entry.change.opened for entry in entries)
        if opens and self._pending(commit.bookmark):
            raise RoundRefusedError
        await self._row.commit(commit, wall)
        store.links += links
        for entry in entries:
            store.on_entry(entry)
        await store.travel()
        self.head, self.bookmark = head, commit.bookmark

    async def unsent(self):
        await self._store.travel()
        self._check()
        waiting = {} if self._pending(self.bookmark) else await self._row.unsent()
        await self._store.travel()
        return waiting

    async def sent(self, ids):
        await self._store.travel()
        await self._row.sent(ids)
        await self._store.travel()

    async def requests(self):
        await self._store.travel()
        pending = self._pending(self.bookmark)
        await self._store.travel()
        return pending

    async def save_snapshot(self, head, packed):
        store = self._store
        await store.travel()
        if [link.head for link in store.links[head.seq - 1 : head.seq]] != [head]:
            raise FencedError
        store.snapshot = head, packed
        await store.travel()

    def _check(self):
        if (self._epoch, self.head) != (self._store.epoch, self._row.head):
            raise FencedError

    def _pending(self, bookmark):
        return self._store.requests[bookmark.last_request :]
