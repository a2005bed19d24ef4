"""The strategies that each rule of a policy stands for."""

from collections.abc import Iterator

from roost.planning.strategies.base import Context, Strategy
from roost.planning.strategies.node_affinity import PreferredNodeAffinity, RequiredNodeAffinity
from roost.planning.strategies.taints import NodeTaints
from roost.policy import model


def strategies_for(rule: model.Rule, context: Context) -> Iterator[Strategy]:
    match rule:
        case model.RemovePodsViolatingNodeAffinity():
            if rule.required:
                yield RequiredNodeAffinity(rule, context)
            if rule.preferred:
                yield PreferredNodeAffinity(rule, context)
        case model.RemovePodsViolatingNodeTaints():
            yield NodeTaints(rule, context)
