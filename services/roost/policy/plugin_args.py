"""Each plugin's arguments as descheduler spells them, and the rule that they make."""

from typing import Annotated, ClassVar, Literal

import msgspec

from roost.domain.errors import InputError
from roost.policy import model
from roost.policy.evictor_args import Args
from roost.policy.label_selectors import LabelSelector, parse_selector
from roost.policy.model import Rule, Scope
from roost.policy.schema import (
    Count,
    FieldError,
    Int32,
    Name,
    Positive,
    Section,
    at,
    check_namespaces,
    refuse_both,
    unknown,
)

DESCHEDULE, BALANCE = "deschedule", "balance"

AffinityType = Literal[
    "requiredDuringSchedulingIgnoredDuringExecution",
    "preferredDuringSchedulingIgnoredDuringExecution",
]
PodState = Literal[
    "Running", "Pending", "Succeeded", "Failed", "Unknown",
    "NodeAffinity", "NodeLost", "Shutdown", "UnexpectedAdmissionError",
    "PodInitializing", "ContainerCreating", "ImagePullBackOff", "CrashLoopBackOff",
    "CreateContainerConfigError", "ErrImagePull", "CreateContainerError", "InvalidImageName",
    "OOMKilled", "Error", "Completed", "DeadlineExceeded", "Evicted", "ContainerCannotRun",
    "StartError",
]  # fmt: skip
MetricsSource = Literal["KubernetesMetrics", "Prometheus"]
Percentages = dict[str, Annotated[float, msgspec.Meta(ge=0, le=100)]]
_PLAIN_RESOURCES = ("cpu", "memory", "pods", "ephemeral-storage", model.METRIC_RESOURCE)
_OWNER_KINDS = ("DaemonSet", "Job", "ReplicaSet", "ReplicationController", "StatefulSet")


def _check_kinds(path: str, kinds: tuple[str, ...]) -> None:
    """Any kind can own a pod, so only another spelling of a built-in one is surely a mistake."""
    for kind in kinds:
        for known in _OWNER_KINDS:
            if kind != known and kind.strip().lower().removesuffix("s") == known.lower():
                raise FieldError(path, unknown("kind", kind, [known]))


class IncludeExclude(Section, frozen=True):
    include: tuple[Name, ...] = ()
    exclude: tuple[Name, ...] = ()

    def check(self, path: str) -> None:
        with at(path):
            refuse_both(include=self.include, exclude=self.exclude)


class PluginArgs(Args, frozen=True):
    points: ClassVar[tuple[str, ...]] = (DESCHEDULE,)

    def rule(self) -> Rule:
        raise NotImplementedError


class NamespacedArgs(PluginArgs, frozen=True):
    namespaces: IncludeExclude = IncludeExclude()

    def scope(self) -> Scope:
        self.namespaces.check("namespaces")
        check_namespaces("namespaces", self.namespaces.include + self.namespaces.exclude)
        return Scope(self.namespaces.include, self.namespaces.exclude)


class SelectingArgs(NamespacedArgs, frozen=True):
    label_selector: LabelSelector = msgspec.field(default_factory=LabelSelector)

    def scope(self) -> Scope:
        selector = self.label_selector.read("labelSelector")
        return msgspec.structs.replace(super().scope(), selector=selector)


class NodeAffinityArgs(SelectingArgs, frozen=True):
    node_affinity_type: tuple[AffinityType, ...] = ()

    def rule(self) -> Rule:
        if not self.node_affinity_type:
            raise InputError("needs nodeAffinityType")
        return model.RemovePodsViolatingNodeAffinity(
            self.scope(),
            required=any(each.startswith("required") for each in self.node_affinity_type),
            preferred=any(each.startswith("preferred") for each in self.node_affinity_type),
        )


class NodeTaintsArgs(SelectingArgs, frozen=True):
    include_prefer_no_schedule: bool = False
    excluded_taints: tuple[str, ...] = ()
    included_taints: tuple[str, ...] | None = None

    def rule(self) -> Rule:
        refuse_both(excludedTaints=self.excluded_taints, includedTaints=self.included_taints)
        return model.RemovePodsViolatingNodeTaints(
            self.scope(),
            self.include_prefer_no_schedule,
            self.excluded_taints,
            self.included_taints,
        )


class AntiAffinityArgs(SelectingArgs, frozen=True):
    def rule(self) -> Rule:
        return model.RemovePodsViolatingInterPodAntiAffinity(self.scope())


class PodAffinityArgs(SelectingArgs, frozen=True):
    def rule(self) -> Rule:
        return model.RemovePodsViolatingPodAffinity(self.scope())


