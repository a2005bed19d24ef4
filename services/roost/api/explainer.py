"""Explanations from the journal's latest state, one at a time and off the event loop."""

import asyncio

from litestar.exceptions import HTTPException, NotFoundException, TooManyRequestsException

from roost.audit.walk import Walk
from roost.domain.errors import InputError
from roost.explain.explanation import Explanation, explain
from roost.store.database import Database
from roost.store.history import DamagedJournalError, load_state

MAX_WAITING = 8
_KEPT_STATES = 3


class Explainer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._walks: dict[str, Walk] = {}
        self._turn = asyncio.Lock()
        self._waiting = 0

    async def explain(self, cluster: str, target: str) -> Explanation:
        if self._waiting >= MAX_WAITING:
            raise TooManyRequestsException(
                f"{MAX_WAITING} explanations are waiting already", headers={"Retry-After": "1"}
            )
        self._waiting += 1
        try:
            async with self._turn:
                return await self._explain(cluster, target)
        finally:
            self._waiting -= 1

    async def _explain(self, cluster: str, target: str) -> Explanation:
        # The state is out of the cache while it is in use, so that a failure discards it.
        walk = await self._latest(cluster, self._walks.pop(cluster, None))
        if not walk.state.complete:
            raise HTTPException(
                f"the picture of {cluster} is incomplete; wait for its watcher", status_code=409
            )
        try:
            explanation = await asyncio.to_thread(explain, walk.state, walk.head.at, target)
        except InputError as error:
            self._keep(walk)
            raise NotFoundException(str(error)) from None
        self._keep(walk)
        return explanation

    async def _latest(self, cluster: str, kept: Walk | None) -> Walk:
        if kept is not None and await self._catch_up(kept):
            return kept
        loaded = await load_state(self._database, cluster)
        return Walk(cluster, loaded.state, loaded.head)

    async def _catch_up(self, walk: Walk) -> bool:
        """False if the journal no longer goes on from there: it was pruned or restored."""
        try:
            async with self._database.read() as connection:
                async for page in walk.pages(connection):
                    await asyncio.to_thread(list, walk.through(page))
        except DamagedJournalError:
            return False
        return True

    def _keep(self, walk: Walk) -> None:
        self._walks[walk.cluster] = walk
        if len(self._walks) > _KEPT_STATES:
            del self._walks[next(iter(self._walks))]
