"""Undoes what no executor has seen to in time: steering gates and releases."""

import asyncio
from abc import ABC, abstractmethod

import structlog

from roost.domain.errors import UnavailableError
from roost.domain.markers import STEERING_GATE
from roost.domain.pods import Pod
from roost.kube.client import KubeClient
from roost.kube.gates import lift_gate
from roost.kube.releases import take_back
from roost.runtime.retry import Outage
from roost.watcher.metrics import GATES_LIFTED, TAKEN_BACK

_LOOK_EVERY_S = 0.5

log = structlog.get_logger()


class Overdue(ABC):
    what: str

    def __init__(self, client: KubeClient) -> None:
        self._client = client
        self._due: dict[str, tuple[Pod, float]] = {}

    @abstractmethod
    def see(self, pod: Pod) -> None: ...

    @abstractmethod
    async def _undo(self, pod: Pod) -> None: ...

    def forget(self, uid: str) -> None:
        self._due.pop(uid, None)

    async def run(self) -> None:
        outage = Outage(self.what)
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            now, failure = self._client.now(), None
            for entry in [entry for entry in self._due.values() if entry[1] <= now]:
                try:
                    await self._undo(pod := entry[0])
                except UnavailableError as error:
                    failure = error
                else:
                    if self._due.get(pod.uid) is entry:
                        self.forget(pod.uid)
            if failure:
                await outage.failed(failure)
            else:
                outage.over()


class OverdueGates(Overdue):
    what = "gates"

    def __init__(self, client: KubeClient, timeout_s: float) -> None:
        super().__init__(client)
        self._timeout_s = timeout_s

    def see(self, pod: Pod) -> None:
        if STEERING_GATE not in pod.gates:
            self.forget(pod.uid)
        elif pod.uid not in self._due:
            # A gate dates from its pod's creation, which is recorded only to the second.
            since = min(pod.created + 1, self._client.now())
            self._due[pod.uid] = (pod, since + self._timeout_s)

    async def _undo(self, pod: Pod) -> None:
        if await lift_gate(self._client, pod.namespace, pod.name, pod.uid):
            GATES_LIFTED.inc()
            log.warning("lifted an overdue steering gate", namespace=pod.namespace, pod=pod.name)


class OverdueReleases(Overdue):
    what = "released pods"

    def see(self, pod: Pod) -> None:
        if pod.released is None or pod.terminating:
            self.forget(pod.uid)
        else:
            self._due[pod.uid] = (pod, pod.released.until)

    async def _undo(self, pod: Pod) -> None:
        if await take_back(self._client, pod):
            TAKEN_BACK.inc()
            log.warning("undid an overdue release", namespace=pod.namespace, pod=pod.name)
