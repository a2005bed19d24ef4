"""Turns a watcher's events into the changes that are worth a journal entry."""

from collections.abc import Iterator

from roost.domain.events import Deleted, ListEnded, ListStarted, StandIn, Upserted, WatcherStatus
from roost.domain.facts import KINDS, REQUIRED_KINDS, Fact, NodePool, kind_of
from roost.domain.stand_ins import bounded
from roost.journal.entries import Change, Desynced
from roost.journal.state import State
from roost.rebalancer.allowance import Footprint

WatcherEvent = Upserted | StandIn | Deleted | ListStarted | ListEnded | WatcherStatus


class Intake:
    """Reads the state but leaves changing it to the caller, who applies each change at once."""

    def __init__(self, state: State, unread: frozenset[str], most_bytes: int) -> None:
        self._state = state
        self._required = REQUIRED_KINDS - unread
        self.listing: dict[str, set[str]] = {}
        """For each list under way, the keys that it has named."""
        self.footprint = Footprint(state.cluster, most_bytes)
        self.turned_away: dict[str, str] = {}
        """By kind, why a fact was not taken. It stands until a whole list of that kind is."""
        self._holed: set[str] = set()

    @property
    def problems(self) -> dict[str, str]:
        watcher = self._state.book.watcher
        return watcher.problems if watcher else {}

    @property
    def missing(self) -> frozenset[str]:
        return (self._required - self._state.cluster.listed).union(self.turned_away)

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
                # An old watcher sends whatever fits a message.
                yield from self._upsert(bounded(fact))
            case Deleted(kind, key) if kind in KINDS and cluster.get(kind, key) is not None:
                self.listing.get(kind, set()).discard(key)
                yield from self._counted(event, kind, key)
            case ListStarted(kind) if kind in KINDS:
                self.listing[kind] = set()
                self._holed.discard(kind)
                yield event
            case ListEnded(kind) if kind in self.listing:
                named = self.listing.pop(kind)
                for key in cluster.keys(kind):
                    if key not in named:
                        yield from self._counted(Deleted(kind, key), kind, key)
                if kind not in self._holed:
                    self.turned_away.pop(kind, None)
                    yield event
            case WatcherStatus() if event != self._state.book.watcher:
                yield event

    def forget_all(self) -> Iterator[Change]:
        self.listing.clear()
        self.turned_away.clear()
        for kind, key in [(kind_of(fact), fact.key) for fact in self._state.cluster.all_facts()]:
            yield from self._counted(Deleted(kind, key), kind, key)

    def _upsert(self, fact: Fact) -> Iterator[Change]:
        cluster, kind, key = self._state.cluster, kind_of(fact), fact.key
        old = cluster.get(kind, key)
        if old != fact and old != (fact := self.footprint.fitted(fact)):
            if why := self.footprint.why_no_room(fact):
                self.turned_away[kind] = why
                self._holed.add(kind)
                if kind in cluster.listed:
                    yield ListStarted(kind)  # So that the journal too knows it to be incomplete.
                return
            yield from self._counted(Upserted(fact), kind, key)
        if kind in self.listing:
            self.listing[kind].add(key)

    def _counted(self, change: Change, kind: str, key: str) -> Iterator[Change]:
        others = self.footprint.bytes - self.footprint.size_of(kind, key)
        yield change
        self.footprint.bytes = others + self.footprint.size_of(kind, key)

    def distrust(self, why: str, *, was_listing: bool = False) -> Iterator[Change]:
        """A list with a hole in it would delete what it missed, so lists under way are dropped."""
        if self._state.cluster.listed or self.listing or was_listing:
            self.listing.clear()
            yield Desynced(why)
