"""The one verdict on each pod. `plan`, `explain`, `why`, the API and the pages only word it."""

from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property

from msgspec.structs import replace

from roost.domain.blockers import Blocker, BlockerView, Cause
from roost.domain.moves import Hold
from roost.domain.pods import Pod
from roost.domain.value import Value
from roost.explain.picture import Picture
from roost.explain.starting import Starting
from roost.explain.surges import Surge, surges
from roost.explain.whole_nodes import Awaited, awaited
from roost.journal.state import OpenMove
from roost.planning.plan import plan_from, play
from roost.planning.wishes import Choice, hold_detail
from roost.safety.owners import workload_of


class Action(StrEnum):
    MOVE = "move"
    MOVING = "moving"
    HOLD = "hold"
    STAY = "stay"
    SCHEDULE = "schedule"


class Verdict(Value, frozen=True, omit_defaults=False):
    """`reason` and `blocker` are of a hold, and `move` is the id of an open move."""

    uid: str
    namespace: str
    pod: str
    node: str | None
    workload: str
    action: Action
    strategy: str | None = None
    detail: str = ""
    to: str | None = None
    would_move: bool = False
    """It is held, but only by the mode or the pace: the plan moves it."""
    reason: str | None = None
    blocker: BlockerView | None = None
    surge: bool = False
    downtime_advice: str | None = None
    move: str | None = None
    operation: str | None = None
    """The open operation on whole nodes that has yet to move or seat it."""

    @property
    def name(self) -> str:
        return f"{self.namespace}/{self.pod}"


