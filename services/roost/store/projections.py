"""The queryable tables, which follow from journal entries and from nothing else."""

import msgspec
from sqlalchemy import Table, update
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.events import Deleted, Outcome, Upserted
from roost.domain.facts import Fact, Node
from roost.domain.marks import PASSING_MARKS, NodeMark, is_emptied
from roost.domain.moves import Hold, Move, MoveState
from roost.domain.pods import Pod
from roost.domain.selectors import ZONE
from roost.journal.entries import Entry, Retired, Round, Transition
from roost.journal.state import OpenMove
from roost.journal.whole_nodes import short_name
from roost.store.projections_decisions import DecisionRows
from roost.store.projections_operations import OperationRows
from roost.store.rows import Row, maybe_name, name, remove, text, upsert
from roost.store.tables import holds, moves, nodes, placements

OPEN_STATES = tuple(state.value for state in MoveState if not state.ends)

_TABLE_OF_KIND = {Node.__name__: nodes, Pod.__name__: placements}


class Projection:
    """Gathers what a run of entries does to the tables, so that each row is written once."""

    def __init__(self, cluster: str) -> None:
        self._cluster = cluster
        # By key; None deletes the row.
        self._latest: dict[Table, dict[str, Row | None]] = {nodes: {}, placements: {}, holds: {}}
        self._opened: list[Row] = []
        self._steps: list[tuple[str, Row]] = []
        self.operations = OperationRows(cluster)
        self.decisions = DecisionRows(cluster)

    def add(self, seq: int, entry: Entry) -> None:
        if not isinstance(entry.change, Upserted | Deleted):
            self.decisions.add(seq, entry)
        match entry.change:
            case Upserted(fact):
                self.put_fact(fact)
            case Deleted(kind, key) if kind in _TABLE_OF_KIND:
                self._latest[_TABLE_OF_KIND[kind]][name(key)] = None
            case Outcome(move):
                self._steps.append((name(move), {"outcome_seq": seq}))
            case Round() as round_:
                self._add_round(seq, entry.at, round_)
                self.operations.add_round(seq, entry.at, round_)
            case Retired(why, ended, released):
                detail = f"the cluster was {why}"
                self.operations.retire(detail, seq, entry.at)
                for move in ended:
                    end = Transition(move, MoveState.SUPERSEDED, detail)
                    self._steps.append((name(move), _step(end, seq, entry.at)))
                self._latest[holds].update(dict.fromkeys(map(name, released)))

    def put_fact(self, fact: Fact) -> None:
        if isinstance(fact, Pod):
            self._put(placements, name(fact.uid), _placement(fact))
        elif isinstance(fact, Node):
            self._put(nodes, name(fact.name), _node(fact))

    def put_hold(self, hold: Hold) -> None:
        self._put(holds, name(hold.uid), _hold(hold))

    def put_open_move(self, open_move: OpenMove, seq: int) -> None:
        now = {"state": open_move.state.value, "evicted_at": open_move.evicted_at}
        self._opened.append({"cluster": self._cluster, **_move(open_move.move, seq), **now})

    async def write(self, connection: AsyncConnection) -> None:
        for table, rows in self._latest.items():
            await upsert(connection, table, [row for row in rows.values() if row])
            await remove(connection, table, self._cluster, (k for k in rows if not rows[k]))
        await upsert(connection, moves, self._opened)
        for move, values in self._steps:
            this_move = (moves.c.cluster == self._cluster) & (moves.c.id == move)
            await connection.execute(update(moves).where(this_move).values(values))
        await self.operations.write(connection)
        await self.decisions.write(connection)

    def _put(self, table: Table, key: str, row: Row) -> None:
        row["cluster"] = self._cluster
        self._latest[table][key] = row

    def _add_round(self, seq: int, at: float, round_: Round) -> None:
        self._steps += [(name(step.move), _step(step, seq, at)) for step in round_.transitions]
        self._opened += [{"cluster": self._cluster, **_move(m, seq)} for m in round_.opened]
        for uid in round_.released:
            self._latest[holds][name(uid)] = None
        for hold in round_.held:
            self.put_hold(hold)


def _placement(pod: Pod) -> Row:
    return {
        "uid": name(pod.uid),
        "namespace": name(pod.namespace),
        "pod": name(pod.name),
        "node": maybe_name(pod.node),
        "phase": name(pod.health.phase),
        "ready": pod.serving,
    }


def _node(node: Node) -> Row:
    return {
        "name": name(node.name),
        "zone": maybe_name(node.labels.get(ZONE)),
        "ready": node.ready,
        "cordoned": node.cordoned,
        "labels": msgspec.json.encode(node.labels, order="sorted").decode(),
        "mark": _mark(node),
    }


def _mark(node: Node) -> str | None:
    emptied = NodeMark.EMPTIED if is_emptied(node) else None
    mark = next((each for each in PASSING_MARKS if each in node.labels), emptied)
    return mark and short_name(mark)


def _hold(hold: Hold) -> Row:
    return {
        "uid": name(hold.uid),
        "namespace": name(hold.namespace),
        "pod": name(hold.pod),
        "node": maybe_name(hold.node),
        "workload": name(hold.workload),
        "strategy": hold.strategy,
        "reason": name(hold.reason),
        "detail": text(hold.detail),
        "to_node": maybe_name(hold.to),
        "blocker": hold.blocker and msgspec.json.encode(hold.blocker).decode(),
        "downtime": hold.downtime or None,
        "surge": hold.surge or None,
    }


def _move(move: Move, seq: int) -> Row:
    command = move.command
    return {
        "id": name(move.id),
        "namespace": name(command.namespace),
        "pod": name(command.pod),
        "pod_uid": name(command.pod_uid),
        "workload": name(move.workload),
        "strategy": command.strategy,
        "from_node": maybe_name(command.from_node),
        "to_node": maybe_name(command.to_node),
        "state": MoveState.PLANNED.value,
        "detail": text(command.why),
        "landed_node": None,
        "replacement": None,
        "opened_at": move.opened_at,
        "evicted_at": None,
        "ended_at": None,
        "round_seq": seq,
        "outcome_seq": None,
        "changed_seq": seq,
        "move": msgspec.json.encode(move).decode(),
        "operation": name(move.parent or move.operation) or None,
        "surge": move.surge_until is not None or None,
        "downtime": text(move.downtime) or None,
        "released_at": None,
        "decided_by": maybe_name(move.decided_by),
    }


def _step(step: Transition, seq: int, at: float) -> Row:
    moment = "ended_at" if step.state.ends else f"{step.state}_at"
    return {
        "state": step.state.value,
        "detail": text(step.detail),
        "landed_node": maybe_name(step.node),
        "replacement": maybe_name(step.replacement),
        moment: at,
        "changed_seq": seq,
    }
