"""A cluster of facts behind the executor's port, which can fail or crash at any call."""

import asyncio

import msgspec
from msgspec.structs import replace

from roost.domain.commands import Evict, Release, release_id
from roost.domain.controllers import TEMPLATE_HASH_LABEL, controller_of
from roost.domain.errors import UnavailableError
from roost.domain.events import Result
from roost.domain.facts import Namespace, Node
from roost.domain.owners import Deployment, ReplicaSet
from roost.domain.pods import OwnerRef, Pod, PodHealth, PodShape, is_released_for
from roost.domain.selectors import Requirement
from roost.executor.answers import Answer
from roost.executor.ledger import Ledger
from roost.executor.port import Family, Scene
from roost.safety.surge import released_shape

MONDAY_NOON = 1_767_614_400.0
ROOMY = {"pods": 10, "cpu": 1000}
UNREADY = PodHealth(ready=False)


class CrashError(Exception):
    pass


class FakeCluster:
    def __init__(self):
        self.time = MONDAY_NOON
        self.pods, self.owners = {}, {}
        self.nodes = {"home": Node("home", allocatable=ROOMY)}
        self.namespace = Namespace("default")
        self.budgets = ()
        self.paused = None
        self.stored, self.version = msgspec.json.encode(Ledger()), 0
        self.answer = Answer(Result.EVICTED)
        self.deletes = None
        self.releases, self.release_answer = [], Answer(Result.RELEASED)
        self.calls, self.evictions, self.deadlines = [], [], []
        self.broken = set()
        self.crash_after = None
        self.before = {}
        """What happens once, just before the named call."""

    def add(self, name, replicas=2, owner_type=ReplicaSet, node="away", **shape):
        self.owners[name] = owner_type(name, "default", name, desired=replicas)
        ref = OwnerRef(owner_type.__name__, name, name, "apps")
        shape = PodShape(**{"namespace": "default", "controller": ref} | shape)
        for pod in (f"{name}-{i}" for i in range(replicas)):
            self.pods[pod] = Pod(f"uid-{pod}", pod, shape, node=node)

    def add_deployment(self, name):
        """Of one replica, which can surge."""
        top = self.owners[f"{name}-top"] = Deployment(f"{name}-top", "default", name, surges=True)
        self.add(name, 1, labels={TEMPLATE_HASH_LABEL: name})
        self.owners[name] = replace(
            self.owners[name],
            controller=OwnerRef("Deployment", name, top.uid, "apps"),
            selector=(Requirement(TEMPLATE_HASH_LABEL, "In", (name,)),),
        )

    def release_command(self, name):
        eviction = self.command(name)
        return Release(release_id(eviction.move), self.time + 60, self.time + 600, eviction)

    def change(self, name, **fields):
        self.pods[name] = replace(self.pods[name], **fields)

    def recreate(self, name, **fields):
        self.change(name, uid=f"{self.pods[name].uid}+", deleted=None, **fields)

    def command(self, name, **fields):
        pod = self.pods[name]
        command = Evict(
            f"move-{pod.uid}", pod.namespace, name, pod.uid, pod.node, "home", "s", "p", "why", 0
        )
        return replace(command, **{"expires_at": self.time + 60} | fields)

    @property
    def ledger(self):
        return msgspec.json.decode(self.stored, type=Ledger)

    async def _step(self, name):
        await asyncio.sleep(0)
        if self.crash_after == len(self.calls):
            self.crash_after = None
            raise CrashError
        self.calls.append(name)
        self.before.pop(name, lambda: None)()
        if name in self.broken:
            raise UnavailableError(f"{name} failed")

    def _family(self, ref):
        replicas = tuple(pod for pod in self.pods.values() if pod.shape.controller == ref)
        if ref and not controller_of(ref).known:
            return Family((), replicas)
        return Family(owners, replicas) if (owners := self._chain(ref)) else Family()

    def _chain(self, ref):
        owner = ref and self.owners.get(ref.uid)
        return (owner, *self._chain(owner.controller)) if owner else ()

    def now(self):
        return self.time

    async def sleep(self, seconds):
        await self._step("sleep")
        self.time += seconds

    async def read_scene(self, command, *, surging=False):
        await self._step("read_scene")
        pod = self.pods.get(command.pod)
        family, node = self._family(pod and pod.controller), self.nodes.get(command.to_node)
        covered = tuple(self.pods.values())
        residents = tuple(each for each in covered if each.node == command.to_node)
        around = covered, tuple(self.nodes.values()), tuple(self.owners.values()), residents
        return Scene(pod, family, self.namespace, node, self.budgets, self.paused, *around)

    async def read_pod(self, namespace, name):
        await self._step("read_pod")
        return self.pods.get(name)

    async def read_residents(self, node):
        await self._step("read_residents")
        return tuple(pod for pod in self.pods.values() if pod.node == node)

    async def read_family(self, namespace, controller):
        await self._step("read_family")
        return self._family(controller)

    async def read_owners(self, namespace, controller):
        await self._step("read_owners")
        return self._chain(controller)

    async def read_ledger(self):
        await self._step("read_ledger")
        return self.ledger, str(self.version)

    async def swap_ledger(self, version, ledger):
        await self._step("swap_ledger")
        if version != str(self.version):
            return None
        self.stored, self.version = msgspec.json.encode(ledger), self.version + 1
        stored = str(self.version)
        await self._step("swapped")
        return stored

    async def evict(self, command, timeout_s):
        await self._step("evict")
        if command.released and not is_released_for(self.pods[command.pod], command.move):
            return Answer(Result.SUPERSEDED)
        self.deadlines.append(self.time + timeout_s)
        if self.deletes or self.answer.result == Result.EVICTED:
            self.evictions.append(command.pod_uid)
            self.change(command.pod, deleted=int(self.time) + 30)
        await self._step("evicted")
        return self.answer

    async def release(self, pod, mark, deployment, timeout_s):
        await self._step("release")
        self.change(pod.name, shape=released_shape(pod.shape), released=mark)
        self.releases.append(pod.uid)
        await self._step("released")
        return self.release_answer

    async def take_back(self, pod):
        await self._step("take_back")
        if (mark := self.pods[pod.name].released) != pod.released:
            return False
        labels = pod.shape.labels | {TEMPLATE_HASH_LABEL: mark.template_hash}
        shape = replace(pod.shape, labels=labels, controller=mark.controller)
        self.change(pod.name, shape=shape, released=None)
        await self._step("taken_back")
        return True

    async def read_pause(self):
        await self._step("read_pause")
        return self.paused

    async def change_node(self, name, change):
        await self._step("change_node")
        if name not in self.nodes or (wanted := change(self.nodes[name])) == self.nodes[name]:
            return False
        self.nodes[name] = wanted
        await self._step("changed_node")
        return True
