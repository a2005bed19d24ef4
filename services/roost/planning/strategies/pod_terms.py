"""What the strategies about inter-pod terms share."""

from collections import Counter
from collections.abc import Iterator

from roost.domain.pods import PodShape, PodTerm
from roost.planning.strategies.domains import Tallies, count_by_domain
from roost.scheduling.arrays import Ints
from roost.scheduling.cluster import Cluster
from roost.scheduling.groups import Group, TermKind


class Matches:
    """How many pods each term matches in each domain."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._tallies = cluster, Tallies(cluster)

    def of(self, term: PodTerm, holder: PodShape) -> Counter[int]:
        def count() -> Counter[int]:
            groups = self._cluster.groups_matching_term(term, holder)
            return count_by_domain(self._cluster.nodes, groups, term.topology_key)

        return self._tallies.get((term, holder.namespace), count)

    def others(self, term: PodTerm, holder: Group) -> dict[int, int]:
        """For each domain that has a pod of `holder`, the matches that such a pod sees there."""
        counts, itself = self.of(term, holder.shape), self.itself(term, holder.shape)
        domains = count_by_domain(self._cluster.nodes, [holder], term.topology_key)
        return {domain: counts[domain] - itself for domain in domains}

    def itself(self, term: PodTerm, holder: PodShape) -> bool:
        return self._cluster.index.term_matches(term, holder, holder)


def matches_near(cluster: Cluster, term: PodTerm, holder: PodShape) -> Ints:
    """By node, the pods in its domain that the term matches."""
    per_node = cluster.count(cluster.groups_matching_term(term, holder), terminating=False)
    return cluster.nodes.domain_totals(term.topology_key, per_node)


def holders_near(
    cluster: Cluster, shape: PodShape, kind: TermKind
) -> Iterator[tuple[PodTerm, PodShape, Ints]]:
    """Each term that matches `shape`, one of its holders, and by node the holders in its domain.

    Holders are gathered first, because each pod of a StatefulSet has a shape of its own.
    """
    holders: dict[tuple[PodTerm, str, bool], list[Group]] = {}
    for group, held_kind, term in cluster.terms_matching(shape):
        if held_kind is kind and cluster.nodes.has_label(term.topology_key):
            itself = cluster.index.term_matches(term, group.shape, group.shape)
            holders.setdefault((term, group.shape.namespace, itself), []).append(group)
    for (term, _, _), groups in holders.items():
        per_node = cluster.count(groups, terminating=False)
        yield term, groups[0].shape, cluster.nodes.domain_totals(term.topology_key, per_node)


def pair_costs(cluster: Cluster, shape: PodShape, kind: TermKind) -> list[Ints]:
    """By node, the weighted pairs that this pod would form, through its terms or others'."""
    own = [(term, matches_near(cluster, term, shape)) for term in getattr(shape, kind)]
    theirs = [(term, near) for term, _, near in holders_near(cluster, shape, kind)]
    return [(term.weight or 1) * near for term, near in own + theirs]


def describe(term: PodTerm) -> str:
    return f"pods with {', '.join(map(str, term.selector))}" if term.selector else "other pods"


def total(parts: list[Ints]) -> Ints | None:
    return sum(parts[1:], parts[0]) if parts else None
