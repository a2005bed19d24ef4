"""OpenShift's KubeDescheduler resource, expanded as its operator expands it."""

from typing import Any, Literal

from roost.domain.durations import parse_duration
from roost.domain.errors import InputError
from roost.domain.openshift import RESOURCE_NAME
from roost.domain.usage import PrometheusSource
from roost.policy import model
from roost.policy.evictor_args import check_priority
from roost.policy.model import Evictor, Policy, Profile, Rule, Scope
from roost.policy.schema import (
    Count,
    FieldError,
    Int32,
    Name,
    Positive,
    Section,
    at,
    check_namespaces,
    read_section,
    refuse_both,
    refuse_repeats,
    unknown,
)

API_VERSION = "operator.openshift.io/v1"
_PROTECTED = Scope(
    exclude=("kube-system", "hypershift", "openshift"), exclude_prefixes=("openshift-",)
)
_PROMETHEUS = PrometheusSource("https://prometheus-k8s.openshift-monitoring.svc:9091")
_NEEDS_FORK = "needs OpenShift's fork of descheduler and its KubeVirt plugin; remove it"

_LOW_THRESHOLDS = {"Low": (10, 30), "": (20, 50), "Medium": (20, 50), "High": (40, 70)}
_HIGH_THRESHOLDS = {"Minimal": 10, "": 20, "Modest": 20, "Moderate": 30}
_CPU_PRESSURE = "rate(node_pressure_cpu_waiting_seconds_total[1m])"
_CPU_BUSY = '1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle"}[1m]))'
_QUERIES = {
    "PrometheusCPUUsage": "instance:node_cpu:rate:sum",
    "PrometheusCPUPSIPressure": _CPU_PRESSURE,
    "PrometheusCPUPSIPressureByUtilization": (
        f"avg by (instance) ({_CPU_PRESSURE}) * (({_CPU_BUSY}) > bool 0.7)"
    ),
    "PrometheusMemoryPSIPressure": "rate(node_pressure_memory_waiting_seconds_total[1m])",
    "PrometheusIOPSIPressure": "rate(node_pressure_io_waiting_seconds_total[1m])",
    "PrometheusCPUCombined": "descheduler:combined_utilization_and_pressure:avg1m",
    "PrometheusCPUMemoryCombinedProfile": (
        "descheduler:node:linear_amplified_ideal_point_positive_distance:k3:avg1m"
    ),
}
_LONG_LIFECYCLE = ("LongLifecycle", "DevPreviewLongLifecycle")
_CONFLICTS = (
    ("LifecycleAndUtilization", "LongLifecycle", "CompactAndScale"),
    ("LifecycleAndUtilization", "DevPreviewLongLifecycle", "CompactAndScale"),
    ("TopologyAndDuplicates", "SoftTopologyAndDuplicates"),
    ("TopologyAndDuplicates", "CompactAndScale"),
)

ProfileName = Literal[
    "AffinityAndTaints", "TopologyAndDuplicates", "SoftTopologyAndDuplicates",
    "LifecycleAndUtilization", "LongLifecycle", "DevPreviewLongLifecycle", "CompactAndScale",
    "EvictPodsWithPVC", "EvictPodsWithLocalStorage",
    "KubeVirtRelieveAndMigrate", "DevKubeVirtRelieveAndMigrate",
]  # fmt: skip
LogLevel = Literal["", "Normal", "Debug", "Trace", "TraceAll"]


class Namespaces(Section, frozen=True):
    included: tuple[Name, ...] = ()
    excluded: tuple[Name, ...] = ()


class Customizations(Section, frozen=True):
    namespaces: Namespaces = Namespaces()
    pod_lifetime: str = "24h"
    threshold_priority: Int32 | None = None
    threshold_priority_class_name: str = ""
    dev_low_node_utilization_thresholds: Literal["", "Low", "Medium", "High"] = ""
    dev_high_node_utilization_thresholds: Literal["", "Minimal", "Modest", "Moderate"] = ""
    dev_actual_utilization_profile: str = ""
    dev_enable_evictions_in_background: bool = False
    dev_enable_soft_tainter: bool = False
    dev_deviation_thresholds: str = ""
    dev_migration_cooldown: str = ""
    dev_max_migration_cooldown: str = ""
    dev_migration_history_window: str = ""


