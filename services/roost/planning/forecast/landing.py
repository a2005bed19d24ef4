"""Where a replacement would land, and whether that is sure enough to be better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roost.domain import markers
from roost.domain.pods import Pod
from roost.domain.quantities import PODS
from roost.domain.reasons import Objection, Reason
from roost.journal.state import State
from roost.planning.forecast.bookings import MAX_LANDINGS, Bookings
from roost.planning.forecast.destinations import Destinations
from roost.planning.penalties import Judgement, Penalties, Rule
from roost.planning.strategies.base import Rank
from roost.planning.trial import supposing
from roost.safety.clock import Clock
from roost.safety.replacement import as_replaced
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.placement import Placement
from roost.scheduling.scheduler import Scheduler

WAITING = Objection(Reason.WAITING, "it waits its turn behind other moves")
NOWHERE_BETTER = Objection(Reason.NO_ROOM, "no other node would be better")
_BEHIND_PENDING = Objection(Reason.WAITING, "a Pending pod may take its place first")
_ROUNDING = 1e-9


class Forecast(NamedTuple):
    """A landing that is good enough to evict for."""

    landings: tuple[str, ...] = ()
    """The likeliest first. Empty when the replacement may stay Pending, or there is none."""
    gain: float = 0
    chance: float = 1
    steer: bool = False
    placement: Placement | None = None
    good: Mask | None = None


class Forecaster:
    def __init__(
        self, state: State, clock: Clock, penalties: Penalties, bookings: Bookings, steering: bool
    ) -> None:
        configuration = state.book.configuration
        self._cluster, self._nodes = state.cluster, state.cluster.nodes
        self._settings = configuration.settings
        self._scheduler = Scheduler(state.cluster, configuration.scheduler)
        self._destinations = Destinations(state, clock)
        self._penalties, self._bookings, self._steering = penalties, bookings, steering
        self._found_room: set[str] = set()

    def forecast(self, pod: Pod, rule: Rule) -> Forecast | Objection:
        if rule.strategy.rank is Rank.CLEAN_UP and not pod.health.ready:
            return Forecast()
        if why := self._scheduler.unpredictable(pod.shape):
            return Objection(Reason.UNPREDICTABLE, why)
        if self._bookings.overwhelmed:
            return Objection(Reason.UNPREDICTABLE, "too many Pending pods are being placed")
        if rule.strategy.rank is Rank.CLEAN_UP:
            return self._somewhere(pod)
        verdict = self._somewhere_better(pod, rule)
        if isinstance(verdict, Objection) and self._may_stay_pending(pod, rule):
            return Forecast(gain=1)
        return verdict

    def _placements(self, pod: Pod) -> list[Placement]:
        """A pod that exits fast may be gone before its replacement is placed, so try both."""
        terminating = as_replaced(self._cluster, pod)
        placements: list[Placement] = []
        for old in [terminating, None] if terminating else [None]:
            with supposing(self._cluster, {pod.uid: old}):
                like = placements[0] if placements else None
                placements.append(self._scheduler.place(pod.shape, like=like))
        return placements

    def _somewhere(self, pod: Pod) -> Forecast | Objection:
        placements = self._placements(pod)
        first, last = placements[0], placements[-1]
        if not last.fits.any():
            return Objection(Reason.NO_ROOM, "its replacement would fit no node")
        if not first.fits.any() and self._could_preempt(pod):
            return Objection(Reason.NO_ROOM, "its replacement could preempt another pod")
        placement = first if first.fits.any() else last
        return Forecast(self._names(placement.winners), placement=placement, good=placement.fits)

    def _somewhere_better(self, pod: Pod, rule: Rule) -> Forecast | Objection:
        with supposing(self._cluster, {pod.uid: None}):
            judgement = self._penalties.judge(pod, rule.strategy)
        if not judgement.better.any():
            return NOWHERE_BETTER
        # Most held pods are held for want of room, which shows without scoring anything.
        found_room = pod.shape.key in self._found_room
        if not found_room and not (judgement.better & self._scheduler.could_fit(pod.shape)).any():
            row = self._best(judgement, judgement.better)
            return self._no_room(row, self._scheduler.could_not_fit(pod.shape, row))
        selector = rule.profile.evictor.destinations
        good = judgement.good & self._destinations.welcoming(selector)
        placements = self._placements(pod)
        forecast = self._unaided(placements, good)
        if forecast is None and self._steering and pod.namespace != markers.UNSTEERED_NAMESPACE:
            forecast = self._steered(placements, good)
        if forecast is None:
            self._found_room.discard(pod.shape.key)
            return self._why_unsure(placements, judgement, good, rule)
        self._found_room.add(pod.shape.key)
        if self._is_contested(pod, forecast, good):
            return WAITING if self._bookings.replacements else _BEHIND_PENDING
        gain = judgement.gains[self._nodes.rows[forecast.landings[0]]]
        return forecast._replace(gain=round(float(gain), 6), placement=placements[0], good=good)

    def _is_sure(self, chance: float) -> bool:
        return chance >= self._settings.confidence - _ROUNDING

    def _unaided(self, placements: Sequence[Placement], good: Mask) -> Forecast | None:
        chances = []
        for placement in placements:
            chances.append(placement.chance(good))
            if not self._is_sure(chances[-1]):
                return None
        rows = dict.fromkeys(row for p in placements for row in _likeliest(p, good).tolist())
        return Forecast(
            tuple(map(self._nodes.names.__getitem__, rows)), chance=round(min(chances), 6)
        )

    def _steered(self, placements: Sequence[Placement], good: Mask) -> Forecast | None:
        """A nomination skips scoring, so aim only at a node that scoring would pick."""
        targets = np.logical_and.reduce([good, *(placement.winners for placement in placements)])
        return Forecast(self._names(targets)[:1], steer=True) if targets.any() else None

    def _names(self, mask: Mask) -> tuple[str, ...]:
        rows = mask.nonzero()[0][: MAX_LANDINGS + 1]
        return tuple(self._nodes.names[row] for row in rows.tolist())

    def _is_contested(self, pod: Pod, forecast: Forecast, good: Mask) -> bool:
        """Replacements are placed in no fixed order, and each must do well in any."""
        if not self._bookings.pending and not self._bookings.replacements:
            return False
        landings = ~self._nodes.everywhere()
        landings[[self._nodes.rows[name] for name in forecast.landings]] = True
        if self._bookings.contested(pod.shape, landings):
            return True
        if forecast.steer or not self._bookings.replacements:
            return False
        with supposing(self._cluster, {pod.uid: None}):
            harmless = good & self._scheduler.place(pod.shape).fits
        with supposing(self._cluster, dict.fromkeys(self._bookings.replacements)):
            return self._unaided(self._placements(pod), harmless) is None

    def _why_unsure(
        self, placements: Sequence[Placement], judgement: Judgement, good: Mask, rule: Rule
    ) -> Objection:
        first, last = placements[0], placements[-1]
        first_is_sure = self._is_sure(first.chance(good))
        reason, detail = self._why_not(last if first_is_sure else first, judgement, good, rule)
        if reason in (Reason.NO_ROOM, Reason.NOT_BETTER):
            if first_is_sure:
                detail += " if the old pod exits at once"
            elif last is not first and self._is_sure(last.chance(good)):
                detail += " while the old pod is terminating"
        return Objection(reason, detail)

    def _why_not(
        self, placement: Placement, judgement: Judgement, good: Mask, rule: Rule
    ) -> Objection:
        names, reachable = self._nodes.names, judgement.better & placement.fits
        if not reachable.any():
            row = self._best(judgement, judgement.better)
            return self._no_room(row, placement.refused_by(row))
        if placement.sampled and (placement.winners & good).any():
            target = names[self._best(judgement, placement.winners & good)]
            return Objection(
                Reason.NEEDS_STEERING,
                f"the scheduler scores only a sample of the nodes and may miss {target}",
            )
        bad_winners = placement.winners & ~good
        flawed = bad_winners & judgement.better if (good & placement.fits).any() else reachable
        if flawed.any():
            return self._flaw(self._best(judgement, flawed), judgement, rule)
        target = names[self._best(judgement, good & placement.fits)]
        verb = "might" if (placement.winners & good).any() else "would"
        return Objection(
            Reason.NOT_BETTER,
            f"the scheduler {verb} pass over {target} for a node that is no better",
        )

    def _flaw(self, row: int, judgement: Judgement, rule: Rule) -> Objection:
        if objection := self._destinations.objection(row, rule.profile.evictor.destinations):
            return objection
        raised = next(name for name, rows in judgement.raised.items() if rows[row])
        return Objection(
            Reason.NOT_BETTER, f"a move to {self._nodes.names[row]} would go against {raised}"
        )

    def _best(self, judgement: Judgement, among: Mask) -> int:
        return int(np.where(among, judgement.gains, -np.inf).argmax())

    def _no_room(self, row: int, refusals: dict[str, str]) -> Objection:
        node, reasons = self._nodes.facts[row], "; ".join(refusals.values())
        if PODS not in node.allocatable:
            reasons = "its status.allocatable gives no number of pods"
        return Objection(Reason.NO_ROOM, f"{node.name} cannot take it: {reasons}")

    def _may_stay_pending(self, pod: Pod, rule: Rule) -> bool:
        return (
            self._settings.allow_pending
            and rule.strategy.compels(pod)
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
