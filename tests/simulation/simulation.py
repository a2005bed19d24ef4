"""One seed, from a cluster in disorder, through the faults, to rest."""

import os
import random
from collections import Counter
from contextlib import contextmanager

import msgspec
import structlog
from msgspec.structs import replace

from roost.domain.facts import REQUIRED_KINDS, Namespace
from roost.domain.pods import Pod
from roost.journal.entries import Declined, Entry, Paused, Resumed, Round
from roost.journal.evolve import evolve
from roost.journal.snapshot import dump_state
from roost.journal.state import Book, State
from roost.planning.decide import recompute
from roost.planning.plan import plan
from roost.planning.search.memory import Memory
from roost.store.decision_requests import ACTIONS
from roost.store.port import Action
from tests.simulation.admins import Admins
from tests.simulation.ambush import Ambush
from tests.simulation.api_server import ApiServer
from tests.simulation.bus import LATENCY_S, Topic
from tests.simulation.controllers import Controllers
from tests.simulation.deciders import Deciders
from tests.simulation.executor import Executor
from tests.simulation.hub import Hub
from tests.simulation.nodes import CRASH_LOOP, FAILED, READY, Nodes
from tests.simulation.progress_rules import check_progress
from tests.simulation.referee import Referee
from tests.simulation.scenario import LIFETIME_S, NAMESPACES, Scenario
from tests.simulation.trouble import Trouble
from tests.simulation.watcher import Watcher, due_at
from tests.simulation.world import DAY_S, HEARTBEAT_S, START, Fault, World, require
from tests.support.both_ways import decide_both_ways

MOST_STEPS = 20_000
BOTH_WAYS_EVERY = int(os.getenv("SIMULATION_BOTH_WAYS_EVERY", "20"))
"""Such a seed takes several times as long."""
_ANSWERS = {Action.PAUSE: Paused, Action.RESUME: Resumed}
_ANSWERS |= {action: kind for kind, action in ACTIONS.items()}
_JOURNAL = msgspec.json.Decoder(list[Entry])


def simulate(seed, trace=None):
    """Counts of what happened. A failure of any kind carries its seed."""
    try:
        return Simulation(seed, trace).run()
    except Exception as error:
        error.add_note(f"seed {seed}; see it again: python -m tests.simulation --trace {seed}")
        raise


def simulate_all(seeds):
    return sum(map(simulate, seeds), Counter())


class _Log:
    def __init__(self, world):
        self._world = world

    def info(self, event, **fields):
        self._world.note("log:", event, fields)

    warning = error = info


