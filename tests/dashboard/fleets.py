"""Clusters for the dashboard to show, recorded up to the present by the real core."""

import time
from collections import Counter

from msgspec.structs import replace

from roost.domain.events import Upserted
from roost.journal.entries import Paused, Resumed
from roost.rebalancer.reporting import status_of
from roost.store.ownership import Append, Commit, Ownership
from roost.store.port import Report
from roost.store.requests import Action
from roost.store.status import Mode, Status
from tests.support.clearings import Clearings
from tests.support.manifests import HOSTNAME, node, pdb, pod, prefers, running
from tests.support.planning import facts_of
from tests.support.recording import Recorder
from tests.support.surges import NODES, Surges

HOSTILE = '<img src=x onerror="alert(1)">&amp;#?%'
ZONES = ["eu-west-1a", "eu-west-1b", "eu-west-1c"]
SPOT = prefers("capacity", "spot")


async def report(owner, status):
    now = time.time()
    nothing = Append(owner.cluster, owner.head)
    await owner.commit(Commit(nothing, owner.bookmark, report=Report(status, now)), now)


class Cluster(Recorder):
    """Reports its whole status, as a rebalancer does."""

    async def store(self, entries):
        await super().store(entries)
        await self.report()

    async def report(self):
        held = Counter(hold.reason for hold in self.state.book.held.values())
        await report(self.owner, status_of(self.core, held, 0, self.now))

    async def skip_to(self, minutes_ago):
        self.now = time.time() - 60 * minutes_ago
        await self.send()

    async def obey(self):
        """Journal the operator's latest request."""
        request = (await self.owner.requests())[-1]
        change = Paused if request.action is Action.PAUSE else Resumed
        await self.store(self.core.operate(change(request.author, request.reason), self.now))


class Surging(Surges, Cluster):
    @classmethod
    async def recent(cls, database, *objects, **options):
        """The objects come, and the first surge is decided, a quarter of an hour ago."""
        cluster = await cls.start(database, NODES, **options)
        await cluster.skip_to(15)
        await cluster.put(objects)
        return cluster


class Clearing(Clearings, Cluster):
    pass


def spot(number):
    return node(f"spot-{number}", zone=ZONES[number % 3], labels={"capacity": "spot"})


async def record_busy(database, name="prod-eu"):
    """Spot nodes join twice. Pods land on them, one misses, some are held and some under way."""
    hosts = [f"node-{number:02}" for number in range(42)]
    cluster = await Cluster.start(
        database,
        [node(host, zone=ZONES[number % 3]) for number, host in enumerate(hosts)],
        node("node-42", zone=ZONES[0], cordoned=True),
        node("node-43", zone=ZONES[1], ready=False),
        running("ingress", hosts[:36], namespace="edge"),
        running("checkout", hosts[3:21:4], affinity=SPOT, namespace="shop"),
        running("search", hosts[22:34:4], affinity=SPOT, namespace="shop"),
        running("ledger", hosts[1:30:16], "StatefulSet", affinity=SPOT, namespace="pay"),
        pdb("ledger", allowed=0, healthy=2, namespace="pay"),
        pod("debug", hosts[9], affinity=SPOT),
        name=name,
    )
    await cluster.skip_to(300)
    await cluster.put(spot(0), spot(1), spot(2))
    for minutes_ago in (270, 240, 225, 180):
        await cluster.skip_to(minutes_ago)
        while cluster.state.book.open:
            await cluster.carry_out()
    await cluster.skip_to(90)
    await cluster.put(running("mailer", [hosts[20]], affinity=SPOT, namespace="shop"))
    await cluster.carry_out(lands_on=hosts[38])
    await cluster.skip_to(0.3)
    await cluster.put(running("render", [hosts[31]], affinity=SPOT, namespace="media"))
    return cluster


async def record_hostile(database):
    """Kubernetes would refuse these names, but the dashboard must not count on that."""
    cluster = await Cluster.start(
        database,
        node(f"from{HOSTILE}", zone=HOSTILE),
        node(f"to{HOSTILE}", labels={"capacity": "spot"}),
        running(f"web{HOSTILE}", [f"from{HOSTILE}"], affinity=SPOT),
        pod(f"bare{HOSTILE}", f"from{HOSTILE}", affinity=SPOT),
        name="hostile",
    )
    await cluster.skip_to(1)
    await cluster.carry_out()
    await cluster.store(cluster.core.operate(Paused(HOSTILE, HOSTILE), cluster.now))
    return cluster


async def record_large(database):
    """5,000 nodes, 300 held pods and one open move."""
    cluster = await Cluster.start(database, spot(0), name="large")
    await cluster.skip_to(30)
    nodes = [node(f"node-{n:04}", zone=ZONES[n % 3], cordoned=n % 400 == 7) for n in range(4999)]
    (bare,) = facts_of(pod("bare", "node-0000", affinity=SPOT))
    pods = [
        replace(bare, uid=f"u{n}", name=f"bare-{n:03}", node=f"node-{n * 16:04}")
        for n in range(300)
    ]
    await cluster.send(*map(Upserted, [*facts_of(nodes), *pods]))
    elsewhere = prefers(HOSTNAME, "node-2501", operator="NotIn")
    await cluster.put(running("web", ["node-2501"], affinity=elsewhere))
    assert len(cluster.state.book.open) == 1
    return cluster


async def record_many(database, size):
    """`edge-007` has an open breaker and `edge-011` has never reported."""
    for number in range(size):
        owner = await Ownership.claim(database, f"edge-{number:03}")
        status = Status(Mode.APPLY, nodes=12, pods=340, misplaced=number, breaker_open=number == 7)
        if number != 11:
            await report(owner, status)
