"""The one Policy that every format is read into. It is journalled as it stands here."""

from typing import TypeVar

from roost.domain.events import Tagged
from roost.domain.selectors import Selector
from roost.domain.usage import PrometheusSource, UsageQueries
from roost.domain.value import Value

SYSTEM_CRITICAL_PRIORITY = 2_000_000_000
METRIC_RESOURCE = "MetricResource"
"""The threshold key that stands for the result of a Prometheus query."""


class Scope(Value, frozen=True):
    """The pods that a rule may evict."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    exclude_prefixes: tuple[str, ...] = ()
    selector: Selector = ()
    created_before: int | None = None
    """Clean-up passes over newer pods. No file sets this: a run that must end does."""

    def has_namespace(self, namespace: str) -> bool:
        return (
            (not self.include or namespace in self.include)
            and namespace not in self.exclude
            and not namespace.startswith(self.exclude_prefixes)
        )


class BaseRule(Tagged, frozen=True):
    """One plugin with its arguments. The class has the plugin's name."""

    scope: Scope = Scope()

    @property
    def name(self) -> str:
        return type(self).__name__


_R = TypeVar("_R", bound=BaseRule)


class RemovePodsViolatingNodeAffinity(BaseRule, frozen=True):
    required: bool = False
    preferred: bool = False


class RemovePodsViolatingNodeTaints(BaseRule, frozen=True):
    include_prefer_no_schedule: bool = False
    excluded: tuple[str, ...] = ()
    included: tuple[str, ...] | None = None


class RemovePodsViolatingInterPodAntiAffinity(BaseRule, frozen=True):
    pass


class RemovePodsViolatingPodAffinity(BaseRule, frozen=True):
    pass


class RemovePodsViolatingPreferredPodAffinity(BaseRule, frozen=True):
    pass


class RemovePodsViolatingTopologySpreadConstraint(BaseRule, frozen=True):
    hard: bool = True
    soft: bool = False


class BalanceZones(BaseRule, frozen=True):
    pass


class RemoveDuplicates(BaseRule, frozen=True):
    exclude_owner_kinds: tuple[str, ...] = ()
    evenly: bool = False
    """Until no two nodes differ by more than one. descheduler rests at 2/2/0."""


class LowNodeUtilization(BaseRule, frozen=True):
    thresholds: dict[str, float] = {}
    targets: dict[str, float] = {}
    deviation: bool = False
    number_of_nodes: int = 0
    node_limit: int | None = None
    metrics: bool = False
    """Usage comes from the Kubernetes metrics API."""
    query: str | None = None
    """Usage comes from this Prometheus query."""


class HighNodeUtilization(BaseRule, frozen=True):
    thresholds: dict[str, float] = {}
    number_of_nodes: int = 0
    only_thresholding_resources: bool = False


class Consolidate(BaseRule, frozen=True):
    spare: int = 10
    """The percentage of the remaining nodes' cpu and memory that stays free."""
    node_selector: Selector = ()
    prices: dict[str, float] = {}
    """Cost an hour, by instance type."""


class MakeRoom(BaseRule, frozen=True):
    pass


class UnblockDrains(BaseRule, frozen=True):
    pass


