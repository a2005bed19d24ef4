"""The strategies of operations on whole nodes. They name no pod: the operation says which go."""

from collections.abc import Callable, Collection, Iterable, Mapping

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Waivers
from roost.domain.controllers import is_among
from roost.domain.drains import DRAIN, DrainOrder, read_order
from roost.domain.marks import Marking, NodeMark
from roost.domain.pods import Pod
from roost.domain.selectors import selects
from roost.planning.packing import Sizes
from roost.planning.penalties import Penalties
from roost.planning.strategies.base import Context, Costs, Misplaced, Rank, Strategy
from roost.planning.strategies.declared import DECLARED, Redundancy
from roost.planning.strategies.domains import emptied
from roost.policy import model
from roost.safety.policy_protections import is_offered
from roost.scheduling.arrays import Mask
from roost.scheduling.groups import Group

_ORDERED = model.Profile(
    "drain", evictor=model.Evictor(protect_local_storage=False, protect_system_critical=False)
)
RULES: dict[NodeMark, type[model.Consolidate | model.MakeRoom]] = {
    NodeMark.EMPTIED: model.Consolidate,
    NodeMark.MAKING_ROOM: model.MakeRoom,
}


class Leaving(Strategy):
    """The penalty counts the pods on `nodes`."""

    def __init__(self, rule: model.BaseRule, context: Context) -> None:
        super().__init__(rule, context)
        self.nodes: set[str] = set()
        self.planned: Mapping[str, str | None] = {}
        """By pod UID. Steering keeps to it while it can."""
        self.packs: Callable[[Pod, Mask], int] | None = None

    def misplaced(self, groups: Collection[Group]) -> Iterable[Misplaced]:
        return ()

    def costs(self, pod: Pod) -> Costs:
        return self.cluster.nodes.zeros() + self._left()

    def best(self, pod: Pod, among: Mask) -> int | None:
        row = self.cluster.nodes.row(self.planned.get(pod.uid))
        if row is not None and among[row]:
            return row
        return self.packs(pod, among) if self.packs else None

    def _left(self) -> Mask:
        return self.cluster.nodes.named(self.nodes)


class Drain(Leaving):
    rank = Rank.DRAIN
    is_ordered = True

    def __init__(self, order: DrainOrder, penalties: Penalties) -> None:
        super().__init__(model.BaseRule(), penalties.context(_ORDERED))
        self.name, self.order = DRAIN, order
        if order.surge or order.allow_downtime:
            self.allows_downtime = order.allow_downtime

    def takes(self, pod: Pod) -> bool:
        return selects(self.order.pod_selector, pod.shape.labels)

    def waivers(self, pod: Pod) -> Waivers:
        order, owner = self.order, pod.controller
        return Waivers(
            system_critical=True,
            own_pod=True,
            newly_unready=not pod.health.ready,
            bare=order.force,
            running_job=order.force or is_offered(pod),
            untrusted=owner is not None and is_among(owner, [*map(str.lower, order.controllers)]),
        )

    def blocker(self, pod: Pod) -> Blocker | None:
        may_go = self.order.delete_emptydir_data or is_offered(pod)
        return Cause.LOSES_DATA() if pod.shape.local_storage and not may_go else None


class ForOthers(Leaving):
    """The pod gains nothing by its move, and so gives up nothing."""

    def __init__(self, rule: model.BaseRule, profile: model.Profile, penalties: Penalties) -> None:
        super().__init__(rule, penalties.context(profile))
        rules = *DECLARED.rules, model.BalanceZones()
        self.respects = [*penalties.strategies_of(replace(DECLARED, rules=rules))]
        self.respects.append(Redundancy(self.context))

    def blocker(self, pod: Pod) -> Blocker | None:
        return None if self.covers(pod) else Cause.OUT_OF_SCOPE()


class MakeRoom(ForOthers):
    rank = Rank.SEATING


class Consolidate(ForOthers):
    rank = Rank.CONSOLIDATION

    def __init__(self, rule: model.BaseRule, profile: model.Profile, penalties: Penalties) -> None:
        super().__init__(rule, profile, penalties)
        self.packs = Sizes(self.cluster).tightest

    def _left(self) -> Mask:
        return super()._left() | emptied(self.cluster.nodes)


def strategy_for(marking: Marking, policy: model.Policy, penalties: Penalties) -> Leaving | None:
    """None if the policy has it no more."""
    strategy: Leaving
    if marking.mark is NodeMark.DRAINING:
        strategy = Drain(read_order(marking.order), penalties)
    elif found := policy.first(RULES[marking.mark]):
        kind = Consolidate if marking.mark is NodeMark.EMPTIED else MakeRoom
        strategy = kind(*found, penalties)
    else:
        return None
    strategy.nodes = set(marking.nodes)
    return strategy
