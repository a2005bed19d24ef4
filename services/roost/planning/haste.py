"""How a sweep, or a search over whole nodes, gives way to what is more pressing."""

from collections.abc import Callable
from typing import NamedTuple

MANY_PODS = 2000
"""Among more than this, any such search may be long."""


class InterruptedRoundError(Exception):
    """The round has no answer, and has left the state as it was."""


def never() -> bool:
    return False


class Haste(NamedTuple):
    hurried: bool = False
    """Leave long searches to a later round. The round records that it did."""
    pressed: Callable[[], bool] = never
    """Asked all through such a search. Once it says yes, the round is interrupted."""
    unswept: bool = False
    """Leave the sweep to a later round, unless a node has returned. That is recorded too."""


UNHURRIED = Haste()
