"""Every pod's verdict, worked out only while someone looks, and with rests if that is dear."""

import asyncio
import time
from datetime import datetime
from typing import NamedTuple

import structlog
from litestar.exceptions import HTTPException

from roost.api.explainer import Explainer, Reading
from roost.explain.verdicts import Verdict
from roost.store.chain import Head
from roost.store.database import Database
from roost.store.history import read_extent
from roost.store.status import list_clusters

AWAITED_PODS = 5000
"""A request waits for the count of a cluster up to this size. A larger one's comes later."""
CHEAP_S = 0.5
REST_PER_COUNT = 4
PATIENCE_S = 10
_AFTER_FAILURE_S = 30
_SHOWN_S = 60
"""After its rest, a count that the journal has passed is still shown for this long."""
_AT_ONCE = 3
_KEPT = 32

log = structlog.get_logger()


class Count(NamedTuple):
    head: Head
    stale: str | None
    as_of: datetime
    verdicts: list[Verdict]
    """By name."""
    cost_s: float
    made: float


class Standing(NamedTuple):
    last: Count | None
    """None until there is one."""
    current: bool
    """The count is of the journal's last entry."""
    stale: str | None


class Counts:
    def __init__(self, database: Database, explainer: Explainer) -> None:
        self._database, self._explainer = database, explainer
        self._counts: dict[str, Count] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._rests: dict[str, float] = {}

    async def latest(self, cluster: str) -> Standing:
        async with self._database.read() as connection:
            head = (await read_extent(connection, cluster)).head
        [view] = await list_clusters(self._database, time.time(), cluster)

        def is_current(count: Count | None) -> bool:
            later = count and (
                count.head == head or (count.head.seq > head.seq and count.made > asked)
            )
            return bool(count and later and count.stale == view.waiting)

        asked = time.monotonic()
        if not is_current(self._counts.get(cluster)):
            large = view.pods > AWAITED_PODS
            task = self._tasks.get(cluster) or self._start(cluster, large=large)
            if task and not large:
                await asyncio.wait([task], timeout=PATIENCE_S)
        count = self._counts.get(cluster)
        if count is None or is_current(count):
            return Standing(count, count is not None, view.waiting)
        shown_until = count.made + _SHOWN_S + 2 * REST_PER_COUNT * count.cost_s
        return Standing(count if asked < shown_until else None, False, view.waiting)

    async def close(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _start(self, cluster: str, *, large: bool) -> asyncio.Task[None] | None:
        """A large cluster is begun only alone, which leaves the explainer a slot."""
        free = len(self._tasks) < (1 if large else _AT_ONCE)
        if free and time.monotonic() >= self._rests.get(cluster, 0):
            self._tasks[cluster] = asyncio.create_task(self._count(cluster))
        return self._tasks.get(cluster)

    async def _count(self, cluster: str) -> None:
        began = time.monotonic()
        try:
            count = await self._explainer.ask(cluster, _counted)
        except HTTPException:  # The picture is incomplete, or too many explanations wait.
            cost_s = time.monotonic() - began
        except Exception:
            log.exception("the held pods could not be counted", cluster=cluster)
            cost_s = _AFTER_FAILURE_S / REST_PER_COUNT
        else:
            self._counts.pop(cluster, None)
            self._counts[cluster], cost_s = count, count.cost_s
            if len(self._counts) > _KEPT:
                del self._counts[next(iter(self._counts))]
        finally:
            del self._tasks[cluster]
        self._rests[cluster] = time.monotonic() + REST_PER_COUNT * cost_s * (cost_s > CHEAP_S)


def _counted(reading: Reading) -> Count:
    began = time.thread_time()
    verdicts, as_of = reading.verdicts.by_name(), reading.picture.as_of
    cost_s = time.thread_time() - began
    return Count(reading.head, reading.stale, as_of, verdicts, cost_s, time.monotonic())
