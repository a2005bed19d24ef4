"""Which families of pods a change to a fact can concern: their strategies' answers or their guard.

Naming one too many costs a look. Naming one too few is a fault, which `tests/planning/
test_incremental.py` and the simulation look for.
"""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from roost.domain import facts
from roost.domain.facts import Fact, Node, PodDisruptionBudget
from roost.domain.owners import Owner
from roost.domain.pods import Pod, PodShape
from roost.safety.owners import MAX_OWNERS
from roost.scheduling.cluster import Cluster
from roost.scheduling.groups import Group, controlled_family, family_key

_FOR_FORECASTS_ONLY = (
    *(facts.CSINode, facts.VolumeAttachment, facts.NodePool),
    *(facts.NodeUsage, facts.PodUsage, facts.QueryResult),
)
"""And for strategies that look everywhere. A kind that is handled nowhere here touches all."""


class Touched:
    def __init__(self, cluster: Cluster, before: Mapping[tuple[str, str], Fact | None]) -> None:
        """`before` has each fact that may have changed, as it was."""
        self._cluster = cluster
        self.everything = False
        self.families: set[str] = set()
        self.guarded: set[str] = set()
        """Families for which only the guard's answer may differ."""
        self.nodes: set[str | None] = set()
        """Those whose fact or pods have changed."""
        self.any_node_fact = False
        self._gone: list[PodShape] = []
        self._volumes: set[str] = set()
        for (kind, key), old in before.items():
            if (new := cluster.get(kind, key)) != old:
                self._note(old, new)
        self._follow_volumes()
        self._follow_selectors()
        # Whether such a node matters to a pod depends on every other pod's terms.
        self.everything |= bool(self.families) and any(map(_is_unlabelled, cluster.aside_of(Node)))

    def namespace(self, name: str) -> None:
        self.guarded.update(_keys(self._cluster.groups_matching((), (name,))))

    def budget(self, budget: PodDisruptionBudget) -> None:
        selected = self._cluster.groups_matching(budget.selector, (budget.namespace,))
        self.guarded.update(_keys(selected))

    def pod(self, pod: Pod) -> None:
        self.families.add(family_key(pod.shape))
        if pod.released:
            self.families.add(controlled_family(pod.released.controller.uid))

    def _note(self, old: Fact | None, new: Fact | None) -> None:
        for fact in filter(None, (old, new)):
            self.everything |= _is_unlabelled(fact)
            match fact:
                case Pod():
                    self.pod(fact)
                    self.nodes.add(fact.node)
                    self._gone += [fact.shape] if fact is old else []
                case Owner():
                    self._owner(fact.controller.uid if fact.controller else fact.key, MAX_OWNERS)
                    self._owner(fact.key, MAX_OWNERS)
                case Node():
                    self._node(fact, old, new)
                case PodDisruptionBudget() if _selects_the_same(old, new):
                    self.budget(fact)
                case PodDisruptionBudget() | facts.Service() | facts.ResourceQuota():
                    self.namespace(fact.namespace)
                case _:
                    self._note_rarer(fact)

    def _note_rarer(self, fact: Fact) -> None:
        match fact:
            case facts.Namespace():
                self.families.update(_keys(self._cluster.groups_matching((), (fact.name,))))
            case facts.PersistentVolumeClaim():
                self._claim(fact)
            case facts.PersistentVolume():
                self._volumes.add(fact.name)
            case _:
                self.everything |= not isinstance(fact, _FOR_FORECASTS_ONLY)

    def _owner(self, uid: str, depth: int) -> None:
        self.families.add(controlled_family(uid))
        for owned in self._cluster.naming_owner(uid) if depth else ():
            self._owner(owned.key, depth - 1)

    def _node(self, node: Node, old: Fact | None, new: Fact | None) -> None:
        self.nodes.add(node.name)
        if (
            isinstance(old, Node)
            and isinstance(new, Node)
            and replace(old, images=new.images) == new
        ):
            return
        self.any_node_fact = True
        for pod in self._cluster.residents(node.name):
            self.pod(pod)

    def _claim(self, claim: facts.PersistentVolumeClaim) -> None:
        self.families.update(_keys(self._cluster.index.using_claim(claim.namespace, claim.name)))

    def _follow_volumes(self) -> None:
        claims = self._cluster.of(facts.PersistentVolumeClaim).values()
        for claim in claims if self._volumes else ():
            if claim.volume in self._volumes:
                self._claim(claim)

    def _follow_selectors(self) -> None:
        """Others count these pods: by a term, by a constraint, or in a budget that is shut."""
        cluster = self._cluster
        present = (group.shape for key in self.families for group in cluster.index.family(key))
        shapes = {shape.key: shape for shape in (*self._gone, *present)}.values()
        budgets = {b.key: b for s in shapes for b in cluster.selecting(PodDisruptionBudget, s)}
        for budget in budgets.values():
            if budget.allowed == 0:
                self.budget(budget)
        self.families.update(_keys(cluster.index.minding(shapes)))


def _keys(groups: Iterable[Group]) -> Iterable[str]:
    return (family_key(group.shape) for group in groups)


def _is_unlabelled(fact: Fact) -> bool:
    """Any selector may have meant it."""
    return fact.aside is not None and fact.aside.lacks("labels")


def _selects_the_same(old: Fact | None, new: Fact | None) -> bool:
    if isinstance(old, PodDisruptionBudget) and isinstance(new, PodDisruptionBudget):
        return old.selector == new.selector
    return False
