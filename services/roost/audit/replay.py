"""Reading a whole journal back, and proving that it is what the planner would write again."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from itertools import zip_longest

import msgspec

from roost.audit.walk import Walk
from roost.domain.durations import format_moment
from roost.domain.errors import RoostError
from roost.journal.entries import PLANNER_VERSION, Round
from roost.planning.decide import recompute
from roost.store.chain import Head, Link
from roost.store.database import Database
from roost.store.history import snapshot_equals
from roost.store.queries import moment
from roost.store.queries_journal import Connection, last_row, snapshot_heads

_SHOWN_LENGTH = 200


class Replayed(msgspec.Struct):
    """The counts cover what was read before any `problem`."""

    cluster: str
    problem: str | None = None
    pruned: int = 0
    """Entries that the first snapshot stands for."""
    entries: int = 0
    first_at: datetime | None = None
    last_at: datetime | None = None
    head: str = ""
    entries_by_type: dict[str, int] = {}
    moves: int = 0
    moves_by_end: dict[str, int] = {}
    rounds: int = 0
    rounds_recomputed: int = 0
    rounds_of_other_planners: dict[int, int] = {}
    snapshots_checked: int = 0


async def replay(
    database: Database,
    cluster: str,
    verify: bool,
    show: Callable[[str], None] = lambda progress: None,
) -> Replayed:
    """The chain is always checked. `verify` adds the rounds and the snapshots."""
    run = _Replay(Replayed(cluster), verify)
    async with database.read() as connection:
        try:
            await run.read(connection, show)
        except RoostError as error:
            run.report.problem = str(error)
    return run.report


class _Replay:
    def __init__(self, report: Replayed, verify: bool) -> None:
        self.report, self._verify = report, verify
        self._types = report.entries_by_type = Counter[str]()
        self._ends = report.moves_by_end = Counter[str]()
        self._planners = report.rounds_of_other_planners = Counter[int]()

    async def read(self, connection: Connection, show: Callable[[str], None]) -> None:
        report = self.report
        walk = await Walk.start(connection, report.cluster, None)
        report.pruned, report.head = walk.head.seq, walk.head.hash
        taken = await snapshot_heads(connection, report.cluster) if self._verify else []
        ahead = [head for head in taken if head.seq > walk.head.seq]
        async for page in walk.pages(connection):
            while ahead and page and ahead[0].seq <= page[-1].seq:
                snapshot = ahead.pop(0)
                self._fold(walk, [link for link in page if link.seq <= snapshot.seq])
                page = [link for link in page if link.seq > snapshot.seq]
                await self._check_snapshot(connection, walk, snapshot)
            self._fold(walk, page)
            show(f"Replaying {report.cluster}: {report.entries:,} entries")
        beyond = max([await last_row(connection, report.cluster), *(head.seq for head in ahead)])
        if beyond > walk.head.seq:
            raise walk.damaged(f"its head is entry {walk.head.seq}, but it had reached {beyond}")

    def _fold(self, walk: Walk, links: list[Link]) -> None:
        report = self.report
        for link, entry in walk.through(links):
            if isinstance(entry.change, Round):
                self._round(walk, link, entry.change)
            self._types[link.type] += 1
            report.entries += 1
        if links:
            report.first_at = report.first_at or moment(links[0].at)
            report.last_at, report.head = moment(walk.head.at), walk.head.hash

    def _round(self, walk: Walk, link: Link, recorded: Round) -> None:
        report = self.report
        if recorded.planner != PLANNER_VERSION:
            self._planners[recorded.planner] += 1
        elif self._verify:
            recomputed = recompute(walk.state, link.at, recorded)
            if recomputed != recorded:
                raise RoostError(
                    f"the round in entry {link.seq} of {walk.cluster!r}, at "
                    f"{format_moment(link.at)}, differs: "
                    f"{difference('round', recorded, recomputed)}"
                )
            report.rounds_recomputed += 1
        report.rounds += 1
        report.moves += len(recorded.opened)
        self._ends.update(t.state.value for t in recorded.transitions if t.state.ends)

    async def _check_snapshot(self, connection: Connection, walk: Walk, taken: Head) -> None:
        if walk.head.seq < taken.seq:
            raise walk.damaged(f"entry {walk.head.seq + 1} is missing")
        equal = await snapshot_equals(connection, walk.cluster, taken.seq, walk.state)
        if taken != walk.head or not equal:
            raise walk.damaged(f"the snapshot at {taken.seq} disagrees with the entries before it")
        self.report.snapshots_checked += 1


def difference(path: str, recorded: object, recomputed: object) -> str:
    """Where two unequal values first part."""
    parts: list[tuple[str, object, object]] = []
    if isinstance(recorded, msgspec.Struct) and type(recorded) is type(recomputed):
        names = recorded.__struct_fields__
        parts = [(f"{path}.{n}", getattr(recorded, n), getattr(recomputed, n)) for n in names]
    elif isinstance(recorded, tuple) and isinstance(recomputed, tuple):
        pairs = enumerate(zip_longest(recorded, recomputed))
        parts = [(f"{path}[{index}]", left, right) for index, (left, right) in pairs]
    elif isinstance(recorded, dict) and isinstance(recomputed, dict):
        keys = sorted(recorded | recomputed)
        parts = [(f"{path}.{key}", recorded.get(key), recomputed.get(key)) for key in keys]
    for part, left, right in parts:
        if left != right:
            return difference(part, left, right)
    return f"{path} was recorded as {_shown(recorded)} and recomputed as {_shown(recomputed)}"


def _shown(value: object) -> str:
    text = "nothing" if value is None else msgspec.json.encode(value).decode()
    return text if len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]}…"
