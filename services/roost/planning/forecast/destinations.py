"""Nodes that the scheduler would use but roost would rather not."""

from functools import cached_property

from roost.domain.blockers import Blocker, Cause
from roost.domain.durations import format_duration
from roost.domain.facts import Node
from roost.domain.selectors import Selector
from roost.journal.state import State
from roost.safety.clock import Clock
from roost.safety.destination import unfit
from roost.scheduling.arrays import Mask


class Destinations:
    def __init__(self, state: State, clock: Clock) -> None:
        self._nodes, self._book, self._clock = state.cluster.nodes, state.book, clock
        self._settle_s = state.book.configuration.settings.settle_s

    def welcoming(self, selector: Selector) -> Mask:
        return self._fit_and_settled & self._selected(selector)

    def blocker(self, row: int, selector: Selector) -> Blocker | None:
        node = self._nodes.facts[row]
        if flaw := unfit(node):
            return flaw
        if not self._selected(selector)[row]:
            return Cause.NODE_LEFT_OUT.of("Node", node.name)
        if not self._settled(node):
            return Cause.SETTLING.of("Node", node.name, format_duration(self._settle_s))
        return None

    def _selected(self, selector: Selector) -> Mask:
        return self._nodes.matching(self._book.configuration.policy.node_selector + selector)

    @cached_property
    def _fit_and_settled(self) -> Mask:
        mask = self._nodes.where("fit", lambda node: unfit(node) is None).copy()
        mask[[row for row, node in enumerate(self._nodes.facts) if not self._settled(node)]] = False
        return mask

    def _settled(self, node: Node) -> bool:
        since = max(node.ready_since, self._book.usable_since.get(node.name, 0))
        return not self._settle_s or self._clock.reached(since + self._settle_s)
