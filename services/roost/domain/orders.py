"""One move that a person asks for, with `roost move`."""

from enum import StrEnum

from roost.domain.value import Value

MOVE = "Move"
"""It stands where a move names its strategy."""
TURN_S = 300
"""How long an order waits for a rebalancer to take it, and for its turn."""
DEFAULT_STAY = "1h"


class MoveOrder(Value, frozen=True):
    """The move that it opens has its id."""

    id: str
    namespace: str
    pod: str
    pod_uid: str
    to: str | None
    """None for any node but the pod's own."""
    by: str
    why: str = ""
    stay_s: float = 0
    """How long strategies then leave its workload alone."""
    allow_downtime: bool = False
    until: float = 0
    """It is refused if it has not started by then. The rebalancer that takes it sets this."""


class OrderState(StrEnum):
    STORED = "stored"
    """No rebalancer has taken it yet."""
    WAITING = "waiting"
    STARTED = "started"
    REFUSED = "refused"
