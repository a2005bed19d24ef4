"""The fields of a Pod that roost reads. Environment, commands and the like are not among them."""

from typing import Literal

from msgspec import field

from roost.kube.decode.meta import (
    Condition,
    Effect,
    Int32,
    LabelSelector,
    Manifest,
    Metadata,
    NodeSelector,
    NodeSelectorTerm,
    Part,
    Present,
    Quantities,
    Time,
)

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class ResourceSpec(Part, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class Port(Part, frozen=True):
    container_port: Int32 = 0
    host_port: Int32 = 0
    protocol: str = "TCP"
    host_ip: str = field(default="", name="hostIP")


class Container(Part, frozen=True):
    name: str = ""
    image: str = ""
    resources: ResourceSpec | None = None
    ports: tuple[Port, ...] = ()
    restart_policy: str = ""


class WeightedNodeTerm(Part, frozen=True):
    weight: Int32
    preference: NodeSelectorTerm


class NodeAffinity(Part, frozen=True):
    required: NodeSelector | None = field(default=None, name=_REQUIRED)
    preferred: tuple[WeightedNodeTerm, ...] = field(default=(), name=_PREFERRED)


class AffinityTerm(Part, frozen=True):
    topology_key: str
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class WeightedAffinityTerm(Part, frozen=True):
    weight: Int32
    pod_affinity_term: AffinityTerm


class PodAffinity(Part, frozen=True):
    required: tuple[AffinityTerm, ...] = field(default=(), name=_REQUIRED)
    preferred: tuple[WeightedAffinityTerm, ...] = field(default=(), name=_PREFERRED)


class Affinity(Part, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class Spread(Part, frozen=True):
    topology_key: str
    max_skew: Int32
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"] = "DoNotSchedule"
    label_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    min_domains: Int32 = 1
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"


class TolerationSpec(Part, frozen=True):
    key: str = ""
    operator: Literal["", "Equal", "Exists", "Gt", "Lt"] = "Equal"
    value: str = ""
    effect: Literal["", Effect] = ""


class ClaimSource(Part, frozen=True):
    claim_name: str


class ImageSource(Part, frozen=True):
    reference: str = ""


class DiskSource(Part, frozen=True):
    """Any in-tree disk; each type fills in its own fields."""

    volume_id: str = field(default="", name="volumeID")
    pd_name: str = ""
    iqn: str = ""
    pool: str = "rbd"
    image: str = ""
    monitors: tuple[str, ...] = ()
    read_only: bool = False


class Volume(Part, frozen=True):
    name: str = ""
    projected: Present | None = None
    empty_dir: Present | None = None
    host_path: Present | None = None
    ephemeral: Present | None = None
    persistent_volume_claim: ClaimSource | None = None
    image: ImageSource | None = None
    aws_elastic_block_store: DiskSource | None = None
    gce_persistent_disk: DiskSource | None = None
    iscsi: DiskSource | None = None
    rbd: DiskSource | None = None


class Gate(Part, frozen=True):
    name: str


class PodSpec(Part, frozen=True):
    containers: tuple[Container, ...]
    init_containers: tuple[Container, ...] = ()
    node_name: str = ""
    scheduler_name: str = ""
    scheduling_gates: tuple[Gate, ...] = ()
    priority: Int32 | None = None
    priority_class_name: str = ""
    preemption_policy: str = ""
    resources: ResourceSpec | None = None
    overhead: Quantities = {}
    host_network: bool = False
    node_selector: dict[str, str] = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[TolerationSpec, ...] = ()
    topology_spread_constraints: tuple[Spread, ...] = ()
    volumes: tuple[Volume, ...] = ()
    resource_claims: tuple[Present, ...] = ()
    workload_ref: Present | None = None
    scheduling_group: Present | None = None


class StateDetail(Part, frozen=True):
    reason: str = ""
    exit_code: Int32 | None = None


class State(Part, frozen=True):
    waiting: StateDetail | None = None
    terminated: StateDetail | None = None


class ContainerStatus(Part, frozen=True):
    name: str = ""
    restart_count: Int32 = 0
    state: State = State()
    resources: ResourceSpec | None = None
    allocated_resources: Quantities = {}


class PodStatus(Part, frozen=True):
    phase: Literal["", "Pending", "Running", "Succeeded", "Failed", "Unknown"] = ""
    reason: str = ""
    start_time: Time | None = None
    nominated_node_name: str = ""
    resize: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    ephemeral_container_statuses: tuple[ContainerStatus, ...] = ()


class Writer(Part, frozen=True):
    subresource: str = ""


class PodMetadata(Metadata, frozen=True):
    managed_fields: tuple[Writer, ...] = ()
    """The only trace that a finished in-place resize leaves."""


class PodManifest(Manifest, frozen=True):
    metadata: PodMetadata
    spec: PodSpec
    status: PodStatus = PodStatus()
