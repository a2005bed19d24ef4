"""The holds of a span. Only today's have a table, so the others are read from the rounds."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from roost.audit.report.figures import CommonHold
from roost.domain.moves import Hold
from roost.explain.cures import hold_cure
from roost.journal.entries import Round
from roost.store.chain import Link, decode_entry
from roost.store.history import DamagedJournalError
from roost.store.queries_journal import Connection, latest_links
from roost.store.queries_report import Wanted, current_holds, time_of

MOST_ENTRIES = 500_000
MOST_BYTES = 40 * 2**20
"""Of rounds. The clusters of a report share both limits, and the latest rounds are read first."""
_ROUNDS_A_PAGE = 50

_Place = tuple[str, str]
"""A cluster and a name in it."""


class _Kind:
    def __init__(self, example: str) -> None:
        self.example, self.now = example, 0
        self.pods: set[_Place] = set()
        self.workloads: set[_Place] = set()


class HoldTally:
    """A pod counts once for each kind of hold: a reason with a cure."""

    def __init__(self) -> None:
        self._kinds: dict[tuple[str, str], _Kind] = {}
        self.pods: dict[_Place, set[str]] = defaultdict(set)
        """By namespace, as are the next two."""
        self.now: Counter[_Place] = Counter()
        self.reasons: dict[_Place, Counter[str]] = defaultdict(Counter)

    async def read_current(self, connection: Connection, wanted: Wanted) -> None:
        async for page in current_holds(connection, wanted):
            await asyncio.to_thread(self._add, wanted, page, now=True)

    async def read_rounds(
        self, connection: Connection, wanted: Wanted, seqs: range, clusters: int
    ) -> float | None:
        """Gives the time before which it has read nothing, if a limit stopped it."""
        left, budget = seqs[-max(MOST_ENTRIES // clusters, 1) :], MOST_BYTES // clusters
        # One round can hold many thousand pods, so begin with a page of one.
        limit = 1
        while left and budget > 0:
            links = await latest_links(
                connection, wanted.cluster, left, types=["Round"], containing='"held":', limit=limit
            )
            await asyncio.to_thread(self._add, wanted, _held_in(wanted.cluster, links), now=False)
            budget -= sum(len(link.entry) for link in links)
            left = range(left.start, links[-1].seq if len(links) == limit else left.start)
            limit = min(2 * limit, _ROUNDS_A_PAGE)
        if left.stop <= seqs.start or not seqs:
            return None
        return await time_of(connection, wanted.cluster, left.stop)

    def commonest(self) -> list[CommonHold]:
        found = (
            CommonHold(reason, len(kind.pods), kind.now, len(kind.workloads), cure, kind.example)
            for (reason, cure), kind in self._kinds.items()
        )
        return sorted(found, key=lambda each: (-each.pods, -each.now, each.reason, each.cure))

    def _add(self, wanted: Wanted, holds: Iterable[Hold], *, now: bool) -> None:
        for hold in holds:
            if not wanted.scope.sees(hold.namespace):
                continue
            cure = hold_cure(
                hold.strategy, hold.reason, hold.blocker.view if hold.blocker else None
            )
            key, place = (hold.reason, cure), (wanted.cluster, hold.namespace)
            if (kind := self._kinds.get(key)) is None:
                kind = self._kinds[key] = _Kind(f"{hold.namespace}/{hold.pod}: {hold.detail}")
            if (wanted.cluster, hold.uid) not in kind.pods:
                kind.pods.add((wanted.cluster, hold.uid))
                kind.workloads.add((wanted.cluster, hold.workload))
                self.pods[place].add(hold.uid)
                self.reasons[place][hold.reason] += 1
            kind.now += now
            self.now[place] += now


def _held_in(cluster: str, links: Iterable[Link]) -> Iterator[Hold]:
    for link in links:
        try:
            change = decode_entry(link.entry).change
        except msgspec.DecodeError:
            raise DamagedJournalError(cluster, f"entry {link.seq} is unreadable") from None
        yield from change.held if isinstance(change, Round) else ()