class Limits(Section, frozen=True):
    total: Count | None = None
    node: Count | None = None


class Spec(Section, frozen=True):
    profiles: tuple[ProfileName, ...] = ()
    mode: Literal["", "Automatic", "Predictive"] = ""
    descheduling_interval_seconds: Positive | None = None
    eviction_limits: Limits = Limits()
    profile_customizations: Customizations = Customizations()
    log_level: LogLevel = ""
    operator_log_level: LogLevel = ""
    management_state: Literal["", "Managed", "Unmanaged", "Force", "Removed"] = ""
    observed_config: Any = None
    unsupported_config_overrides: Any = None


class Document(Section, frozen=True):
    api_version: str
    kind: str
    metadata: dict[str, Any] = {}
    spec: Any = None
    status: Any = None


def read_kube_descheduler(manifest: dict[str, Any], notes: list[str]) -> Policy:
    document = read_section(manifest, Document)
    if document.api_version != API_VERSION:
        raise FieldError("apiVersion", unknown("version", document.api_version, [API_VERSION]))
    if document.metadata.get("name", RESOURCE_NAME) != RESOURCE_NAME:
        raise FieldError("metadata.name", f"OpenShift reads only the one named {RESOURCE_NAME}")
    policy = read_spec(document.spec)
    notes.extend(_differences(policy))
    return policy


def read_spec(document: object) -> Policy:
    with at("spec"):
        spec = read_section(document, Spec)
        _check_profiles(spec.profiles)
        custom = spec.profile_customizations
        with at("profileCustomizations"):
            _refuse_kubevirt_settings(custom)
            rules, evictor = _rules_by_profile(spec), _evictor(spec)
    if all(name in spec.profiles for name in _LONG_LIFECYCLE):
        del rules["DevPreviewLongLifecycle"]
    profiles = tuple(Profile(name, rules[name], evictor) for name in spec.profiles if name in rules)
    queried = any(getattr(rule, "query", None) for each in profiles for rule in each.rules)
    return Policy(
        profiles=profiles,
        max_total=spec.eviction_limits.total,
        max_per_node=spec.eviction_limits.node,
        cycle_s=spec.descheduling_interval_seconds,
        background_evictions=custom.dev_enable_evictions_in_background,
        dry_run=spec.mode == "Predictive",
        prometheus=_PROMETHEUS if queried else None,
    )


def _differences(policy: Policy) -> list[str]:
    notes = []
    if not policy.dry_run:
        notes.append("Unless mode is Predictive, --apply decides whether pods are evicted.")
    if any(profile.name == "AffinityAndTaints" for profile in policy.profiles):
        notes.append("AffinityAndTaints covers preferred node affinity too.")
    if any(rule.scope.include for profile in policy.profiles for rule in profile.rules):
        notes.append("namespaces.included also confines the utilization strategies.")
    return notes


def _check_profiles(names: tuple[str, ...]) -> None:
    if not names:
        raise FieldError("profiles", "needs at least one, such as AffinityAndTaints")
    refuse_repeats("profiles", names)
    for name in names:
        if "KubeVirt" in name:
            raise FieldError("profiles", f"{name} {_NEEDS_FORK}")
    for rivals in _CONFLICTS:
        if len(listed := [name for name in names if name in rivals]) > 1:
            raise FieldError("profiles", f"{' and '.join(listed)} conflict; keep one")


