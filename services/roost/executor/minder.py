"""Looks after the pods that the ledger has as released, in every executor that may evict."""

import asyncio
from contextlib import suppress

import structlog

from roost.domain.commands import move_of_release
from roost.domain.errors import UnavailableError
from roost.domain.events import Result
from roost.domain.pods import OwnerRef
from roost.executor.event_recorder import EventRecorder
from roost.executor.kube_port import KubePort
from roost.executor.metrics import TAKEN_BACK
from roost.executor.releases import open_releases, tend
from roost.runtime.retry import retry

_BUSY_S = 1
_IDLE_S = 3
_PARTING_S = 5

log = structlog.get_logger()


class Minder:
    def __init__(self, port: KubePort, recorder: EventRecorder, *, surges: bool) -> None:
        self._port, self._recorder, self._surges = port, recorder, surges

    async def run(self) -> None:
        """Without --surge, it rests once all that an earlier executor released is seen to."""
        busy = True
        while busy or self._surges:
            busy = await retry("released pods", self._look)
            await asyncio.sleep(_BUSY_S if busy else _IDLE_S)
        await asyncio.Future()

    async def part(self) -> None:
        """Nothing may be running tomorrow to take them back."""
        if self._surges:
            with suppress(UnavailableError, TimeoutError):
                await asyncio.wait_for(self._look("the executor is stopping"), _PARTING_S)

    async def _look(self, stop: str | None = None) -> bool:
        releases = await open_releases(self._port)
        stop = stop or (await self._port.read_pause() if releases else None)
        failure = None
        for name, intent in releases.items():
            try:
                undone = await tend(name, intent, self._port, stop)
            except UnavailableError as error:
                failure = error
                continue
            if undone and undone.answer.result is Result.RESTORED:
                pod, why = undone.pod, undone.answer.detail or undone.why
                log.warning("undid a release", namespace=pod.namespace, pod=pod.name, why=why)
                TAKEN_BACK.inc()
                subject = OwnerRef("Pod", pod.name, pod.uid)
                self._recorder.record_undo(pod.namespace, subject, move_of_release(name), why)
        if failure:
            raise failure
        return bool(releases)
