"""Ordering one move through a journal, and following it there."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from roost.domain.durations import format_duration
from roost.domain.errors import RoostError, UnavailableError
from roost.domain.moves import MoveState, way_sentence
from roost.domain.orders import TURN_S, OrderState
from roost.store.database import Database
from roost.store.deciding import Signature, Wanted, order_move
from roost.store.queries_orders import OrderView, find_order
from roost.store.status import list_clusters

POLL_S = 0.25
_SILENCE_S = 60


@dataclass
class Follower:
    wanted: Wanted
    by: str
    why: str
    tell: Callable[[str], None]
    view: OrderView | None = None
    """As last seen."""

    async def order(self, database: Database, cluster: str) -> None:
        signed = Signature(self.by, self.why, time.time())
        name = await order_move(database, cluster, self.wanted, signed)
        self.view = await find_order(database, name, cluster)
        self.tell(f"Ordered move {name} in {cluster}.")

    async def follow(self, database: Database, until: Callable[[OrderView], bool]) -> None:
        """It gives up only when no rebalancer has been deciding for a minute."""
        assert self.view is not None
        heard, said, silence = time.monotonic(), "", ""
        while True:
            if (news := _news(self.view)) and news != said:
                self.tell(said := news)
            if until(self.view):
                return
            if time.monotonic() - heard > _SILENCE_S:
                raise RoostError(f"stopped following, as {silence}. {self.what_is_left()}")
            await asyncio.sleep(POLL_S)
            silence = "the database does not answer"
            with suppress(UnavailableError):
                self.view = await find_order(database, self.view.id, self.view.cluster)
                [cluster] = await list_clusters(database, time.time(), self.view.cluster)
                heard, silence = time.monotonic() if cluster.fresh else heard, cluster.waiting or ""

    def what_is_left(self) -> str:
        assert self.view is not None
        if self.view.move:
            return f"The move goes on; `roost why {self.view.id}` tells how"
        within = format_duration(TURN_S)
        return f"The order stands, and lapses unless it starts within {within} of being given"


def _news(view: OrderView) -> str:
    move = view.move
    if move is None:
        return (
            f"It waits: {view.detail}." if view.state is OrderState.WAITING and view.detail else ""
        )
    match move.state:
        case MoveState.PLANNED:
            way = way_sentence(move.surge, move.downtime_advice)
            return f"{move.namespace}/{move.pod} goes from {move.from_} to {move.to}. {way}".strip()
        case MoveState.RELEASED:
            return "Released; it serves until its replacement is Ready."
        case MoveState.EVICTED:
            return "Evicted; waiting for its replacement."
    return ""
