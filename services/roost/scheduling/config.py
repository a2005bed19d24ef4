"""What roost keeps of a KubeSchedulerConfiguration. It is journalled as it stands here."""

from enum import StrEnum

from roost.domain.pods import DEFAULT_SCHEDULER, Preference, SpreadConstraint
from roost.domain.quantities import CPU, MEMORY
from roost.domain.selectors import NodeTerm
from roost.domain.value import Value

Weights = tuple[tuple[str, int], ...]

DEFAULT_SCORES: Weights = (
    ("ImageLocality", 1),
    ("InterPodAffinity", 2),
    ("NodeAffinity", 2),
    ("NodeResourcesBalancedAllocation", 1),
    ("NodeResourcesFit", 1),
    ("PodTopologySpread", 2),
    ("TaintToleration", 3),
)


class ScoringStrategy(StrEnum):
    LEAST_ALLOCATED = "LeastAllocated"
    MOST_ALLOCATED = "MostAllocated"
    RATIO = "RequestedToCapacityRatio"


class Profile(Value, frozen=True):
    name: str = DEFAULT_SCHEDULER
    percentage: int = 0
    """`percentageOfNodesToScore`; 0 lets the scheduler choose by the cluster's size."""
    disabled_filters: tuple[str, ...] = ()
    scores: Weights = DEFAULT_SCORES
    unmodelled: tuple[str, ...] = ()
    """What makes this profile's choices unpredictable, such as "the plugin Coscheduling"."""

    strategy: ScoringStrategy = ScoringStrategy.LEAST_ALLOCATED
    scored_resources: Weights = ((CPU, 1), (MEMORY, 1))
    ratio_points: tuple[tuple[int, int], ...] = ()
    """Utilisation and score, both from 0 to 100."""
    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()
    balanced_resources: tuple[str, ...] = (CPU, MEMORY)

    added_required: tuple[NodeTerm, ...] | None = None
    added_preferred: tuple[Preference, ...] = ()
    hard_pod_affinity_weight: int = 1
    ignore_existing_preferences: bool = False
    default_spread: tuple[SpreadConstraint, ...] | None = None
    """None for the system defaults."""
    guessed: bool = False
    """Its makers do not publish its weights."""
    preempts: bool = True


_GKE = Profile(
    "gke.io/optimize-utilization-scheduler", strategy=ScoringStrategy.MOST_ALLOCATED, guessed=True
)


class SchedulerConfig(Value, frozen=True):
    """The default value is the default profile."""

    profiles: tuple[Profile, ...] = (Profile(),)

    def profile(self, scheduler_name: str) -> Profile | None:
        return next((p for p in (*self.profiles, _GKE) if p.name == scheduler_name), None)
