"""Affinity and anti-affinity between pods, in both directions."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
from msgspec.structs import replace

from roost.domain.pods import PodShape, PodTerm
from roost.domain.selectors import selects
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.attempt import MAX_SCORE, Attempt, Check
from roost.scheduling.groups import Group, Groups, TermKind


def checks(attempt: Attempt) -> Iterator[Check]:
    if attempt.shape.required_affinity:
        yield from _own_affinity(attempt)
    yield from _own_anti_affinity(attempt)
    yield from _others_anti_affinity(attempt)


def score(attempt: Attempt, scored: Mask) -> Ints | None:
    shape, nodes = attempt.shape, attempt.nodes
    has_preferences = shape.preferred_affinity or shape.preferred_anti_affinity
    if attempt.profile.ignore_existing_preferences and not has_preferences:
        return None
    raw = None
    for (key, weight), groups in _pulls(attempt).items():
        if not nodes.has_label(key):
            continue
        pods = nodes.domain_totals(key, attempt.cluster.count(groups))
        if weight and pods.any():
            raw = weight * pods if raw is None else raw + weight * pods
    if raw is None:
        return None
    rivals = raw[scored]
    low, high = int(rivals.min()), int(rivals.max())
    return (MAX_SCORE * ((raw - low) / max(high - low, 1))).astype(np.int64)


def _pulls(attempt: Attempt) -> dict[tuple[str, int], list[Group]]:
    """By topology key and signed weight, the groups whose pods draw or repel this one."""
    pulls: dict[tuple[str, int], list[Group]] = defaultdict(list)
    for term in attempt.shape.preferred_affinity:
        pulls[term.topology_key, term.weight] += _matched(attempt, term)
    for term in attempt.shape.preferred_anti_affinity:
        pulls[term.topology_key, -term.weight] += _matched(attempt, term)
    for group, kind, term in attempt.cluster.terms_matching(attempt.shape):
        if kind is TermKind.REQUIRED_AFFINITY:
            pulls[term.topology_key, attempt.profile.hard_pod_affinity_weight].append(group)
        elif kind is TermKind.PREFERRED_AFFINITY:
            pulls[term.topology_key, term.weight].append(group)
        elif kind is TermKind.PREFERRED_ANTI_AFFINITY:
            pulls[term.topology_key, -term.weight].append(group)
    return pulls


def _own_affinity(attempt: Attempt) -> Iterator[Check]:
    nodes, terms = attempt.nodes, attempt.shape.required_affinity

    def matches_all(other: PodShape) -> bool:
        return all(_matches(attempt, term, other) for term in terms)

    pods = attempt.cluster.count(g for g in _matched(attempt, terms[0]) if matches_all(g.shape))
    near = {t.topology_key: nodes.domain_totals(t.topology_key, pods) > 0 for t in terms}
    first_of_its_kind = matches_all(attempt.shape) and not any(n.any() for n in near.values())
    for key, has_pod in near.items():
        yield Check(
            nodes.domains(key) >= 0 if first_of_its_kind else has_pod,
            f"No pod that its affinity requires is in the same {key}",
        )


def _own_anti_affinity(attempt: Attempt) -> Iterator[Check]:
    nodes = attempt.nodes
    for term in attempt.shape.required_anti_affinity:
        if not nodes.has_label(key := term.topology_key):
            continue
        pods = nodes.domain_totals(key, attempt.cluster.count(_matched(attempt, term)))
        pods = attempt.plus_nominees(pods, partial(_matches, attempt, term))
        yield Check(
            (pods == 0) | (nodes.domains(key) < 0),
            f"A pod that its anti-affinity forbids is in the same {key}",
        )


def _others_anti_affinity(attempt: Attempt) -> Iterator[Check]:
    nodes = attempt.nodes
    holders: dict[str, dict[str, Group]] = defaultdict(dict)
    for group, kind, term in attempt.cluster.terms_matching(attempt.shape):
        if kind is TermKind.REQUIRED_ANTI_AFFINITY and nodes.has_label(term.topology_key):
            holders[term.topology_key][group.shape.key] = group
    placed = {
        key: nodes.domain_totals(key, attempt.cluster.count(groups.values()))
        for key, groups in sorted(holders.items())
    }
    has_terms = attempt.shape.required_affinity or attempt.shape.required_anti_affinity
    if not has_terms and not any(pods.any() for pods in placed.values()):
        return  # The scheduler skips this filter before it looks at nominees.
    for key in placed:
        pods = attempt.plus_nominees(placed[key], partial(_is_among, holders[key]))
        yield Check(
            (pods == 0) | (nodes.domains(key) < 0),
            f"A pod whose anti-affinity forbids this one is in the same {key}",
        )


def _is_among(groups: dict[str, Group], shape: PodShape) -> bool:
    return shape.key in groups


def _matched(attempt: Attempt, term: PodTerm) -> Groups:
    return attempt.cluster.groups_matching_term(_as_read(attempt, term), attempt.shape)


def _matches(attempt: Attempt, term: PodTerm, other: PodShape) -> bool:
    return attempt.cluster.index.term_matches(_as_read(attempt, term), attempt.shape, other)


def _as_read(attempt: Attempt, term: PodTerm) -> PodTerm:
    """Two releases also try the incoming pod's namespace selectors on an empty set of labels."""
    if (1, 34) <= attempt.cluster.version <= (1, 35) and selects(term.namespace_selector, {}):
        return replace(term, namespace_selector=())
    return term
