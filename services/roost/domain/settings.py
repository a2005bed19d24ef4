"""The options that steer planning. They are journalled, so that a round can be replayed."""

from enum import StrEnum

from roost.domain.durations import Rate
from roost.domain.value import Value


class Approval(StrEnum):
    AUTO = "auto"
    MANUAL = "manual"
    """What a strategy would start waits as a proposal, until a person approves it."""


class Settings(Value, frozen=True):
    apply: bool = False
    steer: bool = False
    allow_pending: bool = False
    confidence: float = 0.99
    settle_s: float = 120
    cycle_s: float | None = None
    """None takes the policy's own interval, or else ten minutes."""
    rate: Rate = Rate(10, 60)
    max_in_flight: int = 10
    max_per_namespace: int | None = None
    max_per_node: int | None = None
    """Open moves from one node."""
    windows: tuple[str, ...] = ()
    brake_share: float = 0.3
    """All moves wait while more than this share of nodes, and at least two, are not Ready."""
    controllers: tuple[str, ...] = ()
    """Those that roost cannot read and is to trust, as `kind.group`."""
    surge: bool = False
    allow_downtime: bool = False
    """With `surge`, a last replica that cannot surge is evicted all the same."""
    only_drains: bool = False
    """The policy ranks a drain's landings, and moves nothing itself."""
    approval: Approval = Approval.AUTO
