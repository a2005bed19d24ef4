"""What a plugin is given, and what its filter gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from roost.domain.pods import Pod, PodShape
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.cluster import Cluster
from roost.scheduling.config import Profile
from roost.scheduling.nodes import NodeTable

MAX_SCORE = 100


class Check(NamedTuple):
    """One condition of a filter. The cluster may have changed by the time `why` is called."""

    passes: Mask
    why: str | Callable[[int], str]


@dataclass(frozen=True, slots=True)
class Attempt:
    """One try at placing a pod."""

    cluster: Cluster
    profile: Profile
    shape: PodShape
    nominees: Mapping[int, Sequence[Pod]] = field(default_factory=dict)
    """By row, the pending pods that hold room there against this one."""

    @property
    def nodes(self) -> NodeTable:
        return self.cluster.nodes

    def plus_nominees(self, per_node: Ints, amount: Callable[[PodShape], int]) -> Ints:
        """`per_node`, with each nominee's amount added at its own node only."""
        if not self.nominees:
            return per_node
        total = per_node.copy()
        for row, pods in self.nominees.items():
            total[row] = min(int(total[row]) + sum(amount(pod.shape) for pod in pods), 2**62)
        return total

    def nowhere(self, why: str) -> Check:
        return Check(~self.nodes.everywhere(), why)
