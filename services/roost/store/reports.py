"""What a rebalancer stores for people to read: a cluster's status, and notices."""

from enum import StrEnum

from roost.domain.aside import SetAsideObject
from roost.domain.pauses import Pause
from roost.domain.proposals import Proposal
from roost.domain.provenance import InForce
from roost.domain.settings import Approval
from roost.domain.value import Value

REPORT_EVERY_S = 5
PROPOSED = "proposal.waiting"
DISK_FULL = "the database's disk is full"
"""As `Status.waiting`."""
BREAKER_OPENED = "breaker.opened"
BREAKER_CLOSED = "breaker.closed"


class Mode(StrEnum):
    APPLY = "apply"
    DRY_RUN = "dry-run"
    PAUSED = "paused"
    RETIRED = "retired"


class Level(StrEnum):
    """In the order in which notes are shown."""

    BAD = "bad"
    WARN = "warn"
    INFO = "info"


class Note(Value, frozen=True):
    """One thing to know about a cluster. Every view shows it as it stands here."""

    code: str
    """A stable word for scripts, such as `braked`."""
    level: Level
    text: str
    """What is so, then the cure: lower case, no full stop."""


class Status(Value, frozen=True):
    mode: Mode = Mode.DRY_RUN
    waiting: str | None = None
    """Why no decisions are being made."""
    lag: int = 0
    """Messages on the bus that are still to be read."""
    nodes: int = 0
    pods: int = 0
    misplaced: int = 0
    """Held pods and open moves."""
    moving: int = 0
    held: dict[str, int] = {}
    """Held pods by reason."""
    breaker_open: bool = False
    paused: str | None = None
    """Who paused it, at the hub or in the cluster, and why."""
    refused_uid: str | None = None
    """Another cluster that is sending under this name."""
    server_version: str = ""
    steering_down: bool = False
    """Replacements ignored nominations that still fit."""
    released: int = 0
    """Pods that are out of their ReplicaSet for a surge, by the facts."""
    overdue: int = 0
    """Those of them that should have been taken back by now."""
    no_surge: str | None = None
    """Why the hub's --surge has no effect."""
    overdue_marks: int = 0
    """Nodes that bear a mark of roost's which should have been lifted by now."""
    set_aside: dict[str, int] = {}
    """How many objects, by kind."""
    set_aside_named: tuple[SetAsideObject, ...] = ()
    """A few of them."""
    due: int = 0
    """Open moves, and pods that wait only for their turn."""
    breaker_only: tuple[str, ...] = ()
    """Where only namespaces' breakers are open: some of the workloads that opened them."""
    notes: tuple[Note, ...] = ()
    """What only the rebalancer can tell. `roost.store.condition` adds what the fields say."""
    pauses: tuple[Pause, ...] = ()
    """The hub's."""
    switch: tuple[Pause, ...] = ()
    kept: tuple[str, ...] = ()
    """The ids of the pauses that the cluster has a copy of."""
    unkept_because: str = ""
    unpaused: Mode | None = None
    """The mode without the hub's pauses. An earlier release does not say."""
    dry_because: str = ""
    """Why nothing would be evicted even with no pause."""
    settings: tuple[InForce, ...] = ()
    approval: Approval | None = None
    """None from a release that knows neither proposals nor ordered moves."""


class MoveStep(Value, frozen=True):
    id: str
    namespace: str
    pod: str
    workload: str
    strategy: str
    state: str
    from_node: str | None
    to_node: str | None
    landed_node: str | None
    surge: bool = False
    downtime: str = ""
    """As `Move.downtime`."""
    operation: str = ""


class OperationEnd(StrEnum):
    DONE = "done"
    UNDONE = "undone"
    BLOCKED = "blocked"
    """It told the nodes why their drain cannot begin."""
    LIFTED = "lifted"
    """It only lifted a mark."""


class EndedOperation(Value, frozen=True):
    id: str
    strategy: str
    goal: str
    end: str
    nodes: tuple[str, ...]
    emptied: tuple[str, ...]
    """Those that have no pod left to move, and stay cordoned or tainted."""


class Notice(Value, frozen=True):
    id: str
    """The same in every attempt to send it."""
    type: str
    """`move.<state>`, `move.<step of a surge>`, `operation.<end>`, `breaker.<opened|closed>` or
    `proposal.waiting`."""
    cluster: str
    at: float
    detail: str
    move: MoveStep | None = None
    operation: EndedOperation | None = None
    proposal: Proposal | None = None
