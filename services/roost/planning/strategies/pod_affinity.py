"""RemovePodsViolatingPodAffinity."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from roost.domain.blockers import Blocker, Cause
from roost.domain.controllers import controller_of
from roost.domain.pods import Pod, PodShape, PodTerm
from roost.planning.forecast.bookings import STARTING
from roost.planning.strategies.base import Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.domains import NO_DOMAIN, count_by_domain, placed
from roost.planning.strategies.pod_terms import describe, total
from roost.safety.owners import owners_of
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.groups import Group, TermKind

ARRIVAL_S = 600
"""How long a new companion may take to become Ready, or a rollout to bring the next one."""

_Demand = tuple[tuple[PodTerm, ...], str, bool]
"""A pod's terms, its namespace, and whether it is a companion of its own kind."""


class _Unmet(NamedTuple):
    """A term, with each node's domain and the domains in which it is not met."""

    codes: Ints
    lonely: set[int]
    why: str


class RequiredPodAffinity(Strategy):
    """The penalty counts pods that the scheduler would refuse their node for want of company.

    As there, a companion must match all of a pod's terms, and the first of its kind needs none.
    """

    rank = Rank.HARD

    def misplaced(self, groups: Collection[Group]) -> Iterator[Misplaced]:
        holders: dict[_Demand, list[Group]] = {}
        for group in groups:
            if group.shape.required_affinity:
                holders.setdefault(self._demand(group.shape), []).append(group)
        for (_, _, itself), alike in holders.items():
            if not (unmet := self._unmet(alike, itself)):
                continue
            for group in alike:
                for pod, row in placed(self.cluster.nodes, group):
                    if why := _why_at(unmet, row):
                        yield Misplaced(pod, 1 + itself, why)

    def gain_now(self, found: Misplaced) -> float:
        shape, row = found.pod.shape, self.cluster.nodes.rows[found.pod.node or ""]
        unmet = self._unmet([self.cluster.groups[shape.key]], self._accompanies(shape, shape))
        return found.gain if _why_at(unmet, row) else 0

    def blocker(self, pod: Pod) -> Blocker | None:
        return Cause.COMPANIONS_CHANGING() if self._in_flux(self._companions(pod.shape)) else None

    def compels(self, pod: Pod) -> bool:
        """With no companion anywhere, it is better left running than Pending."""
        return any(group.rows(self.cluster.nodes).size for group in self._companions(pod.shape))

    def costs(self, pod: Pod) -> Costs | None:
        shape = pod.shape
        holders: dict[_Demand, dict[str, Group]] = {}
        for group, kind, _ in self.cluster.terms_matching(shape):
            if kind is TermKind.REQUIRED_AFFINITY and self._accompanies(shape, group.shape):
                holders.setdefault(self._demand(group.shape), {})[group.shape.key] = group
        parts = [-self._relieved(list(groups.values())) for groups in holders.values()]
        if shape.required_affinity:
            parts.append((~self._welcoming(shape)).astype(np.int64))
        return total(parts)

    def _unmet(self, groups: list[Group], itself: bool) -> list[_Unmet]:
        """The groups have one demand."""
        nodes, shape = self.cluster.nodes, groups[0].shape
        companions, unmet = self._companions(shape), []
        for term in shape.required_affinity:
            key = term.topology_key
            company = count_by_domain(nodes, companions, key)
            own = {code for group in groups for code in self._domains(group, key)}
            lonely = {code for code in own if company.get(code, 0) <= itself}
            if lonely and itself and self._count_with_a_key(shape, companions) == 1:
                lonely &= {NO_DOMAIN}
            if lonely:
                why = f"it must share a {key} with {describe(term)}"
                unmet.append(_Unmet(nodes.domains(key), lonely, why))
        return unmet

    def _domains(self, group: Group, key: str) -> list[int]:
        nodes = self.cluster.nodes
        codes: list[int] = nodes.domains(key)[group.rows(nodes, terminating=False)].tolist()
        return codes

    def _in_flux(self, companions: list[Group]) -> bool:
        """Where they will end up is not known yet, so following them now would be a chase."""
        replicas: dict[str, list[Pod]] = {}
        for group in companions:
            controller = group.shape.controller
            pods = [pod for pod in group.pods.values() if not pod.finished]
            replicas.setdefault(controller.uid if controller else "", []).extend(pods)
        # Not `any` over a generator: the clock must hear of every moment, whatever the order.
        changing = [self._is_changing(pods) for pods in replicas.values() if pods]
        return any(changing)

    def _is_changing(self, replicas: list[Pod]) -> bool:
        owners = owners_of(self.cluster, replicas[0])
        if owners and not controller_of(replicas[0].shape.controller).runs_to_end:
            groups = self.cluster.index.controlled_by(owners[0].uid)
            if sum(pod.active for g in groups for pod in g.pods.values()) < owners[0].desired:
                return True
        if any(pod.node and pod.health == STARTING for pod in replicas):
            return True  # A stand-in, which the round has placed where it is expected.
        rolling = any(owner.rolling_out or not owner.observed for owner in owners)
        moments = [pod.deleted or pod.created for pod in replicas if rolling or not pod.serving]
        return bool(moments) and not self.context.clock.reached(max(moments) + ARRIVAL_S)

    def _welcoming(self, shape: PodShape) -> Mask:
        """The nodes on which a pod's own terms would be met."""
        nodes, companions = self.cluster.nodes, self._companions(shape)
        if self._accompanies(shape, shape) and not self._count_with_a_key(shape, companions):
            return np.asarray(self._labelled(shape).all(axis=0))
        per_node = self.cluster.count(companions, terminating=False)
        near = [nodes.domain_totals(key, per_node) > 0 for key in _keys(shape)]
        return np.asarray(np.all(near, axis=0))

    def _relieved(self, groups: list[Group]) -> Ints:
        """By node, the holders of one demand that would be content only with a companion there."""
        nodes, shape = self.cluster.nodes, groups[0].shape
        companions, itself = self._companions(shape), self._accompanies(shape, shape)
        per_node, labelled = (
            self.cluster.count(companions, terminating=False),
            self._labelled(shape),
        )
        lacking = {key: nodes.domain_totals(key, per_node) <= itself for key in _keys(shape)}
        holders = self.cluster.count(groups, terminating=False) * labelled.all(axis=0)
        alone = itself and self._count_with_a_key(shape, companions) == 1
        relieved = nodes.zeros()
        for row in (holders * np.any(list(lacking.values()), axis=0)).nonzero()[0].tolist():
            wanted = [nodes.domains(key) for key in lacking if lacking[key][row]]
            near = np.all([codes == codes[row] for codes in wanted], axis=0)
            # The scheduler does not see a companion in no domain, so the holder stays the first.
            relieved += holders[row] * (near | ~labelled.any(axis=0) if alone else near)
        return relieved

    def _labelled(self, shape: PodShape) -> Mask:
        """By topology key and then by node."""
        return np.array([self.cluster.nodes.domains(key) != NO_DOMAIN for key in _keys(shape)])

    def _count_with_a_key(self, shape: PodShape, companions: list[Group]) -> int:
        by_key = [[c for g in companions for c in self._domains(g, key)] for key in _keys(shape)]
        return sum(max(codes) != NO_DOMAIN for codes in zip(*by_key, strict=True))

    def _companions(self, holder: PodShape) -> list[Group]:
        first, *others = holder.required_affinity
        groups = self.cluster.groups_matching_term(first, holder)
        return [g for g in groups if not others or self._accompanies(g.shape, holder)]

    def _accompanies(self, shape: PodShape, holder: PodShape) -> bool:
        matches = self.cluster.index.term_matches
        return all(matches(term, holder, shape) for term in holder.required_affinity)

    def _demand(self, shape: PodShape) -> _Demand:
        return shape.required_affinity, shape.namespace, self._accompanies(shape, shape)


def _why_at(unmet: list[_Unmet], row: int) -> str | None:
    for codes, lonely, why in unmet:
        if codes.item(row) in lonely:
            return why
    return None


def _keys(shape: PodShape) -> list[str]:
    return sorted({term.topology_key for term in shape.required_affinity})
