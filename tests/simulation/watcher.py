"""A model of the watcher: each kind is in order, and no two kinds are."""

from collections import defaultdict

from roost.domain.commands import Resync
from roost.domain.events import Deleted, ListEnded, ListStarted, Upserted, WatcherStatus
from roost.domain.facts import REQUIRED_KINDS, kind_of
from tests.simulation.bus import Producer
from tests.simulation.world import Fault

_KINDS = sorted(REQUIRED_KINDS)


class Watcher:
    def __init__(self, world, api, events, commands):
        self._world, self._api, self._events, self._commands = world, api, events, commands
        self._producer = None
        self._read = 0
        self._pending = defaultdict(list)
        self._problems = {}
        api.observers.append(self._observe)
        commands.readers.append(self._hear)

    def start(self):
        self._producer = Producer(self._world, self._events, "watcher")
        self._list()

    def crash(self, for_s):
        if self._producer:
            self._producer = None
            self._pending.clear()
            self._world.after(for_s, self.start)

    def break_watch(self, kind, for_s):
        self._problems = self._problems | {kind: "the watch broke"}
        self.beat()
        self._world.after(for_s, self._mend_watch, kind)

    def beat(self):
        if self._producer:
            self._producer.publish([self._status()])

    def _status(self):
        return WatcherStatus("1.34.3", self._problems)

    def _mend_watch(self, kind):
        self._problems = {other: why for other, why in self._problems.items() if other != kind}
        self._flush(kind)
        self.beat()

    def _hear(self):
        heard, self._read = self._commands.log[self._read :], len(self._commands.log)
        if self._producer and any(isinstance(message.command, Resync) for message in heard):
            self._list()

    def _list(self):
        """In two parts, so that a fault of the bus can fall in the middle."""
        self._pending.clear()
        events = []
        for kind in self._world.dice.sample(_KINDS, len(_KINDS)):
            facts = map(Upserted, self._api.objects[kind].values())
            events += [ListStarted(kind), *facts, ListEnded(kind)]
        cut = self._world.dice.randrange(1, len(events))
        self._producer.publish(events[:cut])
        self._producer.publish([*events[cut:], self._status()])

    def _observe(self, old, new):
        if self._producer is None:
            return
        world, kind = self._world, kind_of(new or old)
        if not self._pending[kind]:
            lags = world.strikes(Fault.KIND_LAGS, 0.3)
            world.after(world.between(0.5, 12) if lags else 0.1, self._flush, kind)
        self._pending[kind].append(Upserted(new) if new else Deleted(kind, old.key))

    def _flush(self, kind):
        if kind not in self._problems and (events := self._pending.pop(kind, None)):
            self._producer.publish(events)
