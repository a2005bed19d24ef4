"""The search for moves, which `decide` and `plan` share: largest gain first, workloads in turn."""

import heapq
import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause
from roost.domain.moves import Hold
from roost.domain.operations import Operation, Origin
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.planning.operations import Conductor, new_id
from roost.planning.rehearsal import Choice, Rehearsal, Wish
from roost.planning.steps import evict
from roost.planning.steps.base import Ids
from roost.planning.strategies.base import Rank
from roost.safety.owners import workload_of

_MOST_MOVES_OF_A_POD = 10
"""Falling penalties already end a plan. This ends it even if a strategy is at fault."""
_QOS_ORDER = {"BestEffort": 0, "Burstable": 1, "Guaranteed": 2}
_LANDING_REASONS = (
    Reason.NO_ROOM,
    Reason.NOT_BETTER,
    Reason.NEEDS_STEERING,
    Reason.UNPREDICTABLE,
)


class Found(NamedTuple):
    choices: list[Choice]
    """In an order in which they can be carried out."""
    holds: dict[str, Hold]
    """By pod UID."""


def start_operations(rehearsal: Rehearsal, conductor: Conductor) -> dict[str, Hold]:
    """As many as may be under way together."""

    def start(choice: Choice) -> None:
        wish = choice.wish
        name = new_id(wish.pod.uid, f"{rehearsal.clock.now:.6f}")
        operation = Operation(name, wish.why, Origin(wish.strategy.name), (evict.step_of(choice),))
        conductor.start(operation, evict.begin(choice, Ids(name, name), rehearsal), rehearsal)

    return _Search(rehearsal, start).sweep()


def next_moves(rehearsal: Rehearsal) -> Found:
    """The first move of each workload, each taken to land at once."""
    choices: list[Choice] = []

    def play(choice: Choice) -> None:
        choices.append(choice)
        evict.finish(choice, rehearsal)
        rehearsal.busy.add(choice.wish.workload)

    return Found(choices, _Search(rehearsal, play).sweep())


def moves_to_rest(rehearsal: Rehearsal) -> Found:
    """Every move until none is left, each taken to land at once."""
    choices: list[Choice] = []
    times_moved: Counter[str] = Counter()

    def play(choice: Choice) -> None:
        choices.append(choice)
        evict.finish(choice, rehearsal)
        uid = choice.wish.pod.uid
        times_moved[uid] += 1
        if choice.wish.strategy.cleans_up or times_moved[uid] >= _MOST_MOVES_OF_A_POD:
            search.spared.add(uid)

    search = _Search(rehearsal, play)
    while True:
        before, holds = len(choices), search.sweep()
        if len(choices) == before:
            return Found(choices, holds)
        rehearsal.place_pending()


class _Candidate(NamedTuple):
    """Sorts most urgent first."""

    rank: Rank
    loss: float
    standing: tuple[float, int, bool]
    namespace: str
    name: str
    uid: str
    strategy: int
    why: str
    weighed: bool = False
    """`loss` comes from a forecast, and is no longer the best case."""


class _Search:
    def __init__(self, rehearsal: Rehearsal, play: Callable[[Choice], None]) -> None:
        self._rehearsal, self._play = rehearsal, play
        self._cluster, self._penalties = rehearsal.state.cluster, rehearsal.penalties
        self._holds: dict[str, Hold] = {}
        self.spared: set[str] = set()
        """Pods, by UID, that are not to be named again."""

    def sweep(self) -> dict[str, Hold]:
        """One pass over all misplaced pods. Gives those that stay."""
        self._holds = {}
        queues = self._queues()
        turns = [(0, queue[0], workload) for workload, queue in queues.items()]
        heapq.heapify(turns)
        chosen: set[str] = set()
        while turns:
            wave, _, workload = heapq.heappop(turns)
            queue = queues[workload]
            candidate = heapq.heappop(queue)
            choice = None if candidate.uid in chosen else self._consider(candidate, workload)
            if choice is not None:
                weighed = candidate._replace(loss=-choice.forecast.gain, weighed=True)
                rivals = queue[:1] + [turn[1] for turn in turns[:1] if turn[0] == wave]
                urgent = candidate.weighed or choice.wish.strategy.cleans_up
                if urgent or weighed <= min(rivals, default=weighed):
                    chosen.add(candidate.uid)
                    self._holds.pop(candidate.uid, None)
                    self._play(choice)
                    wave += 1
                else:
                    heapq.heappush(queue, weighed)
            if queue:
                heapq.heappush(turns, (wave, queue[0], workload))
        return self._holds

    def _queues(self) -> dict[str, list[_Candidate]]:
        queues: dict[str, list[_Candidate]] = {}
        bookings = self._rehearsal.bookings
        unreal = self.spared | bookings.pending | bookings.replacements.keys()
        for index, (pod, gain, why) in self._penalties.misplaced():
            if pod.uid not in unreal:
                rank = self._penalties.strategies[index].rank
                loss = -round(float(gain), 6)
                names = pod.namespace, pod.name, pod.uid
                queues.setdefault(workload_of(self._cluster, pod), []).append(
                    _Candidate(rank, loss, _standing(pod), *names, index, why)
                )
        for queue in queues.values():
            heapq.heapify(queue)
        return queues

    def _consider(self, candidate: _Candidate, workload: str) -> Choice | None:
        pod = self._cluster.pods[candidate.uid]
        strategy = self._penalties.strategies[candidate.strategy]
        if not strategy.still_misplaced(pod):
            return None
        wish = Wish(pod, workload, strategy, candidate.why)
        verdict = self._rehearsal.weigh(wish)
        if isinstance(verdict, Choice):
            return verdict
        at_its_best = verdict.cause is Cause.NOWHERE_BETTER and not (
            strategy.rank is Rank.HARD or strategy.held_when_nowhere_is_better
        )
        if pod.uid not in self._holds and not at_its_best:
            self._holds[pod.uid] = self._hold(wish, verdict)
        return None

    def _hold(self, wish: Wish, blocker: Blocker) -> Hold:
        before = self._rehearsal.state.book.held.get(wish.pod.uid)
        unweighed = self._rehearsal.pacing and blocker.cause is Cause.BEHIND_MOVES
        # Its landing was not looked at this time, and what was last found says more than "waiting".
        if unweighed and before and before.reason in _LANDING_REASONS:
            return before
        return wish.held(blocker)


def _standing(pod: Pod) -> tuple[float, int, bool]:
    """Among equal gains, the pod that matters least goes first, as with descheduler."""
    shape = pod.shape
    priority = -math.inf if shape.priority is None else shape.priority
    return priority, _QOS_ORDER.get(shape.qos, 1), markers.PREFER_NO_EVICTION in shape.annotations
