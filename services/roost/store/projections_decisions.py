"""The tables of proposals and of ordered moves, which follow from rounds and people's decisions."""

import msgspec
from sqlalchemy import ColumnElement, Table, case, func, update
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.domain.blockers import Blocker, Cause
from roost.domain.orders import MoveOrder, OrderState
from roost.domain.proposals import Proposal, ProposalState
from roost.journal.decisions import Approved, Ordered, Vetoed, VetoLifted
from roost.journal.entries import Entry, Retired, Round
from roost.store.rows import Row, maybe_name, name, text, upsert
from roost.store.tables import orders, proposals

_BLANK: Row = dict.fromkeys(proposals.columns.keys())


class DecisionRows:
    def __init__(self, cluster: str) -> None:
        self._cluster = cluster
        self._new: dict[Table, dict[str, Row]] = {proposals: {}, orders: {}}
        self._changes: list[tuple[Table, ColumnElement[bool], Row]] = []

    def add(self, seq: int, entry: Entry) -> None:
        at, its = entry.at, proposals.c
        match entry.change:
            case Round() as round_:
                self._add_round(seq, at, round_)
            case Approved(names, by, why):
                waits = its.id.in_(map(name, names)) & (its.state == ProposalState.WAITING.value)
                signed = {"approved_by": text(by), "approved_at": at, "approval_reason": text(why)}
                self._change(proposals, waits, seq, state=ProposalState.APPROVED.value, **signed)
            case Vetoed() as veto:
                self._add_veto(seq, at, veto)
            case VetoLifted(proposal, by):
                in_force = (its.id == name(proposal)) & (its.vetoed_until > at)
                self._change(proposals, in_force, seq, vetoed_until=at, lifted_by=text(by))
            case Ordered(order):
                self.put_order(order, seq, at)
            case Retired(why):
                self._retire(f"the cluster was {why}", seq, at)

    def put_proposal(self, proposal: Proposal, seq: int) -> None:
        pods = [f"{move.namespace}/{move.pod} {move.from_node or ''}" for move in proposal.moves]
        self._new[proposals][proposal.id] = _BLANK | {
            "cluster": self._cluster,
            "id": name(proposal.id),
            "subject": name(proposal.subject),
            "namespace": None if proposal.nodes else name(proposal.moves[0].namespace),
            "names": text(" ".join([proposal.strategy, proposal.goal, *pods, *proposal.nodes])),
            "state": ProposalState.WAITING.value,
            "detail": "",
            "place": proposal.place,
            "proposed_at": proposal.at,
            "round_seq": seq,
            "changed_seq": seq,
            "proposal": msgspec.json.encode(proposal).decode(),
        }

    def put_order(self, order: MoveOrder, seq: int, at: float) -> None:
        self._new[orders][order.id] = {
            "cluster": self._cluster,
            "id": name(order.id),
            "namespace": name(order.namespace),
            "pod_uid": name(order.pod_uid),
            "state": OrderState.WAITING.value,
            "refusal": None,
            "ordered_at": at,
            "ended_at": None,
            "round_seq": seq,
            "changed_seq": seq,
            "order": msgspec.json.encode(order).decode(),
        }

    async def write(self, connection: AsyncConnection) -> None:
        for table, rows in self._new.items():
            await upsert(connection, table, rows.values())
        for table, which, values in self._changes:
            # The rows of later entries in this run are there already.
            own = (table.c.cluster == self._cluster) & (table.c.round_seq <= values["changed_seq"])
            await connection.execute(update(table).where(own, which).values(values))

    def _add_round(self, seq: int, at: float, round_: Round) -> None:
        for closed in round_.closed:
            end = {"state": closed.end.value, "detail": text(closed.detail), "ended_at": at}
            self._change(proposals, proposals.c.id == name(closed.proposal), seq, **end)
        for proposal in round_.proposed:
            self.put_proposal(proposal, seq)
        for answer in round_.answered:
            self._answer(orders.c.id == name(answer.order), answer.refusal, seq, at)

    def _add_veto(self, seq: int, at: float, veto: Vetoed) -> None:
        its = proposals.c
        started = its.state == ProposalState.STARTED.value
        self._change(
            proposals,
            its.id == name(veto.proposal),
            seq,
            state=case((started, its.state), else_=ProposalState.VETOED.value),
            detail="",
            ended_at=func.coalesce(its.ended_at, at),
            vetoed_by=maybe_name(veto.by),
            vetoed_at=at,
            veto_reason=text(veto.why),
            vetoed_until=at + veto.for_s,
            lifted_by=None,
        )

    def _answer(
        self, which: ColumnElement[bool], refusal: Blocker | None, seq: int, at: float
    ) -> None:
        state = OrderState.REFUSED if refusal else OrderState.STARTED
        said = msgspec.json.encode(refusal).decode() if refusal else None
        self._change(orders, which, seq, state=state.value, refusal=said, ended_at=at)

    def _retire(self, why: str, seq: int, at: float) -> None:
        end = {"state": ProposalState.WITHDRAWN.value, "detail": text(why), "ended_at": at}
        self._change(proposals, proposals.c.ended_at.is_(None), seq, **end)
        self._answer(orders.c.ended_at.is_(None), Cause.CANNOT_ORDER(why), seq, at)

    def _change(self, table: Table, which: ColumnElement[bool], seq: int, **values: object) -> None:
        self._changes.append((table, which, values | {"changed_seq": seq}))
