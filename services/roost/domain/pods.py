"""A pod as roost knows it: a shape that replicas share, and the little that is each one's own."""

from functools import cached_property
from hashlib import blake2b
from weakref import WeakValueDictionary

import msgspec

from roost.domain.aside import Aside
from roost.domain.quantities import PODS, Resources
from roost.domain.selectors import NodeTerm, Selector, Toleration, before_binding
from roost.domain.value import Value

DEFAULT_SCHEDULER = "default-scheduler"


class OwnerRef(Value, frozen=True):
    kind: str
    name: str
    uid: str
    group: str = ""


class Preference(Value, frozen=True):
    weight: int
    term: NodeTerm


class PodTerm(Value, frozen=True):
    """An inter-pod term. `weight` is 0 in a required one.

    With neither `namespaces` nor `namespace_selector`, it covers its own pod's namespace.
    """

    topology_key: str
    selector: Selector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: Selector | None = None
    weight: int = 0


class SpreadConstraint(Value, frozen=True):
    """`matchLabelKeys` is already folded into `selector`."""

    topology_key: str
    max_skew: int
    hard: bool
    selector: Selector | None = None
    min_domains: int = 1
    honor_affinity: bool = True
    honor_taints: bool = False


class HostPort(Value, frozen=True):
    port: int
    protocol: str = "TCP"
    ip: str = "0.0.0.0"
    sidecar: bool = False


class InlineDisk(Value, frozen=True):
    """An in-tree disk that two pods on one node may not share."""

    type: str
    id: str
    read_only: bool = False
    monitors: tuple[str, ...] = ()


