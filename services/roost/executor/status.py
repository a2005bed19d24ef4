"""The acting executor's heartbeat, and the probe and the switch that it reports."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

import structlog
from msgspec.structs import replace

from roost.bus.publisher import Publisher
from roost.domain.errors import UnavailableError
from roost.executor import metrics
from roost.executor.rules import Rules
from roost.kube.client import KubeClient
from roost.kube.errors import ApiError
from roost.kube.pause import pause_changes, read_pause
from roost.runtime.retry import Outage, retry
from roost.runtime.supervise import run_together

if TYPE_CHECKING:
    from roost.executor.steering import Steering

HEARTBEAT_S = 2
PROBE_S = 5
_FIRST_PROBE_S = 3

log = structlog.get_logger()


class Status:
    def __init__(
        self, client: KubeClient, namespace: str, rules: Rules, steering: "Steering | None"
    ) -> None:
        self.rules = rules
        """As the core should see them now."""
        self._client = client
        self._namespace = namespace
        self._steering = steering
        self._changed = asyncio.Event()
        self._reached = asyncio.Event()

    async def run(self, publisher: Publisher) -> None:
        probing = [self._probe(self._steering)] if self._steering else []
        await run_together(self._beat(publisher), self._watch_switch(), *probing)

    async def first_probe(self) -> None:
        """Give a new registration a moment, lest waiting commands be refused for want of it."""
        if self._steering:
            with suppress(TimeoutError):
                async with asyncio.timeout(_FIRST_PROBE_S):
                    await self._reached.wait()

    async def _beat(self, publisher: Publisher) -> None:
        paused = None

        async def send() -> str | None:
            paused, rules = await self._paused(), self.rules
            metrics.PAUSED.set(paused is not None)
            await publisher.publish([rules.status(paused)])
            return paused

        while True:
            self._changed.clear()
            before, paused = paused, await retry("the heartbeat", send)
            if paused != before:
                log.info("the pause switch changed", now=paused or "off")
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_S):
                    await self._changed.wait()

    async def _paused(self) -> str | None:
        try:
            return await read_pause(self._client, self._namespace)
        except ApiError as error:
            return str(error) if self.rules.apply else None

    async def _watch_switch(self) -> None:
        """Only a shortcut: every heartbeat and every eviction reads the switch too."""
        while True:
            with suppress(UnavailableError):
                async for _ in pause_changes(self._client, self._namespace):
                    self._changed.set()
            await asyncio.sleep(PROBE_S)

    async def _probe(self, steering: "Steering") -> None:
        outage = Outage("steering")
        try:
            while True:
                try:
                    await steering.probe()
                except UnavailableError as error:
                    self._set_steering(False)
                    await outage.failed(error)
                else:
                    self._set_steering(True)
                    self._reached.set()
                    outage.over()
                    await asyncio.sleep(PROBE_S)
        finally:
            self._set_steering(False)
            await steering.withdraw()

    def _set_steering(self, works: bool) -> None:
        metrics.STEERING.set(works)
        if works != self.rules.steering:
            self.rules = replace(self.rules, steering=works)
            self._changed.set()
