"""How many moves there may be: in a policy's cycle, at once, and over time."""

from collections import Counter
from collections.abc import Iterable

from roost.domain.blockers import Blocker, Cause
from roost.domain.durations import Rate, format_duration
from roost.domain.pods import Pod
from roost.journal.consequences import Eviction
from roost.journal.state import Book
from roost.planning.strategies.base import Strategy
from roost.safety.clock import Clock


class CycleLimits:
    """The policy's limits, over a sliding window. Refused evictions do not count."""

    def __init__(self, book: Book, clock: Clock) -> None:
        self._policy = book.configuration.policy
        self._cycle = format_duration(book.cycle_s)
        self._counts: Counter[tuple[str | None, ...]] = Counter()
        for move, eviction in book.evictions.items():
            if move in book.open or not clock.reached(eviction.at + book.cycle_s):
                self.spend(eviction)

    def spend(self, e: Eviction) -> None:
        self._counts.update(
            [(), ("node", e.node), ("namespace", e.namespace), (e.profile, e.strategy, e.node)]
        )

    def exceeded_by(self, moves: Iterable[tuple[Pod, Strategy]]) -> Blocker | None:
        """All of them together. Nothing is spent."""
        before = self._counts.copy()
        try:
            for pod, strategy in moves:
                if blocker := self.blocker(pod, strategy):
                    return blocker
                names = strategy.name, strategy.profile.name
                self.spend(Eviction(0, pod.namespace, pod.node, None, *names))
        finally:
            self._counts = before
        return None

    def blocker(self, pod: Pod, strategy: Strategy) -> Blocker | None:
        if strategy.is_ordered:
            return None
        policy, profile = self._policy, strategy.profile
        for name, limit, key in (
            ("maxNoOfPodsToEvictTotal", policy.max_total, ()),
            ("maxNoOfPodsToEvictPerNode", policy.max_per_node, ("node", pod.node)),
            (
                "maxNoOfPodsToEvictPerNamespace",
                policy.max_per_namespace,
                ("namespace", pod.namespace),
            ),
            ("evictionLimits.node", strategy.node_limit, (profile.name, strategy.name, pod.node)),
        ):
            if limit is not None and self._counts[key] >= limit:
                if "node" in name.lower():
                    return Cause.NODE_CYCLE_SPENT.of(
                        "Node", pod.node or "", name, limit, self._cycle
                    )
                return Cause.CYCLE_SPENT(name, limit, self._cycle)
        return None


class Pacing:
    """Limits that change when a pod moves and never whether, so `plan` leaves them out."""

    def __init__(self, book: Book, clock: Clock, fleet_slots: int | None) -> None:
        self._settings = settings = book.configuration.settings
        self._pods = [move.pod for move in book.open.values()]
        rates = [settings.rate, book.executor.rate if book.executor else None]
        slots = [settings.max_in_flight - len(book.open)]
        slots += [_tokens(book, rate, clock) for rate in rates if rate]
        if fleet_slots is not None:
            slots.append(fleet_slots)
        if book.breaker.open:
            slots.append(1 - len(book.open))
        self._slots = min(slots)

    @property
    def spent(self) -> bool:
        return self._slots <= 0

    def has_turn(self, pod: Pod) -> bool:
        settings = self._settings
        return (
            not self.spent
            and _under(settings.max_per_node, [p.node == pod.node for p in self._pods])
            and _under(
                settings.max_per_namespace, [p.namespace == pod.namespace for p in self._pods]
            )
        )

    def take(self, pod: Pod) -> None:
        self._slots -= 1
        self._pods.append(pod)


def _under(limit: int | None, matches: list[bool]) -> bool:
    return limit is None or sum(matches) < limit


def _tokens(book: Book, rate: Rate, clock: Clock) -> int:
    unspent = {name for name, move in book.open.items() if move.evicted_at is None}
    return rate.count - sum(
        move in unspent or not clock.reached(eviction.at + rate.per_s)
        for move, eviction in book.evictions.items()
    )
