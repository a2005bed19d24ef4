"""Keeps the journals within their age and their size, and says early when room runs out."""

import asyncio
import math
import time
from collections.abc import Collection, Iterator

import structlog

from roost.domain.errors import InputError, RoostError
from roost.rebalancer import metrics_storage as metrics
from roost.rebalancer.shares import ceiling, needs_snapshot, spans_to_drop
from roost.rebalancer.worker import Shared
from roost.runtime.retry import Outage
from roost.store import outbox, upkeep, weights
from roost.store.database import Database
from roost.store.disk import disk_of
from roost.store.reports import Level, Note
from roost.store.weights import Weighed

LOOK_EVERY_S = 1.0
WEIGH_EVERY_S = 60
PRUNE_EVERY_S = 600
FILLING = 0.75
_KEPT = 0.9
"""Of the limit. The rest is for what comes before the next weighing."""
_GROWTH = 0.02
"""Of the limit. This much brings the next weighing forward."""

log = structlog.get_logger()


class Housekeeper:
    def __init__(self, shared: Shared, database: Database, own: Collection[str]) -> None:
        """`own` is a live view of this process's clusters."""
        self._shared, self._database, self._own = shared, database, own
        self._size, self._retention_s = shared.options.journal_size, shared.options.retention_s
        if self._size and self._size.percent and not disk_of(database.address):
            raise InputError(
                f"the disk of {database.address} cannot be seen: give --journal-size like 50Gi"
            )
        self._weigh_at_entries = 0.0
        self._ever_cut: set[str] = set()
        self._told: set[tuple[str, str]] = set()

    async def run(self) -> None:
        outage = Outage("pruning")
        weighed, pruned = -math.inf, time.monotonic()
        while True:
            await asyncio.sleep(min(LOOK_EVERY_S, self._retention_s))
            now = time.monotonic()
            try:
                if now - weighed >= WEIGH_EVERY_S or await self._has_grown():
                    await self.keep_size()
                    weighed = now
                if now - pruned >= min(PRUNE_EVERY_S, self._retention_s):
                    pruned = now
                    await self._keep_age()
            except RoostError as error:
                await outage.failed(error)
            else:
                outage.over()

    async def keep_size(self) -> None:
        disk = disk_of(self._database.address)
        journals: dict[str, Weighed] = {}
        fleet: list[Note] = []
        most = 0
        size, total = self._size, disk.total if disk else 0
        if size and (limit := size.bytes or total * size.percent // 100):
            journals, most, used = await self._cut(limit)
            fleet += _fleet_notes(used, limit)
            metrics.show_limit(used, limit)
        files = await weights.files(self._database)
        disk = disk and disk.with_reusable(files.size - (files.in_use or 0))
        metrics.show_disk(files.size, disk)
        if disk and disk.low:
            text = f"the database's disk has {_size(disk.free)} left: moves stop when it is full"
            fleet.append(Note("disk-low", Level.WARN, text))
        notes = dict.fromkeys(self._own, tuple(fleet))
        for cluster in notes.keys() & journals.keys():
            reach_s = self._cut_to_s(cluster, journals[cluster], most)
            metrics.show_journal(cluster, journals[cluster].size, cut=reach_s is not None)
            if reach_s is not None:
                # For this cluster, it says more than that the journals are filling.
                graver = [note for note in fleet if note.code != "journal-filling"]
                notes[cluster] = (*graver, _cut_note(reach_s))
        self._shared.storage_notes = notes
        self._log_new(notes)

    async def _has_grown(self) -> bool:
        if self._own and self._shared.storage_notes.keys() != set(self._own):
            return True
        return bool(self._size) and (
            await weights.entries_ever(self._database) >= self._weigh_at_entries
        )

    async def _cut(self, limit: int) -> tuple[dict[str, Weighed], int, int]:
        """The journals that are left, the most that one may keep, and what all of them take."""
        database = self._database
        entries = await weights.entries_ever(database)
        names = await weights.to_look_after(database, self._own, time.time())
        journals = {cluster: await weights.weigh(database, cluster) for cluster in names}
        if disk_of(database.address):
            # A journal that was never weighed would pass for overhead, which the others bear.
            for cluster in (await weights.sizes(database)).keys() - journals.keys():
                await weights.weigh(database, cluster)
        sizes = await weights.sizes(database) | {name: each.size for name, each in journals.items()}
        weight = max(sum(sizes.values()), 1)
        # Where the whole is known, each journal bears its part of what is not a journal.
        whole = (await weights.files(database)).in_use or weight
        most = ceiling(sizes.values(), int(_KEPT * limit) * weight // whole)
        for cluster, journal in journals.items():
            if count := spans_to_drop(journal.spans, most):
                await upkeep.prune_to(database, cluster, journal.spans[count].seq)
                self._ever_cut.add(cluster)
                journals[cluster] = await weights.weigh(database, cluster)
                sizes[cluster] = journals[cluster].size
            if cluster in self._own and needs_snapshot(journal.spans, most):
                self._shared.snapshots_due.add(cluster)
        per_entry = max(
            (each.size / each.entries for each in journals.values() if each.entries), default=1
        )
        self._weigh_at_entries = entries + max(1, _GROWTH * limit / max(per_entry, 1))
        return journals, most, (await weights.files(database)).in_use or sum(sizes.values())

    def _cut_to_s(self, cluster: str, journal: Weighed, most: int) -> float | None:
        """How far it reaches back, if its size has made that less than the retention."""
        first = journal.spans[0]
        reach_s = max(journal.head_at - first.at, 0)
        # Any other that is far below its share was cut by an earlier, shorter retention.
        crowded = cluster in self._ever_cut or journal.size > most // 4
        return reach_s if first.seq and crowded and reach_s < self._retention_s else None

    async def _keep_age(self) -> None:
        if dropped := await outbox.give_up(self._database, time.time()):
            log.warning("dropped notices that were not delivered in a day", count=dropped)
        for cluster in sorted(self._own):
            await upkeep.prune(self._database, cluster, self._retention_s)

    def _log_new(self, notes: dict[str, tuple[Note, ...]]) -> None:
        standing = {
            (cluster if note.code == "journal-cut" else "", note.code): note
            for cluster, own in notes.items()
            for note in own
        }
        for cluster, code in sorted(standing.keys() - self._told):
            log.warning(standing[cluster, code].text, **({"cluster": cluster} if cluster else {}))
        self._told = set(standing)


def _fleet_notes(used: int, limit: int) -> Iterator[Note]:
    taken = f"the journals take {_size(used)} of --journal-size {_size(limit)}"
    if used > limit:
        yield Note("journal-over", Level.WARN, f"{taken}, even after pruning: raise it")
    elif used > FILLING * limit:
        text = f"{taken}, and the largest lose their oldest entries at {_KEPT:.0%}"
        yield Note("journal-filling", Level.INFO, text)


def _cut_note(reach_s: float) -> Note:
    units = [(86400, "d"), (3600, "h"), (60, "m")]
    length, unit = next((each for each in units if reach_s >= 2 * each[0]), (1, "s"))
    text = (
        f"its journal is cut by size and reaches back {reach_s // length:.0f}{unit}: "
        "raise --journal-size, or lower --retention"
    )
    return Note("journal-cut", Level.WARN, text)


def _size(count: int) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{count / 2**20:.1f} MiB"
