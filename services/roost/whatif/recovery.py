"""What the controllers and the scheduler do after a loss, played on a trial."""

import heapq
from collections.abc import Callable, Iterable

import numpy as np
from msgspec.structs import replace

from roost.domain.controllers import controller_of, is_tied
from roost.domain.pods import Pod, PodHealth
from roost.domain.selectors import NodeTerm, Requirement
from roost.planning.forecast.bookings import STARTING
from roost.planning.trial import Trial
from roost.safety.availability import awaited_replica
from roost.scheduling.arrays import Mask
from roost.scheduling.cluster import Cluster
from roost.scheduling.placement import Placement
from roost.scheduling.plugins.registry import PLUGINS
from roost.scheduling.scheduler import Scheduler
from roost.whatif.fates import is_wanted, why_not_recreated
from roost.whatif.orders import Order
from roost.whatif.preemption import Preemptor, priority_of

Tick = Callable[[], object]
"""Called for each placement. It may raise, to end work that takes too long."""

_REASONS_SHOWN = 4
_LATER_THAN_ALL = 2**40


class Recovery:
    """A replacement keeps the UID of the pod that it stands for. All mappings are by UID."""

    def __init__(
        self, cluster: Cluster, scheduler: Scheduler, trial: Trial, order: Order, tick: Tick
    ) -> None:
        self.cluster, self.scheduler, self.trial, self.tick = cluster, scheduler, trial, tick
        self._order = order
        self.originals: dict[str, Pod] = {}
        """Each pod that is lost, preempted or Pending, as it was."""
        self.waiting: dict[str, Pod] = {}
        self.placed: dict[str, str] = {}
        self.preemptors: dict[str, Pod] = {}
        """By victim."""
        self.hopeless: set[str] = set()
        """They are not tried again."""
        self.fewest_choices = cluster.nodes.size

    def queue(self, pending: Iterable[Pod]) -> None:
        for pod in pending:
            self.originals[pod.uid] = self.waiting[pod.uid] = pod

    def displace(self, pod: Pod) -> None:
        original = self.originals.setdefault(pod.uid, pod)
        self.placed.pop(pod.uid, None)
        if why_not_recreated(pod):
            self.trial.set("Pod", pod.uid, None)
            return
        shape = pod.shape.unbound
        if original.node and (is_tied(pod) or self._names_node(pod)):
            there = Requirement("metadata.name", "In", (original.node,))
            shape = replace(shape, required_nodes=(NodeTerm(fields=(there,)),))
        new = replace(
            pod, shape=shape, node=None, health=STARTING, deleted=None, nominated_node=None
        )
        self.trial.put(new)
        self.waiting[pod.uid] = new

    def settle(self) -> None:
        """One pod's place can open another's, by affinity, spread or a StatefulSet's order."""
        preemptor = Preemptor(self.cluster, self.scheduler, self._order.salt)
        barred: set[str] = set()
        while self._pass(preemptor, barred):
            pass

    def _pass(self, preemptor: Preemptor, barred: set[str]) -> bool:
        """`barred` are the shapes that no node would take even if it were empty."""
        queue = [self._turn(pod) for uid, pod in self.waiting.items() if uid not in self.hopeless]
        heapq.heapify(queue)
        refused: set[str] = set()
        progress = False
        while queue:
            pod = self.waiting[heapq.heappop(queue)[-1]]
            if pod.shape.key in barred or pod.shape.key in refused or self.awaited(pod):
                continue
            placement = self.place(pod)
            row = self._best(placement)
            # One that the scheduler has given up on has had its chance to preempt.
            may_preempt = row is None and not pod.unschedulable
            if may_preempt and (found := preemptor.find(pod, placement)):
                row = found.row
                for victim in found.victims:
                    preemptor.count(victim.shape, row, -1)
                    self._preempt(victim, pod)
                    if victim.uid in self.waiting:
                        heapq.heappush(queue, self._turn(self.waiting[victim.uid]))
            if row is not None:
                self._bind(pod, row)
                preemptor.count(pod.shape, row, 1)
                progress = True
            elif not placement.open_nodes().any():
                barred.add(pod.shape.key)
            elif may_preempt:
                refused.add(pod.shape.key)
        return progress

    def place(self, pod: Pod) -> Placement:
        self.tick()
        return self.scheduler.place(pod.shape, uid=pod.uid, nominated_node=pod.nominated_node)

    def awaited(self, pod: Pod) -> str | None:
        """Why its controller has not created it yet."""
        in_order = controller_of(pod.controller).awaits == "earlier"
        is_new = self.originals[pod.uid].node is not None
        blocker = awaited_replica(self.cluster, pod) if in_order and is_new else None
        return blocker.detail if blocker else None

    def why_waiting(self, pod: Pod) -> str:
        if self._names_node(pod):
            return "its template names its node"
        placement, ready = self.place(pod), self.cluster.nodes.ready()
        if (placement.fits & ready).any():
            return self.awaited(pod) or "it fits no node at its turn"
        return why_refused(placement, ready) if ready.any() else "no Ready node is left"

    def _names_node(self, pod: Pod) -> bool:
        owner = self.cluster.owner(pod.controller.uid) if pod.controller else None
        return bool(owner and owner.names_node)

    def _turn(self, pod: Pod) -> tuple[int, bool, int, str, str, int, str, str]:
        """By priority, then those that are in the queue already. Replicas go by their number."""
        is_new = self.originals[pod.uid].node is not None
        rank = self._order.rank(pod) if is_new else pod.created
        name = pod.namespace, pod.name.rpartition("-")[0], len(pod.name), pod.name
        return -priority_of(pod.shape) * self._order.by_priority, is_new, rank, *name, pod.uid

    def _best(self, placement: Placement) -> int | None:
        ready = self.cluster.nodes.ready()
        fits = placement.fits & ready
        self.fewest_choices = min(self.fewest_choices, int(np.count_nonzero(fits)))
        if not fits.any():
            return None
        rows = (placement.winners & ready).nonzero()[0]
        if len(rows) == 0:
            rows = (fits & (placement.total == placement.total[fits].max())).nonzero()[0]
        return int(rows[self._order.salt * (len(self.placed) + 1) % len(rows)])

    def _preempt(self, victim: Pod, by: Pod) -> None:
        if not (is_wanted(self.cluster, victim) or (is_tied(victim) and victim.active)):
            self.trial.set("Pod", victim.uid, None)
            return
        if victim.uid not in self.originals:
            self.preemptors[victim.uid] = by
        self.displace(victim)

    def _bind(self, pod: Pod, row: int) -> None:
        node = self.placed[pod.uid] = self.cluster.nodes.names[row]
        del self.waiting[pod.uid]
        # Of equals, preemption takes the pod that started last.
        started = _LATER_THAN_ALL + len(self.placed)
        placed = replace(pod, node=node, health=PodHealth(), nominated_node=None, created=started)
        self.trial.put(placed)


def why_refused(placement: Placement, among: Mask) -> str:
    """What refuses all of these nodes, or else how many each filter is the first to refuse."""
    checks = [check for _, check in placement.checks]
    whole = [(plugin, check) for plugin, check in placement.checks if not check.passes[among].any()]
    if whole:
        checks = [min(whole, key=lambda each: PLUGINS[each[0]].reads_pods)[1]]
    left, counts = among.copy(), dict[str, int]()
    for passes, why in checks:
        if len(rows := (left & ~passes).nonzero()[0]):
            said = why if isinstance(why, str) else why(int(rows[0]))
            counts[said] = counts.get(said, 0) + len(rows)
            left &= passes
    ranked = sorted(counts.items(), key=lambda each: -each[1])[:_REASONS_SHOWN]
    return "; ".join(said if whole else f"{said} ({count:,})" for said, count in ranked)
