"""One cluster's messages, as fast as its allowance lets them in."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from roost.bus.ports import Batch, HubBus, Position
from roost.domain.errors import UnavailableError
from roost.rebalancer.allowance import Allowance, Throttle
from roost.rebalancer.host import Host
from roost.runtime.retry import Outage

TICK_S = 1.0
_SHORTEST_WAIT_S = 0.05


class Read(NamedTuple):
    batch: Batch
    asked: float


class Feed:
    def __init__(
        self,
        bus: HubBus,
        cluster: str,
        position: Position | None,
        allowance: Allowance | None,
        host: Host,
        on_throttle: Callable[[float], None],
    ) -> None:
        self._bus, self._cluster, self._position, self._host = bus, cluster, position, host
        self._throttle = Throttle(allowance.rate if allowance else math.inf)
        self._on_throttle = on_throttle
        self._ahead: deque[Read] = deque()
        self.outage = Outage(f"bus for {cluster}", wait=host.back_off)

    def is_throttled(self) -> bool:
        return bool(self._throttle.wait_s(self._host.now()))

    @property
    def records_ahead(self) -> int:
        return sum(len(each.batch.records) for each in self._ahead)

    async def next(self, wait_s: float) -> Read | None:
        """None while the bus is down or the rate is spent."""
        if not self._ahead:
            return await self._read(wait_s)
        first = last = self._ahead.popleft()
        records = list(first.batch.records)
        while self._ahead and not self._ahead[0].batch.lost:
            last = self._ahead.popleft()
            records += last.batch.records
        return Read(replace(last.batch, records=records, lost=first.batch.lost), last.asked)

    async def look_ahead(self, wait_s: float) -> Batch | None:
        """Read on while the state is in use. `next` gives these first."""
        if read := await self._read(wait_s):
            self._ahead.append(read)
        return read.batch if read else None

    async def _read(self, wait_s: float) -> Read | None:
        asked = self._host.now()
        if spent_s := self._throttle.wait_s(asked):
            self._on_throttle(asked)
            await self._host.back_off(min(spent_s + _SHORTEST_WAIT_S, TICK_S))
            return None
        try:
            batch = await self._bus.read(self._cluster, self._position, wait_s)
        except UnavailableError as error:
            await self.outage.failed(error)
            return None
        self.outage.over()
        self._throttle.spend(len(batch.records), batch.size, self._host.now())
        self._position = batch.position
        return Read(batch, asked)
