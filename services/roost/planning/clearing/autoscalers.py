"""The signs that an autoscaler is adding a node for a Pending pod."""

from functools import cached_property

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause
from roost.domain.controllers import is_tied
from roost.domain.durations import format_duration
from roost.domain.facts import Node, NodePool
from roost.domain.pods import Pod
from roost.domain.selectors import Requirement, tolerates
from roost.planning.strategies.usage import can_relocate
from roost.safety.clock import Clock
from roost.safety.destination import is_leaving, unfit
from roost.scheduling.cluster import Cluster
from roost.scheduling.nodes import HARD_EFFECTS

JOINING_S = 900
"""The cluster autoscaler gives a node this long to become Ready."""
HEAD_START_S = 300
"""A node shows only once it has booted."""
_STARTUP_TAINTS = "node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/"
_NAMES = "cluster-autoscaler", "aws-cluster-autoscaler", "gce-cluster-autoscaler"
_RUNS_ONE = [(Requirement(key, "In", _NAMES),) for key in ("app", "app.kubernetes.io/name")]


class Autoscalers:
    def __init__(self, cluster: Cluster, clock: Clock) -> None:
        self._cluster, self._clock = cluster, clock

    def blocker(self, pod: Pod) -> Blocker | None:
        if is_tied(pod):
            return None
        allowed, nodes = self._cluster.nodes.required_by(pod.shape), self._cluster.nodes
        for node in self._joining:
            if allowed[nodes.rows[node.name]] and _would_take(node, pod):
                return Cause.NODE_COMING.of(
                    "Node", node.name, f"{node.name} is joining, and fits it"
                )
        if self._present and not self._clock.reached(pod.created + HEAD_START_S):
            wait = format_duration(HEAD_START_S)
            return Cause.NODE_COMING(f"the cluster's autoscaler is given {wait} to add a node")
        return None

    @cached_property
    def _joining(self) -> list[Node]:
        nodes = self._cluster.nodes
        unusable = nodes.where(
            "joining", lambda n: bool(unfit(n)) and not (n.cordoned or is_leaving(n))
        )
        return [
            node
            for node in map(nodes.facts.__getitem__, unusable.nonzero()[0])
            if not any(map(can_relocate, self._cluster.residents(node.name)))
            and not (node.ready_since and self._clock.reached(node.ready_since + JOINING_S))
        ]

    @cached_property
    def _present(self) -> bool:
        cluster = self._cluster
        scaled = cluster.nodes.where(
            "scaled", lambda node: any(t.key in markers.SCALE_DOWN_TAINTS for t in node.taints)
        )
        runs = any(cluster.groups_matching(selector, None) for selector in _RUNS_ONE)
        return bool(cluster.of(NodePool) or scaled.any() or runs)


def _would_take(node: Node, pod: Pod) -> bool:
    """A device shows in `allocatable` only once its plugin runs."""
    shape = pod.shape
    lasting = (t for t in node.taints if not t.key.startswith(_STARTUP_TAINTS))
    return all(
        tolerates(shape.tolerations, taint) for taint in lasting if taint.effect in HARD_EFFECTS
    ) and all(node.allocatable.get(name, need) >= need for name, need in shape.requests.items())
