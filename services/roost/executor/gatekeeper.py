"""Sees every gated pod through: nominated and let go at once, or else let go after a while."""

import asyncio

import structlog

from roost.domain.errors import UnavailableError
from roost.domain.pods import Pod
from roost.executor.claims import bind
from roost.executor.metrics import GATES_LIFTED
from roost.executor.port import ClusterPort
from roost.kube.client import KubeClient
from roost.kube.gates import GATE_TIMEOUT_S, lift_gate
from roost.kube.marked_pods import nominate, watch_gated
from roost.runtime.health import Readiness
from roost.runtime.retry import Outage, retry
from roost.runtime.tracing import move_span

_RETRY_S = 1.0
_CALLS_AT_ONCE = 8
"""Anyone can create gated pods, and they must not use up the connections that renew the Lease."""

log = structlog.get_logger()


class Gatekeeper:
    def __init__(self, client: KubeClient, port: ClusterPort, *, nominates: bool) -> None:
        self._client = client
        self._port = port
        self._nominates = nominates
        self._tended: set[str] = set()
        self._calls = asyncio.Semaphore(_CALLS_AT_ONCE)

    async def run(self, readiness: Readiness) -> None:
        outage = Outage("gated pods", readiness)
        async with asyncio.TaskGroup() as tasks:
            while True:
                try:
                    async for pods in watch_gated(self._client, may_list=self._nominates):
                        outage.over()
                        for pod in pods:
                            if pod.uid not in self._tended:
                                self._tended.add(pod.uid)
                                tasks.create_task(self._tend(pod))
                    await asyncio.sleep(_RETRY_S / 4)
                except UnavailableError as error:
                    await outage.failed(error)

    async def _tend(self, pod: Pod) -> None:
        wait_s = min(pod.created + GATE_TIMEOUT_S - self._client.now(), GATE_TIMEOUT_S)
        overdue_at = self._client.now() + wait_s
        steered = self._nominates and await self._steer(pod, overdue_at)
        if not steered:
            await asyncio.sleep(overdue_at - self._client.now())
        await retry("a gate", lambda: self._lift(pod))
        GATES_LIFTED.labels("steered" if steered else "overdue").inc()
        self._tended.discard(pod.uid)

    async def _lift(self, pod: Pod) -> bool:
        async with self._calls:
            return await lift_gate(self._client, pod.namespace, pod.name, pod.uid)

    async def _steer(self, pod: Pod, overdue_at: float) -> bool:
        while True:
            try:
                async with self._calls:
                    return await self._nominate(pod)
            except UnavailableError as error:
                log.warning(str(error), namespace=pod.namespace, pod=pod.name)
                if self._client.now() + _RETRY_S >= overdue_at:
                    return False
                await asyncio.sleep(_RETRY_S)

    async def _nominate(self, pod: Pod) -> bool:
        bound = await bind(self._port, pod)
        if bound is None:
            return False
        move, node = bound
        with move_span("steer", move, pod=pod.name, node=node):
            if await nominate(self._client, pod, node):
                log.info("steered", move=move, namespace=pod.namespace, pod=pod.name, node=node)
        return True
