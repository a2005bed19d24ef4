"""The disk under a SQLite file. Postgres does not tell a client about its own."""

import shutil
from typing import NamedTuple

from roost.store.address import Address, SqliteAddress

_RESERVE = 64 << 20
_LOW = 2 << 30


class Disk(NamedTuple):
    total: int
    free: int

    @property
    def reserve(self) -> int:
        """The journal leaves this much, since pruning and pausing must write too."""
        return min(_RESERVE, self.total // 10)

    @property
    def low(self) -> bool:
        return self.free < min(_LOW, self.total // 5)

    def with_reusable(self, pruned: int) -> "Disk":
        """What was pruned is room too, as long as SQLite's log has some outside the file."""
        return self._replace(free=self.free + pruned) if self.free >= self.reserve // 2 else self


def disk_of(address: Address) -> Disk | None:
    if not isinstance(address, SqliteAddress):
        return None
    try:
        usage = shutil.disk_usage(address.path.parent)
    except OSError:
        return None
    return Disk(usage.total, usage.free) if usage.total else None
