"""Journals written by the real rebalancer core and store, with a scripted cluster at the edge."""

from msgspec.structs import replace

from roost.domain.events import (
    MESSAGE_VERSION,
    Deleted,
    EventMessage,
    ExecutorStatus,
    ListEnded,
    ListStarted,
    Outcome,
    Result,
    Upserted,
    WatcherStatus,
)
from roost.domain.facts import REQUIRED_KINDS, kind_of
from roost.domain.settings import Settings
from roost.journal.entries import Configured
from roost.journal.state import State
from roost.policy.model import DEFAULT_POLICY
from roost.rebalancer.core import Core
from roost.scheduling.config import SchedulerConfig
from roost.store.history import pack_state
from roost.store.ownership import Append, Commit, Ownership
from roost.store.port import Report
from roost.store.status import Status
from tests.support.manifests import HOSTNAME, node, pdb, pod, prefers, running
from tests.support.planning import facts_of

START = 1_780_000_000.0  # 2026-05-28T20:26:40Z
HEARTBEAT_S = 4
HOME = prefers(HOSTNAME, "home")


class Recorder:
    """Each method plays one step and stores what the core makes of it."""

    surge = False

    @classmethod
    async def start(cls, database, *objects, name="prod", apply=True):
        self = cls()
        self.owner = await Ownership.claim(database, name)
        self.core, self.now, self.apply = Core(State()), START, apply
        self._numbers = {"watcher-1": 0, "executor-1": 0}
        facts, events = facts_of(*objects), []
        for kind in sorted(REQUIRED_KINDS):
            listed = [Upserted(fact) for fact in facts if kind_of(fact) == kind]
            events += [ListStarted(kind), *listed, ListEnded(kind)]
        await self.send()
        await self.configure(DEFAULT_POLICY)
        await self.send(*events)
        return self

    @property
    def state(self):
        return self.core.state

    def executor_status(self):
        return ExecutorStatus(apply=self.apply)

    def accept(self, entry):
        self.core.accept(entry, self.now)

    async def configure(self, policy):
        settings = Settings(apply=self.apply, surge=self.surge)
        configured = Configured(policy, settings, SchedulerConfig())
        await self.store(self.core.configure(configured, self.now))

    async def send(self, *events, after=1.0):
        while after > HEARTBEAT_S:
            await self.send(after=HEARTBEAT_S)
            after -= HEARTBEAT_S
        self.now += after
        beats = WatcherStatus("1.34.3"), self.executor_status()
        await self.store(self.core.receive([self._message(e) for e in beats + events], self.now))

    async def put(self, *objects, after=1.0):
        await self.send(*map(Upserted, facts_of(*objects)), after=after)

    async def store(self, entries):
        while entry := self.core.plan(self.now):
            self.accept(entry)
            entries = [*entries, entry]
        if not entries:
            return
        book, owner = self.state.book, self.owner
        status = Status(misplaced=len(book.held) + len(book.open), moving=len(book.open))
        append = Append(owner.cluster, owner.head, entries)
        await owner.commit(
            Commit(append, owner.bookmark, report=Report(status, self.now)), self.now
        )

    async def snapshot(self):
        await self.owner.save_snapshot(self.owner.head, pack_state(self.state))

    async def carry_out(self, lands_on=None):
        """The first open move's eviction, and a replacement that comes up a little later."""
        move, *_ = self.state.book.open.values()
        old, command = move.pod, move.move.command
        new = replace(old, uid=f"{old.uid}-new", name=f"{old.name}-new")
        await self.send(
            Outcome(command.move, Result.EVICTED, evicted_at=self.now),
            Upserted(replace(old, deleted=int(self.now) + 30)),
        )
        placed = replace(new, node=lands_on or command.to_node)
        await self.send(Deleted("Pod", old.uid), Upserted(placed), after=3)

    def _message(self, event):
        source = "executor-1" if isinstance(event, ExecutorStatus | Outcome) else "watcher-1"
        self._numbers[source] += 1
        return EventMessage(MESSAGE_VERSION, source, self._numbers[source], self.now, "uid", event)


def home(**options):
    return node("home", zone="z2", **options)


async def record_homecoming(database, name="prod", apply=True):
    """`home` is uncordoned and settles. Two web pods land there, db misses, and `bare` is held."""
    recorder = await Recorder.start(
        database,
        node("a", zone="z1"),
        node("b", zone="z1"),
        home(cordoned=True),
        running("web", ["a", "b"], affinity=HOME),
        running("db", ["a"], affinity=HOME, namespace="shop"),
        pdb("db", allowed=0, namespace="shop"),
        pod("bare", "b", affinity=HOME),
        name=name,
        apply=apply,
    )
    await recorder.put(home(), after=10)
    await recorder.snapshot()
    await recorder.send(after=121)
    if apply:
        await recorder.carry_out()
        await recorder.snapshot()
        await recorder.carry_out()
    await recorder.put(pdb("db", allowed=1, namespace="shop"), after=600)
    if apply:
        await recorder.carry_out(lands_on="b")
    return recorder
