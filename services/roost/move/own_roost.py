"""Where no roost runs, `roost move` runs one for as long as its move takes."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing, suppress

from roost.domain.errors import InputError, RoostError, UnavailableError
from roost.domain.moves import MoveState
from roost.move.following import POLL_S, Follower
from roost.runtime.supervise import Background, Service
from roost.store.address import Address
from roost.store.database import Database
from roost.store.queries_orders import OrderView
from roost.store.reports import Mode
from roost.store.schema import check_schema
from roost.store.status import ClusterView, list_clusters

_START_S = 600


async def move_with(own: Service, address: Address, cluster: str, follower: Follower) -> None:
    """Cancelling it ends the services only once no pod is left released."""
    began = time.time()
    async with Database(address) as database, aclosing(Background(own)) as services:

        async def order_and_follow() -> None:
            await _wait(database, cluster, lambda view: _is_ready(view, began))
            await follower.order(database, cluster)
            await follower.follow(database, lambda view: view.is_over)

        async def finish() -> None:
            if follower.view and _is_exposed(follower.view):
                follower.tell("Staying until the old pod has gone. Interrupt again to leave it.")
                await follower.follow(database, lambda view: not _is_exposed(view))
            await _wait(database, cluster, lambda view: not view.released)

        try:
            await services.beside(order_and_follow())
        finally:
            if follower.view and services.running:
                await services.beside(finish())


def _is_ready(view: ClusterView, began: float) -> bool:
    """The folder may hold the last report of an earlier process."""
    heard_now = view.heartbeat_age_s is not None and time.time() - view.heartbeat_age_s > began
    return view.fresh and heard_now and view.mode is not Mode.DRY_RUN


def _is_exposed(view: OrderView) -> bool:
    return view.move is not None and view.move.state in (MoveState.PLANNED, MoveState.RELEASED)


async def _wait(database: Database, cluster: str, until: Callable[[ClusterView], bool]) -> None:
    why, deadline = "the database is not ready", time.monotonic() + _START_S
    while time.monotonic() < deadline:
        await asyncio.sleep(POLL_S)
        with suppress(UnavailableError, InputError):
            await check_schema(database)
            for view in await list_clusters(database, time.time(), cluster):
                if until(view):
                    return
                why = view.waiting or f"its mode is {view.mode}"
    raise RoostError(f"gave up waiting for this process's roost: {why}")
