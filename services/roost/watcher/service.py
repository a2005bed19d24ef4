"""The watcher: one cluster's objects in, facts and heartbeats out."""

import asyncio
import contextlib
from collections.abc import Sequence

import structlog

from roost.bus.ports import EdgeBus
from roost.bus.publisher import Publisher
from roost.domain.commands import Resync
from roost.domain.errors import UnavailableError
from roost.domain.events import Deleted, Event, StandIn, Upserted, WatcherStatus
from roost.domain.facts import KubeDescheduler
from roost.domain.openshift import own_descheduler
from roost.domain.pods import Pod
from roost.domain.stand_ins import misleads_an_old_hub
from roost.domain.usage import QueriesOf, UsageQueries
from roost.kube.client import KubeClient
from roost.kube.decode import WATCHED, Resource
from roost.kube.usage import SAMPLED
from roost.runtime.health import Readiness
from roost.runtime.retry import Outage, retry
from roost.runtime.supervise import run_together
from roost.watcher.follower import LISTING, Follower
from roost.watcher.metrics import HEALTHY
from roost.watcher.outlet import Outlet
from roost.watcher.overdue import OverdueGates, OverdueReleases
from roost.watcher.pace import Pace
from roost.watcher.sampler import Sampler

_DEFAULT_PACE = Pace()
_ONLY_EXPLAINS = "NodePool"
"""No decision rests on it, so trouble with it must not stop the hub."""
_BEHIND = "the bus is slower than the cluster's changes"
_MOMENT_S = 0.05
_KNOWS = (Resync.__name__,)

log = structlog.get_logger()


async def run_watcher(
    client: KubeClient,
    bus: EdgeBus,
    readiness: Readiness,
    queries_of: QueriesOf,
    pace: Pace = _DEFAULT_PACE,
    watched: Sequence[Resource] = WATCHED,
) -> None:
    """Run until cancelled. `queries_of` is asked often, and says which usage to sample."""

    async def identify() -> tuple[str, str]:
        return await client.server_version(), await client.cluster_uid()

    while True:
        readiness.waiting("watcher", "starting")
        version, uid = await retry("cluster", identify, readiness)
        log.info("watching", server=client.server, version=version)
        await _Watcher(client, bus, readiness, queries_of, pace, watched, version, uid).run()
        log.warning("another cluster now answers at this address; starting again")


def _for_any_hub(event: Event) -> Event:
    if isinstance(event, Upserted) and misleads_an_old_hub(event.fact):
        return StandIn(event.fact)
    return event


class _Watcher:
    def __init__(
        self,
        client: KubeClient,
        bus: EdgeBus,
        readiness: Readiness,
        queries_of: QueriesOf,
        pace: Pace,
        watched: Sequence[Resource],
        version: str,
        uid: str,
    ) -> None:
        self._client, self._bus, self._readiness, self._pace = client, bus, readiness, pace
        self._version, self._uid = version, uid
        self._outlet = Outlet(Publisher(bus, "watcher", uid, client.now), pace)
        self._overdue = OverdueGates(client, pace.gate_s), OverdueReleases(client)
        self._health_changed = asyncio.Event()
        self._resync_wanted = asyncio.Event()
        self._unreachable: str | None = None
        self._deschedulers: dict[str, KubeDescheduler] = {}
        self._followers = [
            Follower(client, resource, self._send, self._health_changed.set, pace)
            for resource in watched
        ]

        def queries() -> UsageQueries:
            return queries_of(own_descheduler(self._deschedulers.values()))

        self._samplers = [
            Sampler(client, resource, queries, self._send, pace) for resource in SAMPLED
        ]

    async def run(self) -> None:
        """Returns only if the cluster turns out to have been replaced."""
        await run_together(
            self._beat(),
            self._outlet.run(self._nothing_listed, self._list_in_full, self._readiness),
            self._probe(),
            self._hear_commands(),
            self._resync_on_request(),
            *(each.run() for each in self._overdue),
            *(follower.run() for follower in self._followers),
            *(sampler.run() for sampler in self._samplers),
        )

    async def _send(self, events: Sequence[Event]) -> None:
        """What the watcher itself acts on is noted first, so that it works with the bus down."""
        for event in events:
            match event:
                case Upserted(Pod() as pod):
                    for each in self._overdue:
                        each.see(pod)
                case Deleted("Pod", uid):
                    for each in self._overdue:
                        each.forget(uid)
                case Upserted(KubeDescheduler() as resource):
                    self._deschedulers[resource.key] = resource
                case Deleted("KubeDescheduler", key):
                    self._deschedulers.pop(key, None)
        await self._outlet.send(list(map(_for_any_hub, events)))

    async def _beat(self) -> None:
        while True:
            self._health_changed.clear()
            problems = self._problems()
            if problems:
                kind = next(iter(problems))
                self._readiness.waiting("watcher", f"{kind}: {problems[kind]}")
            else:
                self._readiness.ok("watcher")
            await self._outlet.send([WatcherStatus(self._version, problems, _KNOWS)])
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._pace.heartbeat_s):
                    await self._health_changed.wait()
                # Kinds fail and recover together; one heartbeat should tell of them all.
                await asyncio.sleep(_MOMENT_S)

    def _problems(self) -> dict[str, str]:
        problems = {}
        for follower in self._followers:
            kind, problem = follower.resource.kind, self._unreachable or follower.problem
            HEALTHY.labels(kind).set(problem is None)
            if problem and kind != _ONLY_EXPLAINS:
                problems[kind] = problem
        if self._outlet.full:
            problems.setdefault("Pod", _BEHIND)
        return problems

    def _nothing_listed(self) -> WatcherStatus:
        kinds = [f.resource.kind for f in self._followers if f.resource.kind != _ONLY_EXPLAINS]
        return WatcherStatus(self._version, dict.fromkeys(kinds, LISTING), _KNOWS)

    async def _probe(self) -> None:
        """Notices a silent server sooner than the watches do, and keeps its version and clock."""
        outage = Outage("cluster", self._readiness)
        while True:
            try:
                self._version = await self._client.server_version(self._pace.patience_s)
                if self._unreachable and await self._client.cluster_uid() != self._uid:
                    return
            except UnavailableError as error:
                self._unreachable = str(error)
                self._health_changed.set()
                await outage.failed(error)
                continue
            if self._unreachable:
                for follower in self._followers:
                    if not follower.listing:
                        follower.reconnect(self._unreachable)
                self._unreachable = None
                outage.over()
            await asyncio.sleep(self._pace.heartbeat_s)

    async def _hear_commands(self) -> None:
        async with contextlib.aclosing(self._bus.commands()) as messages:
            async for message in messages:
                if isinstance(message.command, Resync) and message.cluster_uid in ("", self._uid):
                    log.info("the hub asks for a full list", why=message.command.why)
                    self._resync_wanted.set()

    async def _resync_on_request(self) -> None:
        """Lists that are under way finish first, so that no flood of requests can starve them."""
        while True:
            await self._resync_wanted.wait()
            while any(f.listing and f.problem == LISTING for f in self._followers):
                await asyncio.sleep(_MOMENT_S)
            self._list_in_full()
            await asyncio.sleep(self._pace.resync_pause_s)

    def _list_in_full(self) -> None:
        self._resync_wanted.clear()
        for follower in self._followers:
            follower.list_in_full()
        for sampler in self._samplers:
            sampler.list_in_full()
