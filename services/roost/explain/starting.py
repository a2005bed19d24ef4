"""What keeps a planned move from beginning now. A plan is made without any of it."""

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Evict, Mark
from roost.domain.moves import Hold
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.domain.settings import Approval
from roost.explain.picture import Picture
from roost.planning.approval.desk import PROPOSAL
from roost.planning.limits import Pacing
from roost.planning.restraints import Restraints
from roost.safety.clock import Clock
from roost.safety.mode import unknown_to

_OF_THE_MODE = Reason.PAUSED, Reason.DRY_RUN, Reason.OLD_EXECUTOR


class Starting:
    """Ask about a plan's moves in their order."""

    def __init__(self, picture: Picture) -> None:
        self._picture, self._book = picture, picture.state.book
        self._pacing = Pacing(self._book, Clock(picture.now), None)
        self._restraints = Restraints(picture.state, Clock(picture.now))
        self._open = {each.move.workload for each in self._book.open.values()}
        self._begun: set[str] = set()
        self._queued = False
        proposals, held = self._book.proposals, self._book.held
        moved = {move.pod_uid for each in proposals.values() for move in each.moves}
        seated = {each.seat.pod_uid for each in proposals.values() if each.seat}
        self.proposed: dict[str, Hold] = {}
        """By pod UID, those that only a standing proposal's approval or turn holds."""
        self.delayed: dict[str, Hold] = {}
        """Those whose proposal stands, and waits for something else."""
        for hold in filter(None, map(held.get, sorted(moved | seated))):
            if hold.blocker and hold.blocker.kind == PROPOSAL:
                self.proposed[hold.uid] = hold
            elif hold.uid in moved and hold.reason not in _OF_THE_MODE:
                self.delayed[hold.uid] = hold

    def blocker(
        self, pod: Pod, workload: str, subject: str | None = None, *, decided: bool = False
    ) -> Blocker | None:
        """None if the next round may open it.

        `subject` is of its operation on whole nodes. What a person has `decided` needs no approval.
        """
        if not self._picture.journalled:
            return None
        found = (
            self._of_the_mode(subject)
            or (None if decided else self._approval(pod, workload))
            or self._pacing.blocker(pod)
        )
        if found is None and (self._queued or workload in self._begun or self._passed_over(pod)):
            found = self.behind(pod, workload)
        if found is None:
            self._begun.add(workload)
            self._pacing.take(pod)
        self._queued |= found is not None
        return found

    def behind(self, pod: Pod, workload: str) -> Blocker:
        """What a pod that only "waits its turn" waits for."""
        sibling = Cause.BEHIND_SIBLING() if workload in self._open else None
        return self._pacing.blocker(pod) or sibling or Cause.BEHIND_MOVES()

    def _approval(self, pod: Pod, workload: str) -> Blocker | None:
        if self._book.configuration.settings.approval is not Approval.MANUAL:
            return None
        noted = self._noted(pod)
        stands = pod.uid in self.proposed or pod.uid in self.delayed
        if noted is None or not (stands or noted.cause is Cause.BEHIND_PROPOSALS):
            return Cause.NOT_PROPOSED()
        if noted.cause is not Cause.BEHIND_MOVES:
            return noted
        return replace(self.behind(pod, workload), kind=noted.kind, name=noted.name)

    def _noted(self, pod: Pod) -> Blocker | None:
        hold = self._book.held.get(pod.uid)
        return hold.blocker if hold else None

    def _of_the_mode(self, subject: str | None) -> Blocker | None:
        book, stale = self._book, self._picture.stale
        if subject and (resting := self._restraints.resting(subject)):
            return resting
        idle = book.idle or unknown_to(book.executor, Evict if subject is None else Mark)
        # An executor that is silent while the watcher is too is no sign of a dry run.
        if stale and (idle is None or idle.cause.passes):
            return Cause.STALE(stale)
        return idle

    def _passed_over(self, pod: Pod) -> bool:
        """A round knows more than a plan: the fleet's cap, and which moves may go together."""
        noted = self._noted(pod)
        return bool(self._book.operations or (noted and noted.cause is Cause.BEHIND_MOVES))
