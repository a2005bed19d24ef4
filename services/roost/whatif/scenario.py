"""One loss, played in several orders and with nodes added."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from roost.domain.facts import Node
from roost.domain.pods import Pod
from roost.domain.selectors import NO_EXECUTE, NO_SCHEDULE, Taint
from roost.planning.trial import Trial, supposing
from roost.safety.replacement import overlaps
from roost.scheduling.cluster import Cluster
from roost.scheduling.scheduler import Scheduler
from roost.whatif.fates import is_wanted
from roost.whatif.orders import MANY_PODS, Order, orders_for
from roost.whatif.question import Label
from roost.whatif.recovery import Recovery, Tick
from roost.whatif.shortage import top_up
from roost.whatif.spares import Template, add_nodes, kinds_on_offer, template_of

_UNREACHABLE = tuple(Taint("node.kubernetes.io/unreachable", e) for e in (NO_SCHEDULE, NO_EXECUTE))
_ENDS_WITHIN_S = 300
"""A pod that is so long past its grace period is stuck, and keeps its room."""
_MOST_RECOUNTS = 8
_AWAITS_OLD_POD = "its controller waits until the old pod is gone"
_COUNTS_LOST_NODES = (
    "its hard topology spread still counts unreachable nodes; set nodeTaintsPolicy: Honor"
)

Additions = Sequence[tuple[int, Template]]


class Played(NamedTuple):
    """Pods are given by UID."""

    originals: Mapping[str, Pod]
    placed: Mapping[str, str]
    preemptors: Mapping[str, Pod]
    unplaced: Mapping[str, str]
    """Why each fits nowhere."""
    incurable: set[str]
    missing: Additions
    standby: Additions | None
    stranded_in: Counter[str]
    """In how many of the orders."""
    orders: int
    until_removed: Mapping[str, str] = {}
    added: Sequence[str] = ()


class Stage:
    """A cluster to try losses on. It is as it was after each."""

    def __init__(self, cluster: Cluster, scheduler: Scheduler, now: float, tick: Tick) -> None:
        self.cluster, self.scheduler, self._tick = cluster, scheduler, tick
        waiting = [pod for pod in cluster.unbound.values() if pod.active and not pod.gates]
        self._queued = [pod for pod in waiting if self._is_foreseen(pod)]
        self.unforeseen = [pod for pod in waiting if not self._is_foreseen(pod)]
        self._ending = [
            pod.uid
            for pod in cluster.terminating.values()
            if (pod.deleted or 0) + _ENDS_WITHIN_S > now and not is_wanted(cluster, pod)
        ]
        with supposing(cluster, dict.fromkeys(self._ending)), self.recovering([]) as unchanged:
            self.stuck = frozenset(unchanged.waiting)
            """The Pending pods that fit nowhere as things are."""

    def _is_foreseen(self, pod: Pod) -> bool:
        """Where the model and the scheduler may differ, the scheduler's refusal stands."""
        doubted = pod.unschedulable and self.scheduler.unpredictable(pod.shape)
        return self.scheduler.knows(pod.shape) and not doubted

    @contextmanager
    def recovering(
        self,
        displaced: Sequence[Pod],
        order: Order | None = None,
        more: Additions = (),
    ) -> Iterator[Recovery]:
        with Trial(self.cluster) as trial:
            for many, template in more:
                add_nodes(self.cluster, trial, template, many)
            order = order or orders_for(len(displaced))[0]
            recovery = Recovery(self.cluster, self.scheduler, trial, order, self._tick)
            recovery.queue(self._queued)
            for pod in displaced:
                recovery.displace(pod)
            recovery.settle()
            yield recovery

    def play(self, lost: Sequence[str], labels: Sequence[Label], more: Additions) -> Played:
        cluster = self.cluster
        struck = [pod for name in lost for pod in cluster.pods_on(name)]
        displaced = [pod for pod in struck if is_wanted(cluster, pod)]
        leaving = {pod.uid for pod in struck}.difference(pod.uid for pod in displaced)
        nodes = [node for name in lost if (node := cluster.of(Node).get(name))]
        former = [template_of(cluster, node) for node in nodes]
        with supposing(cluster, dict.fromkeys([*self._ending, *leaving])), Trial(cluster) as trial:
            added = [name for n, like in more for name in add_nodes(cluster, trial, like, n)]
            late = self._until_removed(nodes, displaced)
            for node in nodes:
                trial.set("Node", node.name, None)
            offer = cache(partial(kinds_on_offer, cluster, former, labels, added))
            return self._in_each_order(displaced, offer)._replace(until_removed=late, added=added)

    def _in_each_order(self, displaced: list[Pod], offer: Callable[[], list[Template]]) -> Played:
        first, *others = orders_for(len(displaced))
        with self.recovering(displaced, first) as recovery:
            originals, placed = dict(recovery.originals), dict(recovery.placed)
            preemptors = dict(recovery.preemptors)
            unplaced = {uid: recovery.why_waiting(pod) for uid, pod in recovery.waiting.items()}
            # With a node for each pod to choose from, none can take another's last place.
            if recovery.fewest_choices >= len(originals):
                others = []
            missing = self._topped_up(recovery, offer)
            incurable = recovery.waiting.keys() - self.stuck
        stranded_in = Counter(unplaced.keys())
        for order in others:
            with self.recovering(displaced, order) as recovery:
                stranded_in.update(_as_named_first(recovery, originals, unplaced))
                missing = max(missing, self._topped_up(recovery, offer), key=Counter.total)
        standby: Additions | None = None if missing else []
        if missing and len(displaced) <= MANY_PODS:
            standby = self._standby(displaced, missing, offer(), len(incurable))
        late, orders = _additions(missing, offer()) if missing else [], 1 + len(others)
        return Played(
            originals, placed, preemptors, unplaced, incurable, late, standby, stranded_in, orders
        )

    def _topped_up(self, recovery: Recovery, offer: Callable[[], list[Template]]) -> Counter[str]:
        short = recovery.waiting.keys() - self.stuck
        return top_up(recovery, offer(), self.stuck) if short else Counter()

    def _standby(
        self, displaced: list[Pod], late: Counter[str], kinds: list[Template], incurable: int
    ) -> Additions | None:
        """`late` do if they come after the loss. Standing ready, they draw small pods too."""
        count = late.copy()
        for _ in range(_MOST_RECOUNTS):
            with self.recovering(displaced, more=_additions(count, kinds)) as recovery:
                more = top_up(recovery, kinds, self.stuck)
            if not more:
                break
            count += more
        else:
            return None
        for like in sorted(count)[:_MOST_RECOUNTS]:
            for _ in range(min(count[like], count.total() - 1, _MOST_RECOUNTS)):
                fewer = count - Counter([like])
                with self.recovering(displaced, more=_additions(fewer, kinds)) as recovery:
                    if len(recovery.waiting.keys() - self.stuck) > incurable:
                        break
                count = fewer
        return _additions(count, kinds)

    def _until_removed(self, nodes: list[Node], displaced: list[Pod]) -> dict[str, str]:
        """In an outage the nodes stay listed, and their pods stay terminating."""
        cluster, names = self.cluster, {node.name for node in nodes}
        pods = [pod for pod in displaced if pod.node in names and pod.controller]
        late = {pod.uid: _AWAITS_OLD_POD for pod in pods if not overlaps(cluster, pod)}
        spread = [p for p in pods if p.uid not in late and any(c.hard for c in p.shape.spread)]
        if not spread:
            return late
        with Trial(cluster) as trial:
            for node in nodes:
                trial.put(replace(node, ready=False, taints=node.taints + _UNREACHABLE))
            with self.recovering(spread) as recovery:
                for pod in (recovery.waiting.get(each.uid) for each in spread):
                    if pod and (recovery.scheduler.could_fit(pod.shape)).any():
                        late[pod.uid] = _COUNTS_LOST_NODES
        return late


def _as_named_first(
    recovery: Recovery, first: Mapping[str, Pod], unplaced: Collection[str]
) -> Iterator[str]:
    """Its waiting pods. Replicas are alike, so those that the first order stranded stand in."""
    pods = {**recovery.originals, **first}

    def kind(uid: str) -> tuple[str, bool]:
        return pods[uid].shape.key, pods[uid].node is None

    left = Counter(map(kind, recovery.waiting))
    for uid in sorted(
        pods, key=lambda uid: (uid not in unplaced, uid not in first, pods[uid].name)
    ):
        if left[kind(uid)]:
            left[kind(uid)] -= 1
            yield uid


def _additions(count: Counter[str], kinds: list[Template]) -> Additions:
    return [(count[kind.node.name], kind) for kind in kinds if count[kind.node.name]]
