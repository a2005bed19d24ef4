"""The table of operations on whole nodes, which follows from rounds."""

import msgspec
from sqlalchemy import select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.operations import Operation
from roost.journal.entries import Round
from roost.journal.state import OpenOperation
from roost.journal.whole_nodes import (
    OperationState,
    marking_of,
    planned_moves,
    purpose_of,
    refusal_in,
    refusal_sentence,
)
from roost.store.rows import Row, name, text, upsert
from roost.store.tables import operations


class OperationRows:
    def __init__(self, cluster: str) -> None:
        self._cluster = cluster
        self._started: list[Row] = []
        # In order. A change with no id is to all that were open at its entry.
        self._changes: list[tuple[str | None, Row]] = []

    def add_round(self, seq: int, at: float, round_: Round) -> None:
        for operation in round_.started:
            self._start(operation, seq, at)
        for step in round_.steps:
            values = _standing(OperationState.at(step.state), step.failure)
            self._changes.append((step.operation, values | {"changed_seq": seq}))
        for ended in round_.ended:
            self._end(ended.operation, ended.failure, seq, at)

    def retire(self, why: str, seq: int, at: float) -> None:
        self._end(None, f"{why}; its marks were left as they stood", seq, at)

    def put_open(self, current: OpenOperation, seq: int, *, has_row: bool) -> None:
        """From a snapshot, which knows only when its latest step changed."""
        if not has_row:
            self._start(current.operation, seq, current.since)
        values = _standing(OperationState.at(current.state), current.failure)
        self._changes.append((current.operation.id, values))

    async def write(self, connection: AsyncConnection) -> None:
        await upsert(connection, operations, self._started)
        if not self._changes:
            return
        # Most steps are those of plain moves. One read spares an update for each.
        still_open = (operations.c.cluster == self._cluster) & operations.c.ended_at.is_(None)
        known = set(await connection.scalars(select(operations.c.id).where(still_open)))
        for operation, values in self._changes:
            if operation is None:
                which = operations.c.round_seq < values["changed_seq"]
            elif operation in known:
                which = operations.c.id == operation
            else:
                continue
            await connection.execute(update(operations).where(still_open, which).values(values))

    def _start(self, operation: Operation, seq: int, at: float) -> None:
        if (marking := marking_of(operation)) is None:
            return
        refusal = refusal_in(operation)
        row = {
            "cluster": self._cluster,
            "id": name(operation.id),
            "strategy": name(operation.origin.strategy),
            "purpose": purpose_of(operation).value,
            "goal": text(operation.goal),
            "nodes": msgspec.json.encode(sorted(marking.nodes)).decode(),
            "planned_moves": planned_moves(operation),
            "opened_at": at,
            "ended_at": None,
            "round_seq": seq,
            "changed_seq": seq,
            "refusal": refusal and text(refusal_sentence(refusal)),
            "decided_by": name(consent.by) if (consent := operation.origin.consent) else None,
            "operation": msgspec.json.encode(operation).decode(),
        }
        self._started.append(row | _standing(OperationState.RUNNING, ""))

    def _end(self, operation: str | None, failure: str, seq: int, at: float) -> None:
        values = _standing(OperationState.after(failure), failure)
        self._changes.append((operation, values | {"ended_at": at, "changed_seq": seq}))


def _standing(state: OperationState, detail: str) -> Row:
    return {"state": state.value, "detail": text(detail)}
