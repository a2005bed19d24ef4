"""The strategies that each rule of a policy stands for."""

from collections.abc import Callable, Iterator
from typing import Any

from roost.planning.strategies.anti_affinity import RequiredAntiAffinity
from roost.planning.strategies.base import Context, Strategy
from roost.planning.strategies.duplicates import Duplicates
from roost.planning.strategies.failed_pods import FailedPods
from roost.planning.strategies.high_utilization import HighUtilization
from roost.planning.strategies.lifetime import Lifetime
from roost.planning.strategies.low_utilization import LowUtilization
from roost.planning.strategies.node_affinity import PreferredNodeAffinity, RequiredNodeAffinity
from roost.planning.strategies.pod_affinity import RequiredPodAffinity
from roost.planning.strategies.preferred_pod_affinity import PreferredPodAffinity
from roost.planning.strategies.restarts import Restarts
from roost.planning.strategies.spread import TopologySpread
from roost.planning.strategies.taints import NodeTaints
from roost.planning.strategies.unblock_drains import UnblockDrains
from roost.planning.strategies.zones import BalanceZones
from roost.policy import model

_ONE_STRATEGY: dict[type[model.Rule], Callable[[Any, Context], Strategy]] = {
    model.RemovePodsViolatingNodeTaints: NodeTaints,
    model.RemovePodsViolatingInterPodAntiAffinity: RequiredAntiAffinity,
    model.RemovePodsViolatingPodAffinity: RequiredPodAffinity,
    model.RemovePodsViolatingPreferredPodAffinity: PreferredPodAffinity,
    model.BalanceZones: BalanceZones,
    model.RemoveDuplicates: Duplicates,
    model.LowNodeUtilization: LowUtilization,
    model.HighNodeUtilization: HighUtilization,
    model.UnblockDrains: UnblockDrains,
    model.PodLifeTime: Lifetime,
    model.RemovePodsHavingTooManyRestarts: Restarts,
    model.RemoveFailedPods: FailedPods,
}


def strategies_for(rule: model.Rule, context: Context) -> Iterator[Strategy]:
    match rule:
        case model.RemovePodsViolatingNodeAffinity():
            if rule.required:
                yield RequiredNodeAffinity(rule, context)
            if rule.preferred:
                yield PreferredNodeAffinity(rule, context)
        case model.RemovePodsViolatingTopologySpreadConstraint():
            if rule.hard:
                yield TopologySpread(rule, context, hard=True)
            if rule.soft:
                yield TopologySpread(rule, context, hard=False)
        case model.Consolidate() | model.MakeRoom():
            pass  # They have searches of their own, in `clearing`.
        case _:
            yield _ONE_STRATEGY[type(rule)](rule, context)
