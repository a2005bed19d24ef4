"""What the hub has been told about one kind, kept as a digest for each object."""

from collections.abc import Iterable

import msgspec

from roost.bus.codec import MAX_RECORD_BYTES
from roost.domain.events import Deleted, Event, Upserted
from roost.domain.facts import Fact
from roost.kube.decode.reading import BadObjectError
from roost.kube.watching import Change, Gone
from roost.watcher.metrics import OBJECTS, UNCHANGED

_MAX_FACT_BYTES = MAX_RECORD_BYTES - 1000
_encode = msgspec.json.Encoder(order="deterministic").encode


class Digests:
    def __init__(self, kind: str) -> None:
        self.bad: dict[str, str] = {}
        """By key, why an object cannot be published."""
        self._kind = kind
        self._digests: dict[str, int] = {}
        self._unseen: set[str] = set()

    def start_list(self) -> None:
        self._unseen = self._digests.keys() | self.bad.keys()

    def end_list(self) -> list[Event]:
        """A list does not report deletions: they are what it left out."""
        missed, self._unseen = sorted(self._unseen), set()
        return self.events(map(Gone, missed))

    def events(self, changes: Iterable[Change], *, even_unchanged: bool = False) -> list[Event]:
        events: list[Event] = []
        for change in changes:
            key = change.key
            self._unseen.discard(key)
            self.bad.pop(key, None)
            if isinstance(change, BadObjectError):
                self.bad[key] = f"cannot read {change}"
            elif isinstance(change, Gone):
                if self._digests.pop(key, None) is not None:
                    events.append(Deleted(self._kind, key))
            elif self._should_publish(key, change, even_unchanged):
                events.append(Upserted(change))
        OBJECTS.labels(self._kind).set(len(self._digests))
        return events

    def _should_publish(self, key: str, fact: Fact, even_unchanged: bool) -> bool:
        encoded = _encode(fact)
        if len(encoded) > _MAX_FACT_BYTES:
            name = "/".join(filter(None, (getattr(fact, "namespace", ""), fact.name)))
            self.bad[key] = f"{self._kind} {name} is too large for a message; make it smaller"
            return False
        digest = hash(encoded)
        if self._digests.get(key) == digest and not even_unchanged:
            UNCHANGED.labels(self._kind).inc()
            return False
        self._digests[key] = digest
        return True
