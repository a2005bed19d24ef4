"""What the hub has been told about one kind, kept as a digest for each object."""

from collections.abc import Iterable

import msgspec
import structlog

from roost.domain.events import Deleted, Event, Upserted
from roost.domain.facts import Fact, name_of
from roost.kube.watching import Change, Gone
from roost.watcher.metrics import OBJECTS, UNCHANGED

_encode = msgspec.json.Encoder(order="deterministic").encode

log = structlog.get_logger()


class Digests:
    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._digests: dict[str, int] = {}
        self._unseen: set[str] = set()
        self._aside: set[str] = set()

    def start_list(self) -> None:
        self._unseen = set(self._digests)

    def end_list(self) -> list[Event]:
        """A list does not report deletions: they are what it left out."""
        missed, self._unseen = sorted(self._unseen), set()
        return self.events(map(Gone, missed))

    def events(self, changes: Iterable[Change], *, even_unchanged: bool = False) -> list[Event]:
        events: list[Event] = []
        for change in changes:
            key = change.key
            self._unseen.discard(key)
            if isinstance(change, Gone):
                self._aside.discard(key)
                if self._digests.pop(key, None) is not None:
                    events.append(Deleted(self._kind, key))
            elif self._should_publish(key, change, even_unchanged):
                self._note_aside(key, change)
                events.append(Upserted(change))
        OBJECTS.labels(self._kind).set(len(self._digests))
        return events

    def _note_aside(self, key: str, fact: Fact) -> None:
        if fact.aside is None:
            self._aside.discard(key)
        elif key not in self._aside:
            self._aside.add(key)
            log.warning("set aside", kind=self._kind, name=name_of(fact), why=fact.aside.why)

    def _should_publish(self, key: str, fact: Fact, even_unchanged: bool) -> bool:
        digest = hash(_encode(fact))
        if self._digests.get(key) == digest and not even_unchanged:
            UNCHANGED.labels(self._kind).inc()
            return False
        self._digests[key] = digest
        return True
