"""Reading how an ordered move has fared."""

from datetime import datetime

import msgspec
from msgspec.structs import replace
from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.blockers import Blocker, BlockerView
from roost.domain.errors import NotFoundError
from roost.domain.orders import MOVE, MoveOrder, OrderState
from roost.domain.scope import EVERYTHING, Scope
from roost.explain.cures import order_cure
from roost.journal.decisions import Ordered
from roost.store import rows
from roost.store.database import Database
from roost.store.history import read_extent
from roost.store.narrowing import within
from roost.store.queries import MoveView, moment, moves_by_id
from roost.store.requests import untaken_decisions
from roost.store.tables import holds, orders


class OrderView(msgspec.Struct, frozen=True):
    """`detail` and `blocker` say why it waits or was refused. Its `move` has the same id."""

    id: str
    cluster: str
    namespace: str
    pod: str
    to: str | None
    state: OrderState
    by: str
    reason: str
    stay_s: float
    ordered_at: datetime
    detail: str = ""
    blocker: BlockerView | None = None
    cure: str | None = None
    move: MoveView | None = None

    @property
    def is_over(self) -> bool:
        return self.move.state.ends if self.move else self.state is OrderState.REFUSED


async def find_order(
    database: Database, name: str, cluster: str | None, scope: Scope = EVERYTHING
) -> OrderView:
    async with database.read() as connection:
        if cluster is not None:
            await read_extent(connection, cluster)
        # In this order, one that is taken between the two reads is still found.
        for of_cluster, wall, decision in await untaken_decisions(connection, cluster):
            order = decision.order if isinstance(decision, Ordered) else None
            if order and order.id == name and scope.sees(order.namespace):
                return _view(order, of_cluster, OrderState.STORED, wall)
        if view := await _journalled(connection, name, cluster, scope):
            return view
    raise NotFoundError(f"no ordered move has the id {name[:80]!r}")


async def _journalled(
    connection: AsyncConnection, name: str, cluster: str | None, scope: Scope
) -> OrderView | None:
    query = select(orders).where(orders.c.id == rows.text(name), *within(scope, orders.c.namespace))
    if cluster is not None:
        query = query.where(orders.c.cluster == cluster)
    if (row := (await connection.execute(query)).first()) is None:
        return None
    order, said = msgspec.json.decode(row.order, type=MoveOrder), row.refusal
    view = _view(order, row.cluster, OrderState(row.state), row.ordered_at)
    if view.state is OrderState.STARTED:
        found = await moves_by_id(connection, row.cluster, row.id, 1)
        return replace(view, move=found[0].view if found else None)
    if view.state is OrderState.WAITING:
        its = (holds.c.cluster == row.cluster) & (holds.c.uid == row.pod_uid)
        said = await connection.scalar(select(holds.c.blocker).where(its, holds.c.strategy == MOVE))
    if said is None:
        return view
    blocker = msgspec.json.decode(said, type=Blocker)
    cure = order_cure(blocker.view) if view.state is OrderState.REFUSED else None
    return replace(view, detail=blocker.detail, blocker=blocker.view, cure=cure)


def _view(order: MoveOrder, cluster: str, state: OrderState, at: float) -> OrderView:
    what = order.namespace, order.pod, order.to
    return OrderView(order.id, cluster, *what, state, order.by, order.why, order.stay_s, moment(at))
