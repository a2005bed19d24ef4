"""The `pluginConfig` arguments of the scheduler plugins that roost models."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from roost.domain.errors import InputError
from roost.domain.pods import Preference, SpreadConstraint
from roost.domain.selectors import NodeTerm, Requirement, Selector
from roost.policy.schema import FieldError, Name, Section, read_section
from roost.scheduling.config import Profile, ScoringStrategy

Percent = Annotated[int, Meta(ge=0, le=100)]
_AtLeastOne = Annotated[int, Meta(ge=1, lt=2**31)]
_InclusionPolicy = Literal["Honor", "Ignore"]


class _Args(Section, frozen=True, kw_only=True):
    api_version: str = ""
    kind: str = ""

    def applied_to(self, profile: Profile) -> Profile:
        raise NotImplementedError


class _Resource(Section, frozen=True):
    name: Name
    weight: Percent = 0


class _Point(Section, frozen=True):
    utilization: Percent = 0
    score: Annotated[int, Meta(ge=0, le=10)] = 0


class _Ratio(Section, frozen=True):
    shape: tuple[_Point, ...] = ()


class _Strategy(Section, frozen=True):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"] = "LeastAllocated"
    resources: tuple[_Resource, ...] = ()
    requested_to_capacity_ratio: _Ratio = _Ratio()


class _FitArgs(_Args, frozen=True):
    scoring_strategy: _Strategy = _Strategy()
    ignored_resources: tuple[Name, ...] = ()
    ignored_resource_groups: tuple[Name, ...] = ()

    def applied_to(self, profile: Profile) -> Profile:
        scoring = self.scoring_strategy
        points = tuple(
            (point.utilization, point.score * 10)
            for point in scoring.requested_to_capacity_ratio.shape
        )
        rising = points and all(a[0] < b[0] for a, b in pairwise(points))
        if scoring.type == ScoringStrategy.RATIO.value and not rising:
            raise FieldError(
                "scoringStrategy.requestedToCapacityRatio.shape",
                "needs at least one point, in rising order of utilization",
            )
        resources = tuple((each.name, each.weight or 1) for each in scoring.resources)
        return replace(
            profile,
            strategy=ScoringStrategy(scoring.type),
            scored_resources=resources or profile.scored_resources,
            ratio_points=points,
            ignored_resources=self.ignored_resources,
            ignored_resource_groups=self.ignored_resource_groups,
        )


class _BalancedArgs(_Args, frozen=True):
    resources: tuple[_Resource, ...] = ()

    def applied_to(self, profile: Profile) -> Profile:
        names = tuple(resource.name for resource in self.resources)
        return replace(profile, balanced_resources=names or profile.balanced_resources)


class _Expression(Section, frozen=True):
    key: Name
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()


def _selector(expressions: tuple[_Expression, ...]) -> Selector:
    return tuple(Requirement(each.key, each.operator, each.values) for each in expressions)


class _Term(Section, frozen=True):
    match_expressions: tuple[_Expression, ...] = ()
    match_fields: tuple[_Expression, ...] = ()

    def read(self) -> NodeTerm:
        return NodeTerm(_selector(self.match_expressions), _selector(self.match_fields))


class _Required(Section, frozen=True):
    node_selector_terms: tuple[_Term, ...] = ()


class _Preferred(Section, frozen=True):
    weight: Percent = 0
    preference: _Term = _Term()


class _Affinity(Section, frozen=True):
    required: _Required | None = field(
        default=None, name="requiredDuringSchedulingIgnoredDuringExecution"
    )
    preferred: tuple[_Preferred, ...] = field(
        default=(), name="preferredDuringSchedulingIgnoredDuringExecution"
    )


class _NodeAffinityArgs(_Args, frozen=True):
    added_affinity: _Affinity = _Affinity()

    def applied_to(self, profile: Profile) -> Profile:
        required, preferred = self.added_affinity.required, self.added_affinity.preferred
        return replace(
            profile,
            added_required=required and tuple(t.read() for t in required.node_selector_terms),
            added_preferred=tuple(Preference(p.weight, p.preference.read()) for p in preferred),
        )


class _PodAffinityArgs(_Args, frozen=True):
    hard_pod_affinity_weight: Percent = 1
    ignore_preferred_terms_of_existing_pods: bool = False

    def applied_to(self, profile: Profile) -> Profile:
        return replace(
            profile,
            hard_pod_affinity_weight=self.hard_pod_affinity_weight,
            ignore_existing_preferences=self.ignore_preferred_terms_of_existing_pods,
        )


class _Constraint(Section, frozen=True):
    topology_key: Name
    max_skew: _AtLeastOne
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    min_domains: _AtLeastOne = 1
    node_affinity_policy: _InclusionPolicy = "Honor"
    node_taints_policy: _InclusionPolicy = "Ignore"
    match_label_keys: tuple[str, ...] = ()
    """Accepted, and then overwritten by the scheduler's default selector."""

    def read(self) -> SpreadConstraint:
        return SpreadConstraint(
            self.topology_key,
            self.max_skew,
            hard=self.when_unsatisfiable == "DoNotSchedule",
            min_domains=self.min_domains,
            honor_affinity=self.node_affinity_policy == "Honor",
            honor_taints=self.node_taints_policy == "Honor",
        )


class _SpreadArgs(_Args, frozen=True):
    defaulting_type: Literal["System", "List"] = "System"
    default_constraints: tuple[_Constraint, ...] = ()

    def applied_to(self, profile: Profile) -> Profile:
        if self.defaulting_type == "List":
            constraints = tuple(each.read() for each in self.default_constraints)
            return replace(profile, default_spread=constraints)
        if self.default_constraints:
            raise InputError("defaultConstraints need defaultingType: List; add it")
        return profile


_ARGS: dict[str, type[_Args]] = {
    "InterPodAffinity": _PodAffinityArgs,
    "NodeAffinity": _NodeAffinityArgs,
    "NodeResourcesBalancedAllocation": _BalancedArgs,
    "NodeResourcesFit": _FitArgs,
    "PodTopologySpread": _SpreadArgs,
}


def with_args(profile: Profile, plugin: str, args: Mapping[str, Any]) -> Profile:
    """Other plugins' arguments do not change where a predictable pod lands."""
    return read_section(args, _ARGS[plugin]).applied_to(profile) if plugin in _ARGS else profile
