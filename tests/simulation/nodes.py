"""The scheduler, the kubelets and the node controller."""

from msgspec.structs import replace

from roost.domain.facts import Node, kind_of
from roost.domain.owners import Owner
from roost.domain.pods import ContainerState, Pod, PodCondition, PodHealth
from roost.domain.selectors import NO_SCHEDULE, Taint
from roost.planning.trial import supposing
from roost.scheduling.cluster import Cluster
from roost.scheduling.scheduler import Scheduler
from tests.simulation.controllers import PENDING
from tests.simulation.world import Fault

READY = PodHealth(started_after_s=0)
UNREADY = replace(READY, ready=False)
CRASH_LOOP = replace(UNREADY, containers=(ContainerState(restarts=5, waiting="CrashLoopBackOff"),))
FAILED = replace(UNREADY, phase="Failed")
UNSCHEDULABLE = replace(PENDING, conditions=(PodCondition("PodScheduled", "False"),))
UNREACHABLE = Taint("node.kubernetes.io/unreachable", NO_SCHEDULE)
_TOLERATED_S = 40


class Nodes:
    """The scheduler is roost's own model, which other tests hold against kube-scheduler."""

    def __init__(self, world, api, config):
        self._world, self._api = world, api
        self._cache = Cluster()
        self._scheduler = Scheduler(self._cache, config)
        self._scheduling = False
        self._starting = set()
        api.observers.append(self._observe)

    def _observe(self, old, new):
        if not isinstance(new or old, Pod | Node | Owner):
            return
        if new:
            self._cache.put(new)
        else:
            self._cache.remove(kind_of(old), old.key)
        if isinstance(new, Pod) and new.terminating and not old.terminating:
            grace_s = self._api.workload_of(new).grace_s
            self._world.after(self._world.dice.choice((0.02, grace_s)), self._finish, new.uid)
        if self._cache.unbound and not self._scheduling:
            self._scheduling = True
            self._world.after(self._world.between(0.01, 0.2), self._schedule)

    def _schedule(self):
        world, waiting = self._world, [p for p in self._cache.unbound.values() if not p.gates]
        world.dice.shuffle(waiting)
        waiting.sort(key=lambda pod: -(pod.shape.priority or 0))
        self._scheduling = False
        for pod in waiting:
            ignored = pod.nominated_node and world.strikes(Fault.NOMINATION_IGNORED, 0.6)
            first = None if ignored else pod.nominated_node
            placement = self._scheduler.place(pod.shape, uid=pod.uid, nominated_node=first)
            if placement.fits.any():
                wrong = not first and world.strikes(Fault.WRONG_PLACEMENT, 0.4)
                rows = (placement.fits if wrong else placement.winners).nonzero()[0].tolist()
                node = self._cache.nodes.names[world.dice.choice(rows)]
                if node == first:
                    world.count("landed as nominated")
                self._api.put(replace(pod, node=node, nominated_node=None, health=PENDING))
                self._start(pod.uid, self._start_up_s())
            else:
                self._api.put(replace(pod, health=UNSCHEDULABLE))

    def fits(self, pod, without=()):
        """The nodes that would take one like it, were these pods gone."""
        with supposing(self._cache, dict.fromkeys(each.uid for each in without)):
            rows = self._scheduler.place(pod.shape).fits.nonzero()[0]
        return [self._api.nodes[self._cache.nodes.names[row]] for row in rows]

    def _start_up_s(self):
        world = self._world
        if world.strikes(Fault.NO_START, 0.25):
            return world.between(700, 2000)
        return world.between(*(10, 200) if world.strikes(Fault.SLOW_START, 0.4) else (0.2, 3))

    def _start(self, uid, delay_s):
        self._starting.add(uid)
        self._world.after(delay_s, self._started, uid)

    def _started(self, uid):
        self._starting.discard(uid)
        pod = self._api.pods.get(uid)
        if pod and pod.active and self._api.nodes[pod.node].ready:
            since = PodCondition("Ready", "True", after_s=int(self._world.now) - pod.created)
            dated = self._api.workload_of(pod).min_ready_s and not pod.health.ready
            health = replace(READY, conditions=(since,)) if dated else READY
            self._api.put(pod if pod.health.ready else replace(pod, health=health))

    def _finish(self, uid):
        if (pod := self._api.pods.get(uid)) and self._api.nodes[pod.node].ready:
            self._api.remove(pod)

    def crash(self, pod):
        """For good, or until its kubelet gets it going again."""
        self._api.put(replace(pod, health=self._world.dice.choice((CRASH_LOOP, UNREADY, FAILED))))
        self._start(pod.uid, self._world.between(2, 200))

    def taint(self, name, taint, on=True):
        node = self._api.nodes[name]
        others = tuple(each for each in node.taints if each != taint)
        self._api.put(replace(node, taints=(*others, taint) if on else others))

    def fail(self, name, for_s):
        if not self._api.nodes[name].ready:
            return
        self._set_ready(name, False)
        for pod in self._api.pods_on(name):
            if pod.health.ready:
                self._api.put(replace(pod, health=UNREADY))
        if for_s > _TOLERATED_S:
            self._world.after(_TOLERATED_S, self._clear, name)
        self._world.after(for_s, self._recover, name)

    def _clear(self, name):
        for pod in self._api.pods_on(name):
            self._api.delete(pod)

    def _recover(self, name):
        self._set_ready(name, True)
        for pod in self._api.pods_on(name):
            if pod.terminating:
                self._finish(pod.uid)
            elif pod.uid not in self._starting:
                self._start(pod.uid, self._world.between(0.2, 3))

    def _set_ready(self, name, ready):
        self._api.put(replace(self._api.nodes[name], ready=ready, ready_since=int(self._world.now)))
        self.taint(name, UNREACHABLE, on=not ready)
