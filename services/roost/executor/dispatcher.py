"""Takes each command from the bus to the core, and reports what came of it."""

import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial

import structlog

from roost.bus.ports import EdgeBus
from roost.bus.publisher import Publisher
from roost.domain.commands import (
    Evict,
    KeepPauses,
    Mark,
    Release,
    Restore,
    Resync,
    StepCommand,
    Unmark,
)
from roost.domain.errors import UnavailableError
from roost.domain.events import Outcome, Result
from roost.domain.pauses import Pauses
from roost.domain.pods import OwnerRef
from roost.executor import metrics
from roost.executor.core import execute
from roost.executor.event_recorder import EventRecorder
from roost.executor.kube_port import KubePort
from roost.executor.ledger import REMEMBER_S
from roost.executor.limits import free_oldest_slot
from roost.executor.mark_minder import MarkMinder
from roost.executor.rules import Rules
from roost.kube.client import KubeClient
from roost.runtime.retry import retry
from roost.runtime.tracing import move_span

log = structlog.get_logger()


def new_identity() -> str:
    return f"{socket.gethostname()}-{secrets.token_hex(4)}"


class Dispatcher:
    """The caller runs `recorder` and `marks`, and sends its heartbeats through `publisher`."""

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
        self.marks = MarkMinder(new_port())

    async def run(
        self, rules: Callable[[], Rules], keep: Callable[[Pauses], Awaitable[None]] | None = None
    ) -> None:
        """Without `keep`, the heartbeat must not name `KeepPauses`."""
        # An executor that stood by has not heard of the marks that the last one set.
        self.marks.wake()
        # A command that has just expired may have been carried out by an executor that then died.
        since = self._client.now() - REMEMBER_S / 2
        async with aclosing(self._bus.commands(unexpired_at=since)) as messages:
            async for message in messages:
                if isinstance(message.command, Resync):
                    continue
                if message.cluster_uid != self._cluster_uid:
                    log.warning("ignored a command for another cluster of the same name")
                    continue
                if isinstance(message.command, KeepPauses):
                    if keep:
                        await keep(message.command.pauses)
                    continue
                outcome = await self._handle(message.command, rules())
                await retry("an outcome", partial(self.publisher.publish, [outcome]))
                if outcome.result is Result.EVICTED:
                    with suppress(UnavailableError):
                        await free_oldest_slot(self._new_port(), rules())

    async def _handle(self, command: StepCommand, rules: Rules) -> Outcome:
        with metrics.COMMAND_SECONDS.time():
            if isinstance(command, Mark | Unmark):
                outcome = await self._change_nodes(command, rules)
            else:
                outcome = await self._move_pod(command, rules)
        metrics.OUTCOMES.labels(outcome.result, outcome.reason).inc()
        return outcome

    async def _change_nodes(self, command: Mark | Unmark, rules: Rules) -> Outcome:
        marking, outcome = command.marking, await execute(command, self._new_port(), rules)
        about = {"operation": marking.operation, "mark": marking.mark.value}
        log.info(outcome.result.value, **about, nodes=len(marking.nodes), detail=outcome.detail)
        self.marks.wake()
        return outcome

    async def _move_pod(self, command: Evict | Release | Restore, rules: Rules) -> Outcome:
        port = self._new_port()
        about = command.eviction if isinstance(command, Release) else command
        move = about.undoes if isinstance(about, Restore) else about.move
        pod = {"namespace": about.namespace, "pod": about.pod}
        with move_span(type(command).__name__.lower(), move) as span:
            outcome = await execute(command, port, rules)
            span.update(pod, result=outcome.result.value, reason=str(outcome.reason))
        log.info(outcome.result.value, move=move, **pod, detail=outcome.detail)
        if isinstance(about, Restore):
            if outcome.result is Result.RESTORED:
                subject = OwnerRef("Pod", about.pod, about.pod_uid)
                why = outcome.detail or "the move was given up"
                self.recorder.record_undo(about.namespace, subject, move, why)
        # A copy of a command is answered without a look at the pod, and was reported before.
        elif port.last_scene:
            if isinstance(command, Evict):
                metrics.count_eviction(command, outcome)
            self.recorder.record(about, port.last_scene.family, outcome)
        return outcome