class ConditionFilter(Value, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    min_age_s: int | None = None


class PodLifeTime(BaseRule, frozen=True):
    max_age_s: int | None = None
    states: tuple[str, ...] = ()
    conditions: tuple[ConditionFilter, ...] = ()
    exit_codes: tuple[int, ...] = ()
    include_owner_kinds: tuple[str, ...] = ()
    exclude_owner_kinds: tuple[str, ...] = ()
    init_containers: bool = False
    ephemeral_containers: bool = False


class RemovePodsHavingTooManyRestarts(BaseRule, frozen=True):
    threshold: int = 1
    states: tuple[str, ...] = ()
    init_containers: bool = False


class RemoveFailedPods(BaseRule, frozen=True):
    min_age_s: int = 3600
    reasons: tuple[str, ...] = ()
    exit_codes: tuple[int, ...] = ()
    exclude_owner_kinds: tuple[str, ...] = ()
    init_containers: bool = False


Rule = (
    RemovePodsViolatingNodeAffinity
    | RemovePodsViolatingNodeTaints
    | RemovePodsViolatingInterPodAntiAffinity
    | RemovePodsViolatingPodAffinity
    | RemovePodsViolatingPreferredPodAffinity
    | RemovePodsViolatingTopologySpreadConstraint
    | BalanceZones
    | RemoveDuplicates
    | LowNodeUtilization
    | HighNodeUtilization
    | Consolidate
    | MakeRoom
    | UnblockDrains
    | PodLifeTime
    | RemovePodsHavingTooManyRestarts
    | RemoveFailedPods
)


class Evictor(Value, frozen=True):
    """DefaultEvictor. Each `protect_` field is one of `podProtections`."""

    selector: Selector = ()
    namespace_selector: Selector = ()
    destinations: Selector = ()
    """A good landing is on a node that this selects."""
    priority_threshold: int | None = None
    priority_class: str | None = None
    min_replicas: int = 0
    min_age_s: float | None = None
    honor_prefer_no_eviction: bool = False
    protect_local_storage: bool = True
    protect_daemon_sets: bool = True
    protect_system_critical: bool = True
    protect_failed_bare: bool = True
    protect_claims: bool = False
    protected_storage_classes: tuple[str, ...] = ()
    protect_without_budget: bool = False
    protect_device_claims: bool = False


class Profile(Value, frozen=True):
    name: str
    rules: tuple[Rule, ...] = ()
    evictor: Evictor = Evictor()


class Policy(Value, frozen=True):
    profiles: tuple[Profile, ...] = ()
    node_selector: Selector = ()
    """Strategies see only these nodes, as sources and as destinations."""
    max_total: int | None = None
    max_per_node: int | None = None
    max_per_namespace: int | None = None
    cycle_s: float | None = None
    grace_s: int | None = None
    report_failures: bool = False
    background_evictions: bool = False
    dry_run: bool = False
    """OpenShift's `mode: Predictive`, or `dry-run` in Helm values."""
    prometheus: PrometheusSource | None = None

    def first(self, kind: type[_R]) -> tuple[_R, Profile] | None:
        """For a strategy that looks at the whole cluster, and so counts once."""
        rules = ((rule, profile) for profile in self.profiles for rule in profile.rules)
        return next(((rule, profile) for rule, profile in rules if isinstance(rule, kind)), None)

    def usage_queries(self) -> UsageQueries:
        rules = (rule for profile in self.profiles for rule in profile.rules)
        measuring = [rule for rule in rules if isinstance(rule, LowNodeUtilization)]
        promql = sorted({rule.query for rule in measuring if rule.query})
        return UsageQueries(any(rule.metrics for rule in measuring), self.prometheus, tuple(promql))


DEFAULT_POLICY = Policy(
    profiles=(
        Profile(
            "default",
            (
                RemovePodsViolatingNodeAffinity(required=True, preferred=True),
                RemovePodsViolatingNodeTaints(),
                RemovePodsViolatingInterPodAntiAffinity(),
            ),
        ),
    )
)

RECOMMENDED = "recommended"
RECOMMENDED_POLICY = Policy(
    profiles=(
        Profile(
            RECOMMENDED,
            (
                *DEFAULT_POLICY.profiles[0].rules,
                RemovePodsViolatingPodAffinity(),
                RemovePodsViolatingTopologySpreadConstraint(hard=True, soft=True),
                BalanceZones(),
                RemovePodsViolatingPreferredPodAffinity(),
                RemoveDuplicates(evenly=True),
            ),
        ),
    )
)
"""Every placement strategy that needs no thresholds."""
