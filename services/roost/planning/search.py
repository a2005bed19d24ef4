"""The search for moves, which `decide` and `plan` share: largest gain first, workloads in turn."""

import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

from roost.domain import markers
from roost.domain.moves import Hold
from roost.domain.pods import Pod
from roost.domain.reasons import Objection, Reason
from roost.journal.state import Eviction, State
from roost.planning.forecast.bookings import Bookings
from roost.planning.forecast.landing import NOWHERE_BETTER, WAITING, Forecast, Forecaster
from roost.planning.guard import Guard
from roost.planning.limits import CycleLimits, Pacing
from roost.planning.penalties import Penalties, Rule
from roost.planning.strategies.base import Rank
from roost.planning.trial import Trial
from roost.safety.clock import Clock
from roost.safety.owners import owners_of
from roost.safety.protections import workload_key
from roost.scheduling.scheduler import Scheduler

_QOS_ORDER = {"BestEffort": 0, "Burstable": 1, "Guaranteed": 2}
_LANDING_REASONS = (
    Reason.NO_ROOM,
    Reason.NOT_BETTER,
    Reason.NEEDS_STEERING,
    Reason.UNPREDICTABLE,
)


class Choice(NamedTuple):
    pod: Pod
    workload: str
    rule: Rule
    why: str
    forecast: Forecast

    @property
    def clean_up(self) -> bool:
        return self.rule.strategy.rank is Rank.CLEAN_UP

    @property
    def to(self) -> str | None:
        return None if self.clean_up else next(iter(self.forecast.landings), None)


class _Candidate(NamedTuple):
    """Sorts most urgent first."""

    rank: Rank
    loss: float
    standing: tuple[float, int, bool]
    namespace: str
    name: str
    uid: str
    rule: int
    why: str
    weighed: bool = False
    """`loss` comes from a forecast, and is no longer the best case."""


class Search:
    """The caller of `choices` makes each choice happen in the trial before it takes the next."""

    def __init__(
        self, state: State, clock: Clock, trial: Trial, steering: bool, pacing: Pacing | None = None
    ) -> None:
        self._cluster, self._book, self._clock = state.cluster, state.book, clock
        self._pacing = pacing
        self.penalties = Penalties(state, clock)
        self.guard = Guard(state, clock)
        self._limits = CycleLimits(state.book, clock)
        scheduler = Scheduler(state.cluster, state.book.configuration.scheduler)
        self.bookings = Bookings(state.cluster, scheduler, trial)
        self._forecaster = Forecaster(state, clock, self.penalties, self.bookings, steering)
        self._forecasts: dict[tuple[object, ...], Forecast | Objection] = {}
        self.busy = {move.move.workload for move in state.book.open.values()}
        """Workloads that have a move open."""
        self.spared: set[str] = set()
        """Pods, by UID, that are not to be named again."""
        self.holds: dict[str, Hold] = {}
        for _, move in sorted(state.book.open.items()):
            self.bookings.book_open(move)
            self.guard.promise(move.pod)

    def choices(self) -> Iterator[Choice]:
        """One pass over all misplaced pods. Those that stay are left in `holds`."""
        self.holds = {}
        self._forecasts.clear()
        self.bookings.book_pending()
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
                if candidate.weighed or choice.clean_up or weighed <= min(rivals, default=weighed):
                    chosen.add(candidate.uid)
                    self._spend(choice)
                    yield choice
                    wave += 1
                else:
                    heapq.heappush(queue, weighed)
            if queue:
                heapq.heappush(turns, (wave, queue[0], workload))

    def _queues(self) -> dict[str, list[_Candidate]]:
        queues: dict[str, list[_Candidate]] = {}
        unreal = self.spared | self.bookings.pending | self.bookings.replacements.keys()
        for rule, (pod, gain, why) in self.penalties.misplaced():
            if pod.uid not in unreal:
                rank = self.penalties.rules[rule].strategy.rank
                loss = -round(float(gain), 6)
                names = pod.namespace, pod.name, pod.uid
                queues.setdefault(workload_key(pod, owners_of(self._cluster, pod)), []).append(
                    _Candidate(rank, loss, _standing(pod), *names, rule, why)
                )
        for queue in queues.values():
            heapq.heapify(queue)
        return queues

    def _consider(self, candidate: _Candidate, workload: str) -> Choice | None:
        pod, rule = self._cluster.pods[candidate.uid], self.penalties.rules[candidate.rule]
        if not rule.strategy.still_misplaced(pod):
            return None
        verdict = self._objection(pod, workload, rule) or self._forecast(pod, candidate.rule)
        if isinstance(verdict, Forecast):
            return Choice(pod, workload, rule, candidate.why, verdict)
        at_its_best = verdict is NOWHERE_BETTER and not (
            rule.strategy.rank is Rank.HARD or rule.strategy.held_when_nowhere_is_better
        )
        if pod.uid not in self.holds and not at_its_best:
            self.holds[pod.uid] = self._hold(pod, workload, rule, candidate.why, verdict)
        return None

    def _objection(self, pod: Pod, workload: str, rule: Rule) -> Objection | None:
        unhealthy = rule.strategy.rank is Rank.CLEAN_UP and not pod.health.ready
        return (
            self.guard.lasting(pod, rule)
            or (WAITING if workload in self.busy else None)
            or self.guard.passing(pod, workload, unhealthy=unhealthy)
            or self._limits.objection(pod, rule)
            or (WAITING if self._pacing and not self._pacing.has_turn(pod) else None)
        )

    def _forecast(self, pod: Pod, rule_index: int) -> Forecast | Objection:
        """Replicas on one node are alike, so one forecast serves them all."""
        rule = self.penalties.rules[rule_index]
        own = pod.uid if rule.strategy.reads_samples else None
        key = (pod.shape.key, pod.node, pod.health.ready, rule_index, own)
        if key not in self._forecasts:
            self._forecasts[key] = self._forecaster.forecast(pod, rule)
        return self._forecasts[key]

    def _hold(self, pod: Pod, workload: str, rule: Rule, why: str, objection: Objection) -> Hold:
        before = self._book.held.get(pod.uid)
        # Its landing was not looked at this time, and what was last found says more than "waiting".
        if self._pacing and objection is WAITING and before and before.reason in _LANDING_REASONS:
            return before
        return hold_of(pod, workload, rule, objection.reason, f"{why}, but {objection.detail}")

    def _spend(self, choice: Choice) -> None:
        pod, (strategy, profile) = choice.pod, choice.rule
        self.holds.pop(pod.uid, None)
        self._forecasts.clear()
        self.guard.forget(choice.workload)
        now = self._clock.now
        eviction = Eviction(now, pod.namespace, pod.node, choice.to, strategy.name, profile.name)
        self.penalties.note(eviction)
        self._limits.spend(eviction)
        if self._pacing:
            self._pacing.take(pod)


def _standing(pod: Pod) -> tuple[float, int, bool]:
    """Among equal gains, the pod that matters least goes first, as with descheduler."""
    shape = pod.shape
    priority = -math.inf if shape.priority is None else shape.priority
    return priority, _QOS_ORDER.get(shape.qos, 1), markers.PREFER_NO_EVICTION in shape.annotations


def hold_of(
    pod: Pod, workload: str, rule: Rule, reason: Reason, detail: str, to: str | None = None
) -> Hold:
    strategy = rule.strategy.name
    return Hold(
        pod.uid, pod.namespace, pod.name, pod.node, workload, strategy, str(reason), detail, to
    )
