"""What one round does to proposals."""

from collections.abc import Iterator

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.facts import Node
from roost.domain.moves import Hold
from roost.domain.proposals import Consent, Proposal, ProposalState, ProposedMove
from roost.domain.settings import Approval
from roost.journal.decisions import Closed
from roost.planning.approval.substance import gist
from roost.planning.operations import new_id
from roost.planning.rehearsal import Rehearsal
from roost.planning.wishes import hold_detail

PROPOSAL = "Proposal"
"""The kind of a blocker that names one."""


class Desk:
    def __init__(self, rehearsal: Rehearsal) -> None:
        self._rehearsal, self._book = rehearsal, rehearsal.state.book
        settings, proposals = self._book.configuration.settings, self._book.proposals.values()
        self.manual = settings.approval is Approval.MANUAL and not settings.only_drains
        self._standing = {each.id: each for each in sorted(proposals, key=lambda p: p.place)}
        self._next_place = max((each.place for each in proposals), default=0) + 1
        self._blockers: dict[str, Blocker] = {}
        self._expired: dict[object, str] = {}
        self.proposed: list[Proposal] = []
        self.closed: list[Closed] = []
        for proposal in self.standing:
            if closed := self._overtaken(proposal):
                self.close(closed)

    @property
    def standing(self) -> list[Proposal]:
        """In the order in which they were planned."""
        return list(self._standing.values())

    def consent_to(self, proposal: Proposal) -> Consent | None:
        return self._book.consents.get(proposal.id)

    def propose(self, draft: Proposal) -> None:
        now, closed = self._rehearsal.clock.now, [each.proposal for each in self.closed]
        proposal = replace(
            draft,
            # Two rounds can share a time, but not what they close.
            id=new_id(gist(draft), f"{now:.6f}", *closed[-1:]),
            place=self._next_place,
            at=now,
            renews=self._expired.get(gist(draft), ""),
        )
        self._next_place += 1
        self._standing[proposal.id] = proposal
        self.proposed.append(proposal)

    def close(self, closed: Closed) -> None:
        proposal = self._standing.pop(closed.proposal)
        self.closed.append(closed)
        if closed.end is ProposalState.EXPIRED:
            self._expired[gist(proposal)] = proposal.id

    def started(self, proposal: Proposal) -> None:
        self.close(Closed(proposal.id, ProposalState.STARTED))

    def delay(self, proposal: Proposal, blocker: Blocker) -> None:
        """It stands, and its pods are held for this."""
        self._blockers[proposal.id] = blocker

    def holds(self) -> dict[str, Hold]:
        """A pod in two proposals is held for its own move."""
        ordered = sorted(self.standing, key=lambda each: not each.nodes)
        return {hold.uid: hold for proposal in ordered for hold in self._holds_of(proposal)}

    def _holds_of(self, proposal: Proposal) -> Iterator[Hold]:
        usual = Cause.BEHIND_MOVES.of(PROPOSAL, proposal.id)
        if not self.consent_to(proposal):
            usual = Cause.AWAITS_APPROVAL.of(PROPOSAL, proposal.id)
        blocker = self._blockers.get(proposal.id, usual)
        moves, seat = list(proposal.moves), proposal.seat
        if seat and all(move.pod_uid != seat.pod_uid for move in moves):
            workload = proposal.subject.partition("/")[2]
            names = seat.namespace, seat.pod, seat.pod_uid, workload, None, None
            moves.append(ProposedMove(*names, proposal.strategy, "", "it is Pending"))
        for m in moves:
            names_ = m.pod_uid, m.namespace, m.pod, m.from_node, m.workload, m.strategy
            said = blocker.reason.value, hold_detail(m.why, blocker)
            yield Hold(*names_, *said, m.to, blocker, bool(m.downtime), m.surge)

    def _overtaken(self, proposal: Proposal) -> Closed | None:
        """What shows without a forecast, and so also in a pause."""
        if not self.manual:
            return Closed(proposal.id, ProposalState.WITHDRAWN, "approval is no longer manual")
        if self._rehearsal.clock.reached(proposal.expires_at):
            return Closed(proposal.id, ProposalState.EXPIRED, "it is an hour old")
        why = next(self._losses(proposal), None)
        return Closed(proposal.id, ProposalState.WITHDRAWN, why) if why else None

    def _losses(self, proposal: Proposal) -> Iterator[str]:
        cluster, restraints = self._rehearsal.state.cluster, self._rehearsal.restraints
        nodes, seat = cluster.of(Node), proposal.seat
        for move in proposal.moves:
            pod, name = cluster.pods.get(move.pod_uid), f"{move.namespace}/{move.pod}"
            if pod is None or pod.terminating or pod.released:
                yield f"{name} is gone, or on its way"
            elif pod.node != move.from_node and pod.uid not in self._rehearsal.bookings.pending:
                yield f"{name} is now on {pod.node}"
            elif veto := restraints.vetoed_pods.get(pod.uid):
                yield f"{name} must stay: {veto.detail}"
        if seat and seat.pod_uid not in cluster.pods:
            yield f"{seat.namespace}/{seat.pod} is gone"
        for node in proposal.nodes or filter(None, (move.to for move in proposal.moves)):
            if node not in nodes:
                yield f"{node} is gone"
            elif proposal.frees_nodes and (veto := restraints.vetoed_nodes.get(node)):
                yield f"{node} must stay: {veto.detail}"
