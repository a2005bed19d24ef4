"""What befalls the cluster and the services from outside."""

from roost.domain.selectors import NO_SCHEDULE, Taint
from roost.store.port import Action
from tests.simulation.ambush import Step
from tests.simulation.node_rules import marks_of, order_of
from tests.simulation.world import Fault

_DEDICATED = Taint("dedicated", NO_SCHEDULE)
_LEAVING = Taint("ToBeDeletedByClusterAutoscaler", NO_SCHEDULE)
_LONGEST_S = 150
_GONE_S = 13 * 3600
"""It outlasts every mark."""
_ON_NODES = (Step.MARK_JOURNALLED, Step.MARKED, Step.LEFT, Step.UNMARK_JOURNALLED, Step.UNMARKED)


class Trouble:
    def __init__(self, simulation):
        self._sim, self._world, self._dice = simulation, simulation.world, simulation.world.dice
        self._kinds = {
            Fault.NODE_FLAP: lambda _, node: simulation.nodes.fail(node, self._a_while()),
            Fault.NODE_TAINT: lambda _, node: self._taint(node, _DEDICATED),
            Fault.NODE_LEAVES: lambda _, node: self._taint(node, _LEAVING),
            Fault.CORDON: lambda _, node: simulation.admins.cordon(node),
            Fault.UNCORDON: lambda _, node: simulation.admins.cordon(node, on=False),
            Fault.WITHDRAWAL: lambda _, node: simulation.admins.withdraw(node),
            Fault.POD_DELETED: lambda workload, _: self._hit(workload, simulation.api.delete),
            Fault.POD_SICK: lambda workload, _: self._hit(workload, simulation.nodes.crash),
            Fault.ROLLOUT: lambda w, _: self._edit(w, revision=w.revision + 1),
            Fault.SCALE: lambda w, _: self._edit(w, replicas=self._dice.randint(0, 3)),
            Fault.WATCHER_CRASH: lambda *_: simulation.watcher.process.kill(self._a_while()),
            Fault.DELETION: lambda w, _: self._delete(w, simulation.controllers.delete),
            Fault.REPLICA_SET_DELETED: lambda w, _: self._delete(
                w, simulation.controllers.delete_replica_set
            ),
            Fault.EXECUTOR_STOPS: lambda *_: self._dice.choice(simulation.executors).stop(),
            Fault.WEBHOOK_DOWN: self._stop_webhook,
            Fault.WATCH_BREAKS: self._break_watch,
            Fault.BUS_OUTAGE: self._stop_bus,
            Fault.HUB_PAUSE: self._pause_hub,
            Fault.EDGE_PAUSE: self._pause_edge,
        }

    def schedule(self, within_s):
        scenario = self._sim.scenario
        if scenario.load and self._dice.random() < 0.6:
            self._world.after(within_s * self._dice.random(), self._bring_load, scenario.load)
        for _ in range(self._dice.randint(0, 3)):
            workload, node = (
                self._dice.choice(scenario.workloads),
                self._dice.choice(scenario.nodes),
            )
            self._world.after(self._world.between(0, within_s), self._strike, workload, node.name)

    def race(self, move):
        """Trouble matters most while a move is under way, and where it is going."""
        if self._dice.random() < 0.4:
            self._race(move.command, self._dice.choice((0.1, 0.4, 3, 20)))

    def race_step(self, step):
        """Most of all between two steps, which are often a moment apart."""
        if step is Step.MARKED and self._world.strikes(Fault.HUB_GONE, 0.2):
            self._world.after(self._dice.choice((0, 2, 20)), self._sim.hub.process.kill, _GONE_S)
        if step in _ON_NODES:
            self._race_node()
        if (commands := list(self._sim.referee.open.values())) and self._dice.random() < 0.12:
            self._race(self._dice.choice(commands), self._dice.choice((0.02, 0.2, 2)))

    def _race_node(self):
        world, dice, scenario = self._world, self._dice, self._sim.scenario
        busy = [n.name for n in self._sim.api.nodes.values() if marks_of(n) or order_of(n)]
        node = dice.choice(busy or [node.name for node in scenario.nodes])
        delay_s = dice.choice((0.05, 0.5, 5)) * dice.random()
        if dice.random() < 0.12:
            world.after(delay_s, self._strike, dice.choice(scenario.workloads), node)
        for fault in Fault.CORDON, Fault.UNCORDON, Fault.WITHDRAWAL:
            if world.strikes(fault, 0.08):
                world.after(delay_s, self._kinds[fault], None, node)

    def _race(self, command, within_s):
        api = self._sim.api
        pod, node = api.pods.get(command.pod_uid), command.to_node or command.from_node
        if pod and node:
            delay_s = within_s * self._dice.random()
            self._world.after(delay_s, self._strike, api.workload_of(pod), node)

    def _strike(self, workload, node):
        if possible := [fault for fault in self._world.faults if fault in self._kinds]:
            fault = self._dice.choice(possible)
            self._world.count(fault)
            self._kinds[fault](workload, node)

    def _a_while(self):
        return self._dice.choice((5, 30, _LONGEST_S)) * self._world.between(0.2, 1)

    def _taint(self, node, taint):
        self._sim.nodes.taint(node, taint)
        self._world.after(self._a_while(), self._sim.nodes.taint, node, taint, False)

    def _hit(self, workload, blow):
        if pods := [pod for pod in workload.pods.values() if pod.serving]:
            blow(self._dice.choice(pods))

    def _edit(self, workload, **spec):
        if not workload.deleted:
            self._sim.controllers.edit(workload, **spec)
            self._sim.referee.edited(workload)

    def _bring_load(self, workload):
        self._world.count("load returns")
        self._edit(workload, replicas=self._dice.randint(2, len(self._sim.scenario.nodes)))

    def _delete(self, workload, delete):
        if workload.kind == "Deployment" and not workload.deleted:
            delete(workload)
            self._sim.referee.edited(workload)

    def _stop_webhook(self, *_):
        self._sim.api.webhook_down = True
        self._world.after(self._a_while(), setattr, self._sim.api, "webhook_down", False)
        self._world.after(_LONGEST_S, self._world.await_heartbeat)

    def _break_watch(self, *_):
        kind = self._dice.choice(("Pod", "Node", "ReplicaSet", "PodDisruptionBudget"))
        self._sim.watcher.break_watch(kind, self._a_while())

    def _stop_bus(self, *_):
        until = self._world.now + self._a_while()
        for topic in self._sim.events, self._sim.commands:
            topic.down_until = max(topic.down_until, until)

    def _pause_hub(self, *_):
        self._sim.hub.request(Action.PAUSE)
        self._world.after(self._a_while(), self._sim.hub.request, "from a later release")
        self._world.after(self._a_while(), self._sim.hub.request, Action.RESUME)

    def _pause_edge(self, *_):
        self._switch("an operator")
        self._world.after(self._a_while(), self._switch, None)

    def _switch(self, who):
        self._sim.api.paused = who
        self._sim.referee.switched()
        for executor in self._sim.executors:
            executor.beat()
            executor.look_again()
