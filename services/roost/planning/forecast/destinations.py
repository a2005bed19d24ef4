"""Nodes that the scheduler would use but roost would rather not."""

from collections.abc import Iterator

from roost.domain.blockers import Blocker, Cause
from roost.domain.drains import order_text
from roost.domain.durations import format_duration
from roost.domain.facts import Node
from roost.domain.pods import PodShape
from roost.journal.state import State
from roost.planning.strategies.base import Rank, Strategy
from roost.planning.strategies.domains import fit
from roost.safety.clock import Clock
from roost.safety.destination import unfit
from roost.safety.doubts import Doubts
from roost.scheduling.arrays import Mask
from roost.scheduling.containers import Cache


class Destinations:
    """A drain takes any fit node, since a new one is often just what it has been given."""

    def __init__(self, state: State, clock: Clock) -> None:
        self._nodes, self._book, self._clock = state.cluster.nodes, state.book, clock
        self._settle_s = state.book.configuration.settings.settle_s
        self._calm: Mask | None = None
        self._cluster = state.cluster
        self._doubts: Cache[str, Doubts] = Cache(64)

    def doubts(self, shape: PodShape) -> Doubts:
        """A stand-in never moves, so these hold for the whole rehearsal."""
        key = shape.key if self._cluster.aside else ""
        return self._doubts.get(key, lambda: Doubts(self._cluster, shape))

    def welcoming(self, strategy: Strategy) -> Mask:
        usable = fit(self._nodes) & self._selected(strategy)
        if strategy.rank is Rank.DRAIN:
            return usable
        if self._calm is None:
            restless = (node.name for node in self._suspects(0) if self._restless(node))
            self._calm = ~self._nodes.named(restless)
        return usable & self._calm

    def returns(self, within_s: float) -> list[tuple[float, Node]]:
        """The fit nodes that have lately come back or settled, each with that moment."""
        found = []
        for node in self._suspects(within_s):
            since = self._usable_since(node)
            moment = since + self._settle_s
            if unfit(node) is None and since <= self._clock.now:
                found.append((moment if self._clock.reached(moment) else since, node))
        return [each for each in found if each[0] > self._clock.now - within_s]

    def _usable_since(self, node: Node) -> float:
        return max(node.ready_since, self._book.usable_since.get(node.name, 0))

    def _suspects(self, also_s: float) -> Iterator[Node]:
        nodes, since = self._nodes, self._clock.now - self._settle_s - also_s - 1
        back = nodes.named(name for name, at in self._book.usable_since.items() if at > since)
        new = nodes.column("ready since", lambda node: node.ready_since) > since
        ordered = nodes.where("ordered to drain", lambda node: bool(order_text(node)))
        return map(nodes.facts.__getitem__, (back | new | ordered).nonzero()[0].tolist())

    def blocker(self, row: int, strategy: Strategy) -> Blocker | None:
        node = self._nodes.facts[row]
        if flaw := unfit(node):
            return flaw
        if not self._selected(strategy)[row]:
            return Cause.NODE_LEFT_OUT.of("Node", node.name)
        return None if strategy.rank is Rank.DRAIN else self._restless(node)

    def unsettled(self, node: Node) -> Blocker | None:
        since = self._usable_since(node)
        if not self._settle_s or self._clock.reached(since + self._settle_s):
            return None
        return Cause.SETTLING.of("Node", node.name, format_duration(self._settle_s))

    def _restless(self, node: Node) -> Blocker | None:
        if node.annotations and order_text(node):
            return Cause.NODE_UNFIT.of("Node", node.name, "is to be drained")
        return self.unsettled(node)

    def _selected(self, strategy: Strategy) -> Mask:
        selector = () if strategy.is_ordered else self._book.configuration.policy.node_selector
        return self._nodes.matching(selector + strategy.profile.evictor.destinations)
