"""Kubernetes Events about moves. They are best effort, and never delay a move."""

import asyncio

import structlog

from roost.domain.commands import Evict
from roost.domain.errors import UnavailableError
from roost.domain.events import Outcome, Result
from roost.domain.pods import OwnerRef
from roost.executor.metrics import EVENTS_DROPPED
from roost.executor.port import Family
from roost.kube.client import KubeClient
from roost.kube.notices import Notice, record_notice

_MAX_WAITING = 200

log = structlog.get_logger()


class EventRecorder:
    def __init__(self, client: KubeClient, identity: str) -> None:
        self._client = client
        self._identity = identity
        self._waiting: asyncio.Queue[Notice] = asyncio.Queue(_MAX_WAITING)

    def record(self, command: Evict, family: Family, outcome: Outcome) -> None:
        where = f"{command.pod} from {command.from_node or 'no node'}"
        failed = outcome.result in (Result.REFUSED, Result.UNKNOWN)
        aim = f" to move it to {command.to_node}" if command.to_node else ""
        if outcome.result is Result.RELEASED:
            reason = "Released"
            note = f"roost is starting a replacement for {where}{aim}: {command.why}"
        elif outcome.evicted_at is not None:
            aim = ", now that its replacement is Ready" if command.released else aim
            reason, note = command.strategy, f"roost evicted {where}{aim}: {command.why}"
        elif failed and command.report_failure:
            reason, note = "EvictionFailed", f"roost could not evict {where}: {outcome.detail}"
        else:
            return
        subjects = [OwnerRef("Pod", command.pod, command.pod_uid)]
        subjects += [OwnerRef(type(top).__name__, top.name, top.uid) for top in family.owners[-1:]]
        for subject in subjects:
            self._add(
                Notice(command.namespace, subject, reason, f"{note} ({command.move})", failed)
            )

    def record_undo(self, namespace: str, pod: OwnerRef, move: str, why: str) -> None:
        note = f"roost undid the release of {pod.name}: {why} ({move})"
        self._add(Notice(namespace, pod, "ReleaseUndone", note, warning=True))

    def _add(self, notice: Notice) -> None:
        try:
            self._waiting.put_nowait(notice)
        except asyncio.QueueFull:
            EVENTS_DROPPED.inc()

    async def run(self) -> None:
        while True:
            try:
                await record_notice(self._client, self._identity, await self._waiting.get())
            except UnavailableError as error:
                EVENTS_DROPPED.inc()
                log.warning(str(error))