class PodShape(msgspec.Struct, frozen=True, omit_defaults=True, dict=True, weakref=True):
    """Everything that decides where a pod may go. Index shapes by `key`."""

    namespace: str
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    """Only those in `roost.domain.markers.KEPT_ANNOTATIONS`."""
    controller: OwnerRef | None = None
    other_owners: tuple[OwnerRef, ...] = ()
    scheduler_name: str = DEFAULT_SCHEDULER
    priority: int | None = None
    qos: str = "Burstable"

    requests: Resources = {}
    """The real request, with pod-level requests and overhead."""
    scored_requests: Resources = {}
    """cpu and memory as NodeResourcesFit scores them once the pod is placed."""
    own_scored_requests: Resources | None = None
    """The same while the pod is being placed, where pod-level requests make it differ."""
    legacy_scored_requests: Resources | None = None
    """`scored_requests` as schedulers before 1.32 count them, where sidecars make it differ."""
    limits: Resources = {}
    """Only quotas read these."""

    node_selector: Selector = ()
    required_nodes: tuple[NodeTerm, ...] | None = None
    preferred_nodes: tuple[Preference, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    required_affinity: tuple[PodTerm, ...] = ()
    required_anti_affinity: tuple[PodTerm, ...] = ()
    preferred_affinity: tuple[PodTerm, ...] = ()
    preferred_anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[SpreadConstraint, ...] = ()
    host_ports: tuple[HostPort, ...] = ()

    images: tuple[str, ...] = ()
    """One for each app container."""
    init_images: tuple[str, ...] = ()
    volume_images: tuple[str, ...] = ()

    claims: tuple[str, ...] = ()
    ephemeral_claims: tuple[str, ...] = ()
    """Volume names; the claim is `<pod>-<volume>`."""
    inline_disks: tuple[InlineDisk, ...] = ()
    local_storage: bool = False
    device_claims: bool = False
    mirror: bool = False
    """A mirror or static pod."""
    resized: bool = False
    """Its resources were or are being changed in place, so a replacement would differ."""
    gang: str = ""
    """The annotation or field that makes it a member of a gang."""
    preempts: bool = True
    """False under `preemptionPolicy: Never`. An old watcher does not say."""
    aside: Aside | None = None
    repels: tuple[PodTerm, ...] = ()
    """In a stand-in without its required anti-affinity: terms that forbid at least as much."""

    @cached_property
    def key(self) -> str:
        return blake2b(msgspec.json.encode(self, order="deterministic"), digest_size=12).hexdigest()

    @property
    def unbound(self) -> "PodShape":
        """A replacement's, while the scheduler places it."""
        return self._without_node_labels or self

    @cached_property
    def _without_node_labels(self) -> "PodShape | None":
        labels = before_binding(self.labels, self.node_selector, self.required_nodes)
        return (
            None if labels is self.labels else shared(msgspec.structs.replace(self, labels=labels))
        )

    def need(self, resource: str) -> int:
        """What it takes of a node's `allocatable`."""
        return 1 if resource == PODS else self.requests.get(resource, 0)

    @property
    def qos_rank(self) -> int:
        return {"BestEffort": 0, "Guaranteed": 2}.get(self.qos, 1)

    @property
    def owners(self) -> tuple[OwnerRef, ...]:
        return (self.controller, *self.other_owners) if self.controller else self.other_owners


_shapes: WeakValueDictionary[str, PodShape] = WeakValueDictionary()
_latest_by_controller: WeakValueDictionary[str, PodShape] = WeakValueDictionary()


def shared(shape: PodShape) -> PodShape:
    """The one live copy of this shape, so that replicas cost its memory once."""
    controller = shape.controller.uid if shape.controller else ""
    # Comparing it with a sibling's costs far less than finding its key.
    found = _latest_by_controller.get(controller)
    if found is None or found != shape:
        found = _latest_by_controller[controller] = _shapes.setdefault(shape.key, shape)
    return found


class PodCondition(Value, frozen=True):
    type: str
    status: str
    reason: str = ""
    after_s: int | None = None
    """Its last transition, counted from the pod's creation so that healthy pods look alike."""


class ContainerState(Value, frozen=True):
    """A container that has restarted or is not running. `role` is app, init or ephemeral."""

    role: str = "app"
    restarts: int = 0
    waiting: str = ""
    terminated: str = ""
    exit_code: int | None = None


class PodHealth(Value, frozen=True):
    """Hashable, and mostly the same from pod to pod."""

    phase: str = "Running"
    ready: bool = True
    reason: str = ""
    started_after_s: int | None = None
    conditions: tuple[PodCondition, ...] = ()
    containers: tuple[ContainerState, ...] = ()


OwnerSpecs = tuple[tuple[int, str], ...]
"""Each owner's size and revision, which a rollout, a scale change or a deletion alters."""


class Released(Value, frozen=True):
    """All that it takes to undo a release with the hub down. The pod's annotation holds it."""

    move: str
    controller: OwnerRef
    """The ReplicaSet that it was taken from."""
    template_hash: str
    until: float
    """From then on, any part of roost puts the label back."""
    owner_specs: OwnerSpecs = ()
    """The size and revision of the ReplicaSet and the Deployment then."""


class Pod(Value, frozen=True, tag=True, tag_field="kind"):
    uid: str
    name: str
    shape: PodShape
    health: PodHealth = PodHealth()
    node: str | None = None
    created: int = 0
    deleted: int | None = None
    """`deletionTimestamp`: when its grace period ends."""
    nominated_node: str | None = None
    gates: tuple[str, ...] = ()
    released: Released | None = None
    """While it is, its shape has no controller."""

    @property
    def controller(self) -> OwnerRef | None:
        """Whose pod it is, also while it is released."""
        return self.released.controller if self.released else self.shape.controller

    @property
    def key(self) -> str:
        return self.uid

    @property
    def namespace(self) -> str:
        return self.shape.namespace

    @property
    def aside(self) -> Aside | None:
        return self.shape.aside

    @property
    def terminating(self) -> bool:
        return self.deleted is not None

    @property
    def finished(self) -> bool:
        return self.health.phase in ("Succeeded", "Failed")

    @property
    def active(self) -> bool:
        """Counted as a replica by its controller."""
        return self.deleted is None and not self.finished

    @property
    def serving(self) -> bool:
        return self.deleted is None and self.health.ready

    @property
    def unschedulable(self) -> bool:
        """The scheduler has tried it, and found no node."""
        return not self.gates and any(
            each.type == "PodScheduled" and each.status == "False"
            for each in self.health.conditions
        )

    @property
    def started(self) -> int | None:
        after_s = self.health.started_after_s
        return None if after_s is None else self.created + after_s


def is_released_for(pod: Pod | None, move: str) -> bool:
    return bool(pod and pod.released and pod.released.move == move and not pod.terminating)
