"""What a rebalancer is told at its start."""

from collections.abc import Callable
from dataclasses import dataclass

from roost.domain.facts import KubeDescheduler
from roost.planning.journal import Configured

Configure = Callable[[str, KubeDescheduler | None], Configured]
"""A cluster's policy and options as they stand now. It is called often, on the event loop."""


@dataclass(frozen=True)
class RebalancerOptions:
    configure: Configure
    fleet_max_in_flight: int | None = None
    retention_s: float = 30 * 86400
    receivers: tuple[str, ...] = ()
    """Each of these names gets its own copy of every notice."""
    snapshot_entries: int = 50_000
    """The fewest entries between two snapshots that are taken for size."""
    snapshot_s: float = 6 * 3600
