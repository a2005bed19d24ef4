"""An operation: steps that belong together, planned whole, and ended done or undone."""

from enum import StrEnum

from roost.domain.drains import DrainReport
from roost.domain.events import Tagged
from roost.domain.marks import Marking
from roost.domain.orders import MoveOrder
from roost.domain.proposals import Consent, Way
from roost.domain.value import Value


class EvictPod(Tagged, frozen=True):
    """Evict a pod, so that its replacement lands where the strategy wants it."""

    namespace: str
    pod: str
    pod_uid: str
    to: str | None
    """Where it was planned to land. A step that begins in a later round lands there or waits."""
    strategy: str
    profile: str
    why: str
    approved: Way | None = None
    """As its proposal showed it. The pod goes in no rougher way."""


class ReleasePod(Tagged, frozen=True):
    """Have a pod replaced while it still runs. It is done once the replacement is available."""

    eviction: EvictPod


class EvictReleased(Tagged, frozen=True):
    pod_uid: str


class MarkNodes(Tagged, frozen=True):
    marking: Marking


class VacateNodes(Tagged, frozen=True):
    """Move pods off marked nodes, each move an operation of its own whose parent is this one."""

    marking: Marking
    why: str
    moves: tuple[EvictPod, ...] = ()
    """As planned. Where room is made, only these pods go; elsewhere all."""
    seats: tuple[str, ...] = ()
    """The UIDs of Pending pods that are alike. The room is for one of them."""


class UnmarkNodes(Tagged, frozen=True):
    marking: Marking
    report: DrainReport | None = None


Step = EvictPod | ReleasePod | EvictReleased | MarkNodes | VacateNodes | UnmarkNodes


class Subject(StrEnum):
    DESTINATION = "destination"
    SOURCE = "source"
    POD = "pod"
    WORKLOAD = "workload"
    BUDGET = "pdb"
    POLICY = "policy"
    MODE = "mode"
    CLUSTER = "cluster"


class Mention(Value, frozen=True):
    """A journal entry, and what it meant for one operation."""

    seq: int
    at: float
    about: Subject
    what: str


class Origin(Value, frozen=True):
    strategy: str
    trigger: tuple[Mention, ...] | None = None
    """The entries that set it off, the decisive one last. Empty if only time had passed, and
    None where that was not recorded."""
    parent: str = ""
    """The operation on whole nodes that it is a part of."""
    subject: str = ""
    """What rests, as a workload backs off, if an operation on whole nodes is given up."""
    consent: Consent | None = None
    """For it, or for its parent."""
    order: MoveOrder | None = None


class Operation(Value, frozen=True):
    id: str
    goal: str
    origin: Origin
    steps: tuple[Step, ...]


class StepState(StrEnum):
    BEGUN = "begun"
    WAITING = "waiting"
    """Begun, and blocked for now."""
    DONE = "done"
    UNDOING = "undoing"