def _refuse_kubevirt_settings(custom: Customizations) -> None:
    for name, value in (
        ("devDeviationThresholds", custom.dev_deviation_thresholds),
        ("devMigrationCooldown", custom.dev_migration_cooldown),
        ("devMaxMigrationCooldown", custom.dev_max_migration_cooldown),
        ("devMigrationHistoryWindow", custom.dev_migration_history_window),
    ):
        if value:
            raise FieldError(name, _NEEDS_FORK)


def _evictor(spec: Spec) -> Evictor:
    custom = spec.profile_customizations
    refuse_both(
        thresholdPriority=custom.threshold_priority is not None,
        thresholdPriorityClassName=custom.threshold_priority_class_name,
    )
    with at("thresholdPriority"):
        check_priority(custom.threshold_priority)
    return Evictor(
        priority_threshold=custom.threshold_priority,
        priority_class=custom.threshold_priority_class_name or None,
        protect_local_storage="EvictPodsWithLocalStorage" not in spec.profiles,
        protect_claims="EvictPodsWithPVC" not in spec.profiles,
    )


def _scope(namespaces: Namespaces) -> Scope:
    check_namespaces("namespaces", namespaces.included + namespaces.excluded)
    with at("namespaces"):
        refuse_both(included=namespaces.included, excluded=namespaces.excluded)
        for name in namespaces.included:
            if not _PROTECTED.has_namespace(name):
                raise InputError(f"{name[:80]!r} is protected and cannot be included; remove it")
    if namespaces.included:
        return Scope(include=namespaces.included)
    return Scope((), _PROTECTED.exclude + namespaces.excluded, _PROTECTED.exclude_prefixes)


def _rules_by_profile(spec: Spec) -> dict[str, tuple[Rule, ...]]:
    custom = spec.profile_customizations
    scope = _scope(custom.namespaces)
    with at("podLifetime"):
        lifetime = model.PodLifeTime(scope, int(parse_duration(custom.pod_lifetime)))
    long_lifecycle = (
        model.RemovePodsHavingTooManyRestarts(scope, threshold=100, init_containers=True),
        _low_utilization(spec, scope),
    )
    spread = model.RemovePodsViolatingTopologySpreadConstraint
    quiet = _HIGH_THRESHOLDS[custom.dev_high_node_utilization_thresholds]
    return {
        "AffinityAndTaints": (
            model.RemovePodsViolatingInterPodAntiAffinity(scope),
            model.RemovePodsViolatingNodeTaints(scope),
            model.RemovePodsViolatingNodeAffinity(scope, required=True, preferred=True),
        ),
        "TopologyAndDuplicates": (spread(scope), model.RemoveDuplicates(scope)),
        "SoftTopologyAndDuplicates": (spread(scope, soft=True), model.RemoveDuplicates(scope)),
        "LifecycleAndUtilization": (lifetime, *long_lifecycle),
        **dict.fromkeys(_LONG_LIFECYCLE, long_lifecycle),
        "CompactAndScale": (model.HighNodeUtilization(scope, _percentages(quiet)),),
    }


def _percentages(percent: int, query: str | None = None) -> dict[str, float]:
    resources = (model.METRIC_RESOURCE,) if query else ("cpu", "memory", "pods")
    return dict.fromkeys(resources, float(percent))


def _low_utilization(spec: Spec, scope: Scope) -> Rule:
    custom = spec.profile_customizations
    low, high = _LOW_THRESHOLDS[custom.dev_low_node_utilization_thresholds]
    query = _query(custom.dev_actual_utilization_profile)
    return model.LowNodeUtilization(
        scope,
        thresholds=_percentages(low, query),
        targets=_percentages(high, query),
        node_limit=spec.eviction_limits.node,
        query=query,
    )


def _query(profile: str) -> str | None:
    if not profile or profile in _QUERIES:
        return _QUERIES.get(profile)
    if profile.startswith("query:") and (query := profile.removeprefix("query:").strip()):
        return query
    choices = [*_QUERIES, "query:<PromQL>"]
    raise FieldError("devActualUtilizationProfile", unknown("value", profile, choices))
