"""All that the executor's core knows of the world. `kube_port` is the real one."""

from collections.abc import Callable
from typing import Protocol, cast

from roost.domain.commands import Evict
from roost.domain.controllers import CONTROLLERS
from roost.domain.facts import (
    Fact,
    Namespace,
    Node,
    PersistentVolumeClaim,
    PodDisruptionBudget,
    Service,
)
from roost.domain.owners import Owner
from roost.domain.pods import OwnerRef, Pod, Released
from roost.domain.value import Value
from roost.executor.answers import Answer
from roost.executor.ledger import Ledger
from roost.scheduling.cluster import Cluster


class Family(Value, frozen=True):
    owners: tuple[Owner, ...] = ()
    """The controller and then its own, as far as they exist and are built in."""
    replicas: tuple[Pod, ...] = ()
    """Every pod of the controller, terminating ones too."""


class Scene(Value, frozen=True):
    """A command's surroundings, read afresh."""

    pod: Pod | None
    """Whichever pod has the command's name now."""
    family: Family = Family()
    namespace: Namespace | None = None
    destination: Node | None = None
    budgets: tuple[PodDisruptionBudget, ...] = ()
    """All in the namespace."""
    paused: str | None = None
    covered: tuple[Pod, ...] = ()
    """Every pod of `checks.unproven_budget`, if there is such a budget."""
    nodes: tuple[Node, ...] = ()
    """Those of the pod's siblings."""
    revisions: tuple[Owner, ...] = ()
    """The other controllers of an owner that roost cannot read, such as an Argo Rollout."""
    residents: tuple[Pod, ...] = ()
    """The pods of the destination."""
    attached: tuple[Service | PersistentVolumeClaim, ...] = ()
    """For a release: the namespace's Services and the pod's claims."""

    def as_cluster(self) -> Cluster:
        """What the guard reads. An owner that is missing here is missing from the real one."""
        cluster, family = Cluster(), self.family
        cluster.listed |= CONTROLLERS.keys()
        around: tuple[object, ...] = (
            *self.residents,
            *family.replicas,
            *family.owners,
            *self.revisions,
            *self.nodes,
        )
        around += (*self.budgets, *self.attached)
        for fact in (*around, self.namespace, self.destination, self.pod):
            if fact is not None:
                cluster.put(cast("Fact", fact))
        return cluster


class ClusterPort(Protocol):
    """Reads and `swap_ledger` raise `UnavailableError`; a swap may have happened even so."""

    def now(self) -> float:
        """The API server's clock."""

    async def sleep(self, seconds: float) -> None: ...

    async def read_scene(self, command: Evict, *, surging: bool = False) -> Scene: ...

    async def read_pause(self) -> str | None: ...

    async def read_pod(self, namespace: str, name: str) -> Pod | None: ...

    async def read_family(self, namespace: str, controller: OwnerRef) -> Family: ...

    async def read_owners(self, namespace: str, controller: OwnerRef) -> tuple[Owner, ...]: ...

    async def read_residents(self, node: str | None) -> tuple[Pod, ...]: ...

    async def read_ledger(self) -> tuple[Ledger, str]:
        """The ledger and its version."""

    async def swap_ledger(self, version: str, ledger: Ledger) -> str | None:
        """Store the ledger and return its new version, or None if `version` is out of date."""

    async def evict(self, command: Evict, timeout_s: float) -> Answer:
        """One call with the UID as its precondition. A timeout or lost connection is UNKNOWN.

        A `released` pod goes only while it is released for the move; otherwise it is SUPERSEDED.
        """

    async def release(
        self, pod: Pod, mark: Released, deployment: OwnerRef, timeout_s: float
    ) -> Answer:
        """RELEASED, unless the pod has changed. It can be UNKNOWN like an eviction."""

    async def take_back(self, pod: Pod) -> bool:
        """False if it no longer bears this mark. Raises `UnavailableError`."""

    async def change_node(self, name: str, change: Callable[[Node], Node]) -> bool:
        """False if it is gone or needs no change. Raises `UnavailableError`."""
