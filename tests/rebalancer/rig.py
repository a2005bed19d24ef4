"""Drives the pure core as the service does, on a clock that the test turns."""

import msgspec

from roost.domain.commands import Evict, Resync
from roost.journal.evolve import evolve
from roost.journal.state import State
from roost.rebalancer.core import Core
from roost.rebalancer.progress import Progress
from tests.support.hub import ACTING, HEARTBEAT, Source, away_from_home, configured, full_list
from tests.support.planning import NOW


class Rig:
    def __init__(self):
        self.now, self.at = 50.0, NOW
        self.core = Core(State())
        self.journal, self.sent = [], []
        self.watcher, self.executor = Source("watcher-1"), Source("executor-1")
        self.configuration = configured()
        self.read([])

    @classmethod
    def listed(cls, facts=None):
        """A fresh and complete picture, on which nothing has been decided yet."""
        rig = cls()
        rig.facts = facts or away_from_home()
        rig.watch(*full_list(rig.facts))
        rig.beat()
        return rig

    def read(self, messages, **batch):
        """Returns the changes that were journalled."""
        entries = self.core.receive(messages, self.now, **batch)
        entries += self.core.configure(self.configuration, self.now)
        self.journal += entries
        self.sent += [message.command for message in self.core.commands(self.now)]
        return [entry.change for entry in entries]

    def watch(self, *events, source=None, **batch):
        return self.read((source or self.watcher).stamp(events, self.at), **batch)

    def execute(self, *events):
        return self.read(self.executor.stamp(events, self.at))

    def beat(self):
        self.execute(ACTING)
        self.watch(HEARTBEAT)

    def wait(self, seconds, each_second=None):
        for _ in range(seconds):
            self.now += 1
            self.at += 1
            (each_second or self.beat)()

    def silence(self):
        self.read([])

    def decide(self, fleet_slots=None):
        """Plans until at rest, and returns the commands of the moves that opened."""
        opened = []
        while entry := self.core.plan(self.now, fleet_slots):
            self.core.accept(entry, self.now)
            self.journal.append(entry)
            opened += [move.command for move in entry.change.opened]
        return opened

    def restart(self):
        state = State()
        for entry in self.journal:
            evolve(state, entry)
        progress = msgspec.json.decode(msgspec.json.encode(self.core.progress), type=Progress)
        self.now = 7.0  # another process has another monotonic clock
        self.core = Core(state, self.journal[-1].at, progress)

    @property
    def waiting(self):
        return self.core.waiting(self.now)

    @property
    def resyncs(self):
        return [command for command in self.sent if isinstance(command, Resync)]

    @property
    def resent(self):
        return [command for command in self.sent if isinstance(command, Evict)]
