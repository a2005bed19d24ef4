"""Single moves under manual approval: start the approved, check the rest, and propose more.

Proposals are played in their order on a trial that is then taken back. So no two count on the same
room, and all of a workload's moves can be approved at once, though they go one at a time.
"""

from collections import Counter

from roost.domain.blockers import Blocker, Cause, Remedy
from roost.domain.pods import Pod
from roost.domain.proposals import Consent, Proposal, ProposalState
from roost.domain.reasons import Reason
from roost.journal.decisions import Closed
from roost.planning.approval.desk import PROPOSAL, Desk
from roost.planning.approval.substance import change_to_move, shown
from roost.planning.limits import Pace
from roost.planning.operations import Conductor
from roost.planning.rehearsal import Rehearsal
from roost.planning.search.agenda import Agenda
from roost.planning.search.rounds import Found, Search, as_proposed
from roost.planning.search.survey import Batch
from roost.planning.steps import evict
from roost.planning.strategies.base import Misplaced
from roost.planning.whole_nodes import is_brief
from roost.planning.wishes import Choice, Wish
from roost.safety.owners import workload_of
from roost.scheduling.cluster import Cluster

MOST_OPEN = 100
"""Each costs a forecast in every sweep."""
MOST_OF_A_WORKLOAD = 20
_BEHIND = Cause.BEHIND_MOVES()


