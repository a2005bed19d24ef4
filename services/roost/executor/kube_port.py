"""The core's port, on a real API server."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from msgspec.structs import replace

from roost.domain.commands import Evict
from roost.domain.controllers import controller_of
from roost.domain.errors import UnavailableError
from roost.domain.events import Result
from roost.domain.facts import (
    KINDS,
    Namespace,
    Node,
    PersistentVolumeClaim,
    PodDisruptionBudget,
    Service,
)
from roost.domain.marks import PASSING_MARKS
from roost.domain.owners import Owner, ReplicaSet
from roost.domain.pods import OwnerRef, Pod, Released
from roost.domain.reasons import Reason
from roost.domain.selectors import Requirement, Selector
from roost.executor.answers import Answer, interpret
from roost.executor.checks import unproven_budget
from roost.executor.ledger import Ledger
from roost.executor.port import Family, Scene
from roost.kube import releases
from roost.kube.client import KubeClient, Response
from roost.kube.eviction import request_eviction
from roost.kube.kept_pauses import LEDGER, read_any_pause
from roost.kube.lookup import get_fact, list_facts, pods_on
from roost.kube.nodes import change_node
from roost.kube.rights import MARKING_NODES, missing_rights
from roost.kube.stored import Stored, version_of
from roost.safety.owners import MAX_OWNERS

_KEY = "ledger.json"
_READS_AT_ONCE = 8
"""The siblings of a large workload must not use up the connections that renew the Lease."""


class KubePort:
    def __init__(self, client: KubeClient, namespace: str) -> None:
        self._client = client
        self._namespace = namespace
        self._ledger = Stored.config_map(client, namespace, LEDGER)
        self.last_scene: Scene | None = None

    def now(self) -> float:
        return self._client.now()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def read_scene(self, command: Evict, *, surging: bool = False) -> Scene:
        to = None if command.released else command.to_node
        (pod, family), namespace, destination, residents, budgets = await asyncio.gather(
            self._read_pod_and_family(command),
            get_fact(self._client, Namespace, None, command.namespace),
            self._read_node(to),
            self.read_residents(to),
            self.read_budgets(command.namespace),
        )
        nodes, revisions = await asyncio.gather(self._read_hosts(family), self._read_kin(family))
        scene = Scene(
            pod, family, namespace, destination, budgets, None, (), nodes, revisions, residents
        )
        if surging and pod:
            scene = replace(scene, attached=await self._read_attached(pod))
        elif budget := unproven_budget(scene):
            covered = await list_facts(self._client, Pod, budget.namespace, budget.selector or ())
            scene = replace(scene, covered=covered)
        # Last, so that a pause takes hold however long the rest has taken.
        self.last_scene = replace(scene, paused=await self.read_pause())
        return self.last_scene

    async def read_budgets(self, namespace: str) -> tuple[PodDisruptionBudget, ...]:
        return await list_facts(self._client, PodDisruptionBudget, namespace)

    async def read_pause(self) -> str | None:
        return await read_any_pause(self._client, self._namespace)

    async def read_pod(self, namespace: str, name: str) -> Pod | None:
        return await get_fact(self._client, Pod, namespace, name)

    async def read_family(self, namespace: str, controller: OwnerRef) -> Family:
        if not controller_of(controller).known:
            return Family((), await self._read_replicas(namespace, controller.uid))
        owner = await self._read_owner(namespace, controller)
        if owner is None:
            return Family()
        owners, replicas = await asyncio.gather(
            self._read_chain(owner), self._read_replicas(namespace, owner.uid, owner.selector or ())
        )
        return Family(owners, replicas)

    async def read_owners(self, namespace: str, controller: OwnerRef) -> tuple[Owner, ...]:
        owner = await self._read_owner(namespace, controller)
        return await self._read_chain(owner) if owner else ()

    async def read_residents(self, node: str | None) -> tuple[Pod, ...]:
        return () if node is None else await pods_on(self._client, node)

    async def read_ledger(self) -> tuple[Ledger, str]:
        found = await self._ledger.read()
        text = (found or {}).get("data", {}).get(_KEY, "{}")
        try:
            return msgspec.json.decode(text, type=Ledger), version_of(found)
        except msgspec.DecodeError as error:
            raise UnavailableError(
                f"{self._ledger.title} is damaged ({error}); delete it to start with an empty one"
            ) from None

    async def swap_ledger(self, version: str, ledger: Ledger) -> str | None:
        text = msgspec.json.encode(ledger).decode()
        return await self._ledger.swap(version, {"data": {_KEY: text}})

    async def evict(self, command: Evict, timeout_s: float) -> Answer:
        request = releases.evict_released if command.released else request_eviction
        return await _answer(partial(request, self._client, command), timeout_s)

    async def release(
        self, pod: Pod, mark: Released, deployment: OwnerRef, timeout_s: float
    ) -> Answer:
        request = partial(releases.release, self._client, pod, mark, deployment)
        answer = await _answer(request, timeout_s)
        return Answer(Result.RELEASED) if answer.result is Result.EVICTED else answer

    async def take_back(self, pod: Pod) -> bool:
        return await releases.take_back(self._client, pod)

    async def change_node(self, name: str, change: Callable[[Node], Node]) -> bool:
        return await change_node(self._client, name, change)

    async def may_mark_nodes(self) -> bool:
        return not await missing_rights(self._client, MARKING_NODES)

    async def list_marked_nodes(self) -> list[Node]:
        """Those whose mark has a deadline."""
        selectors = ((Requirement(mark.value, "Exists"),) for mark in PASSING_MARKS)
        return [n for each in selectors for n in await list_facts(self._client, Node, None, each)]

    async def _read_pod_and_family(self, command: Evict) -> tuple[Pod | None, Family]:
        pod = await self.read_pod(command.namespace, command.pod)
        if pod is None or pod.controller is None:
            return pod, Family()
        return pod, await self.read_family(command.namespace, pod.controller)

    async def _read_attached(self, pod: Pod) -> tuple[Service | PersistentVolumeClaim, ...]:
        claim = partial(get_fact, self._client, PersistentVolumeClaim, pod.namespace)
        claims = [await claim(name) for name in pod.shape.claims]
        return *await list_facts(self._client, Service, pod.namespace), *filter(None, claims)

    async def _read_node(self, name: str | None) -> Node | None:
        return None if name is None else await get_fact(self._client, Node, None, name)

    async def _read_hosts(self, family: Family) -> tuple[Node, ...]:
        """One by one, since an executor may not list nodes."""
        names = sorted({pod.node for pod in family.replicas if pod.node and pod.active})
        nodes: list[Node | None] = []
        for start in range(0, len(names), _READS_AT_ONCE):
            nodes += await asyncio.gather(*map(self._read_node, names[start:][:_READS_AT_ONCE]))
        return tuple(filter(None, nodes))

    async def _read_kin(self, family: Family) -> tuple[Owner, ...]:
        """Found through their pods, whose labels differ only in the hash of their revision."""
        own = family.owners[0] if len(family.owners) == 1 else None
        if not isinstance(own, ReplicaSet) or own.controller is None:
            return ()
        shared = tuple(each for each in own.selector or () if not each.key.endswith("-hash"))
        pods = await list_facts(self._client, Pod, own.namespace, shared)
        refs = {ref for pod in pods if (ref := pod.shape.controller) and ref.kind == own.kind}
        found = [await self._read_owner(own.namespace, ref) for ref in refs if ref.uid != own.uid]
        return tuple(filter(None, found))

    async def _read_owner(self, namespace: str, ref: OwnerRef | None) -> Owner | None:
        if ref is None or not controller_of(ref).known:
            return None
        found = await get_fact(self._client, KINDS[ref.kind], namespace, ref.name)
        return found if isinstance(found, Owner) and found.uid == ref.uid else None

    async def _read_chain(self, owner: Owner) -> tuple[Owner, ...]:
        chain = [owner]
        while len(chain) < MAX_OWNERS and (
            above := await self._read_owner(owner.namespace, chain[-1].controller)
        ):
            chain.append(above)
        return tuple(chain)

    async def _read_replicas(
        self, namespace: str, uid: str, selector: Selector = ()
    ) -> tuple[Pod, ...]:
        pods = await list_facts(self._client, Pod, namespace, selector)
        return tuple(pod for pod in pods if (ref := pod.shape.controller) and ref.uid == uid)


async def _answer(
    request: Callable[[float], Awaitable[Response | None]], timeout_s: float
) -> Answer:
    """`request` gets one deadline for all its reads and tries."""
    by = asyncio.get_running_loop().time() + timeout_s
    try:
        # The client's own timeout leaves out a refresh of its credentials.
        async with asyncio.timeout_at(by):
            response = await request(by)
    except (UnavailableError, TimeoutError) as error:
        return Answer(Result.UNKNOWN, Reason.API_ERROR, str(error) or "the call timed out")
    if response is None:
        return Answer(Result.SUPERSEDED, detail="the pod changed at the last moment")
    return interpret(response.status, response.body, response.headers.get("Retry-After", ""))
