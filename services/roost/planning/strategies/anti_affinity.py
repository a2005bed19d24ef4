"""RemovePodsViolatingInterPodAntiAffinity."""

from collections.abc import Collection, Iterator
from functools import cached_property

from roost.domain.pods import Pod
from roost.planning.strategies.base import Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.domains import NO_DOMAIN, placed
from roost.planning.strategies.pod_terms import Matches, describe, pair_costs, total
from roost.scheduling.groups import Group, TermKind


class RequiredAntiAffinity(Strategy):
    """The penalty counts pairs of a pod's required term and another pod that breaks it."""

    rank = Rank.HARD

    @cached_property
    def _matches(self) -> Matches:
        return Matches(self.cluster)

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        matches, nodes = self._matches, self.cluster.nodes
        for group in groups:
            broken = [
                (term, others)
                for term in group.shape.required_anti_affinity
                if any((others := matches.others(term, group)).values())
            ]
            for pod, row in placed(nodes, group) if broken else ():
                pairs = [
                    (term, count)
                    for term, others in broken
                    if (count := others.get(nodes.domains(term.topology_key)[row]))
                ]
                if pairs:
                    term = pairs[0][0]
                    why = f"it must not share a {term.topology_key} with {describe(term)}"
                    yield Misplaced(pod, sum(count for _, count in pairs), why)

    def costs(self, pod: Pod) -> Costs | None:
        return total(pair_costs(self.cluster, pod.shape, TermKind.REQUIRED_ANTI_AFFINITY))

    def gain_now(self, found: Misplaced) -> float:
        matches, nodes, shape = self._matches, self.cluster.nodes, found.pod.shape
        row = nodes.rows[found.pod.node or ""]
        return sum(
            matches.of(term, shape)[domain] - matches.itself(term, shape)
            for term in shape.required_anti_affinity
            if (domain := int(nodes.domains(term.topology_key)[row])) != NO_DOMAIN
        )
