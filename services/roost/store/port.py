"""What a worker needs from a store. `ownership` provides it on SQL, and `memory` without."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, NamedTuple, Protocol, TypeVar

from roost.domain.commands import CommandMessage
from roost.domain.pauses import MAX_AUTHOR, MAX_REASON, Pause, pause_id
from roost.journal.entries import Entry
from roost.store.chain import Head
from roost.store.reports import Notice, Status

RESUME_LAPSES_S = 900


class Action(StrEnum):
    PAUSE = "pause"
    RESUME = "resume"
    RETIRE = "retire"
    APPROVE = "approve"
    VETO = "veto"
    LIFT_VETO = "lift-veto"
    MOVE = "move"


class Request(NamedTuple):
    id: int
    action: Action | str
    """Plain text if it is from a later release, and unknown to this one."""
    author: str
    reason: str
    details: str | None = None
    """JSON, in a form that the action settles."""
    wall: float = 0
    """When it was stored, by its author's clock."""

    @property
    def pause(self) -> Pause:
        """Another hub, or this one after a restore, uses the same numbers again."""
        name = pause_id(self.id, self.wall, self.author, self.reason)
        return Pause(name, self.author[:MAX_AUTHOR], self.reason[:MAX_REASON], self.wall)

    def lapsed(self, wall: float) -> bool:
        return 0 < self.wall < wall - RESUME_LAPSES_S


class FencedError(Exception):
    """Another rebalancer took the cluster, or the database went back to a backup."""


class RoundRefusedError(Exception):
    """A request or another cluster's moves came first. Nothing was stored; decide again."""


class Bookmark(NamedTuple):
    """How far a cluster's input has been read. It is stored with the entries that it led to."""

    bus_epoch: str | None = None
    bus_offset: int | None = None
    progress: str | None = None
    last_request: int = 0
    uid: str | None = None
    retired: bool = False


class Report(NamedTuple):
    status: Status
    heard_wall: float | None


class SetAside(NamedTuple):
    digest: str
    error: str


class Prepared(Protocol):
    """Entries in the form that their store wants."""

    @property
    def head(self) -> Head: ...


P = TypeVar("P", bound=Prepared)


@dataclass
class Commit(Generic[P]):
    append: P
    bookmark: Bookmark
    commands: Sequence[CommandMessage] = ()
    notices: Sequence[tuple[str, Notice]] = ()
    """Each with its receiver's name."""
    undecodable: Sequence[SetAside] = ()
    report: Report | None = None
    fleet_cap: int | None = None


class Tenure(Protocol[P]):
    """One owner's hold on one cluster. `head` and `bookmark` are those of its last commit.

    Once another has taken over, `commit` and `unsent` raise `FencedError`.
    """

    cluster: str
    head: Head
    bookmark: Bookmark

    def prepare(self, entries: Sequence[Entry]) -> P:
        """The CPU work of appending `entries` after `head`. It may run on any thread."""

    async def commit(self, commit: Commit[P], wall: float) -> None:
        """Store all of it or nothing. After any error but a refused round, claim again."""

    async def unsent(self) -> dict[int, CommandMessage]:
        """Commands by outbox id, oldest first. They wait while an operator's request does."""

    async def sent(self, ids: Collection[int]) -> None:
        """Take these commands out of the outbox."""

    async def requests(self) -> list[Request]:
        """Those after the bookmark's last, in order."""

    async def fleet_slots(self, cap: int, wall: float) -> int:
        """How many more moves the fleet may open."""

    async def save_snapshot(self, head: Head, packed: bytes) -> None:
        """`head` must be committed already."""
