"""A node needs room for the pod's requests, and is scored by how full the pod leaves it."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from roost.domain.pods import PodShape
from roost.domain.quantities import CPU, MEMORY, PODS
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.attempt import MAX_SCORE, Attempt, Check
from roost.scheduling.config import Profile, ScoringStrategy


def checks(attempt: Attempt) -> Iterator[Check]:
    nodes = attempt.nodes
    pods = attempt.plus_nominees(nodes.requested(PODS), lambda _: 1)
    yield Check(pods < nodes.allocatable(PODS), "Too many pods")
    for resource, amount in sorted(attempt.shape.requests.items()):
        if amount > 0 and not is_ignored(attempt.profile, resource):
            used = attempt.plus_nominees(nodes.requested(resource), partial(_request, resource))
            yield Check(nodes.allocatable(resource) - used >= amount, f"Insufficient {resource}")


def score(attempt: Attempt, scored: Mask) -> Ints:
    profile, nodes = attempt.profile, attempt.nodes
    total, weights = nodes.zeros(), nodes.zeros()
    for resource, weight in profile.scored_resources:
        if not is_scored(resource, attempt.shape):
            continue
        allocatable = nodes.allocatable(resource)
        points = _points(profile, np.minimum(_used(attempt, resource), allocatable), allocatable)
        counts = allocatable > 0
        if profile.strategy is ScoringStrategy.RATIO:
            counts &= points > 0
        counted_weight = weight * counts
        total += points * counted_weight
        weights += counted_weight
    weights = np.maximum(weights, 1)
    if profile.strategy is ScoringStrategy.RATIO:
        return (2 * total + weights) // (2 * weights)
    return total // weights


def is_scored(resource: str, shape: PodShape) -> bool:
    """Any other resource counts only for a pod that requests it."""
    return resource in (CPU, MEMORY, "ephemeral-storage") or _request(resource, shape) > 0


def _request(resource: str, shape: PodShape) -> int:
    return shape.requests.get(resource, 0)


def is_ignored(profile: Profile, resource: str) -> bool:
    extended = "/" in resource and "kubernetes.io/" not in resource
    return extended and (
        resource in profile.ignored_resources
        or resource.partition("/")[0] in profile.ignored_resource_groups
    )


def _used(attempt: Attempt, resource: str) -> Ints:
    shape = attempt.shape
    if resource not in (CPU, MEMORY):
        return attempt.nodes.requested(resource) + _request(resource, shape)
    own = shape.scored_requests if shape.own_scored_requests is None else shape.own_scored_requests
    legacy = attempt.cluster.version < (1, 32)
    return attempt.nodes.scored_requested(resource, legacy=legacy) + own.get(resource, 0)


def _points(profile: Profile, used: Ints, allocatable: Ints) -> Ints:
    divisor = np.maximum(allocatable, 1)
    if profile.strategy is ScoringStrategy.LEAST_ALLOCATED:
        return (allocatable - used) * MAX_SCORE // divisor
    percent = used * MAX_SCORE // divisor
    if profile.strategy is ScoringStrategy.MOST_ALLOCATED:
        return percent
    return _curve(profile.ratio_points).take(percent, mode="clip")


def _curve(points: tuple[tuple[int, int], ...]) -> Ints:
    """The score for each whole percent of use."""
    curve = np.full(MAX_SCORE + 1, points[0][1], np.int64)
    for (x0, y0), (x1, y1) in pairwise(points):
        # Go's division truncates toward zero, which matters on a falling stretch.
        rise = np.sign(y1 - y0) * (abs(y1 - y0) * np.arange(x1 - x0) // (x1 - x0))
        curve[x0:x1], curve[x1:] = y0 + rise, y1
    return curve
