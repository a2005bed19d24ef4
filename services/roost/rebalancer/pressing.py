"""Which changes call for a round at once. The rest are routine, and can wait a moment."""

from roost.domain.events import Deleted, Upserted
from roost.domain.facts import Fact, Node
from roost.domain.moves import Move
from roost.domain.pods import Pod
from roost.journal.entries import Change, Round
from roost.journal.state import State

_MANY_HOLDS = 100
"""A round that changed as many has probably stopped at one of its bounds."""


def is_pressing(change: Change, state: State) -> bool:
    """Ask before the change is folded in."""
    if isinstance(change, Round):
        return change.acts or len(change.held) + len(change.released) >= _MANY_HOLDS
    if isinstance(change, Upserted):
        fact = change.fact
    elif isinstance(change, Deleted) and (known := state.cluster.get(change.kind, change.key)):
        fact = known
    else:
        return not isinstance(change, Deleted)
    if isinstance(fact, Node):
        return True
    moves = state.book.open.values()
    return any(_bears_on(move.move, fact) for move in moves)


def _bears_on(move: Move, fact: Fact) -> bool:
    command = move.command
    if isinstance(fact, Pod):
        sibling = move.controller is not None and fact.controller == move.controller
        return sibling or fact.uid == command.pod_uid
    return command.namespace == getattr(fact, "namespace", None)
