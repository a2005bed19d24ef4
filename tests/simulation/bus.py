"""A topic that loses, delays and repeats what it is given, and a producer's stamps."""

from roost.domain.events import MESSAGE_VERSION, Deleted, EventMessage, Outcome, Upserted

CLUSTER_UID = "simulated"
LATENCY_S = 0.02
_NEWS = {Upserted: "fact", Deleted: "fact", Outcome: "outcome"}


class Topic:
    def __init__(self, world, lost, late, twice, chance):
        self.log = []
        self.readers = []
        self.down_until = 0.0
        self._world, self._faults, self._chance = world, (lost, late, twice), chance

    def send(self, messages, risk=1):
        world, chance = self._world, self._chance * risk
        lost, late, twice = self._faults
        first = messages[0]
        kind = _NEWS.get(type(first.event)) if isinstance(first, EventMessage) else "command"
        if world.loses(kind) and not (messages := messages[1:]):
            return
        if world.strikes(twice, 2 * chance):
            world.after(world.dice.choice((1, 10, 150)) * world.dice.random(), self._add, messages)
        if world.strikes(lost, chance):
            gap = world.dice.randrange(len(messages))
            messages = messages[:gap] + messages[gap + 1 :]
        overtaken = world.strikes(late, chance)
        world.after(world.between(1, 100) if overtaken else LATENCY_S, self._add, messages)

    def _add(self, messages):
        if self._world.now < self.down_until:
            self._world.after(self.down_until - self._world.now, self._add, messages)
            return
        self.log += messages
        for reader in self.readers:
            reader()


class Producer:
    """One run of the watcher or of an executor."""

    def __init__(self, world, topic, service):
        self._world, self._topic = world, topic
        self._source, self._error_s, self._number = world.unique(service), world.clock_error(), 0

    def now(self):
        return self._world.now + self._error_s

    def publish(self, events, risk=1):
        at = self.now()
        messages = [
            EventMessage(MESSAGE_VERSION, self._source, number, at, CLUSTER_UID, event)
            for number, event in enumerate(events, self._number + 1)
        ]
        self._number += len(messages)
        self._topic.send(messages, risk)
