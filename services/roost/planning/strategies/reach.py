"""What strategies ask about the nodes as a whole.

A survey keeps each question with its answer. When a node changes it asks them again, and looks
anew only at the pods whose answers differ. So a question should be as narrow as its use: whether
there are more than three domains, and not how many.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, TypeVarTuple

from roost.domain.pods import PodShape
from roost.domain.selectors import Selector
from roost.planning.strategies.domains import NO_DOMAIN, in_service
from roost.scheduling.arrays import Mask
from roost.scheduling.nodes import Needs, NodeTable

_Terms = TypeVarTuple("_Terms")
_Answer = TypeVar("_Answer")
Question = tuple[Callable[..., Any], tuple[Hashable, ...]]
"""A function of a `Reach`, and its other arguments. It reads nothing but the nodes' facts."""


class Reach:
    """Where a shape could go if there were room. A dead or barred domain is no reason to move."""

    def __init__(self, nodes: NodeTable, selector: Selector) -> None:
        self.nodes, self._selector = nodes, selector
        self.asked: dict[Question, object] = {}

    @property
    def selected(self) -> Mask:
        return self.nodes.matching(self._selector)

    def ask(self, question: Callable[["Reach", *_Terms], _Answer], *terms: *_Terms) -> _Answer:
        answer = self.asked[question, terms] = self.work_out(question, *terms)
        return answer

    def work_out(self, question: Callable[["Reach", *_Terms], _Answer], *terms: *_Terms) -> _Answer:
        """Without a note: for a question's own use, or for the nodes that pods are on."""
        memo = self.nodes.memo(question)
        answer: _Answer = memo.get((self._selector, terms), lambda: question(self, *terms))
        return answer

    def mask(self, needs: Needs) -> Mask:
        nodes = self.nodes
        allowed = nodes.required_by(needs) & ~nodes.untolerated(needs.tolerations)
        return allowed & self.selected & in_service(nodes)

    def domains(self, shape: PodShape, key: str) -> frozenset[int]:
        self.ask(domain_names, key)
        return self.ask(_domains, Needs.hard(shape), key)

    def fewest(self, counts: Counter[int], shape: PodShape, key: str) -> int | None:
        """The smallest count among the domains that it can reach; None if there are none."""
        if self.ask(_has_more_domains, Needs.hard(shape), key, len(counts)):
            return 0
        return min((counts[domain] for domain in self.domains(shape, key)), default=None)


def domain_names(reach: Reach, key: str) -> tuple[str, ...]:
    """Ask this beside any question that is answered in codes, since those can be renumbered."""
    return reach.nodes.domain_names(key)


def _domains(reach: Reach, needs: Needs, key: str) -> frozenset[int]:
    return frozenset(reach.nodes.domains(key)[reach.mask(needs)].tolist()) - {NO_DOMAIN}


def _has_more_domains(reach: Reach, needs: Needs, key: str, than: int) -> bool:
    return len(reach.work_out(_domains, needs, key)) > than
