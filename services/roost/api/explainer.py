"""Answers from the journal's latest state, off the event loop and one at a time for a cluster."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

from litestar.exceptions import HTTPException, NotFoundException, TooManyRequestsException

from roost.audit.pictures import IncompleteError, picture_of, staleness
from roost.audit.walk import Walk
from roost.domain.errors import InputError
from roost.explain.explanation import Explanation, explanation_of
from roost.explain.picture import Picture
from roost.explain.targets import find_pods
from roost.explain.verdicts import Verdicts
from roost.store.chain import Head
from roost.store.database import Database
from roost.store.history import DamagedJournalError, load_state

MAX_WAITING = 8
_KEPT_STATES = 3
_AT_ONCE = 2
"""So that one large cluster's plan does not keep all others waiting."""

T = TypeVar("T")


@dataclass
class Reading:
    """A cluster as of one entry. Whatever is asked of it must leave its state as it was."""

    head: Head
    stale: str | None
    picture: Picture
    _verdicts: Verdicts | None = None

    @property
    def verdicts(self) -> Verdicts:
        # Python 3.11's cached_property has one lock for all instances, and so for all clusters.
        if self._verdicts is None:
            self._verdicts = Verdicts(self.picture)
        return self._verdicts


async def _aside(question: Callable[[Reading], T], reading: Reading) -> T:
    """A plan can take minutes, and the process would wait for a pool's thread before it stops."""
    answer: Future[T] = Future()
    answer.set_running_or_notify_cancel()

    def work() -> None:
        try:
            answer.set_result(question(reading))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(answer)


class Explainer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: dict[str, tuple[Walk, Reading]] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._waiting = 0

    async def explain(self, cluster: str, target: str) -> Explanation:
        def question(reading: Reading) -> Explanation:
            try:
                pods = find_pods(reading.picture.state.cluster, target)
            except InputError as error:
                raise NotFoundException(str(error)) from None
            return explanation_of(pods, reading.verdicts)

        return await self.ask(cluster, question)

    async def ask(self, cluster: str, question: Callable[[Reading], T]) -> T:
        if self._waiting >= MAX_WAITING:
            raise TooManyRequestsException(
                f"{MAX_WAITING} explanations are waiting already", headers={"Retry-After": "1"}
            )
        self._waiting += 1
        try:
            async with self._turns[cluster], self._slots:
                return await self._ask(cluster, question)
        except IncompleteError as error:
            raise HTTPException(str(error), status_code=409) from None
        finally:
            self._waiting -= 1

    async def _ask(self, cluster: str, question: Callable[[Reading], T]) -> T:
        # The state is out of the cache while it is in use, so that a failure discards it.
        walk, reading = self._kept.pop(cluster, (None, None))
        if walk is None or not await self._catch_up(walk):
            loaded = await load_state(self._database, cluster)
            walk, reading = Walk(cluster, loaded.state, loaded.head), None
        stale = await staleness(self._database, cluster, time.time())
        if reading is None or (reading.head, reading.stale) != (walk.head, stale):
            reading = Reading(walk.head, stale, await picture_of(self._database, walk, stale))
        try:
            answer = await _aside(question, reading)
        except (InputError, NotFoundException):
            self._keep(walk, reading)
            raise
        self._keep(walk, reading)
        return answer

    async def _catch_up(self, walk: Walk) -> bool:
        """False if the journal no longer goes on from there: it was pruned or restored."""
        try:
            async with self._database.read() as connection:
                async for page in walk.pages(connection):
                    await asyncio.to_thread(list, walk.through(page))
        except DamagedJournalError:
            return False
        return True

    def _keep(self, walk: Walk, reading: Reading) -> None:
        self._kept[walk.cluster] = walk, reading
        if len(self._kept) > _KEPT_STATES:
            del self._kept[next(iter(self._kept))]
