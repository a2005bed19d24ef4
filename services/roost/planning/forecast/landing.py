"""Where a replacement would land, and whether that is sure enough to be better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause, Proviso
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.journal.state import State
from roost.planning.forecast.bookings import MAX_LANDINGS, Bookings
from roost.planning.forecast.destinations import Destinations
from roost.planning.forecast.odds import Odds
from roost.planning.forecast.steering import Targets
from roost.planning.penalties import Judgement, Penalties
from roost.planning.strategies.base import WHOLE_STEP, Strategy
from roost.planning.trial import supposing
from roost.safety.clock import Clock
from roost.safety.destination import refused
from roost.safety.doubts import Doubts
from roost.safety.replacement import as_replaced
from roost.safety.surge import released_shape
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.containers import Cache
from roost.scheduling.placement import Placement, refusals
from roost.scheduling.scheduler import Room, Scheduler

_ROUNDING = 1e-9
_SCORING_EFFORT = 7
_CURED_BY_STEERING = Cause.OUTSCORED, Cause.NARROW_LEAD, Cause.UNSAMPLED


class Forecast(NamedTuple):
    """A landing that is good enough to evict for."""

    landings: tuple[str, ...] = ()
    """The likeliest first. Empty when the replacement may stay Pending, or there is none."""
    gain: float = 0
    chance: float = 1
    steer: bool = False
    placement: Placement | None = None
    good: Mask | None = None
    lead: int | None = None


class Forecaster:
    def __init__(
        self, state: State, clock: Clock, penalties: Penalties, bookings: Bookings
    ) -> None:
        configuration = state.book.configuration
        self._cluster, self._nodes = state.cluster, state.cluster.nodes
        self._settings = configuration.settings
        self._scheduler = Scheduler(state.cluster, configuration.scheduler)
        self.destinations = Destinations(state, clock)
        self._penalties, self._bookings, self.steering = penalties, bookings, state.book.steers
        distrust = state.book.distrust
        self._distrust = distrust if self.steering and not clock.reached(distrust.until) else None
        self._odds, self._targets = Odds(state, clock), Targets(state.cluster, penalties)
        self._found_room: set[str] = set()
        self._doubts: Doubts
        self._rooms: Cache[str, Room] = Cache(1)
        self._rooms_as_of: dict[str, int] = {}
        self._surge = False
        """Of the forecast that is being made."""
        self.effort = 0
        """Counts work, so that a round's can be bounded alike on any machine: 1 for each pod that
        has a better node, and more for each that is scored."""

    def unforeseeable(self, pod: Pod) -> Blocker | None:
        """Ask this before `forecast`."""
        if pod.controller is None:
            return None
        if why := self._scheduler.unpredictable(pod.shape):
            return Cause.UNMODELLED(why)
        return Cause.MANY_PENDING() if pod.namespace in self._bookings.crowd.namespaces else None

    def forecast(
        self, pod: Pod, strategy: Strategy, only: str | None = None, surge: bool = False
    ) -> Forecast | Blocker:
        """`only` is the one node that will do. In a `surge`, the old pod runs on meanwhile."""
        self._surge = surge
        if (strategy.cleans_up and not pod.health.ready) or pod.controller is None:
            return Forecast()
        if strategy.cleans_up:
            return self._somewhere(pod)
        if self._rooms_as_of != self._cluster.revisions:
            self._rooms.clear()
        verdict = self._somewhere_better(pod, strategy, only)
        self._rooms_as_of = dict(self._cluster.revisions)  # It has taken back what it tried.
        if isinstance(verdict, Blocker) and not surge and self._may_stay_pending(pod, strategy):
            return Forecast(gain=1)
        return verdict

    def _placements(self, pod: Pod) -> list[Placement]:
        """A pod that exits fast may be gone before its replacement is placed, so try both."""
        terminating = as_replaced(self._cluster, pod)
        self.effort += _SCORING_EFFORT
        placements: list[Placement] = []
        olds = [terminating, None] if terminating else [None]
        for old in [replace(pod, shape=released_shape(pod.shape))] if self._surge else olds:
            with supposing(self._cluster, {pod.uid: old}):
                like = placements[0] if placements else None
                placements.append(self._scheduler.place(pod.shape, like=like))
        # If the old pod is all that is in the way, the replacement simply waits for it to go.
        if not placements[0].fits.any() and not self._could_preempt(pod):
            return placements[-1:]
        return placements

    def _somewhere(self, pod: Pod) -> Forecast | Blocker:
        placements = self._placements(pod)
        first, last = placements[0], placements[-1]
        if not last.fits.any():
            return Cause.FITS_NOWHERE()
        if not first.fits.any():
            return Cause.WOULD_PREEMPT()
        doubts = self.destinations.doubts(pod.shape)
        if not (first.fits & doubts.sure).any() and (
            doubt := doubts.blocker(int(first.fits.argmax()))
        ):
            return doubt
        return Forecast(self._names(first.winners), placement=first, good=first.fits)

    def _somewhere_better(
        self, pod: Pod, strategy: Strategy, only: str | None
    ) -> Forecast | Blocker:
        with supposing(self._cluster, {pod.uid: None}):
            judgement = self._penalties.judge(pod, strategy)
        if only is not None:
            there = np.arange(self._nodes.size) == self._nodes.row(only)
            judgement = judgement._replace(better=judgement.better & there)
        if strategy.has_detours:
            judgement = self._without_detours(pod, judgement)
        if not judgement.better.any():
            return Cause.NOWHERE_BETTER()
        self.effort += 1
        # Most held pods are held for want of room, which shows without scoring anything.
        found_room = pod.shape.key in self._found_room
        if not found_room and not (judgement.better & self._room(pod).fits).any():
            row = self._best(judgement, judgement.better)
            return refused(self._nodes.facts[row], refusals(self._room(pod).checks, row))
        self._doubts = self.destinations.doubts(pod.shape)
        good = judgement.good & self.destinations.welcoming(strategy) & self._doubts.sure
        placements = self._placements(pod)
        forecast = self._landing(pod, strategy, placements, judgement, good)
        if forecast is None:
            self._found_room.discard(pod.shape.key)
            blocker = self._why_unsure(placements, judgement, good, strategy)
            return self._despite_steering(pod, blocker, placements, good)
        self._found_room.add(pod.shape.key)
        if isinstance(forecast, Blocker):
            return forecast
        gain = judgement.gains[self._nodes.rows[forecast.landings[0]]]
        return forecast._replace(gain=round(float(gain), 6), placement=placements[0], good=good)

    def _room(self, pod: Pod) -> Room:
        return self._rooms.get(pod.shape.key, lambda: self._scheduler.room_for(pod.shape))

    def _without_detours(self, pod: Pod, judgement: Judgement) -> Judgement:
        direct = judgement.better & (judgement.gains > WHOLE_STEP)
        if (direct == judgement.better).all():
            return judgement
        self.effort += 1
        has_room = (direct & self._room(pod).fits).any()
        return judgement._replace(better=direct) if has_room else judgement

    def _landing(
        self,
        pod: Pod,
        strategy: Strategy,
        placements: Sequence[Placement],
        judgement: Judgement,
        good: Mask,
    ) -> Forecast | Blocker | None:
        """Steered only where the scheduler is not sure to pick one of the best nodes by itself."""
        options, targets = [], None
        if self._steers(pod):
            targets = self._targets.among(pod, placements, good)
            if strategy.overrules_wishes and not targets.any():
                targets = np.all([good, *(each.fits for each in placements)], axis=0)
        distrusted = self._distrust and self._distrust.namespace in ("", pod.namespace)
        if targets is not None and targets.any() and not distrusted:
            if (row := strategy.best(pod, targets)) is not None:
                best = np.arange(self._nodes.size) == row
            else:
                with supposing(self._cluster, {pod.uid: None}):
                    best = self._penalties.best_among(pod, judgement, targets)
            unaided = self._unaided(pod, placements, best)
            options = [unaided] if unaided and unaided.chance == 1 else []
            options.append(self._steered(pod, placements[0], best))
        elif unaided := self._unaided(pod, placements, good):
            options = [unaided]
        elif targets is not None and targets.any():
            return Cause.NOMINATIONS_IGNORED()
        if not options:
            return None
        waiting = Cause.BEHIND_MOVES if self._bookings.replacements else Cause.BEHIND_PENDING
        return next(
            (each for each in options if not self._is_contested(pod, each, good)), waiting()
        )

    def _steers(self, pod: Pod) -> bool:
        return self.steering and pod.namespace != markers.UNSTEERED_NAMESPACE

    def _despite_steering(
        self, pod: Pod, blocker: Blocker, placements: Sequence[Placement], good: Mask
    ) -> Blocker:
        """With steering on, a good node that fits was passed over only as no target."""
        fits = np.all([good, *(each.fits for each in placements)], axis=0)
        if self._steers(pod) and blocker.cause in _CURED_BY_STEERING and fits.any():
            return Cause.UNSTEERABLE.of("Node", self._nodes.names[fits.argmax()])
        return blocker

    def _is_sure(self, chance: float) -> bool:
        return chance >= self._settings.confidence - _ROUNDING

    def _unaided(self, pod: Pod, placements: Sequence[Placement], good: Mask) -> Forecast | None:
        chances = []
        for placement in placements:
            chances.append(self._odds.chance(placement, good, pod.shape))
            if not self._is_sure(chances[-1]):
                return None
        rows = dict.fromkeys(row for p in placements for row in _likeliest(p, good).tolist())
        names = tuple(map(self._nodes.names.__getitem__, rows))
        return Forecast(names, chance=round(min(chances), 6), lead=placements[0].lead(good))

    def _steered(self, pod: Pod, placement: Placement, best: Mask) -> Forecast:
        """To the one that the scheduler likes most, of those that no booked pod may take first."""
        calm = best & ~self._bookings.at_risk(pod.shape)
        row = int(np.where(calm if calm.any() else best, placement.total, -1).argmax())
        return Forecast((self._nodes.names[row],), steer=True)

    def _names(self, mask: Mask) -> tuple[str, ...]:
        rows = mask.nonzero()[0][: MAX_LANDINGS + 1]
        return tuple(self._nodes.names[row] for row in rows.tolist())

    def _is_contested(self, pod: Pod, forecast: Forecast, good: Mask) -> bool:
        """Replacements are placed in no fixed order, and each must do well in any."""
        if not (
            self._bookings.pending or self._bookings.replacements or self._bookings.crowd.namespaces
        ):
            return False
        rows = [self._nodes.rows[name] for name in forecast.landings]
        if self._bookings.at_risk(pod.shape)[rows].any():
            return True
        if forecast.steer or not self._bookings.replacements:
            return False
        with supposing(self._cluster, {pod.uid: None}):
            harmless = good & self._scheduler.place(pod.shape).fits
        with supposing(self._cluster, dict.fromkeys(self._bookings.replacements)):
            return self._unaided(pod, self._placements(pod), harmless) is None

    def _why_unsure(
        self, placements: Sequence[Placement], judgement: Judgement, good: Mask, strategy: Strategy
    ) -> Blocker:
        first, last = placements[0], placements[-1]
        first_is_sure = self._is_sure(first.chance(good))
        if all(self._is_sure(each.chance(good)) for each in placements):
            return Cause.NARROW_LEAD.of("Node", self._nodes.names[_likeliest(first, good)[0]])
        blocker = self._why_not(last if first_is_sure else first, judgement, good, strategy)
        if blocker.reason in (Reason.NO_ROOM, Reason.NOT_BETTER, Reason.CLASH):
            if self._surge:
                return replace(blocker, proviso=Proviso.RUNNING)
            if first_is_sure:
                return replace(blocker, proviso=Proviso.GONE)
            if last is not first and self._is_sure(last.chance(good)):
                return replace(blocker, proviso=Proviso.TERMINATING)
        return blocker

    def _why_not(
        self, placement: Placement, judgement: Judgement, good: Mask, strategy: Strategy
    ) -> Blocker:
        names, reachable = self._nodes.names, judgement.better & placement.fits
        if not reachable.any():
            row = self._best(judgement, judgement.better)
            return refused(self._nodes.facts[row], placement.refused_by(row))
        if placement.sampled and (placement.winners & good).any():
            target = names[self._best(judgement, placement.winners & good)]
            return Cause.UNSAMPLED.of("Node", target)
        bad_winners = placement.winners & ~good
        flawed = bad_winners & judgement.better if (good & placement.fits).any() else reachable
        if flawed.any():
            return self._flaw(self._best(judgement, flawed), judgement, strategy)
        target = names[self._best(judgement, good & placement.fits)]
        verb = "might" if (placement.winners & good).any() else "would"
        return Cause.OUTSCORED.of("Node", target, verb)

    def _flaw(self, row: int, judgement: Judgement, strategy: Strategy) -> Blocker:
        if blocker := self._doubts.blocker(row) or self.destinations.blocker(row, strategy):
            return blocker
        raised = next(name for name, rows in judgement.raised.items() if rows[row])
        return Cause.CLASH.of("Node", self._nodes.names[row], raised)

    def _best(self, judgement: Judgement, among: Mask) -> int:
        return int(np.where(among, judgement.gains, -np.inf).argmax())

    def _may_stay_pending(self, pod: Pod, strategy: Strategy) -> bool:
        return (
            self._settings.allow_pending
            and strategy.compels(pod)
            and not any(placement.fits.any() for placement in self._placements(pod))
            and not self._could_preempt(pod)
        )

    def _could_preempt(self, pod: Pod) -> bool:
        nodes, shape = self._nodes, pod.shape
        allowed = nodes.required_by(shape) & ~nodes.untolerated(shape.tolerations)
        return any(
            (group.shape.priority or 0) < (shape.priority or 0) and allowed[group.rows(nodes)].any()
            for group in self._cluster.groups.values()
        )


def _likeliest(placement: Placement, good: Mask) -> Ints:
    rows = (good & (placement.fits if placement.sampled else placement.winners)).nonzero()[0]
    return rows[np.argsort(-placement.total[rows], kind="stable")[: MAX_LANDINGS + 1]]
