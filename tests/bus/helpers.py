import asyncio
import secrets

from roost.bus.publisher import Publisher
from roost.domain.commands import CommandMessage, Evict, Resync
from roost.domain.events import Deleted
from roost.runtime.retry import retry

PATIENCE_S = 90


def unique(prefix):
    return f"{prefix}-{secrets.token_hex(4)}"


def deletions(*keys):
    return [Deleted("Pod", str(key)) for key in keys]


def publisher(edge):
    return Publisher(edge, "watcher", "uid-1", lambda: 1000.0)


def keys(records):
    return [record.message.event.key for record in records]


def evict(move, expires_at=2000.0):
    command = Evict(move, "shop", "web-1", "u1", "a", "b", "affinity", "default", "why", expires_at)
    return CommandMessage(1, "uid-1", command)


def resync(why="a gap"):
    return CommandMessage(1, "uid-1", Resync(why))


async def soon(awaitable):
    return await asyncio.wait_for(awaitable, PATIENCE_S)


async def insist(attempt):
    return await soon(retry("test", attempt))


async def read_all(hub, cluster, count, position=None):
    """The batches that hold the next `count` records."""
    batches = []
    async with asyncio.timeout(PATIENCE_S):
        while sum(len(batch.records) for batch in batches) < count:
            batches.append(await insist(lambda at=position: hub.read(cluster, at, 1)))
            position = batches[-1].position
    return batches


async def assigned(assignments, wanted):
    async with asyncio.timeout(PATIENCE_S):
        while not wanted(clusters := await anext(assignments)):
            pass
    return clusters
