"""A hub beside a cluster that does at once all that it is told, with roost's model as scheduler."""

from itertools import count

from msgspec.structs import replace

from roost.domain import markers
from roost.domain.commands import Evict, Mark, Release, Restore, Unmark
from roost.domain.durations import Rate
from roost.domain.events import Deleted, ExecutorStatus, Outcome, Result, Upserted
from roost.domain.facts import Node
from roost.domain.marks import marked, unmarked
from roost.domain.pods import PodHealth, Released
from roost.journal.entries import Entry
from roost.journal.evolve import evolve
from roost.planning.decide import decide
from roost.planning.search.memory import Memory
from roost.safety.surge import released_shape
from roost.scheduling.scheduler import Scheduler
from tests.support.both_ways import decide_both_ways
from tests.support.planning import NOW, facts_of, state_of

COMMANDS = "Evict", "Release", "Restore", "Mark", "Unmark"
_PENDING = PodHealth(phase="Pending", ready=False)


class Obedient:
    """With `restarts`, it makes every round from a snapshot too."""

    def __init__(self, *objects, restarts=True, **options):
        self.state = state_of(*objects, **({"apply": True, "rate": Rate(10**6, 60)} | options))
        self.now, self.restarts, self.serial = NOW, restarts, count()
        self.rounds, self.inbox, self.evicted, self._before_release = [], [], [], {}
        self.memory = Memory()
        steering = options.get("steer", False)
        self.tell(ExecutorStatus(apply=True, steering=steering, commands=COMMANDS))

    def tell(self, *changes):
        for change in changes:
            evolve(self.state, Entry(self.now, change))

    def see(self, *objects):
        self.tell(*map(Upserted, facts_of(*objects)))

    def order(self, *names, text="true"):
        """None withdraws it."""
        for node in map(self.nodes.get, names):
            others = {k: v for k, v in node.annotations.items() if k != markers.DRAIN}
            self.see(replace(node, annotations=others | ({markers.DRAIN: text} if text else {})))

    def decide(self):
        if self.restarts:
            return decide_both_ways(self.state, self.now, memory=self.memory, restored=True)
        return decide(self.state, self.now, memory=self.memory)

    def think(self):
        while True:
            round_, self.review_at = self.decide()
            if round_.empty:
                return
            self.tell(round_)
            self.rounds.append(round_)
            self.inbox += round_.commands

    def run(self, seconds=300, until=lambda: False):
        """`until` is asked before each command is carried out."""
        end = self.now + seconds
        while self.now < end:
            self.think()
            busy = bool(self.inbox)
            while self.inbox:
                if until():
                    return self
                self._obey(self.inbox.pop(0))
            if self._schedule() or busy:
                self.now += 1
            else:
                self.now = max(self.now + 1, min(self.review_at or end, end))
        return self

    @property
    def nodes(self):
        return self.state.cluster.of(Node)

    @property
    def pods(self):
        return list(self.state.cluster.pods.values())

    @property
    def failures(self):
        return [ended.failure for each in self.rounds for ended in each.ended if ended.failure]

    @property
    def held(self):
        return {hold.pod: hold.reason for hold in self.state.book.held.values()}

    def cordoned(self):
        return sorted(name for name, node in self.nodes.items() if node.cordoned)

    def tainted(self):
        return sorted(name for name, node in self.nodes.items() if node.taints)

    def on(self, node):
        """A replacement keeps the name of the pod that it replaces."""
        return sorted(pod.name for pod in self.pods if pod.node == node)

    def _obey(self, command):
        match command:
            case Mark(marking=marking):
                self._change(marking, lambda node: marked(node, marking, command.until))
                self.tell(Outcome(command.move, Result.MARKED))
            case Unmark(marking=marking):
                self._change(marking, lambda node: unmarked(node, marking, command.report))
                self.tell(Outcome(command.move, Result.UNMARKED))
            case Release(eviction=eviction):
                old = self.state.cluster.pods[eviction.pod_uid]
                mark = Released(eviction.move, old.controller, "hash", command.until)
                self.tell(Outcome(command.move, Result.RELEASED))
                self.see(replace(old, shape=released_shape(old.shape), released=mark))
                self._before_release[old.uid] = old, self._replace(old, eviction)
            case Restore():
                old, new = self._before_release.pop(command.pod_uid, (None, None))
                if old:
                    self.tell(Deleted("Pod", new.uid), Upserted(old))
                self.tell(Outcome(command.move, Result.RESTORED if old else Result.SUPERSEDED))
            case Evict():
                old = self.state.cluster.pods[command.pod_uid]
                self.evicted.append(old.name)
                self.tell(Outcome(command.move, Result.EVICTED, evicted_at=self.now))
                self.tell(Deleted("Pod", old.uid))
                if old.controller and not command.released:
                    self._replace(old, command)

    def _change(self, marking, change):
        self.see([change(self.nodes[name]) for name in marking.nodes if name in self.nodes])

    def _replace(self, old, command):
        aim = command.to_node if command.steer else None
        new = replace(old, uid=f"new-{next(self.serial)}", node=None, created=int(self.now))
        self.see(new := replace(new, health=_PENDING, nominated_node=aim))
        return new

    def _schedule(self):
        cluster, placed = self.state.cluster, False
        scheduler = Scheduler(cluster, self.state.book.configuration.scheduler)
        queue = sorted(
            cluster.unbound.values(), key=lambda p: (-(p.shape.priority or 0), p.created)
        )
        for pod in queue:
            placement, names = scheduler.place(pod.shape, uid=pod.uid), cluster.nodes.names
            aim = cluster.nodes.row(pod.nominated_node)
            rows = (
                [aim] if aim is not None and placement.fits[aim] else placement.winners.nonzero()[0]
            )
            if len(rows):
                node = names[rows[next(self.serial) % len(rows)]]
                self.see(replace(pod, node=node, health=PodHealth(), nominated_node=None))
                placed = True
        return placed
