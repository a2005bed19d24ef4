"""Objects that set rules for pods: namespaces, budgets, Services, quotas and priorities."""

from fractions import Fraction
from typing import Any

import msgspec
from msgspec import field

from roost.domain.facts import (
    KubeDescheduler,
    Namespace,
    PodDisruptionBudget,
    PriorityClass,
    ResourceQuota,
    Service,
)
from roost.domain.quantities import CPU, to_amount
from roost.domain.selectors import Requirement, equality_selector
from roost.kube.decode.meta import (
    Count,
    Int32,
    LabelSelector,
    Manifest,
    Part,
    Quantities,
    exact,
    selector,
)

_CPU_QUOTAS = (CPU, "requests.cpu", "limits.cpu")


def namespace(manifest: Manifest) -> Namespace:
    meta = manifest.metadata
    labels = meta.labels | {"kubernetes.io/metadata.name": meta.name}
    return Namespace(meta.name, labels, meta.kept_annotations, meta.deleting)


class BudgetSpec(Part, frozen=True):
    selector: LabelSelector | None = None
    min_available: Int32 | str | None = None
    max_unavailable: Int32 | str | None = None
    unhealthy_pod_eviction_policy: str = ""


class BudgetStatus(Part, frozen=True):
    observed_generation: Count = 0
    disruptions_allowed: Int32 = 0
    current_healthy: Int32 = 0
    desired_healthy: Int32 = 0
    expected_pods: Int32 = 0


class BudgetManifest(Manifest, frozen=True):
    spec: BudgetSpec
    status: BudgetStatus = BudgetStatus()


def budget(manifest: BudgetManifest) -> PodDisruptionBudget:
    meta, status = manifest.metadata, manifest.status
    current = status.observed_generation >= meta.generation
    return PodDisruptionBudget(
        meta.home,
        meta.name,
        selector=selector(manifest.spec.selector),
        allowed=max(status.disruptions_allowed, 0) if current else 0,
        healthy=status.current_healthy,
        desired_healthy=status.desired_healthy,
        always_allow_unhealthy=manifest.spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
        min_available=manifest.spec.min_available,
        max_unavailable=manifest.spec.max_unavailable,
        expected=status.expected_pods if current else 0,
    )


class ServiceSpec(Part, frozen=True):
    selector: dict[str, str] = {}


class ServiceManifest(Manifest, frozen=True):
    spec: ServiceSpec = field(default_factory=ServiceSpec)


def service(manifest: ServiceManifest) -> Service:
    meta = manifest.metadata
    return Service(meta.home, meta.name, equality_selector(manifest.spec.selector) or None)


class Scope(Part, frozen=True):
    scope_name: str
    operator: str
    values: tuple[str, ...] = ()


class ScopeSelector(Part, frozen=True):
    match_expressions: tuple[Scope, ...] = ()


class QuotaSpec(Part, frozen=True):
    hard: Quantities = {}
    scopes: tuple[str, ...] = ()
    scope_selector: ScopeSelector = ScopeSelector()


class QuotaStatus(Part, frozen=True):
    hard: Quantities = {}
    used: Quantities = {}


class QuotaManifest(Manifest, frozen=True):
    spec: QuotaSpec = field(default_factory=QuotaSpec)
    status: QuotaStatus = field(default_factory=QuotaStatus)


def quota(manifest: QuotaManifest) -> ResourceQuota:
    spec, used = manifest.spec, exact(manifest.status.used)
    room = {
        name: to_amount(CPU if name in _CPU_QUOTAS else name, hard - used.get(name, Fraction()))
        for name, hard in exact(manifest.status.hard or spec.hard).items()
    }
    scopes = [Requirement(scope, "Exists") for scope in spec.scopes] + [
        Requirement(scope.scope_name, scope.operator, scope.values)
        for scope in spec.scope_selector.match_expressions
    ]
    return ResourceQuota(manifest.metadata.home, manifest.metadata.name, room, tuple(scopes))


class PriorityClassManifest(Manifest, frozen=True):
    value: Int32 = 0


def priority_class(manifest: PriorityClassManifest) -> PriorityClass:
    return PriorityClass(manifest.metadata.name, manifest.value)


class DeschedulerSpec(Part, frozen=True):
    """Leaves out the operator's own free-form settings, which may hold anything."""

    management_state: Any = None
    mode: Any = None
    profiles: Any = None
    profile_customizations: Any = None
    eviction_limits: Any = None
    descheduling_interval_seconds: Any = None


class DeschedulerManifest(Manifest, frozen=True):
    spec: DeschedulerSpec = DeschedulerSpec()


def descheduler(manifest: DeschedulerManifest) -> KubeDescheduler:
    spec = msgspec.json.encode(manifest.spec, order="deterministic").decode()
    return KubeDescheduler(manifest.metadata.home, manifest.metadata.name, spec)