class Verdicts:
    """It costs a plan, and leaves the state as it was."""

    def __init__(self, picture: Picture) -> None:
        self.picture, self._cluster = picture, picture.state.cluster
        self._starting = Starting(picture)
        played = play(picture.state, picture.now)
        self.plan = plan_from(played, picture.state, picture.now)
        self.surges = {pod.uid: each for each in surges(picture.state) for pod in each.pods}
        self.by_uid: dict[str, Verdict] = {}
        """Without the pods that nothing concerns. The first that is said of a pod counts."""
        self._say(self._under_way())
        self._say(self._planned(choice, played.subjects.get(name)) for name, choice in played.moves)
        self._say(self._decided())
        self._say(self._plain(pod, Action.SCHEDULE, to=node) for pod, node in played.seated)
        self._say(map(self._held, played.holds.values()))
        self._say(self._spared())
        self.of_moves = [self.by_uid[choice.wish.pod.uid] for _, choice in played.moves]
        """One for each move of `plan`."""

    def of(self, pod: Pod) -> Verdict:
        unconcerned = Action.STAY if pod.node else Action.SCHEDULE
        return self.by_uid.get(pod.uid) or self._plain(pod, unconcerned)

    def by_name(self) -> list[Verdict]:
        return sorted(self.by_uid.values(), key=lambda each: (each.namespace, each.pod, each.uid))

    def _say(self, verdicts: Iterator[Verdict]) -> None:
        for each in verdicts:
            self.by_uid.setdefault(each.uid, each)

    def _plain(self, pod: Pod, action: Action, to: str | None = None) -> Verdict:
        workload = workload_of(self._cluster, pod)
        return Verdict(pod.uid, pod.namespace, pod.name, pod.node, workload, action, to=to)

    def _under_way(self) -> Iterator[Verdict]:
        state, pods = self.picture.state, self._cluster.pods
        yield from (self._surging(pods[uid], surge) for uid, surge in self.surges.items())
        for move in state.book.open.values():
            if pod := pods.get(move.pod.uid):
                yield self._moving(pod, move)
        yield from (
            self._awaited(each) for each in awaited(state) if each.pod.uid not in self.by_uid
        )

    def _moving(self, pod: Pod, opened: OpenMove) -> Verdict:
        move, command = opened.move, opened.move.command
        return replace(
            self._plain(pod, Action.MOVING, command.to_node),
            strategy=command.strategy,
            detail=command.why,
            surge=move.surge_until is not None,
            downtime_advice=move.downtime or None,
            move=move.id,
        )

    def _surging(self, pod: Pod, surge: Surge) -> Verdict:
        known = self._moving(pod, surge.move) if surge.move else self._plain(pod, Action.MOVING)
        return replace(known, to=surge.to, surge=True)

    def _awaited(self, found: Awaited) -> Verdict:
        pod, operation = found.pod, found.operation
        verdict = replace(self._plain(pod, Action.SCHEDULE, found.to), operation=operation.id)
        if pod.node is None:
            return verdict
        verdict = replace(verdict, strategy=operation.origin.strategy)
        blocker = found.hold and found.hold.blocker
        if blocker and blocker.cause is not Cause.BEHIND_MOVES:
            return replace(_holding(verdict, blocker, hold_detail(found.why, blocker)), to=None)
        blocker = (
            self._starting.blocker(pod, verdict.workload, decided=True) or Cause.BEHIND_MOVES()
        )
        return replace(_holding(verdict, blocker, hold_detail(found.why, blocker)), would_move=True)

    def _planned(self, choice: Choice, subject: str | None) -> Verdict:
        pod, workload, strategy, why = choice.wish
        if pod.uid in self.by_uid:
            return self.by_uid[pod.uid]
        noted = self._starting.proposed.get(pod.uid) or self._starting.delayed.get(pod.uid)
        if noted and (noted.strategy, noted.to) != (strategy.name, choice.to):
            return self._as_proposed(noted, pod)
        verdict = Verdict(
            *(pod.uid, pod.namespace, pod.name, pod.node, workload),
            *(Action.MOVE, strategy.name, why, choice.to),
            surge=choice.surge,
            downtime_advice=choice.downtime or None,
        )
        if blocker := self._starting.blocker(pod, workload, subject, decided=strategy.is_ordered):
            held = _holding(verdict, blocker, choice.proposed(blocker).detail)
            return replace(held, would_move=True)
        return verdict

    def _decided(self) -> Iterator[Verdict]:
        """Proposals and orders stand, also where a plan from scratch would go another way."""
        book, pods = self.picture.state.book, self._cluster.pods
        for uid, hold in self._starting.proposed.items():
            if uid in pods and uid not in self.by_uid:
                yield self._as_proposed(hold, pods[uid])
        yield from (self._held(h) for uid, h in self._starting.delayed.items() if uid in pods)
        for order in book.orders.values():
            # A hold of release 0.1.0 has no blocker, and stands until the first round after it.
            waiting = book.held.get(order.pod_uid)
            if order.pod_uid in pods and waiting and waiting.blocker:
                yield self._held(waiting)

    def _as_proposed(self, hold: Hold, pod: Pod) -> Verdict:
        assert hold.blocker is not None
        blocker = self._starting.blocker(pod, hold.workload) or hold.blocker
        verdict = replace(
            self._plain(pod, Action.HOLD, hold.to),
            strategy=hold.strategy,
            would_move=pod.node is not None,
            surge=hold.surge,
            downtime_advice=self._downtimes.get(pod.uid) or None,
        )
        return _holding(verdict, blocker, hold.detail.replace(hold.blocker.detail, blocker.detail))

    @cached_property
    def _downtimes(self) -> dict[str, str]:
        proposals = self.picture.state.book.proposals.values()
        return {move.pod_uid: move.downtime for each in proposals for move in each.moves}

    def _held(self, hold: Hold) -> Verdict:
        names = hold.uid, hold.namespace, hold.pod, hold.node, hold.workload
        verdict, blocker = Verdict(*names, Action.HOLD, hold.strategy), hold.blocker
        assert blocker is not None
        if blocker.cause is Cause.BEHIND_MOVES and self.picture.journalled:
            ahead = self._starting.behind(self._cluster.pods[hold.uid], hold.workload)
            return _holding(verdict, ahead, hold.detail.replace(blocker.detail, ahead.detail))
        return _holding(verdict, blocker, hold.detail)

    def _spared(self) -> Iterator[Verdict]:
        """A round found them misplaced, and the plan needs no move of theirs."""
        for uid, hold in self.picture.state.book.held.items():
            pod = self._cluster.pods.get(uid)
            if self.plan.moves and pod and pod.node and uid not in self.by_uid:
                yield replace(self._plain(pod, Action.STAY), strategy=hold.strategy)


def _holding(verdict: Verdict, blocker: Blocker, detail: str) -> Verdict:
    reason, view = blocker.reason.value, blocker.view
    return replace(verdict, action=Action.HOLD, reason=reason, blocker=view, detail=detail)
