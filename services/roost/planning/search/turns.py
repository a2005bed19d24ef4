"""Which misplaced pod goes next: the highest rank and largest gain first, workloads in turn."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from roost.planning.rehearsal import Rehearsal
from roost.planning.search.recheck import Verdicts
from roost.planning.search.survey import Batch
from roost.planning.search.urgency import Urgency, loss_of, standing_of
from roost.planning.strategies.base import Misplaced
from roost.planning.wishes import Choice

_LOOK_AHEAD = 4
"""How many moves that fall short of their best case are compared before the best is taken."""


class _Candidate(NamedTuple):
    urgency: Urgency
    company: int
    """Minus the replicas on its node: of equal moves, one that parts them saves another."""
    tie_break: tuple[str, str, int]
    batch: Batch
    found: Misplaced
    as_of: int = 0
    """How many moves had been played when its gain was worked out."""
    weighed: bool = False
    """Its gain comes from a forecast, and is no longer the best case."""

    def gaining(self, gain: float, as_of: int, *, weighed: bool) -> "_Candidate":
        urgency = self.urgency._replace(loss=loss_of(gain))
        return self._replace(urgency=urgency, as_of=as_of, weighed=weighed)


class Turns:
    """One pass over a survey. `play` makes each choice happen in the rehearsal."""

    def __init__(
        self,
        rehearsal: Rehearsal,
        batches: Mapping[str, list[Batch]],
        verdicts: Verdicts,
        sleeps: Callable[[str, Batch], bool],
        play: Callable[[Choice], None],
    ) -> None:
        self._rehearsal, self._verdicts, self._sleeps, self._play = (
            rehearsal,
            verdicts,
            sleeps,
            play,
        )
        self._batches = batches
        self._queues: dict[str, list[_Candidate]] = {}
        self._waves: Counter[str] = Counter()
        self._staying: Counter[tuple[Batch, str | None]] = Counter()
        self._put_off: list[tuple[_Candidate, Choice]] = []
        self.chosen: dict[str, Choice] = {}
        """By pod UID, in the order of play."""

    def run(self, bids: Iterable[tuple[Urgency, str]], most_effort: float, haste: float) -> None:
        """`bids` has each workload's best case. With a move to show, `haste` is effort enough."""
        rehearsal, pacing = self._rehearsal, self._rehearsal.pacing
        if pacing and pacing.spent:
            return
        start, played = rehearsal.effort, len(self.chosen)
        spent: Counter[str] = Counter()

        def place(workload: str) -> tuple[int, int]:
            """A namespace that has had half the slots, or half the effort, lets others by."""
            namespace = workload.partition("/")[0]
            shares = pacing.shares_used(namespace) if pacing else 0
            return shares + (2 * spent[namespace] >= most_effort), self._waves[workload]

        turns = [(place(workload), urgency, workload) for urgency, workload in bids]
        heapq.heapify(turns)
        while turns and not (pacing and pacing.spent):
            if rehearsal.effort - start >= (haste if len(self.chosen) > played else most_effort):
                break
            turn = wave, _, workload = heapq.heappop(turns)
            if (now := place(workload)) > wave:
                heapq.heappush(turns, (now, *turn[1:]))
                continue
            if workload in rehearsal.busy or not (queue := self._queue_of(workload)):
                continue
            if turn >= (now, queue[0].urgency, workload):
                before = rehearsal.effort
                self._weigh_first(queue, [each[1] for each in turns[:1] if each[0] == wave])
                spent[workload.partition("/")[0]] += rehearsal.effort - before
            if queue:
                heapq.heappush(turns, (place(workload), queue[0].urgency, workload))
        if self._put_off:
            self._take_best()

    def _queue_of(self, workload: str) -> list[_Candidate]:
        if workload not in self._queues:
            queue = self._queues[workload] = []
            for index, batch in enumerate(self._batches[workload]):
                awake = [f for f in batch.found if not self._sleeps(f.pod.uid, batch)]
                if awake := [f for f in awake if batch.blocker_of(f.pod.uid) is None]:
                    rank, standing = batch.strategy.rank, standing_of(awake[0].pod.shape)
                    self._staying.update((batch, found.pod.node) for found in batch.found)
                    for found in awake:
                        urgency = Urgency(rank, loss_of(found.gain), standing)
                        names = found.pod.name, found.pod.uid, index
                        company = -self._staying[batch, found.pod.node]
                        queue.append(_Candidate(urgency, company, names, batch, found))
            heapq.heapify(queue)
        return self._queues[workload]

    def _weigh_first(self, queue: list[_Candidate], rivals: list[Urgency]) -> None:
        candidate, rehearsal, moves = heapq.heappop(queue), self._rehearsal, len(self.chosen)
        wish = candidate.batch.wish(candidate.found)
        pod, key = wish.pod, (wish.pod.uid, wish.strategy)
        if pod.uid in self.chosen or (rehearsal.pacing and not rehearsal.pacing.has_turn(pod)):
            return
        if candidate.as_of < moves:
            if gain := wish.strategy.gain_now(candidate.found):
                candidate = candidate._replace(company=-self._staying[candidate.batch, pod.node])
                heapq.heappush(queue, candidate.gaining(gain, moves, weighed=False))
            else:
                self._verdicts[key] = None
            return
        verdict = rehearsal.weigh(wish)
        if not isinstance(verdict, Choice):
            self._verdicts[key] = wish.worth_telling(verdict)
            return
        weighed = candidate.gaining(verdict.forecast.gain, moves, weighed=True)
        rivals += [each.urgency for each in queue[:1]]
        if (
            candidate.weighed
            or wish.strategy.cleans_up
            or all(weighed.urgency <= r for r in rivals)
        ):
            self._take(weighed, verdict)
            return
        heapq.heappush(queue, weighed)
        self._put_off.append((weighed, verdict))
        if len(self._put_off) >= _LOOK_AHEAD:
            self._take_best()

    def _take_best(self) -> None:
        self._take(*min(self._put_off, key=lambda each: each[0][:3]))

    def _take(self, candidate: _Candidate, choice: Choice) -> None:
        self._staying[candidate.batch, choice.wish.pod.node] -= 1
        self._put_off.clear()
        self._waves[choice.wish.workload] += 1
        self.chosen[choice.wish.pod.uid] = choice.bare
        self._play(choice)
