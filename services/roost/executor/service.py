"""The executor as a service: commands in, outcomes and heartbeats out."""

from functools import partial

import structlog

from roost.bus.ports import EdgeBus
from roost.executor.dispatcher import Dispatcher, new_identity
from roost.executor.gatekeeper import Gatekeeper
from roost.executor.kube_port import KubePort
from roost.executor.leadership import lead
from roost.executor.minder import Minder
from roost.executor.options import SteeringOptions
from roost.executor.rules import Rules
from roost.executor.status import Status
from roost.kube.client import KubeClient
from roost.kube.lease import Lease
from roost.runtime.health import Readiness
from roost.runtime.retry import retry
from roost.runtime.supervise import run_together

log = structlog.get_logger()


async def run_executor(
    client: KubeClient,
    bus: EdgeBus,
    namespace: str,
    rules: Rules,
    steering: SteeringOptions | None,
    readiness: Readiness,
) -> None:
    """Run until cancelled. `namespace` holds the Lease, the ledger and the pause switch."""
    readiness.waiting("the executor's cluster", "connecting")
    cluster_uid = await retry("the executor's cluster", client.cluster_uid, readiness)
    if steering and not rules.apply:
        log.info("a dry run does not register the steering webhook")
        steering = None
    await _Executor(client, bus, cluster_uid, namespace, rules, steering).run(readiness)


class _Executor:
    def __init__(
        self,
        client: KubeClient,
        bus: EdgeBus,
        cluster_uid: str,
        namespace: str,
        rules: Rules,
        steering: SteeringOptions | None,
    ) -> None:
        identity = new_identity()
        self._client = client
        self._namespace = namespace
        self._rules = rules
        self._port = KubePort(client, namespace)
        self._lease = Lease(client, namespace, identity)
        new_port = partial(KubePort, client, namespace)
        self._dispatcher = Dispatcher(client, bus, cluster_uid, identity, new_port)
        self._minder = Minder(self._port, self._dispatcher.recorder, surges=rules.surge)
        self._steering = None
        if steering:
            from roost.executor.steering import Steering  # Its cryptography takes 7 MiB.

            self._steering = Steering(client, self._port, namespace, steering)

    async def run(self, readiness: Readiness) -> None:
        await run_together(
            lead(self._lease, self._act, readiness, self._rules.apply),
            Gatekeeper(self._client, self._port, nominates=self._rules.apply).run(readiness),
            self._dispatcher.recorder.run(),
            *([self._minder.run(), self._dispatcher.marks.run()] if self._rules.apply else []),
            *([self._steering.serve(readiness)] if self._steering else []),
        )

    async def _act(self) -> None:
        status = Status(self._client, self._namespace, self._rules, self._steering)
        try:
            await run_together(status.run(self._dispatcher.publisher), self._obey(status))
        finally:
            if self._rules.apply:
                await self._minder.part()

    async def _obey(self, status: Status) -> None:
        await status.first_probe()
        await self._dispatcher.run(lambda: status.rules, status.keep)
