"""A policy in plain words."""

from collections.abc import Iterable, Iterator

from roost.domain.durations import format_duration
from roost.domain.selectors import Selector
from roost.policy import model
from roost.policy.model import Evictor, Policy, Rule, Scope

_ALWAYS_DIFFERENT = (
    "A pod moves only when its replacement is predicted to land somewhere better, so nodeFit "
    "and topologyBalanceNodeFit are always on.",
    "A workload has one move at a time, and waits for rollouts and unready replicas.",
)
_DIFFERENT: dict[type[Rule], str] = {
    model.RemovePodsViolatingNodeTaints: (
        "Cordons, node conditions and autoscalers' taints move no pod unless includedTaints "
        "names them."
    ),
    model.RemovePodsViolatingInterPodAntiAffinity: (
        "Anti-affinity honours namespaceSelector, and counts pods that may not be evicted."
    ),
    model.RemovePodsViolatingTopologySpreadConstraint: (
        "Spread counts every pod that the scheduler counts, protected ones too."
    ),
    model.LowNodeUtilization: (
        "LowNodeUtilization leaves cordoned nodes alone, and its mean is weighted by capacity."
    ),
    model.HighNodeUtilization: (
        "HighNodeUtilization leaves cordoned nodes alone, empties a node wholly or not at all, and "
        "needs --steer or a MostAllocated profile in --scheduler-config."
    ),
}


def describe(policy: Policy) -> Iterator[str]:
    """Lines, indented under their profile."""
    yield from _general(policy)
    for profile in policy.profiles:
        yield ""
        yield f"Profile {profile.name}"
        for rule in profile.rules:
            yield f"  {rule.name}: {_action(rule)}."
            yield from (f"    {line}" for line in (*_details(rule), *_scope(rule.scope)))
        yield "  Never evicts:"
        yield from (f"    {line}" for line in _protected(profile.evictor))
        if profile.evictor.destinations:
            yield f"  Moves pods only to nodes with {_selector(profile.evictor.destinations)}."


def differences(policy: Policy) -> list[str]:
    """What roost does with this policy that descheduler would not."""
    found = dict.fromkeys(_ALWAYS_DIFFERENT)
    for profile in policy.profiles:
        found |= {_DIFFERENT[type(r)]: None for r in profile.rules if type(r) in _DIFFERENT}
        evictor = profile.evictor
        has_threshold = evictor.priority_class or evictor.priority_threshold is not None
        if has_threshold and not evictor.protect_system_critical:
            found["priorityThreshold holds although SystemCriticalPods is disabled."] = None
    return list(found)


def _general(policy: Policy) -> Iterator[str]:
    if not any(profile.rules for profile in policy.profiles):
        yield "No strategy is enabled, so nothing moves."
    never = "Never evicts: mode is Predictive, or the Helm values set dry-run."
    yield never if policy.dry_run else "Evicts only with --apply."
    if policy.node_selector:
        yield f"Looks only at nodes with {_selector(policy.node_selector)}."
    limits = [
        f"{limit} {unit}"
        for limit, unit in (
            (policy.max_total, "in all"),
            (policy.max_per_node, "from one node"),
            (policy.max_per_namespace, "in one namespace"),
        )
        if limit is not None
    ]
    cycle = format_duration(policy.cycle_s) if policy.cycle_s else "--cycle"
    yield f"Evictions in any {cycle}: {'at most ' + ', '.join(limits) if limits else 'no limit'}."
    if policy.grace_s is not None:
        yield f"An evicted pod gets {policy.grace_s}s to stop."
    if policy.report_failures:
        yield "A refused eviction is recorded as an Event."
    if policy.background_evictions:
        yield "Other controllers may finish evictions in the background."
    if policy.prometheus:
        yield f"Prometheus is at {policy.prometheus.url}."


_FIXED_ACTIONS: dict[type[Rule], str] = {
    model.RemovePodsViolatingInterPodAntiAffinity: (
        "parts pods that break a required anti-affinity"
    ),
    model.RemovePodsViolatingPodAffinity: (
        "moves a pod back to the pods that its required affinity names"
    ),
    model.RemovePodsViolatingPreferredPodAffinity: (
        "moves a pod toward the pods it prefers and away from those it avoids"
    ),
    model.BalanceZones: "spreads replicas that declare no spread evenly over zones",
    model.RemoveDuplicates: "spreads replicas that share a node",
    model.MakeRoom: "moves pods so that a Pending pod fits, or a misplaced one gets home",
    model.UnblockDrains: "with --surge, moves the pods whose budget blocks another's drain",
    model.PodLifeTime: "evicts a pod that meets all of these",
}