class _Queue(Pace):
    """Stands in for the rate and the caps, which no proposal spends."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._taken = cluster, Counter[str]()

    @property
    def spent(self) -> bool:
        return self._taken.total() >= MOST_OPEN

    def full_for(self, workload: str) -> Blocker | None:
        if self._taken[workload] >= MOST_OF_A_WORKLOAD:
            return Cause.BEHIND_PROPOSALS(f"{MOST_OF_A_WORKLOAD} of its workload's")
        return Cause.BEHIND_PROPOSALS(MOST_OPEN) if self.spent else None

    def blocker(self, pod: Pod) -> Blocker | None:
        return self.full_for(workload_of(self._cluster, pod))

    def take(self, pod: Pod) -> None:
        self._taken[workload_of(self._cluster, pod)] += 1


def propose_moves(rehearsal: Rehearsal, agenda: Agenda, conductor: Conductor, desk: Desk) -> Found:
    return _Search(rehearsal, agenda, conductor, desk).run()


class _Search:
    def __init__(
        self, rehearsal: Rehearsal, agenda: Agenda, conductor: Conductor, desk: Desk
    ) -> None:
        self._rehearsal, self._conductor, self._desk = rehearsal, conductor, desk
        self._cluster = rehearsal.state.cluster
        self._search = Search(rehearsal, agenda, proposing=True)
        self._played: dict[str, Choice] = {}
        self._named: dict[tuple[str, str, str], list[tuple[Batch, Misplaced]]] = {}
        moves = [proposal.moves[0] for proposal in self._standing()]
        workloads, uids = {m.workload for m in moves}, {m.pod_uid for m in moves}
        for batch in (batch for each in workloads for batch in agenda.batches.get(each, ())):
            names = batch.strategy.name, batch.strategy.profile.name
            for found in batch.found:
                if found.pod.uid in uids:
                    self._named.setdefault((found.pod.uid, *names), []).append((batch, found))

    def run(self) -> Found:
        moving = {move.command.pod_uid for move in self._conductor.opened}
        for proposal in self._standing():
            if proposal.subject in moving:
                self._desk.close(Closed(proposal.id, ProposalState.WITHDRAWN, "the pod is moving"))
        for proposal in self._standing():
            if consent := self._desk.consent_to(proposal):
                self._start(proposal, consent)
        queue = _Queue(self._cluster)
        with self._rehearsal.aside(queue):
            for proposal in self._standing():
                self._keep_or_close(proposal)
            return self._search.run(self._propose, self._played, queue.full_for)

    def _standing(self) -> list[Proposal]:
        return [proposal for proposal in self._desk.standing if not proposal.nodes]

    def _start(self, proposal: Proposal, consent: Consent) -> None:
        """On the cluster as it is. Only the trial closes one, since it may count on others."""
        rehearsal, desk, [move] = self._rehearsal, self._desk, proposal.moves
        if rehearsal.pacing and not rehearsal.pacing.has_turn(self._cluster.pods[move.pod_uid]):
            return
        verdict = self._check(proposal)
        if isinstance(verdict, Choice):
            self._conductor.start_decided(rehearsal, verdict, consent)
            self._played[move.pod_uid] = verdict.bare
            desk.started(proposal)
        elif isinstance(verdict, Closed):
            desk.delay(proposal, Cause.FOLLOWS_PROPOSALS.of(PROPOSAL, proposal.id))

    def _keep_or_close(self, proposal: Proposal) -> None:
        # One that is approved may be waiting for the others, and need not wait for a sweep too.
        forecast = self._search.sweeping or bool(self._desk.consent_to(proposal))
        verdict, [move] = self._check(proposal, forecast), proposal.moves
        strategy = next(iter(self._rehearsal.penalties.named(move.strategy, move.profile)), None)
        if isinstance(verdict, Closed) or strategy is None:
            self._desk.close(verdict if isinstance(verdict, Closed) else _unwanted(proposal))
            return
        if isinstance(verdict, Blocker) and not _is_turn(verdict):
            self._desk.delay(proposal, verdict)
        wish = Wish(self._cluster.pods[move.pod_uid], move.workload, strategy, move.why)
        foreseen = verdict.forecast.landings if isinstance(verdict, Choice) else ()
        choice = as_proposed(wish, move.to or next(iter(foreseen), None))
        self._played[move.pod_uid] = choice
        evict.finish(choice, self._rehearsal)

    def _propose(self, choice: Choice) -> None:
        move = shown(choice, self._cluster.nodes.names)
        verb = "move" if move.to else "evict"
        goal = f"{verb} {move.namespace}/{move.pod}" + (f" to {move.to}" if move.to else "")
        gain = move.gain, move.why
        self._desk.propose(Proposal("", 0, 0, move.pod_uid, move.strategy, goal, *gain, (move,)))
        evict.finish(choice, self._rehearsal)

    def _check(self, proposal: Proposal, forecast: bool = True) -> Choice | Blocker | Closed:
        """A blocker is one that it can outlast."""
        [move] = proposal.moves
        if move.workload in self._rehearsal.busy:
            return _BEHIND
        verdicts = [
            self._weigh(proposal, batch.wish(found), forecast)
            for batch, found in self._named.get((move.pod_uid, move.strategy, move.profile), ())
            if not self._played or batch.strategy.gain_now(found)
        ]
        return _best(verdicts) if verdicts else _unwanted(proposal)

    def _weigh(self, proposal: Proposal, wish: Wish, forecast: bool) -> Choice | Blocker | Closed:
        rehearsal, [move] = self._rehearsal, proposal.moves
        if blocker := rehearsal.obstacle(wish):
            passes = blocker.cause.passes and blocker.cause is not Cause.STAYS
            return blocker if passes else _withdrawn(proposal, blocker)
        if not forecast:
            return _BEHIND
        steered = None
        if rehearsal.state.book.steers and move.to:
            steered = self._judge(proposal, rehearsal.weigh(wish, move.to))
            if isinstance(steered, Choice):
                return steered
        return _best([self._judge(proposal, rehearsal.weigh(wish)), *filter(None, [steered])])

    def _judge(self, proposal: Proposal, verdict: Choice | Blocker) -> Choice | Blocker | Closed:
        if isinstance(verdict, Choice):
            change = change_to_move(proposal.moves[0], verdict, self._cluster.nodes.names)
            return Closed(proposal.id, ProposalState.CHANGED, change) if change else verdict
        # Pods that are moving hold room twice, and Pending ones wherever they may land.
        bookings, moving = self._rehearsal.bookings, self._rehearsal.state.book.open
        in_flux = moving or bookings.replacements or bookings.pending
        if verdict.cause.remedy is Remedy.MOVES:
            return verdict
        if in_flux and verdict.cause.remedy is Remedy.ROOM:
            return _BEHIND
        return _withdrawn(proposal, verdict)


def _best(verdicts: list[Choice | Blocker | Closed]) -> Choice | Blocker | Closed:
    return min(verdicts, key=lambda each: (Choice, Blocker, Closed).index(type(each)))


def _is_turn(blocker: Blocker) -> bool:
    return is_brief(blocker) or blocker.reason is Reason.WAITING


def _withdrawn(proposal: Proposal, blocker: Blocker) -> Closed:
    return Closed(proposal.id, ProposalState.WITHDRAWN, blocker.detail)


def _unwanted(proposal: Proposal) -> Closed:
    why = f"{proposal.strategy} no longer wants the pod moved"
    return Closed(proposal.id, ProposalState.WITHDRAWN, why)
