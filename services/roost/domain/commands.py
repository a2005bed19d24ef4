"""Messages from the hub to a cluster, on `roost.<cluster>.commands`."""

from roost.domain.drains import DrainReport
from roost.domain.events import Tagged
from roost.domain.marks import Marking
from roost.domain.pauses import Pauses
from roost.domain.value import Value


class Waivers(Value, frozen=True):
    """Protections that the policy lifts for this pod."""

    daemon_set: bool = False
    system_critical: bool = False
    failed_bare: bool = False
    running_job: bool = False
    newly_unready: bool = False
    bare: bool = False
    own_pod: bool = False
    untrusted: bool = False


class Evict(Tagged, frozen=True):
    move: str
    namespace: str
    pod: str
    pod_uid: str
    from_node: str | None
    to_node: str | None
    """None when the move aims at no node."""
    strategy: str
    profile: str
    why: str
    expires_at: float
    """The API server's clock."""
    unhealthy: bool = False
    """A clean-up of a pod that is not Ready: its siblings' readiness does not count."""
    steer: bool = False
    background: bool = False
    """A 429 that announces an evacuation means that the eviction has begun."""
    grace_s: int | None = None
    report_failure: bool = False
    """Record a refusal as a Kubernetes Event too."""
    waivers: Waivers = Waivers()
    windows: tuple[str, ...] = ()
    """The hub's windows for this cluster."""
    unchecked: tuple[str, ...] = ()
    """Resources that the pod's scheduler ignores, or `NodeResourcesFit` if it ignores all."""
    controllers: tuple[str, ...] = ()
    """The hub's `--controller`. An old executor trusts none, and refuses."""
    keeps_one: bool = False
    """Refuse it if the pod has become its workload's last Ready replica."""
    released: bool = False
    """It ends a surge: refuse it unless the pod is still released for this move."""


class Release(Tagged, frozen=True):
    """Begins a surge. The executor checks it as it would check the `eviction` to come."""

    move: str
    """This command's id. The move's is the eviction's."""
    expires_at: float
    until: float
    """When any part of roost takes the pod back."""
    eviction: Evict


class Restore(Tagged, frozen=True):
    """Takes a released pod back. It is obeyed in a pause and outside every window too."""

    move: str
    """This command's id."""
    expires_at: float
    namespace: str
    pod: str
    pod_uid: str
    undoes: str
    """The move. A later release of the same pod is left alone."""


class Mark(Tagged, frozen=True):
    """Cordons or taints nodes."""

    move: str
    """This command's id."""
    expires_at: float
    marking: Marking
    until: float
    """When an executor lifts a cordon or a `making-room` taint by itself."""


class Unmark(Tagged, frozen=True):
    """Lifts a mark, and answers a drain's order. It is obeyed in a pause too."""

    move: str
    """This command's id."""
    expires_at: float
    marking: Marking
    report: DrainReport | None = None


def release_id(move: str) -> str:
    return f"{move}-release"


def move_of_release(release: str) -> str:
    return release.removesuffix("-release")


class Resync(Tagged, frozen=True):
    """Asks the watcher for a full list of every kind."""

    why: str


class KeepPauses(Tagged, frozen=True):
    """Asks the executor to merge these into the cluster's copy of the hub's pauses."""

    pauses: Pauses


StepCommand = Evict | Release | Restore | Mark | Unmark
"""For an executor. Each has its own id as `move`, and `expires_at`. Edges ignore fields that they
do not know, so a step that must not be taken for another needs a type of its own."""
Command = StepCommand | Resync | KeepPauses


class CommandMessage(Value, frozen=True):
    version: int
    cluster_uid: str
    """An edge ignores commands that are meant for another cluster of the same name."""
    command: Command
