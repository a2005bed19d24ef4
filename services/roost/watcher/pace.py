"""The watcher's timings and bounds."""

from dataclasses import dataclass

from roost.kube.gates import GATE_TIMEOUT_S
from roost.kube.listing import PAGE_SIZE


@dataclass(frozen=True)
class Pace:
    heartbeat_s: float = 4
    watch_s: int = 20
    """A watch lasts up to half as long again, which bounds how long a dead one goes unseen."""
    patience_s: float = 5
    """How late the end of a watch, or the answer to a probe, may be."""
    catch_up_s: float = 1
    """A watch that resumes after a failure counts as healthy only after this long."""
    resync_pause_s: float = 5
    absent_s: float = 30
    """How often to look for a custom resource that is not installed."""
    gate_s: float = GATE_TIMEOUT_S
    node_sample_s: float = 5
    sample_s: float = 30
    gather_s: float = 0.25
    """How long after one send to the bus changes wait for the next. A node's change never does."""
    page_size: int = PAGE_SIZE
    backlog: int = 5000
    """Events that may wait for the bus before the watches are made to wait."""
