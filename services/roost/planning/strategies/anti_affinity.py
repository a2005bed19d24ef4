"""RemovePodsViolatingInterPodAntiAffinity."""

from collections.abc import Iterator

from roost.domain.pods import Pod
from roost.planning.strategies.base import Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.domains import NO_DOMAIN, placed
from roost.planning.strategies.pod_terms import Matches, describe, pair_costs, total
from roost.scheduling.groups import TermKind


class RequiredAntiAffinity(Strategy):
    """The penalty counts pairs of a pod's required term and another pod that breaks it."""

    rank = Rank.HARD

    def misplaced(self) -> Iterator[Misplaced]:
        matches, nodes = Matches(self.cluster), self.cluster.nodes
        for group in self.cluster.groups.values():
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

    def still_misplaced(self, pod: Pod) -> bool:
        matches, nodes = Matches(self.cluster), self.cluster.nodes
        row = nodes.row(pod.node)
        return row is not None and any(
            (domain := nodes.domains(term.topology_key)[row]) != NO_DOMAIN
            and matches.of(term, pod.shape)[domain] > matches.itself(term, pod.shape)
            for term in pod.shape.required_anti_affinity
        )
