"""The policy's strategies together: which landings lower one penalty and raise no graver one."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from roost.domain.pods import Pod
from roost.journal.consequences import Eviction
from roost.journal.state import State
from roost.planning.aftermath import SAMPLE_LAG_S
from roost.planning.strategies.base import Context, Costs, Strategy
from roost.planning.strategies.reach import Reach
from roost.planning.strategies.registry import strategies_for
from roost.policy.model import Profile
from roost.safety.clock import Clock
from roost.scheduling.arrays import Mask

NOISE = 1e-9


class Judgement(NamedTuple):
    gains: Costs
    better: Mask
    """The nodes that lower the strategy's own penalty."""
    raised: dict[str, Mask]
    """By strategy of the same or a higher rank, the nodes that raise its penalty."""
    costs: dict[Strategy, Costs | None]

    @property
    def good(self) -> Mask:
        good = self.better
        for harmful in self.raised.values():
            good = good & ~harmful
        return good


def _ready_names(reach: Reach) -> frozenset[str | None]:
    return frozenset(compress(reach.nodes.names, (reach.selected & reach.nodes.ready()).tolist()))


class Penalties:
    def __init__(self, state: State, clock: Clock) -> None:
        policy = state.book.configuration.policy
        self._nodes = state.cluster.nodes
        self._cluster, self._clock, self._profiles = state.cluster, clock, policy.profiles
        self.reach = Reach(self._nodes, policy.node_selector)
        self._disturbed: set[str] = set()
        self._reached: set[tuple[str, str]] = set()
        for move, eviction in state.book.evictions.items():
            if move in state.book.open or not clock.reached(eviction.at + SAMPLE_LAG_S):
                self.note(eviction)

    @cached_property
    def strategies(self) -> list[Strategy]:
        return [each for profile in self._profiles for each in self.strategies_of(profile)]

    def named(self, strategy: str, profile: str) -> list[Strategy]:
        """A rule's hard and soft strategies share their name."""
        return [s for s in self.strategies if (s.name, s.profile.name) == (strategy, profile)]

    def strategies_of(self, profile: Profile) -> list[Strategy]:
        context = self.context(profile)
        return [strategy for rule in profile.rules for strategy in strategies_for(rule, context)]

    def context(self, profile: Profile) -> Context:
        shared = self._cluster, self._clock, self.reach, self._disturbed, self._reached
        return Context(*shared, profile)

    def renew(self) -> None:
        """A strategy may have worked out figures that moves have changed since."""
        self.__dict__.pop("strategies", None)

    def note(self, eviction: Eviction) -> None:
        self._disturbed.update(filter(None, (eviction.node, eviction.to_node)))
        if eviction.to_node is not None:
            self._reached.add((eviction.strategy, eviction.to_node))

    @contextmanager
    def unnoted(self) -> Iterator[None]:
        """Forget afterwards the moves that were noted meanwhile."""
        disturbed, reached = set(self._disturbed), set(self._reached)
        try:
            yield
        finally:
            self._disturbed &= disturbed
            self._reached &= reached
            self.renew()

    def sources(self, strategy: Strategy) -> frozenset[str | None]:
        """The nodes whose pods it may name. None stands for unbound pods."""
        return self._ready | {None} if strategy.cleans_up else self._ready

    @cached_property
    def _ready(self) -> frozenset[str | None]:
        return self.reach.work_out(_ready_names)

    def judge(self, pod: Pod, strategy: Strategy) -> Judgement:
        """Call this with the pod out of the cluster, and `pod.node` a known node."""
        assert pod.node is not None
        here = self._nodes.rows[pod.node]
        gains: Costs = self._nodes.zeros()
        raised: dict[str, Mask] = {}
        graver = (each for each in self.strategies if each.rank <= strategy.rank)
        judged = dict.fromkeys((*graver, *strategy.respects, strategy))
        known = {each: each.costs(pod) for each in judged}
        for other, costs in known.items():
            if costs is None:
                continue
            if other is strategy:
                gains = np.subtract(costs[here], costs)
            else:
                raised[other.name] = (costs > costs[here] + NOISE) | raised.get(other.name, False)
        return Judgement(gains, gains > NOISE, raised, known)

    def best_among(self, pod: Pod, judgement: Judgement, among: Mask) -> Mask:
        """Those with the least of each penalty, by rank. Call it like `judge`."""
        for strategy in sorted(self.strategies, key=lambda each: each.rank):
            costs = (
                judgement.costs[strategy] if strategy in judgement.costs else strategy.costs(pod)
            )
            if costs is not None and among.any():
                among = among & (costs <= costs[among].min() + NOISE)
        return among
