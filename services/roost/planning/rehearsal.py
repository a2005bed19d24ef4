"""A trial of the cluster on which steps are weighed and played, with all that they use up."""

from typing import NamedTuple

from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Waivers
from roost.domain.moves import Hold
from roost.domain.pods import Pod
from roost.journal.consequences import Eviction
from roost.journal.state import State
from roost.planning.forecast.bookings import Bookings
from roost.planning.forecast.landing import Forecast, Forecaster
from roost.planning.limits import CycleLimits, Pacing
from roost.planning.penalties import Penalties
from roost.planning.restraints import Restraints
from roost.planning.strategies.base import Strategy
from roost.planning.trial import Trial
from roost.safety.clock import Clock
from roost.safety.guard import Guard
from roost.safety.policy_protections import waivers_for
from roost.scheduling.scheduler import Scheduler

_WAITING = Cause.BEHIND_MOVES()


class Wish(NamedTuple):
    """A strategy wants this pod moved."""

    pod: Pod
    workload: str
    strategy: Strategy
    why: str

    @property
    def unhealthy(self) -> bool:
        return self.strategy.cleans_up and not self.pod.health.ready

    @property
    def waivers(self) -> Waivers:
        job_may_go = self.unhealthy or self.strategy.compels(self.pod)
        return waivers_for(self.pod, self.strategy.profile.evictor, job_may_go=job_may_go)

    def held(self, blocker: Blocker, to: str | None = None) -> Hold:
        pod, joint = self.pod, "; roost would evict it, but" if blocker.idles else ", but"
        names = pod.uid, pod.namespace, pod.name, pod.node, self.workload, self.strategy.name
        return Hold(*names, str(blocker.reason), f"{self.why}{joint} {blocker.detail}", to, blocker)


class Choice(NamedTuple):
    """A wish that can be granted."""

    wish: Wish
    forecast: Forecast

    @property
    def to(self) -> str | None:
        return None if self.wish.strategy.cleans_up else next(iter(self.forecast.landings), None)


class Rehearsal:
    """Made by `operations.rehearsing`. Without `pacing`, it ignores what changes only *when*."""

    def __init__(self, state: State, clock: Clock, trial: Trial, pacing: Pacing | None) -> None:
        book, cluster = state.book, state.cluster
        self.state, self.clock, self.trial, self.pacing = state, clock, trial, pacing
        windows = (
            book.configuration.settings.windows,
            book.executor.windows if book.executor else (),
        )
        trusted, policy = book.configuration.settings.controllers, book.configuration.policy
        self.guard = Guard(cluster, clock, windows, trusted, background=policy.background_evictions)
        self.penalties = Penalties(state, clock)
        self.scheduler = Scheduler(cluster, book.configuration.scheduler)
        self.bookings = Bookings(cluster, self.scheduler, trial)
        self.busy: set[str] = set()
        """Workloads that have a move open or reserved."""
        self._restraints, self._limits = Restraints(state, clock), CycleLimits(book, clock)
        self._forecaster = Forecaster(state, clock, self.penalties, self.bookings)
        self._forecasts: dict[tuple[object, ...], Forecast | Blocker] = {}

    def weigh(self, wish: Wish) -> Choice | Blocker:
        verdict = self._blocker(wish) or self._forecast(wish)
        return Choice(wish, verdict) if isinstance(verdict, Forecast) else verdict

    def spend(self, choice: Choice) -> None:
        """Count the move against every limit, before it changes the trial."""
        (pod, _, strategy, _), now = choice.wish, self.clock.now
        self._forecasts.clear()
        self.guard.forget(pod)
        names = strategy.name, strategy.profile.name
        eviction = Eviction(now, pod.namespace, pod.node, choice.to, *names)
        self.penalties.note(eviction)
        self._limits.spend(eviction)
        if self.pacing:
            self.pacing.take(pod)

    def place_pending(self) -> None:
        self._forecasts.clear()
        self.bookings.book_pending()

    def _blocker(self, wish: Wish) -> Blocker | None:
        pod, workload, strategy, _ = wish
        return (
            self.guard.lasting(pod, wish.waivers, strategy.profile.evictor)
            or (_WAITING if workload in self.busy else None)
            or self._restraints.blocker(pod, workload)
            or self.guard.passing(pod, unhealthy=wish.unhealthy)
            or self._limits.blocker(pod, strategy)
            or (_WAITING if self.pacing and not self.pacing.has_turn(pod) else None)
        )

    def _forecast(self, wish: Wish) -> Forecast | Blocker:
        """Replicas on one node are alike, so one forecast serves them all."""
        pod, strategy = wish.pod, wish.strategy
        own = pod.uid if strategy.reads_samples else None
        key = (pod.shape.key, pod.node, pod.health.ready, strategy, own)
        if key not in self._forecasts:
            self._forecasts[key] = self._forecaster.forecast(pod, strategy)
        return self._forecasts[key]
