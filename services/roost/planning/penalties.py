"""The policy's strategies together: which landings lower one penalty and raise no graver one."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from roost.domain.pods import Pod
from roost.journal.consequences import Eviction
from roost.journal.state import State
from roost.planning.aftermath import SAMPLE_LAG_S
from roost.planning.strategies.base import Context, Costs, Misplaced, Strategy
from roost.planning.strategies.registry import strategies_for
from roost.safety.clock import Clock
from roost.scheduling.arrays import Mask

_NOISE = 1e-9


class Judgement(NamedTuple):
    gains: Costs
    better: Mask
    """The nodes that lower the strategy's own penalty."""
    raised: dict[str, Mask]
    """By strategy of the same or a higher rank, the nodes that raise its penalty."""

    @property
    def good(self) -> Mask:
        good = self.better
        for harmful in self.raised.values():
            good = good & ~harmful
        return good


class Penalties:
    def __init__(self, state: State, clock: Clock) -> None:
        policy = state.book.configuration.policy
        self._nodes = state.cluster.nodes
        self._cluster, self._clock, self._profiles = state.cluster, clock, policy.profiles
        self._selected = self._nodes.matching(policy.node_selector)
        self._disturbed: set[str] = set()
        self._reached: set[tuple[str, str]] = set()
        for move, eviction in state.book.evictions.items():
            if move in state.book.open or not clock.reached(eviction.at + SAMPLE_LAG_S):
                self.note(eviction)

    @cached_property
    def strategies(self) -> list[Strategy]:
        shared = self._cluster, self._clock, self._selected, self._disturbed, self._reached
        return [
            strategy
            for profile in self._profiles
            for rule in profile.rules
            for strategy in strategies_for(rule, Context(*shared, profile))
        ]

    def note(self, eviction: Eviction) -> None:
        self._disturbed.update(filter(None, (eviction.node, eviction.to_node)))
        if eviction.to_node is not None:
            self._reached.add((eviction.strategy, eviction.to_node))

    def misplaced(self) -> Iterator[tuple[int, Misplaced]]:
        """Each with the index of its strategy, in no order."""
        self.__dict__.pop("strategies", None)  # A strategy may have indexed groups that are gone.
        sources = self._selected & self._nodes.ready()
        for index, strategy in enumerate(self.strategies):
            clean_up = strategy.cleans_up
            for found in strategy.misplaced():
                pod = found.pod
                if pod.terminating or (pod.finished and not clean_up) or not strategy.covers(pod):
                    continue
                row = self._nodes.row(pod.node)
                if (clean_up and pod.node is None) if row is None else sources[row]:
                    yield index, found

    def judge(self, pod: Pod, strategy: Strategy) -> Judgement:
        """Call this with the pod out of the cluster, and `pod.node` a known node."""
        assert pod.node is not None
        here = self._nodes.rows[pod.node]
        gains: Costs = self._nodes.zeros()
        raised: dict[str, Mask] = {}
        for other in self.strategies:
            if other.rank > strategy.rank or (costs := other.costs(pod)) is None:
                continue
            if other is strategy:
                gains = np.subtract(costs[here], costs)
            else:
                raised[other.name] = (costs > costs[here] + _NOISE) | raised.get(other.name, False)
        return Judgement(gains, gains > _NOISE, raised)
