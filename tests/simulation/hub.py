"""The real `Worker`, on a machine, a bus and a store that can fail or kill it at every await."""

import asyncio
from contextlib import suppress

from roost.bus.ports import Batch, Position, Record, why_lost
from roost.domain.errors import UnavailableError
from roost.rebalancer.core import RESEND_S
from roost.rebalancer.feed import TICK_S
from roost.rebalancer.options import RebalancerOptions
from roost.rebalancer.service import POLL_S, take_over
from roost.rebalancer.turns import LONGEST_SWEEP_REST_S
from roost.rebalancer.worker import Shared
from tests.simulation.process import Process
from tests.simulation.store import Store
from tests.simulation.world import DAY_S, START, Fault

_EPOCH = "simulated"
_HORIZON_S = 2 * DAY_S
"""Beyond the longest back-off. Only a pod's lifetime ends later, and that is meant to recur."""
_TIMER_LATE_S = 0.002
"""The core rounds its time to the millisecond, so a punctual timer would come too soon."""


class Machine:
    """The worker's `Host`, for one life of its process."""

    def __init__(self, world, may_crash):
        self._world, self._may_crash = world, may_crash
        self._origin = world.between(0, 1e6)
        self._speed = 1 + world.between(-2e-4, 2e-4) * world.strikes(Fault.CLOCK_SKEW)
        self._round_s = world.dice.choice((0.001, 0.1, 0.5))

    def now(self):
        return self._origin + (self._world.now - START) * self._speed

    def wall(self):
        return self._world.now

    def true_seconds(self, seconds):
        return seconds / self._speed + _TIMER_LATE_S

    async def back_off(self, delay_s):
        await asyncio.sleep(delay_s * self._world.between(0.5, 1))

    async def compute(self, work):
        result = work()
        await self._may_crash()
        return result

    def timed(self, work):
        return work(), self._round_s


class Bus:
    """The hub's end of the two topics."""

    def __init__(self, world, loop, events, commands, travel):
        self._world, self._events, self._commands, self._travel = world, events, commands, travel
        self._read, self._waiter = 0, None
        events.readers.append(lambda: loop.enter(self.wake))

    def wake(self):
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def wait(self, seconds):
        """For an unread record, or a call of `wake`. None is for ever."""
        if self._read < len(self._events.log) or seconds == 0:
            return
        loop = asyncio.get_running_loop()
        self._waiter = loop.create_future()
        timer = seconds and loop.call_later(seconds, self.wake)
        try:
            await self._waiter
        finally:
            if timer:
                timer.cancel()

    async def read(self, _cluster, position, wait_s):
        log = self._events.log
        self._read = start = position.offset if position else 0
        await self.wait(wait_s)
        await self._reach(self._events)
        self._read = end = min(len(log), start + self._world.dice.choice((25, 2000, 2000)))
        records = [Record(offset, log[offset]) for offset in range(start, end)]
        lost = why_lost(position, _EPOCH, 0, len(log))
        if end < len(log):
            self._world.count("batch with a backlog")
        return Batch(records, Position(_EPOCH, end), len(log) - end, lost)

    async def send(self, _cluster, messages):
        await self._reach(self._commands)
        for message in messages:
            self._commands.send([message])
        await self._reach(self._commands)

    async def _reach(self, topic):
        await self._travel()
        if self._world.now < topic.down_until:
            self._world.count("hub found the bus down")
            raise UnavailableError("the bus is down")


class Hub:
    def __init__(self, world, configured, events, commands):
        self._world, self.process = world, Process(world, self._main)
        self._loop = self.process.loop
        self._bus = Bus(world, self._loop, events, commands, self._travel)
        self.store = Store("simulated", self._reach_store, self._journalled)
        self._options = RebalancerOptions(
            lambda *_: configured, snapshot_entries=world.dice.choice((60, 200, 50_000))
        )
        self._pause_s = world.dice.choice((0, 1, 2, 3))
        self._shared = self.core = None
        self.journal, self.readers = [], []

    def request(self, action, details=None):
        self.store.submit(action, "an operator", details, self._world.now if details else 0)
        self._world.after(self._world.between(0, POLL_S), self._loop.enter, self._poll)

    def _poll(self):
        self._shared.latest_request = len(self.store.requests)
        self._bus.wake()

    def _journalled(self, entry):
        self.journal.append(entry)
        for reader in self.readers:
            reader(entry)

    def _main(self):
        self._shared = Shared(self._bus, self._options, len(self.store.requests))
        if self._world.crowded:
            self._shared.turns.sweep_rest_s = lambda *_: LONGEST_SWEEP_REST_S
        self.process.spawn(self._serve(Machine(self._world, self._may_crash)))

    async def _serve(self, machine):
        while True:
            with suppress(UnavailableError):
                await self._hold(machine)
            await machine.back_off(5)

    async def _hold(self, machine):
        tenure, loaded = await self.store.claim(), await self.store.load()
        if loaded.head.seq:
            source = "a snapshot" if loaded.snapshot.seq else "the journal"
            self._world.count(f"restored from {source}")
        worker = take_over(self._shared, tenure, loaded, machine)
        self.core = worker.core
        while True:
            await worker.step()
            await self._skip_idle_steps(worker, machine)
            if self._pause_s:
                await asyncio.sleep(self._pause_s)

    async def _skip_idle_steps(self, worker, machine):
        """The worker steps every second. Time can jump only if it sits out those with no work."""
        core, now = worker.core, machine.now()
        due_s = worker.next_round_in(now)
        if worker._unstored.entries:
            due_s = min(due_s, worker.next_commit_in(now))
        sent = (each for each in core.state.book.operations.values() if each.command)
        unanswered = any(not o.outcome and core.time(now) < o.command.expires_at for o in sent)
        if unanswered or core.waiting(now):
            due_s = min(due_s, RESEND_S)
        if self.store.row.bookmark.last_request < len(self.store.requests):
            due_s = min(due_s, TICK_S)
        await self._bus.wait(machine.true_seconds(due_s) if due_s < _HORIZON_S else None)

    async def _may_crash(self):
        if self._world.strikes(Fault.HUB_CRASH, 0.005):
            await self.process.die(self._world.dice.choice((1, 5, 30, 120)))

    async def _travel(self):
        """One leg of a request. A write whose second leg fails has still happened."""
        world = self._world
        stalls = world.strikes(Fault.HUB_STALL, 0.005)
        await asyncio.sleep(world.between(1, 40) if stalls else world.between(0.001, 0.02))
        await self._may_crash()

    async def _reach_store(self):
        await self._travel()
        if self._world.strikes(Fault.DATABASE_ERROR, 0.005):
            raise UnavailableError("the database did not answer")
