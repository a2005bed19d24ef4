"""Turns a watcher's events into the changes that are worth a journal entry."""

from collections.abc import Iterator

from roost.domain.events import Deleted, ListEnded, ListStarted, StandIn, Upserted, WatcherStatus
from roost.domain.facts import KINDS, REQUIRED_KINDS, NodePool, kind_of
from roost.domain.stand_ins import bounded
from roost.journal.entries import Change, Desynced
from roost.journal.state import State

WatcherEvent = Upserted | StandIn | Deleted | ListStarted | ListEnded | WatcherStatus


class Intake:
    """Reads the state but leaves changing it to the caller, who applies each change at once."""

    def __init__(self, state: State, unread: frozenset[str]) -> None:
        self._state = state
        self._required = REQUIRED_KINDS - unread
        self.listing: dict[str, set[str]] = {}
        """For each list under way, the keys that it has named."""

    @property
    def problems(self) -> dict[str, str]:
        watcher = self._state.book.watcher
        return watcher.problems if watcher else {}

    @property
    def missing(self) -> frozenset[str]:
        return self._required - self._state.cluster.listed

    @property
    def unfinished(self) -> frozenset[str]:
        """No decision rests on node pools, so a list of them is not waited for."""
        return self.missing | (self.listing.keys() - {NodePool.__name__})

    @property
    def needs_list(self) -> bool:
        """A kind that the watcher could list is missing, and no list is under way."""
        under_way = (self.listing.keys() & REQUIRED_KINDS) - self.problems.keys()
        return not under_way and bool(self.missing - self.problems.keys())

    def changes(self, event: WatcherEvent) -> Iterator[Change]:
        cluster = self._state.cluster
        match event:
            case Upserted(fact) | StandIn(fact):
                fact = bounded(fact)  # An old watcher sends whatever fits a message.
                kind, key = kind_of(fact), fact.key
                if kind in self.listing:
                    self.listing[kind].add(key)
                if cluster.get(kind, key) != fact:
                    yield Upserted(fact)
            case Deleted(kind, key) if kind in KINDS and cluster.get(kind, key) is not None:
                yield event
            case ListStarted(kind) if kind in KINDS:
                self.listing[kind] = set()
                yield event
            case ListEnded(kind) if kind in self.listing:
                named = self.listing.pop(kind)
                yield from [Deleted(kind, key) for key in cluster.keys(kind) if key not in named]
                yield event
            case WatcherStatus() if event != self._state.book.watcher:
                yield event

    def distrust(self, why: str, *, was_listing: bool = False) -> Iterator[Change]:
        """A list with a hole in it would delete what it missed, so lists under way are dropped."""
        if self._state.cluster.listed or self.listing or was_listing:
            self.listing.clear()
            yield Desynced(why)
