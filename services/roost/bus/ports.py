"""What the services need from a bus. `memory` and `kafka` both provide it."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Protocol

from roost.domain.commands import CommandMessage
from roost.domain.events import EventMessage
from roost.domain.value import Value

BATCH_RECORDS = 2_000
"""The most that one `read` returns."""
MOST_UNPACKED_BYTES = 2 * 2**20
"""Of messages that are compressed together. An edge packs a quarter of that, or one message."""
COMMAND_BACKLOG = 1_000
"""How many commands back a starting executor looks."""
SEND_DEADLINE_S = 15.0


class Position(Value, frozen=True):
    """The next record to read. An offset means nothing outside its epoch."""

    epoch: str
    offset: int


class Undecodable(Value, frozen=True):
    raw: bytes
    why: str


class Record(Value, frozen=True):
    offset: int
    message: EventMessage | Undecodable


@dataclass(frozen=True)
class Batch:
    records: Sequence[Record]
    position: Position
    """Store this with the records' effects, and pass it to the next `read`."""
    lag: int
    """Records that wait behind this batch."""
    lost: str | None = None
    """Why records before this batch may be missing: a first read, a new epoch or a gap.

    The batch then starts at the oldest record that is kept.
    """
    size: int = 0
    """Of its records, in bytes."""


class EdgeBus(Protocol):
    """One cluster's end."""

    async def append(self, records: Sequence[bytes]) -> None:
        """Store encoded events in order, and return once all are safe. See `Publisher`.

        Raises `UnavailableError` by the deadline; any part of the records may have been stored.
        """

    def commands(self, unexpired_at: float | None = None) -> AsyncGenerator[CommandMessage, None]:
        """Every command from now on. Each caller sees all, and outages are waited out.

        With `unexpired_at` (the API server's clock), earlier evictions that had not expired by
        then come first. A command may come twice. Checking `cluster_uid` is left to the caller.
        """


class HubBus(Protocol):
    """One rebalancer's end."""

    def assignments(self) -> AsyncGenerator[frozenset[str], None]:
        """This process's clusters, anew after every rebalance. One that is absent is revoked.

        Outages are waited out. Two processes can briefly believe that they hold the same
        cluster, so the database must fence.
        """

    async def read(self, cluster: str, position: Position | None, wait_s: float) -> Batch:
        """The records from `position`, or an empty batch if none comes within `wait_s`.

        Clusters are read independently, each by one task: one that is not read delays no other.
        Recent positions may be read again, since a reader reads on before it has stored.
        Raises `UnavailableError`.
        """

    async def send(self, cluster: str, messages: Sequence[CommandMessage]) -> None:
        """Store commands in order. Raises `UnavailableError` by the deadline."""


def why_lost(position: Position | None, epoch: str, first: int, end: int) -> str | None:
    """Why reading cannot go on from `position` in a log that holds offsets `first` to `end`."""
    if position is None:
        return "the cluster has not been read before"
    if position.epoch != epoch:
        return "the bus has a new epoch"
    if position.offset < first:
        return f"offsets {position.offset} to {first - 1} expired before they were read"
    if position.offset > end:
        return f"the log ends at offset {end}, before the stored offset {position.offset}"
    return None
