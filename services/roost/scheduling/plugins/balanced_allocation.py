"""Prefers the nodes whose resources the pod leaves about equally used."""

import numpy as np

from roost.domain.quantities import Resources
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.attempt import MAX_SCORE, Attempt
from roost.scheduling.nodes import NodeTable
from roost.scheduling.plugins.node_resources_fit import is_scored


def score(attempt: Attempt, scored: Mask) -> Ints | None:
    shape, version = attempt.shape, attempt.cluster.version
    resources = [r for r in attempt.profile.balanced_resources if is_scored(r, shape)]
    if version >= (1, 33) and not any(shape.requests.get(r) for r in resources):
        return None
    after = _balance(attempt.nodes, resources, shape.requests)
    if version < (1, 36):
        return after
    half = MAX_SCORE // 2
    return half + (half + after - _balance(attempt.nodes, resources, {})) // 2


def _balance(nodes: NodeTable, resources: list[str], added: Resources) -> Ints:
    """The float operations are in the scheduler's order, so that truncation agrees."""
    if len(resources) < 2:
        return nodes.zeros() + MAX_SCORE
    present = [nodes.allocatable(r) > 0 for r in resources]
    fractions = [
        np.minimum((nodes.requested(r) + added.get(r, 0)) / np.maximum(nodes.allocatable(r), 1), 1)
        for r in resources
    ]
    if len(resources) == 2:
        deviation = np.abs((fractions[0] - fractions[1]) / 2) * (present[0] & present[1])
    else:
        has, used = np.array(present), np.array(fractions)
        count = np.maximum(has.sum(axis=0), 1)
        mean = sum(used * has) / count
        spread = used.max(axis=0, where=has, initial=0) - used.min(axis=0, where=has, initial=1)
        deviation = np.where(count == 2, spread / 2, np.sqrt(sum((used - mean) ** 2 * has) / count))
    balance: Ints = ((1 - deviation) * MAX_SCORE).astype(np.int64)
    return balance
