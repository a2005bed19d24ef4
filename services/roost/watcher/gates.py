"""Lifts steering gates that no executor has lifted in time."""

import asyncio

import structlog

from roost.domain.errors import UnavailableError
from roost.domain.markers import STEERING_GATE
from roost.domain.pods import Pod
from roost.kube.client import KubeClient
from roost.kube.gates import lift_gate
from roost.runtime.retry import Outage
from roost.watcher.metrics import GATES_LIFTED

_LOOK_EVERY_S = 0.5

log = structlog.get_logger()


class OverdueGates:
    def __init__(self, client: KubeClient, timeout_s: float) -> None:
        self._client = client
        self._timeout_s = timeout_s
        self._gated: dict[str, tuple[Pod, float]] = {}

    def see(self, pod: Pod) -> None:
        if STEERING_GATE not in pod.gates:
            self.forget(pod.uid)
        elif pod.uid not in self._gated:
            # A gate dates from its pod's creation, which is recorded only to the second.
            since = min(pod.created + 1, self._client.now())
            self._gated[pod.uid] = (pod, since + self._timeout_s)

    def forget(self, uid: str) -> None:
        self._gated.pop(uid, None)

    async def run(self) -> None:
        outage = Outage("gates")
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            now, failure = self._client.now(), None
            for pod in [pod for pod, due in self._gated.values() if due <= now]:
                try:
                    await self._lift(pod)
                except UnavailableError as error:
                    failure = error
            if failure:
                await outage.failed(failure)
            else:
                outage.over()

    async def _lift(self, pod: Pod) -> None:
        if await lift_gate(self._client, pod.namespace, pod.name, pod.uid):
            GATES_LIFTED.inc()
            log.warning("lifted an overdue steering gate", namespace=pod.namespace, pod=pod.name)
        self.forget(pod.uid)
