"""The executor as a service: commands in, outcomes and heartbeats out."""

import secrets
import socket
from contextlib import aclosing
from functools import partial

import structlog

from roost.bus.ports import EdgeBus
from roost.bus.publisher import Publisher
from roost.domain.commands import Evict
from roost.domain.events import Outcome
from roost.executor import metrics
from roost.executor.announcer import Announcer
from roost.executor.core import execute
from roost.executor.gatekeeper import Gatekeeper
from roost.executor.kube_port import KubePort
from roost.executor.leadership import lead
from roost.executor.ledger import REMEMBER_S
from roost.executor.options import SteeringOptions
from roost.executor.rules import Rules
from roost.executor.status import Status
from roost.executor.steering import Steering
from roost.kube.client import KubeClient
from roost.kube.lease import Lease
from roost.telemetry.health import Readiness
from roost.telemetry.retry import retry
from roost.telemetry.supervise import run_together
from roost.telemetry.tracing import move_span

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
        identity = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._client = client
        self._bus = bus
        self._cluster_uid = cluster_uid
        self._namespace = namespace
        self._rules = rules
        self._port = KubePort(client, namespace)
        self._lease = Lease(client, namespace, identity)
        self._publisher = Publisher(bus, "executor", cluster_uid, client.now)
        self._announcer = Announcer(client, identity)
        self._steering = Steering(client, self._port, namespace, steering) if steering else None

    async def run(self, readiness: Readiness) -> None:
        await run_together(
            lead(self._lease, self._act, readiness, self._rules.apply),
            Gatekeeper(self._client, self._port, nominates=self._rules.apply).run(readiness),
            self._announcer.run(),
            *([self._steering.serve(readiness)] if self._steering else []),
        )

    async def _act(self) -> None:
        status = Status(self._client, self._namespace, self._rules, self._steering)
        await run_together(status.run(self._publisher), self._obey(status))

    async def _obey(self, status: Status) -> None:
        await status.first_probe()
        # A command that has just expired may have been carried out by an executor that then died.
        since = self._client.now() - REMEMBER_S / 2
        async with aclosing(self._bus.commands(unexpired_at=since)) as messages:
            async for message in messages:
                if not isinstance(message.command, Evict):
                    continue
                if message.cluster_uid != self._cluster_uid:
                    log.warning("ignored a command for another cluster of the same name")
                    continue
                outcome = await self._handle(message.command, status.rules)
                await retry("an outcome", partial(self._publisher.publish, [outcome]))

    async def _handle(self, command: Evict, rules: Rules) -> Outcome:
        port = KubePort(self._client, self._namespace)
        pod = {"namespace": command.namespace, "pod": command.pod}
        with metrics.COMMAND_SECONDS.time(), move_span("evict", command.move) as span:
            outcome = await execute(command, port, rules)
            span.update(pod, result=outcome.result.value, reason=str(outcome.reason))
        log.info(outcome.result.value, move=command.move, **pod, detail=outcome.detail)
        metrics.OUTCOMES.labels(outcome.result, outcome.reason).inc()
        # A copy of a command is answered without a look at the pod, and was reported before.
        if port.last_scene:
            metrics.count_eviction(command, outcome)
            self._announcer.announce(command, port.last_scene.family, outcome)
        return outcome