class PreferredPodAffinityArgs(SelectingArgs, frozen=True):
    points = (DESCHEDULE, BALANCE)

    def rule(self) -> Rule:
        return model.RemovePodsViolatingPreferredPodAffinity(self.scope())


class SpreadArgs(SelectingArgs, frozen=True):
    points = (BALANCE,)
    constraints: tuple[Literal["DoNotSchedule", "ScheduleAnyway"], ...] = ()
    topology_balance_node_fit: bool = True

    def rule(self) -> Rule:
        return model.RemovePodsViolatingTopologySpreadConstraint(
            self.scope(),
            hard=not self.constraints or "DoNotSchedule" in self.constraints,
            soft="ScheduleAnyway" in self.constraints,
        )


class ZonesArgs(SelectingArgs, frozen=True):
    points = (BALANCE,)

    def rule(self) -> Rule:
        return model.BalanceZones(self.scope())


class DuplicatesArgs(NamespacedArgs, frozen=True):
    points = (BALANCE,)
    exclude_owner_kinds: tuple[str, ...] = ()

    def rule(self) -> Rule:
        _check_kinds("excludeOwnerKinds", self.exclude_owner_kinds)
        return model.RemoveDuplicates(self.scope(), self.exclude_owner_kinds)


class UtilizationArgs(PluginArgs, frozen=True):
    points = (BALANCE,)
    thresholds: Percentages = {}
    number_of_nodes: Count = 0
    evictable_namespaces: IncludeExclude = IncludeExclude()

    def scope(self) -> Scope:
        if self.evictable_namespaces.include:
            raise FieldError("evictableNamespaces", "takes only exclude; drop include")
        check_namespaces("evictableNamespaces", self.evictable_namespaces.exclude)
        return Scope(exclude=self.evictable_namespaces.exclude)

    def check_thresholds(self, *, from_query: bool = False) -> None:
        if not self.thresholds:
            raise InputError("needs thresholds")
        for name in self.thresholds:
            extended = "/" in name or name.startswith(("hugepages-", "attachable-volumes-"))
            if not extended and name not in _PLAIN_RESOURCES:
                raise FieldError("thresholds", unknown("resource", name, _PLAIN_RESOURCES))
        if from_query and list(self.thresholds) != [model.METRIC_RESOURCE]:
            raise FieldError("thresholds", "with Prometheus, the only key must be MetricResource")
        if not from_query and model.METRIC_RESOURCE in self.thresholds:
            raise FieldError("thresholds", "MetricResource needs LowNodeUtilization's Prometheus")


class Query(Section, frozen=True):
    query: str = ""


class MetricsUtilization(Section, frozen=True):
    source: MetricsSource | None = None
    prometheus: Query = Query()
    metrics_server: bool = False

    def check(self) -> None:
        with at("metricsUtilization"):
            refuse_both(source=self.source, metricsServer=self.metrics_server)
            if bool(self.prometheus.query.strip()) != (self.source == "Prometheus"):
                raise InputError("source: Prometheus and prometheus.query go together; set both")


class NodeLimit(Section, frozen=True):
    node: Count | None = None


class LowUtilizationArgs(UtilizationArgs, frozen=True):
    target_thresholds: Percentages = {}
    use_deviation_thresholds: bool = False
    eviction_limits: NodeLimit = NodeLimit()
    metrics_utilization: MetricsUtilization = MetricsUtilization()

    def rule(self) -> Rule:
        usage = self.metrics_utilization
        usage.check()
        self.check_thresholds(from_query=usage.source == "Prometheus")
        if self.target_thresholds.keys() != self.thresholds.keys():
            raise InputError("needs targetThresholds with the same resources as thresholds")
        for name, threshold in self.thresholds.items():
            if threshold > self.target_thresholds[name] and not self.use_deviation_thresholds:
                raise FieldError("thresholds", f"{name[:80]!r} is above its target; lower it")
        return model.LowNodeUtilization(
            self.scope(),
            thresholds=self.thresholds,
            targets=self.target_thresholds,
            deviation=self.use_deviation_thresholds,
            number_of_nodes=self.number_of_nodes,
            node_limit=self.eviction_limits.node,
            metrics=usage.metrics_server or usage.source == "KubernetesMetrics",
            query=usage.prometheus.query.strip() or None,
        )


class HighUtilizationArgs(UtilizationArgs, frozen=True):
    eviction_modes: tuple[Literal["OnlyThresholdingResources"], ...] = ()

    def rule(self) -> Rule:
        self.check_thresholds()
        return model.HighNodeUtilization(
            self.scope(), self.thresholds, self.number_of_nodes, bool(self.eviction_modes)
        )


