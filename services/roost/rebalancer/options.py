"""What a rebalancer is told at its start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from roost.domain.facts import KubeDescheduler
from roost.journal.entries import Configured
from roost.rebalancer.allowance import Allowance
from roost.rebalancer.notify.receivers import Receiver

Configure = Callable[[str, KubeDescheduler | None], Configured]
"""A cluster's policy and options as they stand now. It is called often, on the event loop."""


@dataclass(frozen=True)
class JournalSize:
    bytes: int = 0
    percent: int = 0
    """Of SQLite's disk, as large as that is at the time."""


@dataclass(frozen=True)
class RebalancerOptions:
    configure: Configure
    fleet_max_in_flight: int | None = None
    retention_s: float = 30 * 86400
    receivers: Sequence[Receiver] = ()
    snapshot_entries: int = 50_000
    """The fewest entries between two snapshots that are taken for size."""
    snapshot_s: float = 6 * 3600
    allowance: Allowance | None = None
    """Of each cluster. None where the process serves only its own."""
    awaits_executor: bool = False
    """Decide nothing while no executor is heard, where otherwise the cluster is a dry run."""
    journal_size: JournalSize | None = None
    """For all clusters together."""
