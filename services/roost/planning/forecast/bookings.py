"""Room held by pods that the scheduler has yet to place: Pending ones, and replacements."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from roost.domain.pods import Pod, PodHealth, PodShape
from roost.domain.quantities import PODS
from roost.planning.forecast.crowd import Crowd, split
from roost.planning.trial import Trial
from roost.safety.clock import Clock
from roost.safety.replacement import as_replaced
from roost.scheduling.arrays import Mask
from roost.scheduling.cluster import Cluster
from roost.scheduling.groups import terms_of
from roost.scheduling.scheduler import Scheduler

MAX_LANDINGS = 100
"""Among more nodes than this, the chance of taking any one of them is too small to hold it."""
MAX_PENDING = 1000
"""A round places this many one by one. The rest are a crowd."""
UNTRIED_S = 60
"""The scheduler never tries a pod whose device claim or gang is missing, nor says so."""

_MOST_WORK = 200_000
"""For one namespace's Pending pods in a round. They can name each other in every term."""
_WORK_A_TERM = 10
_STAND_IN = "/replacement"
STARTING = PodHealth(phase="Pending", ready=False)


class _Rival(NamedTuple):
    shape: PodShape
    rows: list[int]
    """Where it may land instead of the node that it is booked on."""


def holding_room(pod: Pod, node: str) -> Pod:
    """A stand-in for the pod, or its replacement, that has yet to be placed on the node."""
    return _placed(replace(pod, uid=pod.uid + _STAND_IN, deleted=None), node)


def scheduling_queue(cluster: Cluster) -> list[Pod]:
    """The Pending pods that have not even a nominated node, in the scheduler's order."""
    pods = (p for p in cluster.unbound.values() if p.active and not (p.gates or p.nominated_node))
    return sorted(pods, key=lambda pod: (-(pod.shape.priority or 0), pod.created, pod.uid))


def _placed(pod: Pod, node: str) -> Pod:
    return replace(pod, node=node, health=STARTING, nominated_node=None, gates=())


class Bookings:
    def __init__(self, cluster: Cluster, scheduler: Scheduler, trial: Trial, clock: Clock) -> None:
        self._cluster, self._scheduler, self._trial = cluster, scheduler, trial
        self._clock = clock
        self._rivals: list[_Rival] = []
        self.replacements: dict[str, Pod] = {}
        """The stand-ins for replacements that are not bound yet, by UID."""
        self.pending: set[str] = set()
        self.crowd = Crowd(cluster.nodes)

    @property
    def unreal(self) -> set[str]:
        """The UIDs of the pods that are on a node only in the rehearsal."""
        return self.pending | self.replacements.keys()

    def book(self, old: Pod, landings: Sequence[str], replacement: Pod | None = None) -> None:
        if (current := self._cluster.pods.get(old.uid)) is not None:
            self._trial.set("Pod", old.uid, as_replaced(self._cluster, current))
        self.reserve(old, landings, replacement)

    def reserve(self, old: Pod, landings: Sequence[str], replacement: Pod | None = None) -> None:
        """Hold the replacement's room, and leave the old pod as it is."""
        if landings:
            new = replacement or replace(old, uid=old.uid + _STAND_IN, deleted=None)
            self.replacements[new.uid] = self._place(new, landings)

    def seat(self, pod: Pod, node: str) -> None:
        """Hold the room that is being made for a Pending pod."""
        self._place(pod, [node])
        self.pending.add(pod.uid)

    def cancel(self, old_uid: str) -> None:
        """Take back a reservation on one node."""
        if self.replacements.pop(old_uid + _STAND_IN, None):
            self._trial.set("Pod", old_uid + _STAND_IN, None)

    def book_pending(self) -> None:
        """The scheduler counts nominated pods by itself."""
        waiting = list(filter(self._is_placed, scheduling_queue(self._cluster)))
        unschedulable: set[str] = set()
        names = self._cluster.nodes.names
        waiting, rest = split(waiting, max(MAX_PENDING - len(self.pending), 0))
        work: Counter[str] = Counter()
        for pod in waiting:
            if pod.shape.key in unschedulable:
                continue
            if work[pod.namespace] > _MOST_WORK:
                rest.append(pod)
                continue
            work[pod.namespace] += self._work_of(pod.shape)
            rows = self._scheduler.place(pod.shape, uid=pod.uid).winners.nonzero()[0]
            if len(rows) == 0:
                unschedulable.add(pod.shape.key)
                continue
            self._place(pod, [names[row] for row in rows[: MAX_LANDINGS + 1]])
            self.pending.add(pod.uid)
        rest = [pod for pod in rest if pod.shape.key not in unschedulable]
        self.crowd = Crowd(self._cluster.nodes, rest)

    def _work_of(self, shape: PodShape) -> int:
        """Beyond that of any pod: the groups of other pods that placing it must count."""
        cluster = self._cluster
        groups = [cluster.groups_matching_term(term, shape) for _, term in terms_of(shape)]
        groups += [cluster.groups_matching(c.selector, [shape.namespace]) for c in shape.spread]
        own = len(shape.preferred_nodes) + len(shape.required_nodes or ())
        return sum(map(len, groups)) + len(cluster.terms_matching(shape)) + _WORK_A_TERM * own

    def _is_placed(self, pod: Pod) -> bool:
        """Where another scheduler puts its pods, or whether it ever does, is beyond the model."""
        shape = pod.shape
        if not self._scheduler.knows(shape) or shape.aside:
            return False
        if not (shape.gang or self._scheduler.unpredictable(shape)):
            return True
        awaits_more = shape.gang or shape.device_claims
        return not (
            pod.unschedulable or (awaits_more and self._clock.reached(pod.created + UNTRIED_S))
        )

    def _place(self, pod: Pod, landings: Sequence[str]) -> Pod:
        self._trial.put(placed := _placed(pod, landings[0]))
        rows = self._cluster.nodes.rows
        if 1 < len(landings) <= MAX_LANDINGS:
            self._rivals.append(_Rival(pod.shape, [rows[n] for n in landings[1:] if n in rows]))
        return placed

    def at_risk(self, shape: PodShape) -> Mask:
        """The nodes where a booked pod that lands elsewhere than booked could take its place."""
        nodes = self._cluster.nodes
        risk = self.crowd.may_fill(shape)
        for rival in self._rivals:
            if _may_clash(shape, rival.shape):
                risk[rival.rows] = True
        for resource in (PODS, *shape.requests) if self._rivals else ():
            wanted = nodes.zeros()
            for rival in self._rivals:
                wanted[rival.rows] += rival.shape.need(resource)
            if need := shape.need(resource):
                free = nodes.allocatable(resource) - nodes.requested(resource)
                risk |= (wanted > 0) & (wanted + need > free)
        return risk


def _may_clash(one: PodShape, other: PodShape) -> bool:
    return bool(
        (one.host_ports and other.host_ports)
        or (one.claims and other.claims)
        or one.required_anti_affinity
        or other.required_anti_affinity
    )
