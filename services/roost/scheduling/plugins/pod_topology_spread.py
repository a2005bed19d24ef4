"""Spreads matching pods over domains: by the pod's constraints, or else by the defaults."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from roost.domain.controllers import REVISION_LABEL, controller_of
from roost.domain.facts import Service
from roost.domain.pods import PodShape, SpreadConstraint
from roost.domain.selectors import (
    BINDING_LABELS,
    HOSTNAME,
    ZONE,
    Selector,
    equality_selector,
    selects,
)
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.attempt import MAX_SCORE, Attempt, Check
from roost.scheduling.cluster import Cluster

_SYSTEM_DEFAULTS = (
    SpreadConstraint(HOSTNAME, 3, hard=False),
    SpreadConstraint(ZONE, 5, hard=False),
)
_PER_POD_LABELS = (
    "apps.kubernetes.io/pod-index",
    REVISION_LABEL,
    "statefulset.kubernetes.io/pod-name",
    *BINDING_LABELS,
)


def checks(attempt: Attempt) -> Iterator[Check]:
    constraints = _constraints(attempt, hard=True)
    if not constraints:
        return
    nodes, keyed = attempt.nodes, _having_keys(attempt, constraints)
    for constraint in constraints:
        key, eligible = constraint.topology_key, keyed & _included(attempt, constraint)
        counts = nodes.domain_totals(key, _matching(attempt, constraint) * eligible)
        selected = partial(_selected, attempt.shape, constraint)
        nominated = attempt.plus_nominees(nodes.zeros(), selected) * eligible
        lowest = _lowest(nodes.domains(key), counts, nominated, eligible, constraint.min_domains)
        skew = counts + nominated + selected(attempt.shape) - lowest
        unlabelled = nodes.domains(key) < 0
        yield Check(~unlabelled, f"The node has no {key} label to spread over")
        yield Check(
            unlabelled | (skew <= constraint.max_skew),
            f"The skew over {key} would exceed {constraint.max_skew}",
        )


def score(attempt: Attempt, scored: Mask) -> Ints | None:
    constraints = _constraints(attempt, hard=False)
    if not constraints:
        return None
    nodes = attempt.nodes
    system_defaults = not attempt.shape.spread and attempt.profile.default_spread is None
    keyed = nodes.everywhere() if system_defaults else _having_keys(attempt, constraints)
    scored = scored & keyed
    if not scored.any():
        return nodes.zeros()
    crowding = np.zeros(nodes.size)
    for constraint in constraints:
        key, counts = constraint.topology_key, _matching(attempt, constraint)
        domains = nodes.domains(key)
        if key == HOSTNAME:
            size = np.count_nonzero(scored)
        else:
            size = np.count_nonzero(np.bincount(domains[scored] + 1))
            counts = nodes.domain_totals(key, counts * (keyed & _included(attempt, constraint)))
        crowding += (counts * math.log(size + 2) + (constraint.max_skew - 1)) * (domains >= 0)
    raw = (crowding + 0.5).astype(np.int64)
    rivals = raw[scored]
    low, high = int(rivals.min()), int(rivals.max())
    points = MAX_SCORE * (high + low - raw) // high if high else nodes.zeros() + MAX_SCORE
    return points * scored


def default_selector(cluster: Cluster, shape: PodShape) -> Selector:
    """What the pod's Services and its controller all select."""
    selector = [r for service in cluster.selecting(Service, shape) for r in service.selector or ()]
    ref = shape.controller
    if ref and (controller := controller_of(ref)).known and controller.spread_by_default:
        if owner := cluster.owner(ref.uid):
            selector += owner.selector or ()
        elif ref.kind not in cluster.listed:
            # The controller was not read; the labels that replicas share select the same pods.
            shared = {k: v for k, v in shape.labels.items() if k not in _PER_POD_LABELS}
            selector += equality_selector(shared)
    return tuple(dict.fromkeys(selector))


def _constraints(attempt: Attempt, *, hard: bool) -> Sequence[SpreadConstraint]:
    if attempt.shape.spread:
        return [constraint for constraint in attempt.shape.spread if constraint.hard == hard]
    listed = attempt.profile.default_spread
    defaults = [c for c in (_SYSTEM_DEFAULTS if listed is None else listed) if c.hard == hard]
    selector = default_selector(attempt.cluster, attempt.shape) if defaults else ()
    return [replace(constraint, selector=selector) for constraint in defaults] if selector else []


def _having_keys(attempt: Attempt, constraints: Sequence[SpreadConstraint]) -> Mask:
    keyed = attempt.nodes.everywhere()
    for constraint in constraints:
        keyed &= attempt.nodes.domains(constraint.topology_key) >= 0
    return keyed


def _included(attempt: Attempt, constraint: SpreadConstraint) -> Mask:
    nodes, shape = attempt.nodes, attempt.shape
    included = nodes.required_by(shape) if constraint.honor_affinity else nodes.everywhere()
    return included & ~nodes.untolerated(shape.tolerations) if constraint.honor_taints else included


def _matching(attempt: Attempt, constraint: SpreadConstraint) -> Ints:
    # The empty selector matches every pod, yet the scheduler counts none for it.
    groups = attempt.cluster.groups_matching(constraint.selector or None, [attempt.shape.namespace])
    return attempt.cluster.count(groups, terminating=False)


def _selected(shape: PodShape, constraint: SpreadConstraint, other: PodShape) -> bool:
    return other.namespace == shape.namespace and selects(constraint.selector, other.labels)


def _lowest(
    domains: Ints, counts: Ints, nominated: Ints, eligible: Mask, min_domains: int
) -> Ints | int:
    """The emptiest domain's count, as each node sees it with only its own nominees added."""
    if np.count_nonzero(np.bincount(domains[eligible])) < max(min_domains, 1):
        return 0
    lowest = int(counts[eligible].min())
    if not nominated.any():
        return lowest
    emptiest = domains == domains[eligible & (counts == lowest)][0]
    runner_up = counts[eligible & ~emptiest].min(initial=2**62)
    return np.where(emptiest, np.minimum(counts + nominated, runner_up), lowest)
