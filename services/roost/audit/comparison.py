"""What another policy would have proposed on the recorded states, beside what happened."""

from collections import Counter
from datetime import datetime
from enum import StrEnum

import msgspec
from msgspec.structs import replace

from roost.audit.times import Span
from roost.audit.walk import Walk, nothing_recorded
from roost.domain.moves import Move, MoveState
from roost.journal.entries import Entry, Round
from roost.journal.state import State
from roost.planning.plan import Plan, PlannedMove, plan
from roost.policy.model import Policy
from roost.store.database import Database
from roost.store.queries import moment

_PodKey = tuple[str, str, str | None]


class Verdict(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    ONLY_NEW = "only-new"
    ONLY_RECORDED = "only-recorded"


class Proposal(msgspec.Struct, frozen=True):
    to: str | None
    strategy: str
    why: str


class Recorded(msgspec.Struct):
    """`state` is the move's last within the range."""

    id: str
    to: str | None
    strategy: str
    state: MoveState


class ComparedPod(msgspec.Struct, frozen=True):
    at: datetime
    namespace: str
    pod: str
    from_: str | None = msgspec.field(name="from")
    verdict: Verdict
    recorded: Recorded | None
    proposed: Proposal | None
    held: str | None
    """The reason of the side that did not move the pod, if that side found it misplaced."""


class Comparison(msgspec.Struct, frozen=True):
    cluster: str
    states_compared: int
    by_verdict: dict[str, int]
    pods: list[ComparedPod]


async def compare(
    database: Database, cluster: str, policy: Policy, span: Span, every_s: float
) -> Comparison:
    """Plans at each recorded move, once in `every_s` between them, and at the range's end."""
    async with database.read() as connection:
        walk = await Walk.start(connection, cluster, span.since)
        run = _Comparing(walk.state, policy, span, every_s)
        async for page in walk.pages(connection, until=span.until):
            for _, entry in walk.through(page):
                run.before(entry, walk.head.at)
    if walk.state.complete and not span.over(walk.head.at):
        run.look(max(walk.head.at, span.since or 0))
    if not run.looks:
        raise nothing_recorded(cluster)
    pods = sorted([*run.moved, *run.unmoved.values()], key=lambda p: (p.at, p.namespace, p.pod))
    return Comparison(cluster, run.looks, Counter(pod.verdict.value for pod in pods), pods)


class _Comparing:
    def __init__(self, state: State, policy: Policy, span: Span, every_s: float) -> None:
        self._state, self._policy, self._span, self._every_s = state, policy, span, every_s
        self._due = span.since or 0
        self._open: dict[str, Recorded] = {}
        self.looks = 0
        self.moved: list[ComparedPod] = []
        self.unmoved: dict[_PodKey, ComparedPod] = {}

    def before(self, entry: Entry, last_at: float) -> None:
        """The state has stood since `last_at`, and `entry` is about to change it."""
        if not self._span.started(entry.at):
            return
        if entry.sets_time_back:
            self._due = entry.at
        round_ = entry.change if isinstance(entry.change, Round) else None
        for step in round_.transitions if round_ else ():
            if step.move in self._open:
                self._open[step.move].state = step.state
        if round_ and round_.opened:
            planned = self.look(entry.at)
            for move in round_.opened:
                self._set_beside(move, planned)
        elif self._state.complete and entry.at > max(last_at, self._due):
            self.look(max(last_at, self._due))
            self._due = entry.at + self._every_s

    def look(self, now: float) -> Plan:
        book = self._state.book
        trial_book = replace(book, configuration=replace(book.configuration, policy=self._policy))
        planned = plan(State(self._state.cluster, trial_book), now)
        held = {(hold.namespace, hold.pod): hold.reason for hold in book.held.values()}
        for name, move in _first_moves(planned).items():
            pod = ComparedPod(
                moment(now), *name, move.source, Verdict.ONLY_NEW, None, _of(move), held.get(name)
            )
            self.unmoved.setdefault((*name, move.source), pod)
        self.looks += 1
        return planned

    def _set_beside(self, move: Move, planned: Plan) -> None:
        command = move.command
        name = command.namespace, command.pod
        self.unmoved.pop((*name, command.from_node), None)
        recorded = Recorded(move.id, command.to_node, command.strategy, MoveState.PLANNED)
        self._open[move.id] = recorded
        proposal, held = None, None
        if other := _first_moves(planned).get(name):
            proposal = _of(other)
            verdict = Verdict.SAME if other.to == command.to_node else Verdict.DIFFERENT
        else:
            held = next((h.reason for h in planned.held if (h.namespace, h.pod) == name), None)
            verdict = Verdict.ONLY_RECORDED
        at = moment(move.opened_at)
        self.moved.append(
            ComparedPod(at, *name, command.from_node, verdict, recorded, proposal, held)
        )


def _first_moves(planned: Plan) -> dict[tuple[str, str], PlannedMove]:
    """A plan may move a pod again, from a node on which it never was."""
    return {(move.namespace, move.pod): move for move in reversed(planned.moves)}


def _of(move: PlannedMove) -> Proposal:
    return Proposal(move.to, move.strategy, move.why)
