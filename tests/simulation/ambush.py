"""A kill or a lost message, right after a step of a surge, of steering or on a node."""

from enum import StrEnum

from roost.domain.commands import Evict, Mark, Release, Restore, Unmark
from roost.domain.facts import Node
from roost.domain.pods import Pod
from roost.journal.entries import Round
from tests.simulation.node_rules import marks_of

_BLOWS_A_SEED = 4
_DOWN_S = (2, 20, 150, 900, 1500)
"""The longer ones outlast a release."""


class Step(StrEnum):
    RELEASE_JOURNALLED = "release journalled"
    RELEASE_INTENDED = "release in the ledger"
    RELEASED = "pod released"
    REPLACED = "replacement created"
    READY = "replacement Ready"
    EVICTION_JOURNALLED = "eviction journalled"
    EVICTION_INTENDED = "eviction in the ledger"
    EVICTED = "released pod evicted"
    UNDO_JOURNALLED = "undo journalled"
    TAKEN_BACK = "pod taken back"
    RELEASE_ENDED = "release out of the ledger"
    STEERING_INTENDED = "destination in the ledger"
    CLAIMED = "replacement claimed"
    GATED = "replacement gated"
    BOUND = "replacement in the ledger"
    NOMINATED = "node nominated"
    LIFTED = "gate lifted"
    MARK_JOURNALLED = "mark journalled"
    MARKED = "node marked"
    LEAVING_JOURNALLED = "move off a marked node journalled"
    LEFT = "pod of a marked node evicted"
    LANDED = "pod bound to a marked node"
    UNMARK_JOURNALLED = "lifting journalled"
    UNMARKED = "node unmarked"
    ANSWERED = "order answered as blocked"


class Blow(StrEnum):
    HUB = "hub killed"
    EXECUTOR = "executors killed"
    WATCHER = "watcher killed"
    ALL = "all killed"
    FACT = "fact lost"
    OUTCOME = "outcome lost"
    COMMAND = "command lost"
    ANSWER = "answer lost"


def pair(step, blow):
    return f"after {step}: {blow}"


class Ambush:
    """A pair is counted only once the process has really died, or the message been dropped."""

    def __init__(self, simulation):
        self._sim, self._world, self._api = simulation, simulation.world, simulation.api
        dice = self._world.dice
        self._chances = dict.fromkeys(Step, dice.choice((0, 0.05, 0.15)))
        # Steps that come late or seldom would hardly ever be reached with blows to spare.
        self._chances |= dict.fromkeys(dice.sample(list(Step), 2), 0.7)
        self._wanted = None
        self.on_step = lambda step: None
        self._left = _BLOWS_A_SEED
        self._replacements = set()
        self._api.observers.append(self._observe)
        self._api.ledger_observers.append(self._follow_ledger)

    def aim(self, *pairs):
        """At these alone, each a step and a blow."""
        self._chances, self._wanted = {step: 1 for step, _ in pairs}, pairs

    def journalled(self, entry):
        for command in entry.change.commands if isinstance(entry.change, Round) else ():
            if isinstance(command, Release):
                self._after(Step.RELEASE_JOURNALLED)
            elif isinstance(command, Restore):
                self._after(Step.UNDO_JOURNALLED)
            elif isinstance(command, Evict) and command.released:
                self._after(Step.EVICTION_JOURNALLED)
            elif isinstance(command, Mark):
                self._after(Step.MARK_JOURNALLED)
            elif isinstance(command, Unmark):
                self._after(Step.UNMARK_JOURNALLED)
        if isinstance(entry.change, Round) and any(move.parent for move in entry.change.opened):
            self._after(Step.LEAVING_JOURNALLED)

    def _observe(self, old, new):
        if isinstance(new, Node) and self._api.roost_writes:
            before, after = marks_of(old), marks_of(new)
            changes = {Step.MARKED: after - before, Step.UNMARKED: before - after}
            self._after_each(changes | {Step.ANSWERED: not (before or after)})
        if not isinstance(new, Pod) or (old and old.terminating):
            return
        if old is None:
            if any(p.released and p.active for p in self._api.workload_of(new).pods.values()):
                self._replacements.add(new.uid)
                self._after(Step.REPLACED)
            if new.gates:
                self._after(Step.GATED)
            return
        evicted = new.terminating and self._sim.referee.has_evicted(new)
        marked = new.node and marks_of(self._api.nodes[new.node])
        happened = {
            Step.RELEASED: new.released and not old.released,
            Step.TAKEN_BACK: old.released and not new.released,
            Step.READY: new.uid in self._replacements and new.serving,
            Step.EVICTED: new.released and evicted,
            Step.NOMINATED: new.nominated_node and not old.nominated_node,
            Step.LIFTED: old.gates and not new.gates,
            Step.LEFT: marked and evicted,
            Step.LANDED: marked and not old.node,
        }
        if new.serving:
            self._replacements.discard(new.uid)
        self._after_each(happened)

    def _follow_ledger(self, old, new):
        for name, now in new.intents.items():
            if (was := old.intents.get(name)) is None:
                pod = self._api.pods.get(now.pod_uid)
                happened = {
                    Step.RELEASE_INTENDED: now.releases,
                    Step.EVICTION_INTENDED: not now.releases and pod and pod.released,
                    Step.STEERING_INTENDED: now.steer_to,
                }
            else:
                happened = {
                    Step.CLAIMED: now.gated_at != was.gated_at,
                    Step.BOUND: now.steered_uid != was.steered_uid,
                }
            self._after_each(happened)
        if any(was.releases and name not in new.intents for name, was in old.intents.items()):
            self._after(Step.RELEASE_ENDED)

    def _after_each(self, happened):
        for step in filter(happened.get, happened):
            self._after(step)

    def _after(self, step):
        world = self._world
        world.count(f"step {step}")
        self.on_step(step)
        if not self._left or world.dice.random() >= self._chances.get(step, 0):
            return
        self._left -= 1
        aimed = [blow for at, blow in self._wanted or () if at is step]
        blow = world.dice.choice(aimed or list(Blow))
        if blow.endswith(" lost"):
            world.lose_next(blow.removesuffix(" lost"), pair(step, blow))
        else:
            world.after(0, self._kill, step, blow)

    def _kill(self, step, blow):
        sim = self._sim
        victims = {Blow.HUB: [sim.hub], Blow.EXECUTOR: sim.executors, Blow.WATCHER: [sim.watcher]}
        services = victims.get(blow) or [sim.hub, *sim.executors, sim.watcher]
        killed = [each.process.kill(self._world.dice.choice(_DOWN_S)) for each in services]
        if all(killed):
            self._world.count(pair(step, blow))
