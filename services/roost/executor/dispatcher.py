"""Takes each command from the bus to the core, and reports what came of it."""

import secrets
import socket
from collections.abc import Callable
from contextlib import aclosing
from functools import partial

import structlog

from roost.bus.ports import EdgeBus
from roost.bus.publisher import Publisher
from roost.domain.commands import Evict
from roost.domain.events import Outcome
from roost.executor import metrics
from roost.executor.core import execute
from roost.executor.event_recorder import EventRecorder
from roost.executor.kube_port import KubePort
from roost.executor.ledger import REMEMBER_S
from roost.executor.rules import Rules
from roost.kube.client import KubeClient
from roost.runtime.retry import retry
from roost.runtime.tracing import move_span

log = structlog.get_logger()


def new_identity() -> str:
    return f"{socket.gethostname()}-{secrets.token_hex(4)}"


class Dispatcher:
    """The caller runs `recorder`, and sends its heartbeats through `publisher`."""

    def __init__(
        self,
        client: KubeClient,
        bus: EdgeBus,
        cluster_uid: str,
        identity: str,
        new_port: Callable[[], KubePort],
    ) -> None:
        self._client = client
        self._bus = bus
        self._cluster_uid = cluster_uid
        self._new_port = new_port
        self.publisher = Publisher(bus, "executor", cluster_uid, client.now)
        self.recorder = EventRecorder(client, identity)

    async def run(self, rules: Callable[[], Rules]) -> None:
        # A command that has just expired may have been carried out by an executor that then died.
        since = self._client.now() - REMEMBER_S / 2
        async with aclosing(self._bus.commands(unexpired_at=since)) as messages:
            async for message in messages:
                if not isinstance(message.command, Evict):
                    continue
                if message.cluster_uid != self._cluster_uid:
                    log.warning("ignored a command for another cluster of the same name")
                    continue
                outcome = await self._handle(message.command, rules())
                await retry("an outcome", partial(self.publisher.publish, [outcome]))

    async def _handle(self, command: Evict, rules: Rules) -> Outcome:
        port = self._new_port()
        pod = {"namespace": command.namespace, "pod": command.pod}
        with metrics.COMMAND_SECONDS.time(), move_span("evict", command.move) as span:
            outcome = await execute(command, port, rules)
            span.update(pod, result=outcome.result.value, reason=str(outcome.reason))
        log.info(outcome.result.value, move=command.move, **pod, detail=outcome.detail)
        metrics.OUTCOMES.labels(outcome.result, outcome.reason).inc()
        # A copy of a command is answered without a look at the pod, and was reported before.
        if port.last_scene:
            metrics.count_eviction(command, outcome)
            self.recorder.record(command, port.last_scene.family, outcome)
        return outcome
