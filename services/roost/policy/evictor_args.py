"""The arguments of descheduler's DefaultEvictor."""

from typing import Literal

import msgspec

from roost.domain.durations import parse_duration
from roost.domain.errors import InputError
from roost.policy.label_selectors import LabelSelector, parse_selector
from roost.policy.model import SYSTEM_CRITICAL_PRIORITY, Evictor
from roost.policy.schema import Count, Int32, Name, Section, at, refuse_both, refuse_repeats

OnByDefault = Literal[
    "PodsWithLocalStorage", "DaemonSetPods", "SystemCriticalPods", "FailedBarePods"
]
OffByDefault = Literal["PodsWithPVC", "PodsWithoutPDB", "PodsWithResourceClaims"]


class Args(Section, frozen=True):
    """descheduler lets every plugin's arguments name their own type."""

    api_version: str = ""
    kind: str = ""


class StorageClassName(Section, frozen=True):
    name: Name


class ClaimProtection(Section, frozen=True):
    protected_storage_classes: tuple[StorageClassName, ...] = ()


class ProtectionConfig(Section, frozen=True):
    claims: ClaimProtection = msgspec.field(default=ClaimProtection(), name="PodsWithPVC")


class Protections(Section, frozen=True):
    default_disabled: tuple[OnByDefault, ...] = ()
    extra_enabled: tuple[OffByDefault, ...] = ()
    config: ProtectionConfig = ProtectionConfig()


class PriorityThreshold(Section, frozen=True):
    value: Int32 | None = None
    name: str = ""


def check_priority(value: int | None) -> None:
    if value is not None and value > SYSTEM_CRITICAL_PRIORITY:
        raise InputError(f"is above {SYSTEM_CRITICAL_PRIORITY}, the highest allowed; lower it")


class DefaultEvictorArgs(Args, frozen=True):
    label_selector: LabelSelector = msgspec.field(default_factory=LabelSelector)
    namespace_label_selector: LabelSelector = msgspec.field(default_factory=LabelSelector)
    node_selector: str = ""
    node_fit: bool = False
    priority_threshold: PriorityThreshold = PriorityThreshold()
    min_replicas: Count = 0
    min_pod_age: str | None = None
    no_eviction_policy: Literal["", "Preferred", "Mandatory"] = ""
    pod_protections: Protections = Protections()
    evict_local_storage_pods: bool = False
    evict_daemon_set_pods: bool = False
    evict_system_critical_pods: bool = False
    evict_failed_bare_pods: bool = False
    ignore_pvc_pods: bool = False
    ignore_without_budget: bool = msgspec.field(default=False, name="ignorePodsWithoutPDB")

    def evictor(self) -> Evictor:
        threshold, flipped = self.priority_threshold, self._flipped_protections()
        with at("priorityThreshold"):
            refuse_both(value=threshold.value is not None, name=threshold.name)
            check_priority(threshold.value)
        with at("nodeSelector"):
            destinations = parse_selector(self.node_selector)
        with at("minPodAge"):
            min_age_s = None if self.min_pod_age is None else parse_duration(self.min_pod_age)
        classes = self.pod_protections.config.claims.protected_storage_classes
        return Evictor(
            selector=self.label_selector.read("labelSelector"),
            namespace_selector=self.namespace_label_selector.read("namespaceLabelSelector"),
            destinations=destinations,
            priority_threshold=threshold.value,
            priority_class=threshold.name or None,
            min_replicas=self.min_replicas,
            min_age_s=min_age_s,
            honor_prefer_no_eviction=self.no_eviction_policy == "Mandatory",
            protect_local_storage="PodsWithLocalStorage" not in flipped,
            protect_daemon_sets="DaemonSetPods" not in flipped,
            protect_system_critical="SystemCriticalPods" not in flipped,
            protect_failed_bare="FailedBarePods" not in flipped,
            protect_claims="PodsWithPVC" in flipped,
            protected_storage_classes=tuple(each.name for each in classes),
            protect_without_budget="PodsWithoutPDB" in flipped,
            protect_device_claims="PodsWithResourceClaims" in flipped,
        )

    def _flipped_protections(self) -> tuple[str, ...]:
        listed = self.pod_protections.default_disabled + self.pod_protections.extra_enabled
        refuse_repeats("podProtections", listed)
        deprecated = {
            "PodsWithLocalStorage": self.evict_local_storage_pods,
            "DaemonSetPods": self.evict_daemon_set_pods,
            "SystemCriticalPods": self.evict_system_critical_pods,
            "FailedBarePods": self.evict_failed_bare_pods,
            "PodsWithPVC": self.ignore_pvc_pods,
            "PodsWithoutPDB": self.ignore_without_budget,
        }
        flagged = tuple(name for name, flag in deprecated.items() if flag)
        if listed and flagged:
            raise InputError(
                "podProtections cannot stand beside the deprecated evict* and ignore* flags; "
                f"drop the flag and list {flagged[0]} under podProtections"
            )
        return listed or flagged