class Simulation:
    def __init__(self, seed, trace=None):
        world = self.world = World(seed, trace)
        scenario = self.scenario = Scenario(world.dice)
        api = self.api = ApiServer(world, scenario)
        self.referee = Referee(world, api, scenario)
        self.controllers = Controllers(world, api)
        self.nodes = Nodes(world, api, scenario.configured.scheduler)
        self.events = Topic(world, Fault.EVENT_LOST, Fault.EVENT_LATE, Fault.EVENT_TWICE, 0.025)
        self.commands = Topic(
            world, Fault.COMMAND_LOST, Fault.COMMAND_LATE, Fault.COMMAND_TWICE, 0.3
        )
        topics = self.events, self.commands
        self.watcher = Watcher(world, api, *topics)
        self.executors = [
            Executor(world, api, self.referee, scenario, *topics)
            for _ in range(1 + world.strikes(Fault.TWO_EXECUTORS))
        ]
        self.hub = Hub(world, scenario.configured, *topics)
        self.admins = Admins(world, api, scenario)
        self.deciders = self.referee.deciders = Deciders(world, api, scenario, self.hub)
        self.hub.readers.append(self.deciders.journalled)
        self.ambush = Ambush(self)
        self.hub.readers += self.referee.journalled, self.ambush.journalled
        self.referee.surges.executors, self.referee.surges.watcher = self.executors, self.watcher
        api.webhooks = self.executors if scenario.rules.steering else []
        api.observers.append(self._set_alarm)
        self._processes = [each.process for each in (self.watcher, *self.executors, self.hub)]
        self.referee.nodes.processes = self._processes
        self.referee.nodes.executors = [each.process for each in self.executors]
        self._beaten_at = START
        self.looks_after_every_entry = seed % BOTH_WAYS_EVERY == 0

    def run(self):
        with self._contained():
            return self._run()

    @contextmanager
    def _contained(self):
        """The log goes to the trace, the seed decides jitter, and no task outlives the seed."""
        config, jitter, log = structlog.get_config(), random.getstate(), _Log(self.world)
        structlog.configure(wrapper_class=lambda *_, **__: log)
        random.seed(self.world.dice.random())
        try:
            yield
        finally:
            for process in self._processes:
                process.kill()
            structlog.configure(**config)
            random.setstate(jitter)

    def _set_alarm(self, old, new):
        """The edges sit out idle time, and must be woken when a gate or a release falls due."""
        if isinstance(new, Pod) and (at := due_at(new)) and not (old and due_at(old) == at):
            for wake in self.watcher.wake, *(executor.look_again for executor in self.executors):
                self.world.after(max(0, at + self.world.between(0.6, 2) - self.world.now), wake)

    def _run(self):
        world, trouble = self.world, Trouble(self)
        world.note(self.scenario.configured.policy, self.scenario.configured.settings)
        world.note(self.scenario.rules, *sorted(self.scenario.work), *world.faults)
        self._populate()
        for process in self._processes:
            process.start()
        stormy_s = world.dice.choice((40, 120, 120, 400, 400, 800))
        trouble.schedule(stormy_s)
        self.admins.schedule(stormy_s)
        self.deciders.schedule(stormy_s)
        self.referee.on_open, self.ambush.on_step = trouble.race, trouble.race_step
        world.after(stormy_s, self._calm_down)
        self._run_to_rest()
        self._check_rest()
        self._check_requests()
        self._check_replay()
        world.tally.update(seeds=1, **{"seeds with every plugin": int(self.scenario.all_plugins)})
        return world.tally

    def _populate(self):
        """Pods begin wherever there is room, as they might after an outage."""
        api, dice = self.api, self.world.dice
        for fact in *self.scenario.nodes, *map(Namespace, NAMESPACES):
            api.put(fact)
        for workload in self.scenario.workloads:
            self.controllers.reconcile(workload)
        free = {node.name: node.allocatable["cpu"] for node in self.scenario.nodes}
        for pod in sorted(api.pods.values(), key=lambda pod: not api.workload_of(pod).starts_on):
            cpu, start = pod.shape.requests["cpu"], api.workload_of(pod).starts_on
            if roomy := [name for name in free if free[name] >= cpu]:
                node = start if start in roomy else dice.choice(roomy[: dice.choice((2, 5))])
                free[node] -= cpu
                [health] = dice.choices((READY, CRASH_LOOP, FAILED), (96, 2, 2))
                age_s = 2 * LIFETIME_S if dice.random() < 0.08 else 3600
                api.put(replace(pod, node=node, health=health, created=int(START) - age_s))
        for budget in api.budgets:
            api.sync_budget(budget)
        for pod in api.pods.values():
            self.world.note(pod)

    def _calm_down(self):
        self.world.faults = []
        self.world.note("the faults stop")
        self.referee.quiet_begins()
        self.deciders.patient = True
        self.world.await_heartbeat()

    def _run_to_rest(self):
        """Time jumps from event to event. Of the heartbeats in a jump, only the last is sent."""
        world = self.world
        for _ in range(MOST_STEPS):
            if (next_at := world.next_at()) is None:
                return
            if next_at - self._beaten_at > HEARTBEAT_S:
                self._beaten_at = next_at
                world.now = max(world.now, next_at - 2 * LATENCY_S)
                for service in *self.executors, self.watcher:
                    service.beat()
            world.step()
        require(False, "rest", f"roost is still busy after {MOST_STEPS} steps")

    def _check_rest(self):
        self.referee.surges.check_rest()
        unended = [*self.referee.open, *self.hub.core.state.book.operations]
        require(not unended, "every move ends", f"{unended} did not")
        self.referee.nodes.check_rest()
        self.deciders.check_rest()
        check_progress(self)
        truth = State(book=Book(self.scenario.configured))
        truth.cluster.listed |= REQUIRED_KINDS
        for objects in self.api.objects.values():
            for fact in objects.values():
                truth.cluster.put(fact)
        seen, real = (list(s.cluster.all_facts()) for s in (self.hub.core.state, truth))
        require(seen == real, "true picture", "the hub's facts differ from the cluster's")
        planned = plan(truth, self.world.now + DAY_S)
        left = planned.moves or planned.emptied
        require(not left, "nothing left", f"roost rests, but `plan` has {left}")

    def _check_requests(self):
        due = [_ANSWERS.get(request.action, Declined) for request in self.hub.store.requests]
        kinds = (type(entry.change) for entry in self.hub.journal)
        given = [kind for kind in kinds if kind in (*_ANSWERS.values(), Declined)]
        require(given == due, "requests", f"operators asked for {due}, and got {given}")
        self.world.tally["requests declined"] += due.count(Declined)

    def _check_both_ways(self, state, now, memory):
        try:
            decide_both_ways(state, now, memory=memory)
        except AssertionError as error:
            require(False, "memory", str(error))
        self.world.tally["entries with a round both ways"] += 1

    def _check_replay(self):
        """The hub's rounds came from memory, and these are full ones."""
        state, memory = State(), Memory()
        for entry in _JOURNAL.decode(msgspec.json.encode(self.hub.journal)):
            if isinstance(entry.change, Round):
                again = recompute(state, entry.at, entry.change)
                require(again == entry.change, "replay", f"{entry.change} became {again}")
                self.world.tally["rounds replayed"] += 1
            evolve(state, entry)
            if self.looks_after_every_entry and state.complete:
                self._check_both_ways(state, entry.at, memory)
        same = dump_state(state) == dump_state(self.hub.core.state)
        require(same, "replay", "the journal folds to another state than the hub's")
