"""A trial of the cluster on which steps are weighed and played, with all that they use up."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from roost.domain.blockers import Blocker, Cause
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.journal.consequences import Eviction
from roost.journal.state import State
from roost.planning.forecast.bookings import Bookings
from roost.planning.forecast.landing import Forecast, Forecaster
from roost.planning.haste import InterruptedRoundError, never
from roost.planning.limits import CycleLimits, Pace
from roost.planning.packing import Sizes
from roost.planning.penalties import Penalties
from roost.planning.restraints import Restraints
from roost.planning.strategies.base import Rank, Strategy
from roost.planning.trial import Trial
from roost.planning.ways import Ways
from roost.planning.whole_nodes import is_in_turn, prove
from roost.planning.wishes import Choice, Wish
from roost.safety.clock import Clock
from roost.safety.guard import Guard
from roost.safety.owners import workload_of
from roost.scheduling.scheduler import Scheduler

_WAITING = Cause.BEHIND_MOVES()


def guard_of(state: State, clock: Clock) -> Guard:
    book = state.book
    settings, policy = book.configuration.settings, book.configuration.policy
    windows = settings.windows, book.executor.windows if book.executor else ()
    trusted, background = settings.controllers, policy.background_evictions
    return Guard(state.cluster, clock, windows, trusted, background=background)


class Circumstances(NamedTuple):
    """All but facts, the configuration and the time that `obstacle` goes by."""

    everywhere: object
    namespaces: Mapping[str, object]
    workloads: Mapping[str, object]
    pods: Mapping[str, object]
    budgets: Mapping[str, object]
    quotas: Mapping[str, object]
    """By namespace."""


class Rehearsal:
    """Made by `operations.rehearsing`. Without `pacing`, it ignores what changes only *when*."""

    def __init__(self, state: State, clock: Clock, trial: Trial, pacing: Pace | None) -> None:
        book, cluster = state.book, state.cluster
        self.state, self.clock, self.trial, self.pacing = state, clock, trial, pacing
        self.guard, self.ways = guard_of(state, clock), Ways(state)
        self.penalties = Penalties(state, clock)
        self.scheduler = Scheduler(cluster, book.configuration.scheduler)
        self.bookings = Bookings(cluster, self.scheduler, trial, clock)
        self._sizes = Sizes(cluster)
        self.busy: set[str] = set()
        """Workloads that have a move open."""
        self.reserved: dict[str, str] = {}
        """By pod UID, the workloads that a later step of some operation will move."""
        self._reservations: Counter[str] = Counter()
        self.restraints, self._limits = Restraints(state, clock), CycleLimits(book, clock)
        self._forecaster = Forecaster(state, clock, self.penalties, self.bookings)
        self.destinations = self._forecaster.destinations
        self._forecasts: dict[tuple[object, ...], Forecast | Blocker] = {}
        self.pressed: Callable[[], bool] = never
        self.unswept = False
        self._pins: dict[tuple[Strategy, str], tuple[str, Blocker] | None] = {}

    @property
    def effort(self) -> int:
        return self._forecaster.effort

    def exert(self, effort: int) -> None:
        """Count work other than forecasts. Here, a search can be interrupted."""
        if self.pressed():
            raise InterruptedRoundError
        self._forecaster.effort += effort

    @contextmanager
    def as_if_steering(self) -> Iterator[None]:
        before, self._forecaster.steering = self._forecaster.steering, True
        try:
            yield
        finally:
            self._forecaster.steering = before

    @contextmanager
    def aside(self, pacing: Pace) -> Iterator[None]:
        """The moves that are finished meanwhile are taken back, with all that they used up."""
        before = self.trial, self.pacing, set(self.busy)
        try:
            with (
                Trial(self.state.cluster) as trial,
                self._limits.refunded(),
                self.penalties.unnoted(),
            ):
                self.trial, self.pacing = trial, pacing
                yield
        finally:
            self.trial, self.pacing, self.busy = before
            self.guard.forget_all()
            self._forecasts.clear()
            self._pins.clear()

    def reserve(self, pod: Pod, to: str | None) -> None:
        """Keep its workload, and its replacement's room, for a later step."""
        if pod.uid not in self.reserved:
            self.reserved[pod.uid] = workload = workload_of(self.state.cluster, pod)
            self._reservations[workload] += 1
        if self.state.cluster.nodes.row(to) is not None:
            self.bookings.reserve(pod, [to or ""])
            self.forget_forecasts()

    def unreserve(self, uid: str) -> None:
        if uid in self.reserved:
            self._reservations[self.reserved.pop(uid)] -= 1
        self.bookings.cancel(uid)
        self.forget_forecasts()

    def forget_forecasts(self) -> None:
        self._forecasts.clear()

    def over_limit(self, choices: Iterable[Choice]) -> Blocker | None:
        return self._limits.exceeded_by((each.wish.pod, each.wish.strategy) for each in choices)

    def landing(self, wish: Wish, only: str | None = None) -> Choice | Blocker:
        """Without the guard, on the cluster as some inner trial has it."""
        outer, self._forecasts = self._forecasts, {}
        try:
            return self._choose(wish, only)
        finally:
            self._forecasts = outer

    def weigh(self, wish: Wish, only: str | None = None) -> Choice | Blocker:
        """`only` is the one node that will do. The caller sees to whose turn it is."""
        verdict = self.obstacle(wish) or self._choose(wish, only)
        return (self._pinned(wish) if isinstance(verdict, Choice) else None) or verdict

    def _choose(self, wish: Wish, only: str | None) -> Choice | Blocker:
        """A surge needs room beside the old pod. Without that, a workload may still spare one."""
        if self.ways.surges(wish.pod):
            surged = self._forecast(wish, only, surge=True)
            if isinstance(surged, Forecast):
                return Choice(wish, surged, surge=True)
            if surged.reason is Reason.WAITING or self._against_evicting_first(wish):
                return surged
        plain = self._forecast(wish, only, surge=False)
        if isinstance(plain, Blocker):
            return plain
        return Choice(wish, plain, downtime=self.ways.downtime(wish.pod))

    def _against_evicting_first(self, wish: Wish) -> Blocker | None:
        if blocker := self.guard.passing(wish.pod, unhealthy=wish.unhealthy):
            return self.ways.why_not_surged(wish.pod, blocker)
        return self.ways.against_evicting_first(wish.pod, wish.strategy.allows_downtime)

    def spend(self, choice: Choice) -> None:
        """Count the move against every limit, before it changes the trial."""
        (pod, _, strategy, _), now = choice.wish, self.clock.now
        self._forecasts.clear()
        # Other nodes' pods may have counted on the room that this one takes.
        self._pins = {key: pin for key, pin in self._pins.items() if pin or key[1] == pod.node}
        self.guard.forget(pod)
        names = strategy.name, strategy.profile.name
        eviction = Eviction(now, pod.namespace, pod.node, choice.to, *names)
        self.penalties.note(eviction)
        self._limits.spend(eviction)
        if self.pacing:
            self.pacing.take(pod)

    def place_pending(self) -> None:
        self._forecasts.clear()
        self._pins.clear()
        self.bookings.book_pending()

    def obstacle(self, wish: Wish) -> Blocker | None:
        """What holds the pod whatever its landing would be. Keep `circumstances` in step."""
        pod, workload, strategy, _ = wish
        return (
            self.guard.lasting(pod, wish.waivers, strategy.profile.evictor)
            or self._against_strategies(wish)
            or (_WAITING if workload in self.busy or self._reservations[workload] else None)
            or self.restraints.blocker(pod, workload)
            or strategy.blocker(pod)
            or (
                self.guard.passing(pod, unhealthy=False, surging=True)
                if self.ways.surges(pod)
                else self._against_evicting_first(wish)
            )
            or (None if wish.unhealthy else self._forecaster.unforeseeable(pod))
            or self._limits.blocker(pod, strategy)
        )

    def circumstances(self) -> Circumstances:
        book, restraints = self.state.book, self.restraints
        all_spent, spent = self._limits.spent
        everywhere = book.executor, restraints.cluster_blocker, self.guard.closed_windows, all_spent
        crowded, breakers = self.bookings.crowd.namespaces, book.breaker.namespaces
        namespaces = {
            name: (name in spent, name in crowded, breakers.get(name))
            for name in spent.union(crowded, breakers)
        }
        busy = self.busy | (+self._reservations).keys()
        records = book.failures, book.refusals, book.stays
        workloads = {
            workload: (workload in busy, *(each.get(workload) for each in records))
            for workload in busy.union(*records)
        }
        vetoed = restraints.vetoed_pods
        return Circumstances(everywhere, namespaces, workloads, vetoed, *self.guard.promised)

    def _against_strategies(self, wish: Wish) -> Blocker | None:
        """A stay yields to hard rules and drains, which an order cannot go against."""
        if wish.strategy.is_ordered:
            return None
        yields = wish.strategy.rank <= Rank.DRAIN or wish.unhealthy
        vetoed = self.restraints.vetoed_pods.get(wish.pod.uid)
        return vetoed or (None if yields else self.restraints.staying(wish.workload))

    def _pinned(self, wish: Wish) -> Blocker | None:
        strategy, node, cluster = wish.strategy, wish.pod.node, self.state.cluster
        if not strategy.empties_nodes or node is None:
            return None
        if (strategy, node) not in self._pins:
            self._pins[strategy, node] = self._pin_of(node, strategy)
        if (pin := self._pins[strategy, node]) is None:
            return None
        uid, blocker = pin
        if uid == wish.pod.uid or blocker.cause is Cause.NOWHERE_BETTER:
            return blocker
        stays = cluster.pods[uid]
        return Cause.PINNED_NODE.of("Pod", f"{stays.namespace}/{stays.name}", blocker.detail)

    def _pin_of(self, node: str, strategy: Strategy) -> tuple[str, Blocker] | None:
        """The UID of a pod that must stay, and why."""
        cluster = self.state.cluster
        pods = self._sizes.largest_first(strategy.must_all_go(node))
        if outside := [pod for pod in pods if not strategy.covers(pod)]:
            return outside[0].uid, Cause.OUT_OF_SCOPE()
        wishes = [Wish(pod, workload_of(cluster, pod), strategy, "") for pod in pods]
        with Trial(cluster) as trial:
            stuck = prove(self, wishes, trial, is_in_turn).stuck
        return next(((w.pod.uid, b) for w, b in stuck if b.cause is not Cause.BEHIND_MOVES), None)

    def _forecast(self, wish: Wish, only: str | None, *, surge: bool) -> Forecast | Blocker:
        """Replicas on one node are alike, so one forecast serves them all."""
        pod, strategy = wish.pod, wish.strategy
        own = pod.uid if strategy.reads_samples else None
        key = (pod.shape.key, pod.node, pod.health.ready, strategy, own, only, surge)
        if key not in self._forecasts:
            self.exert(0)
            self._forecasts[key] = self._forecaster.forecast(pod, strategy, only, surge)
        return self._forecasts[key]
