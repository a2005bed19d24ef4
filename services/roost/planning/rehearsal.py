"""A trial of the cluster on which steps are weighed and played, with all that they use up."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Waivers
from roost.domain.moves import Hold
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.journal.consequences import Eviction
from roost.journal.state import State
from roost.planning.forecast.bookings import Bookings
from roost.planning.forecast.landing import Forecast, Forecaster
from roost.planning.limits import CycleLimits, Pacing
from roost.planning.penalties import Penalties
from roost.planning.restraints import Restraints
from roost.planning.strategies.base import Rank, Strategy
from roost.planning.trial import Trial
from roost.planning.ways import Ways
from roost.planning.whole_nodes import pin_of
from roost.safety.clock import Clock
from roost.safety.guard import Guard
from roost.safety.owners import workload_of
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

    def held(self, blocker: Blocker, detail: str = "") -> Hold:
        pod = self.pod
        names = pod.uid, pod.namespace, pod.name, pod.node, self.workload, self.strategy.name
        said = detail or hold_detail(self.why, blocker)
        return Hold(*names, blocker.reason.value, said, blocker=blocker)

    def worth_telling(self, blocker: Blocker) -> Blocker | None:
        """A pod for which no node is better is at its best, unless it breaks a rule even so."""
        insists = self.strategy.rank is Rank.HARD or self.strategy.held_when_nowhere_is_better
        return blocker if insists or blocker.cause is not Cause.NOWHERE_BETTER else None


def hold_detail(why: str, blocker: Blocker) -> str:
    return f"{why}, but {blocker.detail}"


class Choice(NamedTuple):
    """A wish that can be granted."""

    wish: Wish
    forecast: Forecast
    surge: bool = False
    downtime: str = ""
    """If it leaves its workload with no Ready replica, how to avoid that."""

    @property
    def to(self) -> str | None:
        return None if self.wish.strategy.cleans_up else next(iter(self.forecast.landings), None)

    def proposed(self, idle: Blocker) -> Hold:
        """In a dry run or a pause."""
        verb = "replace and then evict" if self.surge else "evict"
        detail = f"{self.wish.why}; roost would {verb} it, but {idle.detail}"
        if self.downtime:
            detail += f". That would leave no Ready replica: {self.downtime}"
        hold = self.wish.held(idle, detail)
        return replace(hold, to=self.to, downtime=bool(self.downtime), surge=self.surge)


def guard_of(state: State, clock: Clock) -> Guard:
    book = state.book
    settings, policy = book.configuration.settings, book.configuration.policy
    windows = settings.windows, book.executor.windows if book.executor else ()
    trusted, background = settings.controllers, policy.background_evictions
    return Guard(state.cluster, clock, windows, trusted, background=background)


class Rehearsal:
    """Made by `operations.rehearsing`. Without `pacing`, it ignores what changes only *when*."""

    def __init__(self, state: State, clock: Clock, trial: Trial, pacing: Pacing | None) -> None:
        book, cluster = state.book, state.cluster
        self.state, self.clock, self.trial, self.pacing = state, clock, trial, pacing
        self.guard, self.ways = guard_of(state, clock), Ways(state)
        self.penalties = Penalties(state, clock)
        self.scheduler = Scheduler(cluster, book.configuration.scheduler)
        self.bookings = Bookings(cluster, self.scheduler, trial)
        self.busy: set[str] = set()
        """Workloads that have a move open."""
        self.reserved: dict[str, str] = {}
        """By pod UID, the workloads that a later step of some operation will move."""
        self._restraints, self._limits = Restraints(state, clock), CycleLimits(book, clock)
        self._forecaster = Forecaster(state, clock, self.penalties, self.bookings)
        self._forecasts: dict[tuple[object, ...], Forecast | Blocker] = {}
        self._pins: dict[tuple[Strategy, str], tuple[str, Blocker] | None] = {}

    @property
    def effort(self) -> int:
        return self._forecaster.effort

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
        return self.ways.against_evicting_first(wish.pod)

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
        """What holds the pod whatever its landing would be."""
        pod, workload, strategy, _ = wish
        return (
            self.guard.lasting(pod, wish.waivers, strategy.profile.evictor)
            or (_WAITING if workload in self.busy or workload in self.reserved.values() else None)
            or self._restraints.blocker(pod, workload)
            or strategy.blocker(pod)
            or (
                self.guard.passing(pod, unhealthy=False, surging=True)
                if self.ways.surges(pod)
                else self._against_evicting_first(wish)
            )
            or (None if wish.unhealthy else self._forecaster.unforeseeable(pod))
            or self._limits.blocker(pod, strategy)
        )

    def _pinned(self, wish: Wish) -> Blocker | None:
        strategy, node, cluster = wish.strategy, wish.pod.node, self.state.cluster
        if not strategy.empties_nodes or node is None:
            return None

        def guard(pod: Pod) -> Blocker | None:
            blocker = self.obstacle(Wish(pod, workload_of(cluster, pod), strategy, ""))
            in_turn = blocker and blocker.reason in (Reason.WAITING, Reason.LIMIT)
            return None if in_turn else blocker

        if (strategy, node) not in self._pins:
            forecast = partial(self._forecaster.forecast, strategy=strategy)
            self._pins[strategy, node] = pin_of(cluster, node, strategy, guard, forecast)
        if (pin := self._pins[strategy, node]) is None:
            return None
        uid, blocker = pin
        if uid == wish.pod.uid or blocker.cause is Cause.NOWHERE_BETTER:
            return blocker
        stays = cluster.pods[uid]
        return Cause.PINNED_NODE.of("Pod", f"{stays.namespace}/{stays.name}", blocker.detail)

    def _forecast(self, wish: Wish, only: str | None, *, surge: bool) -> Forecast | Blocker:
        """Replicas on one node are alike, so one forecast serves them all."""
        pod, strategy = wish.pod, wish.strategy
        own = pod.uid if strategy.reads_samples else None
        key = (pod.shape.key, pod.node, pod.health.ready, strategy, own, only, surge)
        if key not in self._forecasts:
            self._forecasts[key] = self._forecaster.forecast(pod, strategy, only, surge)
        return self._forecasts[key]
