"""RemovePodsViolatingPreferredPodAffinity."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from roost.domain.pods import Pod, PodShape
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.domains import placed
from roost.planning.strategies.pod_terms import (
    Matches,
    describe,
    holders_near,
    matches_near,
    pair_costs,
    total,
)
from roost.policy.model import BaseRule
from roost.scheduling.arrays import Ints
from roost.scheduling.groups import Group, TermKind


class _Wish(NamedTuple):
    """A term that another domain would serve better."""

    topology_key: str
    gains: dict[int, int]
    """By the domain that a pod is in."""
    why: str


class PreferredPodAffinity(Strategy):
    """The penalty weighs each pair that would rather be apart, and each unmet wish for company.

    One matching pod meets a wish for company: a domain with more of them is no better.
    """

    rank = Rank.POD_AFFINITY

    def __init__(self, rule: BaseRule, context: Context) -> None:
        super().__init__(rule, context)
        self._reach, self._matches = context.reach, Matches(self.cluster)

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        for group in groups:
            if group.shape.preferred_anti_affinity or group.shape.preferred_affinity:
                yield from self._unmet(group, placed(self.cluster.nodes, group))

    def gain_now(self, found: Misplaced) -> float:
        pod, cluster = found.pod, self.cluster
        own = [(pod, cluster.nodes.rows[pod.node or ""])]
        unmet = self._unmet(cluster.groups[pod.shape.key], own)
        return sum(each.gain for each in unmet)

    def _unmet(self, group: Group, pods: Iterable[tuple[Pod, int]]) -> Iterator[Misplaced]:
        wishes = [*self._wishes_to_part(group), *self._wishes_to_join(group)]
        codes = [self.cluster.nodes.domains(wish.topology_key) for wish in wishes]
        for pod, row in pods if wishes else ():
            unmet = [
                (gain, wish.why)
                for wish, domains in zip(wishes, codes, strict=True)
                if (gain := wish.gains.get(domains[row]))
            ]
            if unmet:
                yield Misplaced(pod, sum(gain for gain, _ in unmet), unmet[0][1])

    def _wishes_to_part(self, group: Group) -> Iterator[_Wish]:
        matches = self._matches
        for term in group.shape.preferred_anti_affinity:
            others, key = matches.others(term, group), term.topology_key
            if not any(others.values()):
                continue
            least = self._reach.fewest(matches.of(term, group.shape), group.shape, key)
            if least is not None and max(others.values()) > least:
                gains = {d: term.weight * max(count - least, 0) for d, count in others.items()}
                yield _Wish(key, gains, f"it prefers not to share a {key} with {describe(term)}")

    def _wishes_to_join(self, group: Group) -> Iterator[_Wish]:
        nodes, shape, matches = self.cluster.nodes, group.shape, self._matches
        for term in shape.preferred_affinity:
            others, key = matches.others(term, group), term.topology_key
            own = set(nodes.domains(key)[group.rows(nodes, terminating=False)].tolist())
            if not (lonely := [domain for domain in own if not others.get(domain)]):
                continue
            company = self._reach.domains(shape, key).intersection(matches.of(term, shape))
            gains = {domain: term.weight for domain in lonely if len(company) > (domain in company)}
            if gains:
                yield _Wish(key, gains, f"it prefers to share a {key} with {describe(term)}")

    def costs(self, pod: Pod) -> Costs | None:
        apart = pair_costs(self.cluster, pod.shape, TermKind.PREFERRED_ANTI_AFFINITY)
        return total([*apart, *self._company_costs(pod.shape)])

    def _company_costs(self, shape: PodShape) -> Iterator[Ints]:
        cluster = self.cluster
        for term in shape.preferred_affinity:
            yield term.weight * (matches_near(cluster, term, shape) == 0).astype("int64")
        for term, holder, waiting in holders_near(cluster, shape, TermKind.PREFERRED_AFFINITY):
            itself = cluster.index.term_matches(term, holder, holder)
            yield -term.weight * waiting * (matches_near(cluster, term, holder) == itself)
