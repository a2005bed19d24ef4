"""How far a lead in the scheduler's scores can be trusted."""

from functools import cached_property

from roost.domain.pods import PodShape
from roost.journal.state import State
from roost.safety.clock import Clock
from roost.safety.owners import workload_of
from roost.scheduling.arrays import Mask
from roost.scheduling.placement import Placement

NARROW_LEAD = 2
"""One small pod that comes or goes shifts a node's total by about this much."""
GUESSED_CHANCE = 0.99
"""The most that is claimed for a scheduler whose weights are not published."""
_QUIET_DOUBT = 0.002
_RECENT_S = 600
_IN_FLIGHT_S = 10
"""From a forecast until the scheduler places the replacement."""
_CONTENDERS = 5
"""The scheduler favours the same few nodes for all pods, so one change in this many matters."""


class Odds:
    def __init__(self, state: State, clock: Clock) -> None:
        self._cluster, self._book, self._clock = state.cluster, state.book, clock

    def chance(self, placement: Placement, good: Mask, shape: PodShape) -> float:
        """The model's own chance, less what a narrow lead or a wrong guess could take from it."""
        exact = placement.chance(good)
        if not exact:
            return exact
        chance, lead = exact, placement.lead(good)
        if lead is not None and lead <= NARROW_LEAD:
            chance -= self._churn * (exact - placement.upset(good, NARROW_LEAD).chance(good))
        profile = self._book.configuration.scheduler.profile(shape.scheduler_name)
        if lead is None or profile is None or not profile.guessed:
            return chance
        upset = self._book.upsets.get(shape.scheduler_name)
        if upset and lead <= upset.lead and not self._clock.reached(upset.until):
            chance /= 1 + upset.count
        return min(chance, GUESSED_CHANCE)

    @cached_property
    def _churn(self) -> float:
        """The chance that the scores of two nodes shift meanwhile. roost's own moves are known."""
        cluster, book, now = self._cluster, self._book, self._clock.now
        own = book.landings.keys() | {move.move.workload for move in book.open.values()}
        recent = (pod for pod in cluster.pods.values() if now - _RECENT_S < pod.created != int(now))
        changes = [pod.created for pod in recent if workload_of(cluster, pod) not in own]
        if changes:
            self._clock.reached(min(changes) + _RECENT_S)
        return min(0.5, _QUIET_DOUBT + len(changes) * _IN_FLIGHT_S / _RECENT_S / _CONTENDERS)