class ConsolidateArgs(SelectingArgs, frozen=True):
    points = (BALANCE,)
    spare: Annotated[int, msgspec.Meta(ge=0, le=99)] = 10
    node_selector: str = ""
    prices: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1e9)]] = {}

    def rule(self) -> Rule:
        with at("nodeSelector"):
            selector = parse_selector(self.node_selector)
        return model.Consolidate(self.scope(), self.spare, selector, self.prices)


class MakeRoomArgs(SelectingArgs, frozen=True):
    points = (DESCHEDULE, BALANCE)

    def rule(self) -> Rule:
        return model.MakeRoom(self.scope())


class UnblockDrainsArgs(SelectingArgs, frozen=True):
    points = (DESCHEDULE, BALANCE)

    def rule(self) -> Rule:
        return model.UnblockDrains(self.scope())


class Condition(Section, frozen=True):
    type: str = ""
    status: Literal["", "True", "False", "Unknown"] = ""
    reason: str = ""
    min_time_since_last_transition_seconds: Count | None = None


class LifeTimeArgs(SelectingArgs, frozen=True):
    max_pod_life_time_seconds: Count | None = None
    states: tuple[PodState, ...] = ()
    conditions: tuple[Condition, ...] = ()
    exit_codes: tuple[Int32, ...] = ()
    owner_kinds: IncludeExclude = IncludeExclude()
    including_init_containers: bool = False
    including_ephemeral_containers: bool = False

    def rule(self) -> Rule:
        self.owner_kinds.check("ownerKinds")
        _check_kinds("ownerKinds", self.owner_kinds.include + self.owner_kinds.exclude)
        if Condition() in self.conditions:
            raise FieldError("conditions", "an empty entry would match every pod; remove it")
        if self.max_pod_life_time_seconds is None and not (
            self.states or self.conditions or self.exit_codes
        ):
            raise InputError("needs maxPodLifeTimeSeconds, states, conditions or exitCodes")
        return model.PodLifeTime(
            self.scope(),
            max_age_s=self.max_pod_life_time_seconds,
            states=self.states,
            conditions=tuple(
                model.ConditionFilter(*msgspec.structs.astuple(each)) for each in self.conditions
            ),
            exit_codes=self.exit_codes,
            include_owner_kinds=self.owner_kinds.include,
            exclude_owner_kinds=self.owner_kinds.exclude,
            init_containers=self.including_init_containers,
            ephemeral_containers=self.including_ephemeral_containers,
        )


class RestartsArgs(SelectingArgs, frozen=True):
    pod_restart_threshold: Positive | None = None
    states: tuple[Literal["Running", "CrashLoopBackOff"], ...] = ()
    including_init_containers: bool = False

    def rule(self) -> Rule:
        if self.pod_restart_threshold is None:
            raise InputError("needs podRestartThreshold")
        return model.RemovePodsHavingTooManyRestarts(
            self.scope(), self.pod_restart_threshold, self.states, self.including_init_containers
        )


class FailedPodsArgs(SelectingArgs, frozen=True):
    min_pod_lifetime_seconds: Count = 3600
    reasons: tuple[str, ...] = ()
    exit_codes: tuple[Int32, ...] = ()
    exclude_owner_kinds: tuple[str, ...] = ()
    including_init_containers: bool = False

    def rule(self) -> Rule:
        _check_kinds("excludeOwnerKinds", self.exclude_owner_kinds)
        return model.RemoveFailedPods(
            self.scope(),
            min_age_s=self.min_pod_lifetime_seconds,
            reasons=self.reasons,
            exit_codes=self.exit_codes,
            exclude_owner_kinds=self.exclude_owner_kinds,
            init_containers=self.including_init_containers,
        )


PLUGINS: dict[str, type[PluginArgs]] = {
    "RemovePodsViolatingNodeAffinity": NodeAffinityArgs,
    "RemovePodsViolatingNodeTaints": NodeTaintsArgs,
    "RemovePodsViolatingInterPodAntiAffinity": AntiAffinityArgs,
    "RemovePodsViolatingPodAffinity": PodAffinityArgs,
    "RemovePodsViolatingPreferredPodAffinity": PreferredPodAffinityArgs,
    "RemovePodsViolatingTopologySpreadConstraint": SpreadArgs,
    "BalanceZones": ZonesArgs,
    "RemoveDuplicates": DuplicatesArgs,
    "LowNodeUtilization": LowUtilizationArgs,
    "HighNodeUtilization": HighUtilizationArgs,
    "Consolidate": ConsolidateArgs,
    "MakeRoom": MakeRoomArgs,
    "UnblockDrains": UnblockDrainsArgs,
    "PodLifeTime": LifeTimeArgs,
    "RemovePodsHavingTooManyRestarts": RestartsArgs,
    "RemoveFailedPods": FailedPodsArgs,
}
