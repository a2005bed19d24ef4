"""The book's holds, indexed so that a round's work on whole nodes need not scan them."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from roost.domain.moves import Hold
from roost.scheduling.containers import Buckets


class HoldIndex:
    def __init__(self, held: Mapping[str, Hold]) -> None:
        self._filed: dict[str, Hold] = {}
        self.alike: Buckets[object, Hold] = Buckets()
        """By strategy and cause."""
        self.by_node: Buckets[str, Hold] = Buckets()
        """By the node that the blocker names."""
        self.follow(held, held)

    def follow(self, held: Mapping[str, Hold], changed: Iterable[str]) -> None:
        for uid in changed:
            if old := self._filed.pop(uid, None):
                self.alike.discard(_likeness(old), uid)
                self.by_node.discard(_node_of(old), uid)
            if new := held.get(uid):
                self._filed[uid] = new
                self.alike.add(_likeness(new), uid, new)
                if node := _node_of(new):
                    self.by_node.add(node, uid, new)


class Holds(NamedTuple):
    """The book's, with what a round has changed so far. They come in no order."""

    indexed: Callable[[], HoldIndex]
    """Most policies never ask for it."""
    changed: Mapping[str, Hold] = {}
    gone: Container[str] = ()

    def where(self, test: Callable[[Hold], bool]) -> Iterator[Hold]:
        """`test` may go only by the strategy and the blocker's cause."""
        alike = self.indexed().alike
        passing = (alike[key].values() for key in alike if test(next(iter(alike[key].values()))))
        return chain(self._standing(passing), filter(test, self.changed.values()))

    def naming(self, nodes: Iterable[str]) -> Iterator[Hold]:
        by_node, names = self.indexed().by_node, set(nodes)
        changed = (hold for hold in self.changed.values() if _node_of(hold) in names)
        return chain(self._standing(by_node[name].values() for name in names), changed)

    def _standing(self, buckets: Iterable[Iterable[Hold]]) -> Iterator[Hold]:
        holds = chain.from_iterable(buckets)
        return (
            each for each in holds if each.uid not in self.changed and each.uid not in self.gone
        )


def _likeness(hold: Hold) -> object:
    return hold.strategy, hold.blocker and hold.blocker.cause


def _node_of(hold: Hold) -> str:
    return hold.blocker.name if hold.blocker and hold.blocker.kind == "Node" else ""
