"""A hub's pauses, of which the hub and the cluster each keep a copy.

A pause has an id of its own, and a resume names the ids that it lifts. So two copies can be merged
in any order and any number of times, and no resume touches a pause that came after it.
"""

from collections.abc import Iterable
from hashlib import sha256
from typing import Annotated

from msgspec import Meta

from roost.domain.value import Value

MAX_AUTHOR = 200
MAX_REASON = 1000
MAX_STANDING = 20
"""Past this, a new pause takes the place of the newest. A script may pause again and again."""
MAX_LIFTED = 32

_Id = Annotated[str, Meta(max_length=64)]
_Author = Annotated[str, Meta(max_length=MAX_AUTHOR)]
Moment = Annotated[float, Meta(ge=0, lt=2**33)]


class Pause(Value, frozen=True):
    id: _Id
    """Empty for one of the in-cluster switch."""
    by: _Author
    why: Annotated[str, Meta(max_length=MAX_REASON)] = ""
    at: Moment = 0
    """Its author's clock. 0 where an earlier release kept no time."""

    def __str__(self) -> str:
        return f"paused by {self.by}" + (f": {self.why}" if self.why else "")


class Lift(Value, frozen=True):
    id: _Id
    """The pause's."""
    by: _Author


class Pauses(Value, frozen=True):
    standing: Annotated[tuple[Pause, ...], Meta(max_length=MAX_STANDING)] = ()
    """The oldest first."""
    lifted: Annotated[tuple[Lift, ...], Meta(max_length=MAX_LIFTED)] = ()
    """The latest, so that an old copy does not bring them back."""

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(pause.id for pause in self.standing)

    def merged(self, other: "Pauses") -> "Pauses":
        lifted = {lift.id: lift for lift in (*self.lifted, *other.lifted)}
        known = {pause.id: pause for pause in (*other.standing, *self.standing)}
        standing = [pause for pause in known.values() if pause.id not in lifted]
        standing.sort(key=lambda pause: (pause.at, pause.id))
        del standing[MAX_STANDING - 1 : -1]
        return Pauses(tuple(standing), tuple(lifted.values())[-MAX_LIFTED:])

    def lifting(self, ids: Iterable[str], by: str) -> "Pauses":
        return self.merged(Pauses(lifted=tuple(Lift(each, by) for each in ids)))

    def news_for(self, other: "Pauses") -> "Pauses | None":
        """What would change the pauses that stand in the other copy."""
        added = tuple(pause for pause in other.merged(self).standing if pause.id not in other.ids)
        lifted = tuple(lift for lift in self.lifted if lift.id in other.ids)
        return Pauses(added, lifted) if added or lifted else None


class Resuming(Value, frozen=True):
    """The details of a request to resume."""

    pauses: tuple[str, ...]


def pause_id(*origin: object) -> str:
    return sha256(repr(origin).encode()).hexdigest()[:8]


def in_words(pauses: Iterable[Pause]) -> str | None:
    return "; ".join(map(str, pauses)) or None
