"""The real `Core`, driven in the worker's order, over a store that alone survives a crash."""

import msgspec

from roost.domain.moves import MoveState
from roost.journal.evolve import evolve
from roost.journal.snapshot import dump_state, load_state
from roost.journal.state import State
from roost.rebalancer.core import RESEND_S, Core
from roost.rebalancer.progress import Progress
from tests.simulation.world import DAY_S, START, Fault

_HORIZON_S = 2 * DAY_S
"""Beyond the longest back-off. Only a pod's lifetime ends later, and that is meant to recur."""


class _CrashError(Exception):
    pass


class Hub:
    def __init__(self, world, referee, configured, events, commands):
        self._world, self._referee, self._configured = world, referee, configured
        self._events, self._commands = events, commands
        self.journal, self._outbox, self._requests = [], [], []
        self._position, self._progress, self._snapshot = 0, b"{}", None
        self._rest_s = world.dice.choice((0.05, 1, 2, 3))
        self.core = self._timer = None
        events.readers.append(self._wake)

    def start(self):
        world, (state, folded) = self._world, (State(), 0)
        if self._snapshot:
            state, folded = load_state(self._snapshot[0]), self._snapshot[1]
        if self.journal:
            world.count("restored from " + ("a snapshot" if folded else "the journal"))
        for entry in self.journal[folded:]:
            evolve(state, entry)
        progress = msgspec.json.decode(self._progress, type=Progress)
        self.core = Core(state, self.journal[-1].at if self.journal else 0, progress)
        self._origin = world.between(0, 1e6)
        self._speed = 1 + world.between(-2e-4, 2e-4) * world.strikes(Fault.CLOCK_SKEW)
        self._wake()

    def request(self, action):
        self._requests.append(action)
        self._wake()

    def _now(self):
        return self._origin + (self._world.now - START) * self._speed

    def _wake(self, delay_s=0):
        world, delay_s = self._world, max(delay_s, self._rest_s)
        if self.core is None or (self._timer and self._timer[0] <= world.now + delay_s):
            return
        if self._timer:
            world.cancel(self._timer)
        self._timer = world.after(delay_s, self._step)

    def _step(self):
        self._timer = None
        try:
            self._ingest()
            self._decide()
            self._send()
        except _CrashError:
            self.core = None
            self._world.after(self._world.dice.choice((1, 5, 30, 120)), self.start)
            return
        core, now = self.core, self._now()
        due_s = core.round_due_in(now) / self._speed + 0.002
        unanswered = any(move.state is MoveState.PLANNED for move in core.state.book.open.values())
        if unanswered or self._requests or core.waiting(now):
            due_s = min(due_s, RESEND_S)
        if self._position < len(self._events.log) and self._world.now >= self._events.down_until:
            due_s = 0
        if due_s < _HORIZON_S:
            self._wake(due_s)

    def _may_crash(self, chance):
        if self._world.strikes(Fault.HUB_CRASH, chance):
            raise _CrashError

    def _ingest(self):
        core, now, log = self.core, self._now(), self._events.log
        entries, position = [], self._position
        if self._world.now >= self._events.down_until:
            position = min(len(log), position + self._world.dice.choice((25, 2000, 2000)))
            entries += core.receive(log[self._position : position], now, lag=len(log) - position)
        requests = list(self._requests) if core.time(now) else []
        for action in requests:
            entries += core.operate(action, now)
        entries += core.configure(self._configured, now)
        commands = core.commands(now)
        self._may_crash(0.015)
        self._position, self._progress = position, msgspec.json.encode(core.progress)
        del self._requests[: len(requests)]
        self._store(entries, commands)

    def _decide(self):
        core, now = self.core, self._now()
        if entry := core.plan(now):
            self._may_crash(0.03)
            self._store([entry], [core.addressed(move.command) for move in entry.change.opened])
            self._may_crash(0.05)
            core.accept(entry, now)
            if Fault.HUB_CRASH in self._world.faults and self._world.dice.random() < 0.15:
                self._snapshot = dump_state(core.state), len(self.journal)

    def _store(self, entries, commands):
        self.journal += entries
        self._outbox += commands
        for entry in entries:
            self._referee.journalled(entry)

    def _send(self):
        if self._outbox:
            for message in self.core.sendable(self._outbox, self._now()):
                self._commands.send([message])
            self._may_crash(0.05)
            self._outbox.clear()
