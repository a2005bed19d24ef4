"""Rebalancers on the in-process bus, with edges that the test scripts."""

import asyncio
import time
from contextlib import AsyncExitStack, asynccontextmanager

from roost.bus.memory import MemoryBus
from roost.bus.publisher import Publisher
from roost.domain.commands import Evict
from roost.rebalancer.options import RebalancerOptions
from roost.rebalancer.service import run_rebalancer
from roost.runtime.health import Readiness
from roost.store import tables
from roost.store.status import list_clusters
from tests.store.journals import rows
from tests.support.hub import (
    ACTING,
    HEARTBEAT,
    away_from_home,
    configured,
    evicted,
    full_list,
    replaced,
)
from tests.support.waiting import eventually


@asynccontextmanager
async def running(service):
    task = asyncio.create_task(service)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled(), task.exception()


class Edge:
    """Sends heartbeats and answers a Resync. Its clock is a year ahead of the hub's."""

    def __init__(self, bus, name, facts):
        self.bus, self.facts, self.skew_s = bus, facts, 365 * 86400
        self.evictions, self.resyncs, self.status = [], 0, ACTING
        self.watcher = Publisher(bus, "watcher", f"uid-{name}", self.clock)
        self.executor = Publisher(bus, "executor", f"uid-{name}", self.clock)

    def clock(self):
        return time.time() + self.skew_s

    async def run(self):
        await self.watcher.publish(full_list(self.facts))
        await asyncio.gather(self._beat(), self._listen())

    async def command(self, count=1):
        """The command of the `count`th move."""
        await eventually(lambda: len(self.moves) >= count, "a command")
        return self.moves[count - 1]

    @property
    def moves(self):
        return list({command.move: command for command in self.evictions}.values())

    async def carry_out(self, command, landing="home"):
        gone, new = replaced(self.facts, command, landing)
        self.facts = [fact for fact in self.facts if fact.key != gone.key] + [new.fact]
        await self.executor.publish([evicted(command)])
        await self.watcher.publish([gone, new])

    async def _beat(self):
        while True:
            await self.executor.publish([self.status])
            await self.watcher.publish([HEARTBEAT])
            await asyncio.sleep(0.1)

    async def _listen(self):
        async for message in self.bus.commands():
            if isinstance(message.command, Evict):
                self.evictions.append(message.command)
            else:
                self.resyncs += 1
                await self.watcher.publish(full_list(self.facts))


class Fleet(AsyncExitStack):
    def __init__(self, database, bus=None):
        super().__init__()
        self.database, self.bus, self.readiness = database, bus or MemoryBus(), Readiness()

    async def join(self, name, *workloads):
        edge = Edge(self.bus.edge(name), name, away_from_home(*workloads))
        await self.enter_async_context(running(edge.run()))
        return edge

    def rebalancer(self, configure=lambda *_: configured(), **options):
        options = RebalancerOptions(configure, **options)
        return running(run_rebalancer(self.bus, self.database, options, self.readiness))

    async def states(self):
        return sorted(row.state for row in await rows(self.database, tables.moves))

    async def until_states(self, *states):
        async def reached():
            return await self.states() == sorted(states)

        await eventually(reached, f"moves that are {states}")

    async def until_status(self, name, holds):
        async def reached():
            views = await list_clusters(self.database, time.time())
            return next((view for view in views if view.name == name and holds(view)), None)

        return await eventually(reached, f"a status of {name}")
