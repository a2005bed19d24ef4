"""The policy's strategies together: which landings lower one penalty and raise no graver one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from roost.domain.pods import Pod
from roost.planning.bookkeeping import SAMPLE_LAG_S
from roost.planning.clock import Clock
from roost.planning.state import State
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.registry import strategies_for
from roost.policy.model import Profile
from roost.scheduling.arrays import Mask

_NOISE = 1e-9


class Rule(NamedTuple):
    strategy: Strategy
    profile: Profile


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
        recent = [
            eviction
            for move, eviction in state.book.evictions.items()
            if move in state.book.open or not clock.reached(eviction.at + SAMPLE_LAG_S)
        ]
        disturbed = {node for e in recent for node in (e.node, e.to_node) if node is not None}
        reached = {(e.strategy, e.to_node) for e in recent if e.to_node is not None}
        selected = self._nodes.matching(policy.node_selector)
        self.context = Context(state.cluster, clock, selected, disturbed, reached)
        self.rules = [
            Rule(strategy, profile)
            for profile in policy.profiles
            for rule in profile.rules
            for strategy in strategies_for(rule, self.context)
        ]

    def misplaced(self) -> Iterator[tuple[int, Misplaced]]:
        """Each with the index of its rule, in no order."""
        sources = self.context.selected & self._nodes.where("ready", lambda node: node.ready)
        for index, (strategy, _) in enumerate(self.rules):
            clean_up = strategy.rank is Rank.CLEAN_UP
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
        for other, _ in self.rules:
            if other.rank > strategy.rank or (costs := other.costs(pod)) is None:
                continue
            if other is strategy:
                gains = np.subtract(costs[here], costs)
            else:
                raised[other.name] = (costs > costs[here] + _NOISE) | raised.get(other.name, False)
        return Judgement(gains, gains > _NOISE, raised)