def _action(rule: Rule) -> str:
    match rule:
        case model.RemovePodsViolatingNodeAffinity():
            kinds = _chosen(required=rule.required, preferred=rule.preferred)
            return f"moves a pod to a node that better meets its {kinds} node affinity"
        case model.RemovePodsViolatingNodeTaints():
            effects = "NoSchedule" + " or PreferNoSchedule" * rule.include_prefer_no_schedule
            return f"moves a pod off a node with a {effects} taint that it does not tolerate"
        case model.RemovePodsViolatingTopologySpreadConstraint():
            kinds = _chosen(DoNotSchedule=rule.hard, ScheduleAnyway=rule.soft)
            return f"evens out {kinds} constraints that exceed maxSkew"
        case model.LowNodeUtilization():
            above, below = ("the mean plus ", "the mean minus ") if rule.deviation else ("", "")
            return (
                f"unloads nodes above {above}{_percentages(rule.targets, 'or')} while others are "
                f"at or below {below}{_percentages(rule.thresholds, 'and')}"
            )
        case model.HighNodeUtilization():
            return f"empties nodes at or below {_percentages(rule.thresholds, 'and')}"
        case model.Consolidate():
            which = f" with {_selector(rule.node_selector)}" if rule.node_selector else ""
            first = "the dearest for their size" if rule.prices else "the smallest"
            return f"frees nodes{which}, {first} first, and keeps {rule.spare}% of the rest free"
        case model.RemovePodsHavingTooManyRestarts():
            return f"evicts a pod after {rule.threshold} restarts"
        case model.RemoveFailedPods():
            return f"removes Failed pods that are {format_duration(rule.min_age_s)} old"
        case _:
            return _FIXED_ACTIONS[type(rule)]


_DETAILS = {
    "excluded": "Ignores the taints {}.",
    "included": "Only for these taints: {}.",
    "max_age_s": "It is older than {}.",
    "states": "Its state is {}.",
    "conditions": "It has the condition {}.",
    "reasons": "Its reason is {}.",
    "exit_codes": "A container exited with {}.",
    "include_owner_kinds": "Its owner is a {}.",
    "exclude_owner_kinds": "Its owner is not a {}.",
    "evenly": "Until no two nodes differ by more than one.",
    "init_containers": "Init containers count too.",
    "ephemeral_containers": "Ephemeral containers count too.",
    "number_of_nodes": "Only while more than {} nodes are underused.",
    "node_limit": "At most {} from one node in a cycle.",
    "metrics": "Usage comes from the metrics API.",
    "query": "Usage comes from the query {}",
    "only_thresholding_resources": "Only pods that request one of these resources.",
}


def _details(rule: Rule) -> Iterator[str]:
    """A line for each argument that is set."""
    defaults = type(rule)()
    for field, sentence in _DETAILS.items():
        value = getattr(rule, field, None)
        if value == getattr(defaults, field, None):
            continue
        if isinstance(value, tuple):
            value = " or ".join(map(_item, value)) or "none"
        elif field == "max_age_s" and isinstance(value, int):
            value = format_duration(value)
        yield sentence.format(value)


def _item(value: object) -> str:
    if not isinstance(value, model.ConditionFilter):
        return str(value)
    since = "" if value.min_age_s is None else f"for {format_duration(value.min_age_s)}"
    return " ".join(filter(None, (value.type, value.status, value.reason, since)))


def _scope(scope: Scope) -> Iterator[str]:
    if scope.include:
        yield f"Only in {', '.join(scope.include)}."
    if excluded := [*scope.exclude, *(f"{prefix}*" for prefix in scope.exclude_prefixes)]:
        yield f"Not in {', '.join(excluded)}."
    if scope.selector:
        yield f"Only pods with {_selector(scope.selector)}."


def _protected(evictor: Evictor) -> Iterable[str]:
    classes = " or ".join(evictor.protected_storage_classes)
    threshold = evictor.priority_class or evictor.priority_threshold
    protections = {
        "pods with emptyDir or hostPath volumes": evictor.protect_local_storage,
        "DaemonSet pods": evictor.protect_daemon_sets,
        "system-critical pods": evictor.protect_system_critical,
        "pods without a controller"
        + ("" if evictor.protect_failed_bare else ", unless they have failed"): True,
        "pods with a volume claim" + (f" of class {classes}" if classes else ""): (
            evictor.protect_claims
        ),
        "pods without a PodDisruptionBudget": evictor.protect_without_budget,
        "pods with resource claims": evictor.protect_device_claims,
        "pods annotated prefer-no-eviction": evictor.honor_prefer_no_eviction,
        f"pods with a priority of {threshold} or more": threshold is not None,
        f"pods of a controller with fewer than {evictor.min_replicas}": evictor.min_replicas > 1,
        f"pods younger than {format_duration(evictor.min_age_s or 0)}": evictor.min_age_s,
        f"pods that do not match {_selector(evictor.selector)}": evictor.selector,
        f"pods whose namespace does not match {_selector(evictor.namespace_selector)}": (
            evictor.namespace_selector
        ),
    }
    return (words for words, applies in protections.items() if applies)


def _chosen(**options: bool) -> str:
    return " and ".join(name for name, chosen in options.items() if chosen)


def _percentages(percentages: dict[str, float], word: str) -> str:
    return f" {word} ".join(f"{value:g}% {name}" for name, value in percentages.items())


def _selector(selector: Selector) -> str:
    return " and ".join(map(str, selector))
