"""A model of the watcher: each kind is in order, and no two kinds are. Its undoing is real."""

from collections import defaultdict

from roost.domain.commands import Resync
from roost.domain.events import Deleted, ListEnded, ListStarted, Upserted, WatcherStatus
from roost.domain.facts import REQUIRED_KINDS, kind_of
from roost.domain.pods import Pod
from roost.kube.gates import GATE_TIMEOUT_S
from roost.watcher.overdue import OverdueGates, OverdueReleases
from tests.simulation.bus import Producer
from tests.simulation.client import Client
from tests.simulation.process import Process
from tests.simulation.world import Fault

_KINDS = sorted(REQUIRED_KINDS)
_AWAKE_S = 4


def due_at(pod):
    """When it is left to any part of roost, if ever."""
    if pod.gates:
        return pod.created + GATE_TIMEOUT_S
    return pod.released.until if pod.released and not pod.terminating else None


class Watcher:
    def __init__(self, world, api, events, commands):
        self._world, self._api, self._events, self._commands = world, api, events, commands
        self.process = Process(world, self._main)
        self._read = 0
        self._pending = defaultdict(list)
        self._problems, self._broken_until = {}, 0
        api.observers.append(self._observe)
        commands.readers.append(self._hear)

    def _main(self):
        self._producer = Producer(self._world, self._events, "watcher")
        client = Client(self._world, self._api, self.process, self._producer.now)
        client.witness = lambda _: self._world.count("undone by the watcher")
        self._overdue = OverdueGates(client, GATE_TIMEOUT_S), OverdueReleases(client)
        self._undoing = []
        if self._problems:
            self.process.hinder(self._broken_until - self._world.now)
        self._list()
        self.wake()

    def wake(self):
        """Its loops look twice a second. Time can jump only if they run while something is due."""
        if not self.process.alive or self._undoing or not self._is_anything_due():
            return
        spawn = self.process.spawn
        self.process.loop.enter(lambda: self._undoing.extend(spawn(o.run()) for o in self._overdue))
        self._world.after(_AWAKE_S, self._doze, self._undoing)

    def _doze(self, undoing):
        if self.process.alive and undoing is self._undoing:
            if self._is_anything_due():
                self._world.after(_AWAKE_S, self._doze, undoing)
            else:
                self.process.loop.enter(lambda: [task.cancel() for task in undoing])
                self._undoing = []

    def _is_anything_due(self):
        return any(
            at <= self._world.now for at in filter(None, map(due_at, self._api.pods.values()))
        )

    def _publish(self, events):
        for event in events:
            for each in self._overdue:
                match event:
                    case Upserted(Pod() as pod):
                        each.see(pod)
                    case Deleted("Pod", uid):
                        each.forget(uid)
        self._producer.publish(events)

    def break_watch(self, kind, for_s):
        self._problems = self._problems | {kind: "the watch broke"}
        self._broken_until = max(self._broken_until, self._world.now + for_s)
        self.process.hinder(for_s)
        self.beat()
        self._world.after(for_s, self._mend_watch, kind)

    def beat(self):
        if self.process.alive:
            self._producer.publish([self._status()])

    def _status(self):
        return WatcherStatus("1.34.3", self._problems)

    def _mend_watch(self, kind):
        self._problems = {other: why for other, why in self._problems.items() if other != kind}
        self._flush(kind)
        self.beat()

    def _hear(self):
        heard, self._read = self._commands.log[self._read :], len(self._commands.log)
        if self.process.alive and any(isinstance(message.command, Resync) for message in heard):
            self._list()

    def _list(self):
        """In two parts, so that a fault of the bus can fall in the middle."""
        self._pending.clear()
        events = []
        for kind in self._world.dice.sample(_KINDS, len(_KINDS)):
            facts = map(Upserted, self._api.objects[kind].values())
            events += [ListStarted(kind), *facts, ListEnded(kind)]
        cut = self._world.dice.randrange(1, len(events))
        self._publish(events[:cut])
        self._publish([*events[cut:], self._status()])

    def _observe(self, old, new):
        if not self.process.alive:
            return
        world, kind = self._world, kind_of(new or old)
        if not self._pending[kind]:
            lags = world.strikes(Fault.KIND_LAGS, 0.3)
            world.after(world.between(0.5, 12) if lags else 0.1, self._flush, kind)
        self._pending[kind].append(Upserted(new) if new else Deleted(kind, old.key))

    def _flush(self, kind):
        flows = self.process.alive and kind not in self._problems
        if flows and (events := self._pending.pop(kind, None)):
            self._publish(events)
