"""Controllers of pods, and controllers of those."""

from roost.domain.aside import MayStandIn
from roost.domain.pods import OwnerRef
from roost.domain.selectors import Selector


class Owner(MayStandIn, frozen=True, tag=True, tag_field="kind"):
    uid: str
    namespace: str
    name: str
    controller: OwnerRef | None = None
    annotations: dict[str, str] = {}
    selector: Selector | None = None
    desired: int = 1
    """`spec.replicas`, a DaemonSet's desired count or a Job's parallelism."""
    observed: bool = True
    """Its controller has seen the latest generation of its spec."""
    rolling_out: bool = False
    """Its status says that some replicas are not of the latest template."""
    revision: str = ""
    """A StatefulSet's update revision, or a Deployment's or ReplicaSet's revision number."""
    names_node: bool = False
    """Its template sets `nodeName`, which bypasses the scheduler."""
    deleting: bool = False
    min_ready_s: int = 0
    """`minReadySeconds`: how long a pod must have been Ready to count as available."""

    @property
    def key(self) -> str:
        return self.uid

    @property
    def kind(self) -> str:
        return type(self).__name__


class Deployment(Owner, frozen=True):
    surges: bool | None = None
    """It rolls with `maxSurge` above 0, so two may run at once. An old watcher does not say."""


class ReplicaSet(Owner, frozen=True):
    pass


class StatefulSet(Owner, frozen=True):
    parallel: bool = False
    """`podManagementPolicy: Parallel`."""


class DaemonSet(Owner, frozen=True):
    pass


class ReplicationController(Owner, frozen=True):
    pass


class Job(Owner, frozen=True):
    replaces_after_end: bool = False
    """`podReplacementPolicy: Failed`."""
