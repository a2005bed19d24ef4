"""The executor's core with a ledger in memory, reading only what it may."""

import asyncio
from collections.abc import Sequence

from roost.bus.ports import EdgeBus
from roost.compat.access import Access
from roost.domain.controllers import REVISION_LABEL, controller_of
from roost.domain.facts import KINDS, PodDisruptionBudget
from roost.domain.owners import Owner
from roost.domain.pods import OwnerRef, Pod
from roost.executor.dispatcher import Dispatcher, new_identity
from roost.executor.kube_port import KubePort
from roost.executor.ledger import Ledger
from roost.executor.port import Family
from roost.executor.rules import Rules
from roost.executor.status import HEARTBEAT_S
from roost.kube.client import KubeClient
from roost.kube.lookup import list_facts
from roost.kube.pause import read_pause
from roost.runtime.retry import retry
from roost.runtime.supervise import run_together
from roost.safety.owners import workload_key


class _Port(KubePort):
    """Commands come one at a time, so no swap of the ledger can lose a race."""

    def __init__(self, client: KubeClient, access: Access) -> None:
        super().__init__(client, client.namespace)
        self._access = access
        self._remembered = Ledger()

    def afresh(self) -> KubePort:
        self.last_scene = None
        return self

    async def read_ledger(self) -> tuple[Ledger, str]:
        return self._remembered, ""

    async def swap_ledger(self, version: str, ledger: Ledger) -> str:
        self._remembered = ledger
        return version

    async def read_pause(self) -> str | None:
        """It has no hub, and no ledger in the cluster."""
        allowed = self._access.pause_switch
        return await read_pause(self._client, self._namespace) if allowed else None

    async def read_budgets(self, namespace: str) -> tuple[PodDisruptionBudget, ...]:
        unread = PodDisruptionBudget.__name__ in self._access.unread
        return () if unread else await super().read_budgets(namespace)

    async def read_family(self, namespace: str, controller: OwnerRef) -> Family:
        if not controller_of(controller).known or controller.kind not in self._access.unread:
            return await super().read_family(namespace, controller)
        return inferred_family(controller, await list_facts(self._client, Pod, namespace))


def inferred_family(controller: OwnerRef, pods: Sequence[Pod]) -> Family:
    """What the pods of a namespace give away about a controller that may not be read."""
    replicas = tuple(pod for pod in pods if pod.shape.controller == controller)
    if not replicas:
        return Family()
    workload = workload_key(replicas[0], ())
    revisions = {
        (pod.shape.controller, pod.shape.labels.get(REVISION_LABEL))
        for pod in pods
        if pod.active and workload_key(pod, ()) == workload
    }
    # A StatefulSet replaces a pod only once it has gone, so until then it is one short.
    awaited = controller_of(controller).same_name
    kind = KINDS[controller.kind]
    assert issubclass(kind, Owner)
    owner = kind(
        controller.uid,
        replicas[0].namespace,
        controller.name,
        desired=sum(pod.active or awaited for pod in replicas),
        rolling_out=len(revisions) > 1,
    )
    return Family((owner,), replicas)


async def run_evictions(client: KubeClient, bus: EdgeBus, access: Access, rules: Rules) -> None:
    """Until cancelled."""
    port = _Port(client, access)
    cluster_uid = await retry("the cluster", client.cluster_uid)
    dispatcher = Dispatcher(client, bus, cluster_uid, new_identity(), port.afresh)

    async def report() -> None:
        await dispatcher.publisher.publish([rules.status(await port.read_pause())])

    async def beat() -> None:
        while True:
            await retry("the heartbeat", report)
            await asyncio.sleep(HEARTBEAT_S)

    await run_together(beat(), dispatcher.run(lambda: rules), dispatcher.recorder.run())
