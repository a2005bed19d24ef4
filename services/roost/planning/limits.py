"""How many moves there may be: in a policy's cycle, at once, and over time."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from roost.domain.blockers import Blocker, Cause
from roost.domain.durations import Rate, format_duration
from roost.domain.pods import Pod
from roost.journal.consequences import Eviction
from roost.journal.state import Book, OpenMove
from roost.planning.strategies.base import Strategy
from roost.safety.clock import Clock

SLOT_S = 600
"""An evicted pod that takes longer to end gives up its slot, as it does in the executor."""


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

    @property
    def spent(self) -> tuple[bool, set[str]]:
        """Whether the total is, and in which namespaces."""
        total, each = self._policy.max_total, self._policy.max_per_namespace
        namespaces = {
            key[1] or ""
            for key, count in self._counts.items()
            if each is not None and count >= each and len(key) == 2 and key[0] == "namespace"
        }
        return total is not None and self._counts[()] >= total, namespaces

    @contextmanager
    def refunded(self) -> Iterator[None]:
        before = self._counts.copy()
        try:
            yield
        finally:
            self._counts = before

    def exceeded_by(self, moves: Iterable[tuple[Pod, Strategy]]) -> Blocker | None:
        """All of them together. Nothing is spent."""
        with self.refunded():
            for pod, strategy in moves:
                if blocker := self.blocker(pod, strategy):
                    return blocker
                names = strategy.name, strategy.profile.name
                self.spend(Eviction(0, pod.namespace, pod.node, None, *names))
        return None

    def blocker(self, pod: Pod, strategy: Strategy) -> Blocker | None:
        if strategy.is_ordered:
            return None
        policy, profile = self._policy, strategy.profile
        for name, limit, key in (
            ("maxNoOfPodsToEvictTotal", policy.max_total, ()),
            (
                "maxNoOfPodsToEvictPerNamespace",
                policy.max_per_namespace,
                ("namespace", pod.namespace),
            ),
            ("maxNoOfPodsToEvictPerNode", policy.max_per_node, ("node", pod.node)),
            ("evictionLimits.node", strategy.node_limit, (profile.name, strategy.name, pod.node)),
        ):
            if limit is not None and self._counts[key] >= limit:
                if "node" in name.lower():
                    return Cause.NODE_CYCLE_SPENT.of(
                        "Node", pod.node or "", name, limit, self._cycle
                    )
                return Cause.CYCLE_SPENT(name, limit, self._cycle)
        return None


class Pace(ABC):
    """Whose turn it is."""

    @property
    @abstractmethod
    def spent(self) -> bool:
        """It is nobody's."""

    @abstractmethod
    def blocker(self, pod: Pod) -> Blocker | None: ...

    @abstractmethod
    def take(self, pod: Pod) -> None: ...

    def shares_used(self, namespace: str) -> int:
        """How many times it has lately had half of all the turns. The fewest go first."""
        return 0

    def has_turn(self, pod: Pod) -> bool:
        return self.blocker(pod) is None


class Pacing(Pace):
    """Limits that change when a pod moves and never whether, so a plan is made without them."""

    def __init__(self, book: Book, clock: Clock, fleet_slots: int | None) -> None:
        self._settings = settings = book.configuration.settings
        self._pods = [move.pod for move in book.open.values()]
        rates = [r for r in (settings.rate, book.executor.rate if book.executor else None) if r]
        most = settings.max_in_flight
        self._slots = [(_tokens(book, rate, clock), Cause.RATE_SPENT(rate)) for rate in rates]
        self._in_flight = Cause.IN_FLIGHT("--max-in-flight", most)
        lingering = sum(_lingers(move, clock) for move in book.open.values())
        self._slots.append((most - len(book.open) + lingering, self._in_flight))
        if fleet_slots is not None:
            self._slots.append((fleet_slots, Cause.BEHIND_MOVES()))
        self._breakers = book.breaker.namespaces
        self._share = max(min(most, *(rate.count for rate in rates)) // 2, 1)
        span_s = max(SLOT_S, book.cycle_s, *(rate.per_s for rate in rates))
        recent = (e for e in book.evictions.values() if e.at + span_s > clock.now)
        self._recent = Counter(eviction.namespace for eviction in recent)
        if book.breaker.opened_at is not None:
            self._slots.append((1 - len(book.open) + lingering, Cause.BREAKER_TRIAL()))
        self._least, self._taken = min(slots for slots, _ in self._slots), 0

    @property
    def spent(self) -> bool:
        return self._taken >= self._least

    @property
    def exhausted(self) -> Blocker | None:
        """The limit that lets no pod go."""
        return next((limit for slots, limit in self._slots if slots <= self._taken), None)

    def blocker(self, pod: Pod) -> Blocker | None:
        if self.spent:
            return self.exhausted
        per_node, per_namespace = self._settings.max_per_node, self._settings.max_per_namespace
        if not _under(per_node, [p.node == pod.node for p in self._pods]):
            return Cause.IN_FLIGHT.of("Node", pod.node or "", "--max-per-node", per_node)
        neighbours = [p.namespace == pod.namespace for p in self._pods]
        if not _under(self._settings.max_in_flight, neighbours):
            return self._in_flight
        if any(neighbours) and (own := self._breakers.get(pod.namespace)) and own.open:
            return Cause.BREAKER_TRIAL()
        if not _under(per_namespace, neighbours):
            terms = "--max-per-namespace", per_namespace
            return Cause.IN_FLIGHT.of("Namespace", pod.namespace, *terms)
        return None

    def take(self, pod: Pod) -> None:
        self._taken += 1
        self._pods.append(pod)
        self._recent[pod.namespace] += 1

    def shares_used(self, namespace: str) -> int:
        return self._recent[namespace] // self._share


def _lingers(move: OpenMove, clock: Clock) -> bool:
    """Its owner sets a pod's grace period, which must not cost other namespaces a slot for good."""
    if move.evicted_at is None:
        return False
    in_grace = move.old_pod_ends_at is None or move.old_pod_ends_at > clock.now
    return in_grace and clock.reached(move.evicted_at + SLOT_S)


def _under(limit: int | None, matches: list[bool]) -> bool:
    return limit is None or sum(matches) < limit


def _tokens(book: Book, rate: Rate, clock: Clock) -> int:
    unspent = {name for name, move in book.open.items() if move.evicted_at is None}
    return rate.count - sum(
        move in unspent or not clock.reached(eviction.at + rate.per_s)
        for move, eviction in book.evictions.items()
    )
