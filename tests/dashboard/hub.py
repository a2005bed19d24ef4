"""The real rebalancer on a real bus, with clusters whose edges the test scripts."""

import asyncio
import secrets
from contextlib import AsyncExitStack, aclosing

from roost.bus.kafka.config import KafkaConfig
from roost.bus.kafka.edge import KafkaEdge
from roost.bus.kafka.hub import KafkaHub
from roost.bus.memory import MemoryBus
from roost.domain.events import ExecutorStatus, Upserted
from roost.rebalancer.options import RebalancerOptions
from roost.rebalancer.service import run_rebalancer
from tests.rebalancer.fleet import Edge, Fleet, running
from tests.support.hub import configured
from tests.support.manifests import node
from tests.support.planning import facts_of

NEIGHBOURS = ("quiet-1", "quiet-2")


class SharedKafka(AsyncExitStack):
    """Topics outlive a test, so on the broker each cluster's name has this test's prefix."""

    def __init__(self, servers):
        super().__init__()
        self._prefix = f"t{secrets.token_hex(4)}-"
        self._config = KafkaConfig(servers, group=f"{self._prefix}hub")

    def edge(self, name):
        edge = KafkaEdge(self._config, self._prefix + name)
        self.push_async_callback(edge.aclose)
        return edge

    def connect(self):
        """For one run of the rebalancer."""
        self._hub = KafkaHub(self._config)
        return aclosing(self._hub)

    async def assignments(self):
        async with aclosing(self._hub.assignments()) as assignments:
            async for names in assignments:
                own = (name for name in names if name.startswith(self._prefix))
                yield frozenset(name.removeprefix(self._prefix) for name in own)

    async def read(self, cluster, position, wait_s):
        return await self._hub.read(self._prefix + cluster, position, wait_s)

    async def send(self, cluster, messages):
        await self._hub.send(self._prefix + cluster, messages)


class Cluster(Edge):
    """`status` is what its executor reports. It evicts nothing until `carry_out`."""

    def __init__(self, bus, name, facts):
        super().__init__(bus, name, facts)
        self.name, self.skew_s = name, 0

    async def put(self, *objects):
        new = facts_of(*objects)
        keys = {(type(fact), fact.key) for fact in new}
        self.facts = [fact for fact in self.facts if (type(fact), fact.key) not in keys] + new
        await self.watcher.publish(map(Upserted, new))


class Hub(Fleet):
    """`configurations` has each cluster's `Configured`, and may be changed at any time."""

    def __init__(self, database, kafka=None):
        super().__init__(database, SharedKafka(kafka) if kafka else MemoryBus())
        self.configurations, self._serving, self._started = {}, AsyncExitStack(), False
        self._edges = {}
        if kafka:
            self.push_async_exit(self.bus)

    async def join(self, name, *objects, apply=True, **settings):
        """Returns once the rebalancer decides for it. The first brings two quiet neighbours."""
        cluster = await self._add(name, objects, apply, settings)
        if not self._started:
            for neighbour in NEIGHBOURS:
                await self._add(neighbour, [node("a")], True, {})
            await self.start()
        await self.until_status(name, lambda view: view.fresh)
        return cluster

    async def start(self):
        self._started = True
        if isinstance(self.bus, SharedKafka):
            await self._serving.enter_async_context(self.bus.connect())
        options = RebalancerOptions(lambda name, _: self.configurations[name])
        service = run_rebalancer(self.bus, self.database, options, self.readiness)
        await self._serving.enter_async_context(running(service))

    async def stop(self):
        """The rebalancer stops, and the edges go on."""
        await self._serving.aclose()

    async def silence(self, name):
        """That cluster's watcher and executor stop."""
        self._edges[name].cancel()
        await asyncio.wait([self._edges[name]])

    async def _add(self, name, objects, apply, settings):
        self.configurations[name] = configured(**{"apply": apply, "settle_s": 0} | settings)
        cluster = Cluster(self.bus.edge(name), name, facts_of(*objects))
        cluster.status = ExecutorStatus(apply=apply)
        if isinstance(self.bus, SharedKafka):
            await cluster.bus.create_topics()
        self._edges[name] = await self.enter_async_context(running(cluster.run()))
        return cluster

    async def __aexit__(self, *failure):
        await self.stop()
        return await super().__aexit__(*failure)
