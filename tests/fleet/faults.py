"""Each fault is a context manager: entering strikes, and leaving lets the part come back."""

import asyncio
import os
import signal
import time
from contextlib import contextmanager

from aiokafka.admin import AIOKafkaAdminClient

from tests.fleet.rig import WAVE, WORKLOADS


@contextmanager
def killed(process, down_s=0):
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    yield
    time.sleep(down_s)
    process.start()


@contextmanager
def rebalancer_killed(fleet, victim):
    """It stays dead until the other has evicted in its cluster."""
    [site] = fleet.held_by(victim)
    with killed(victim):
        died = time.time()
        yield
        fleet.failovers_s.append(_takeover(fleet, victim, site) - died)


@contextmanager
def rebalancer_frozen(fleet, victim):
    """It wakes, with an old picture, while the other is moving its cluster's pods."""
    [site] = fleet.held_by(victim)
    os.kill(victim.pid, signal.SIGSTOP)
    yield
    _takeover(fleet, victim, site)
    os.kill(victim.pid, signal.SIGCONT)


@contextmanager
def postgres_stopped(fleet, down_s=0):
    fleet.postgres.process.stop()
    before = [site.remaining() for site in fleet.sites]
    yield
    time.sleep(down_s)
    for site, remaining in zip(fleet.sites, before, strict=True):
        assert remaining - site.remaining() <= len(WORKLOADS), "more than were already sent"
    fleet.postgres.process.start()


@contextmanager
def api_server_killed(fleet, site, down_s=0):
    # A call that is cut off is missing from the audit log, so strike between two steps.
    steps = range(len(WORKLOADS), WAVE, len(WORKLOADS))
    fleet.wait(lambda: site.remaining() in steps, "a pause between evictions")
    with killed(site.plane.api_server, down_s):
        yield


@contextmanager
def topics_deleted(fleet, site):
    delete_topics(fleet.broker, f"roost.{site.name}.")
    yield


@contextmanager
def postgres_restored(fleet, backup):
    fleet.postgres.restore(fleet.url, backup)
    yield


def delete_topics(broker, prefix):
    async def delete():
        admin = AIOKafkaAdminClient(bootstrap_servers=broker.bootstrap)
        await admin.start()
        try:
            await admin.delete_topics(
                [t for t in await admin.list_topics() if t.startswith(prefix)]
            )
        finally:
            await admin.close()

    asyncio.run(delete())


def _takeover(fleet, victim, site):
    """When the first eviction came that the victim cannot have sent."""
    [survivor] = [each for each in fleet.rebalancers if each is not victim]
    not_yet = time.time()

    def taken():
        nonlocal not_yet
        asked = time.time()
        if site in fleet.held_by(survivor):
            return True
        not_yet = asked
        return False

    def first_eviction():
        times = [eviction.time.timestamp() for eviction in site.evictions()]
        return min((at for at in times if at > not_yet), default=None)

    fleet.wait(taken, f"the other rebalancer to take {site.name}")
    return fleet.wait(first_eviction, f"an eviction in {site.name} by the other rebalancer")
