"""Runs a watcher, and folds what it publishes into a picture as the hub would."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

from roost.bus.codec import decode_event
from roost.domain.commands import CommandMessage, Resync
from roost.domain.errors import UnavailableError
from roost.domain.events import Deleted, ListEnded, ListStarted, StandIn, Upserted, WatcherStatus
from roost.domain.facts import kind_of
from roost.kube.client import connect
from roost.policy.model import DEFAULT_POLICY
from roost.runtime.health import Readiness
from roost.watcher.pace import Pace
from roost.watcher.service import run_watcher
from tests.support.waiting import eventually

QUICK = Pace(
    heartbeat_s=0.05,
    catch_up_s=0.1,
    patience_s=30,
    resync_pause_s=0.1,
    absent_s=0.1,
    gate_s=0.1,
    node_sample_s=0.01,
    sample_s=0.01,
    gather_s=0.01,
    page_size=2,
)


class Hub:
    """The far end of the bus. `open` can be cleared to stall it, and `down` set to fail it."""

    def __init__(self):
        self.messages = []
        self.facts = {}
        self.status = None
        self.readiness = Readiness()
        self.down = False
        self.refused = []
        self.open = asyncio.Event()
        self.open.set()
        self._commands = asyncio.Queue()
        self._named = {}

    async def append(self, records):
        await self.open.wait()
        if self.down:
            self.refused.append(len(records))
            raise UnavailableError("the broker is down")
        for message in map(decode_event, records):
            self.messages.append(message)
            self._fold(message.event)

    async def commands(self):
        while True:
            yield await self._commands.get()

    def ask_for_resync(self, uid="uid-1"):
        self._commands.put_nowait(CommandMessage(1, uid, Resync("a test")))

    @property
    def events(self):
        return [message.event for message in self.messages]

    def of(self, kind):
        return {fact.name: fact for (its, _), fact in self.facts.items() if its == kind}

    def upserts(self, kind):
        facts = (event.fact for event in self.events if isinstance(event, Upserted))
        return [fact for fact in facts if kind_of(fact) == kind]

    async def healthy(self):
        await eventually(lambda: self.status and not self.status.problems, "a healthy heartbeat")

    async def holds(self, kind, *names):
        await eventually(lambda: self.of(kind).keys() == set(names), f"{kind} {names}")

    async def problem(self, kind, text):
        def reported():
            return self.status and text in self.status.problems.get(kind, "")

        await eventually(reported, f"{kind}: {text}")

    def _fold(self, event):
        match event:
            case Upserted(fact) | StandIn(fact):
                self.facts[kind_of(fact), fact.key] = fact
                self._named.get(kind_of(fact), set()).add(fact.key)
            case Deleted(kind, key):
                self.facts.pop((kind, key), None)
            case ListStarted(kind):
                self._named[kind] = set()
            case ListEnded(kind):
                named = self._named.pop(kind)
                self.facts = {k: v for k, v in self.facts.items() if k[0] != kind or k[1] in named}
            case WatcherStatus():
                self.status = event


@asynccontextmanager
async def watching(kubeconfig, policy_of=lambda _: DEFAULT_POLICY, **pace):
    hub = Hub()
    async with connect(kubeconfig) as client, asyncio.TaskGroup() as group:
        watcher = run_watcher(
            client,
            hub,
            hub.readiness,
            lambda own: policy_of(own).usage_queries(),
            replace(QUICK, **pace),
        )
        task = group.create_task(watcher)
        yield hub
        task.cancel()
