"""What a strategy is."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roost.domain.blockers import Blocker
from roost.domain.commands import Waivers
from roost.domain.pods import Pod
from roost.domain.selectors import selects
from roost.planning.strategies.reach import Reach
from roost.policy.model import BaseRule, Profile
from roost.safety.clock import Clock
from roost.safety.policy_protections import waivers_for
from roost.scheduling.arrays import Mask
from roost.scheduling.cluster import Cluster
from roost.scheduling.groups import Group

Costs = NDArray[np.int64] | NDArray[np.float64]
WHOLE_STEP = 0.5


class Rank(IntEnum):
    """A move may raise only penalties that come later in this list than the one it lowers."""

    HARD = 0
    DRAIN = 1
    NODE_PREFERENCE = 2
    SPREAD = 3
    POD_AFFINITY = 4
    """Duplicates too."""
    SEATING = 5
    UTILIZATION = 6
    CONSOLIDATION = 7
    CLEAN_UP = 8


@dataclass(frozen=True)
class Context:
    """The planner changes `cluster` and the sets as it tries moves, so read them afresh."""

    cluster: Cluster
    clock: Clock
    reach: Reach
    disturbed: set[str]
    """Nodes that a move has lately left or reached, or is about to: their samples are stale."""
    reached: set[tuple[str, str]]
    """The strategy and the destination of each of those moves."""
    profile: Profile

    @property
    def selected(self) -> Mask:
        """The nodes that the policy's `nodeSelector` picks, Ready or not."""
        return self.reach.selected


class Misplaced(NamedTuple):
    pod: Pod
    gain: float
    """The most that moving it could lower the penalty, or for a clean-up its urgency."""
    why: str
    """A clause such as "it prefers worker-4". It is journalled, so keep changing figures out."""


class Strategy(ABC):
    """Made afresh for each pass. It must not depend on the order of any mapping or set."""

    rank: Rank
    looks_everywhere = False
    """Any change may alter which pods it names, so every round asks it about all of them."""
    node_limit: int | None = None
    """The most evictions from one node in a cycle."""
    held_when_nowhere_is_better = False
    """Report such a pod as held. Otherwise it counts as being at its best already."""
    empties_nodes = False
    """It wants all of a node's `must_all_go`, or none."""
    has_detours = False
    """A gain below `WHOLE_STEP` is off the shortest way, and is taken only if that is full."""
    reads_samples = False
    """Its costs come from usage samples, and so differ between replicas of one shape."""
    is_ordered = False
    """A person asked for it, so the policy's limits and its nodeSelector do not apply."""
    overrules_wishes = False
    """If need be, it steers a pod against its own preferences and against soft taints."""
    allows_downtime: bool | None = None
    """In place of `--allow-downtime`."""
    respects: Sequence["Strategy"] = ()
    """It raises none of these penalties either, whether or not the policy has them."""

    def __init__(self, rule: BaseRule, context: Context) -> None:
        self.name = rule.name
        self.scope = rule.scope
        self.context = context
        self.cluster, self.profile = context.cluster, context.profile

    @property
    def cleans_up(self) -> bool:
        return self.rank is Rank.CLEAN_UP

    def covers(self, pod: Pod) -> bool:
        return self.scope.has_namespace(pod.namespace) and selects(
            self.scope.selector, pod.shape.labels
        )

    @abstractmethod
    def misplaced(self, groups: Collection[Group]) -> Iterable[Misplaced]:
        """Among these groups, which are whole families, in any order.

        The answer is kept until `search/touched.py` says that a change concerns the family. So it
        may go by the family's pods and volumes, the pods that their terms and constraints select,
        the nodes that all those are on, `clock.reached` and `reach.ask`, and by nothing else,
        unless the strategy `looks_everywhere`. Then it may also name pods of other groups.

        The planner drops pods that are out of scope, terminating, or on a node that is not
        selected and Ready, and for a placement strategy finished and unbound ones.
        """

    def costs(self, pod: Pod) -> Costs | None:
        """By node, how much the penalty would grow if this pod were put there.

        The pod, which may be any pod, is out of the cluster during the call; `pod.node` is where
        it was. None means the same everywhere, and is a clean-up's only answer.
        """
        return None

    def gain_now(self, found: Misplaced) -> float:
        """Its gain after other moves, with the pod in the cluster: 0 if they have mended it."""
        return found.gain or 1

    def blocker(self, pod: Pod) -> Blocker | None:
        """Why this strategy leaves the pod alone, though the guard would let it go."""
        return None

    def waivers(self, pod: Pod) -> Waivers:
        job_may_go = (self.cleans_up and not pod.health.ready) or self.compels(pod)
        return waivers_for(pod, self.profile.evictor, job_may_go=job_may_go)

    def best(self, pod: Pod, among: Mask) -> int | None:
        """The row to steer to, of these good ones. None leaves that to the penalties."""
        return None

    def must_all_go(self, node: str) -> list[Pod]:
        return []

    def compels(self, pod: Pod) -> bool:
        """Whether the scheduler would now refuse the pod the place that it has."""
        return self.rank is Rank.HARD
