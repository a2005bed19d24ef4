"""The real `execute`, minders and `Gatekeeper`, in a process that can die at every await."""

import asyncio
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import msgspec
from msgspec.structs import replace

from roost.domain.commands import Mark, StepCommand, Unmark
from roost.domain.errors import UnavailableError
from roost.domain.facts import Node
from roost.domain.markers import STEERING_GATE
from roost.domain.reasons import Reason
from roost.executor import admission, claims
from roost.executor.core import execute
from roost.executor.gatekeeper import Gatekeeper
from roost.executor.kube_port import KubePort
from roost.executor.ledger import REMEMBER_S, Ledger
from roost.executor.mark_minder import MarkMinder
from roost.executor.minder import Minder
from roost.executor.port import Family, Scene
from roost.runtime.health import Readiness
from tests.simulation.bus import Producer
from tests.simulation.client import Client
from tests.simulation.node_rules import deadlines_of
from tests.simulation.process import Process
from tests.simulation.world import Fault

_DOWN_S = (1, 8, 40, 130)
_SKEW_S = 1


class Port(KubePort):
    """Its reads and its ledger are the model's. Its other writes are the real ones."""

    def __init__(self, client, world, api, referee, look_again):
        super().__init__(client, "roost")
        self._world, self._api, self._referee, self._look_again = world, api, referee, look_again
        self._judged = self._looked_at = None

    async def sleep(self, seconds):
        await self._client.wait(seconds)

    async def read_scene(self, command, *, surging=False):
        return await self._client.ask(self._scene, command)

    async def read_pause(self):
        return await self._client.ask(lambda: self._api.paused)

    async def read_pod(self, namespace, name):
        return await self._client.ask(self._api.pod_named, namespace, name)

    async def read_family(self, namespace, controller):
        return await self._client.ask(self._family, controller)

    async def read_owners(self, namespace, controller):
        return await self._client.ask(self._api.owners_of, controller)

    async def read_residents(self, node):
        return await self._client.ask(self._api.pods_on, node)

    async def may_mark_nodes(self):
        return True

    async def list_marked_nodes(self):
        return await self._client.ask(lambda: list(filter(deadlines_of, self._api.nodes.values())))

    async def read_ledger(self):
        return await self._client.ask(lambda: (self._api.ledger, str(self._api.ledger_version)))

    async def swap_ledger(self, version, ledger):
        stored = msgspec.json.decode(msgspec.json.encode(ledger), type=Ledger)
        return await self._client.ask(self._api.swap_ledger, version, stored)

    async def evict(self, command, timeout_s):
        if self._judged:
            self._client.witness = partial(self._referee.evicting, command, self._looked_at)
            return await super().evict(command, timeout_s)
        self._client.witness = self._referee.surges.evicting_to_undo
        answer = await super().evict(command, timeout_s)
        if answer.reason != Reason.BUDGET:
            self._look_again()
        return answer

    async def release(self, pod, mark, deployment, timeout_s):
        self._client.witness = partial(self._referee.releasing, self._judged, self._looked_at)
        return await super().release(self._client.as_read(pod), mark, deployment, timeout_s)

    async def take_back(self, pod):
        self._client.witness = None
        return await super().take_back(pod)

    def _scene(self, command):
        api, self._judged, self._looked_at = self._api, command, self._world.now
        pod = api.pod_named(command.namespace, command.pod)
        budgets = api.objects["PodDisruptionBudget"].values()
        return Scene(
            pod,
            self._family(pod.controller) if pod else Family(),
            api.objects["Namespace"][command.namespace],
            api.nodes.get(command.to_node),
            tuple(budget for budget in budgets if budget.namespace == command.namespace),
            api.paused,
            tuple(other for other in api.pods.values() if other.namespace == command.namespace),
            nodes=tuple(api.nodes.values()),
            residents=tuple(api.pods_on(command.to_node)),
        )

    def _family(self, controller):
        owners = self._api.owners_of(controller)
        pods = (pod for pod in self._api.pods.values() if pod.shape.controller == controller)
        return Family(owners, tuple(pods)) if owners else Family()


class _DozingMinder(Minder):
    """It looks every second. Time can jump only if it sits out the looks that find nothing new."""

    def __init__(self, port, world, news):
        recorder = SimpleNamespace(record_undo=lambda *_: world.count("undone by an executor"))
        super().__init__(port, recorder, surges=True)
        self._world, self._news = world, news

    async def _look(self, stop=None):
        if stop is None and not self._news.is_set():
            await self._news.wait()
            await asyncio.sleep(self._world.between(0, 1))
        self._news.clear()
        try:
            return await super()._look(stop)
        except UnavailableError:
            self._news.set()
            raise


class _DozingMarkMinder(MarkMinder):
    """While a node is marked it looks twice a minute. This sits out the looks before a deadline."""

    def __init__(self, port, api):
        super().__init__(port)
        self._api, self.news = api, asyncio.Event()

    async def _look(self):
        if any_left := await super()._look():
            self.news.clear()
            deadlines = [at for node in self._api.nodes.values() for at in deadlines_of(node)]
            with suppress(TimeoutError):
                idle_s = min(deadlines, default=0) - self._port.now()
                await asyncio.wait_for(self.news.wait(), max(idle_s, 0.01))
        return any_left


class Executor:
    """It takes no Lease: two of these both act, and only the ledger keeps them apart."""

    def __init__(self, world, api, referee, scenario, events, commands):
        self._world, self._api, self._referee, self._scenario = world, api, referee, scenario
        self._events, self._commands = events, commands
        self.process = Process(world, self._main)
        self._news = self._queue = self._marks = None
        self._read = 0
        commands.readers.append(self._hear)
        api.observers.append(self._observe)
        api.ledger_observers.append(self._follow_ledger)

    def _main(self):
        scenario, spawn = self._scenario, self.process.spawn
        self._producer = Producer(self._world, self._events, "executor")
        self._news, self._queue, self._read = asyncio.Event(), asyncio.Queue(), 0
        self._news.set()
        self._take(since=self._producer.now() - REMEMBER_S / 2)
        self._marks = _DozingMarkMinder(self._new_port(), self._api)
        spawn(self._marks.run())
        spawn(self._obey())
        self.beat()
        if scenario.rules.surge:
            spawn(_DozingMinder(self._new_port(), self._world, self._news).run())
        if scenario.rules.steering:
            keeper = Gatekeeper(self._new_client(), self._new_port(), nominates=True)
            spawn(keeper.run(Readiness()))

    def _new_client(self):
        return Client(self._world, self._api, self.process, self._producer.now, self._may_crash)

    def _new_port(self):
        return Port(self._new_client(), self._world, self._api, self._referee, self.look_again)

    async def _may_crash(self):
        if self._world.strikes(Fault.EXECUTOR_CRASH, 0.02):
            await self.process.die(self._world.dice.choice(_DOWN_S))

    @property
    def _rules(self):
        rules = self._scenario.rules
        return replace(rules, steering=False) if self._api.webhook_down else rules

    def beat(self):
        if self.process.alive:
            status = self._rules.status(self._api.paused)
            # A hub that knows the executor's rate keeps to it, and would hide the ledger's faults.
            hidden = self._scenario.laxer == "hub"
            self._producer.publish([replace(status, rate=None) if hidden else status])

    def stop(self):
        """Cleanly, as on SIGTERM."""
        if self.process.kill():
            self.process.loop.enter(self.process.spawn, self._part())

    async def _part(self):
        if self._scenario.rules.surge:
            await _DozingMinder(self._parting_port(), self._world, self._news).part()
        self._world.after(self._world.dice.choice(_DOWN_S), self.process.start)

    def _parting_port(self):
        client = Client(self._world, self._api, self.process, self._producer.now)
        return Port(client, self._world, self._api, self._referee, lambda: None)

    def _hear(self):
        if self.process.alive:
            self.process.loop.enter(self._take)

    def _take(self, since=0):
        heard, self._read = self._commands.log[self._read :], len(self._commands.log)
        for command in (message.command for message in heard):
            if isinstance(command, StepCommand) and command.expires_at > since:
                self._queue.put_nowait(command)

    async def _obey(self):
        while True:
            command = await self._queue.get()
            outcome = await execute(command, self._new_port(), self._rules)
            if isinstance(command, Mark | Unmark):
                self._marks.wake()
            self._world.note(outcome)
            self._world.count(f"outcome {outcome.result}")
            self._producer.publish([outcome], risk=8)

    def _observe(self, old, new):
        if not isinstance(new or old, Node):
            self.look_again()
        elif self.process.alive:
            self.process.loop.enter(self._marks.news.set)

    def look_again(self):
        if self.process.alive and any(i.releases for i in self._api.ledger.intents.values()):
            self.process.loop.enter(self._news.set)

    def _follow_ledger(self, old, new):
        world = self._world
        for name, intent in new.intents.items():
            if intent.releases and name not in old.intents:
                world.after(0, self.look_again)
                world.after(intent.call_deadline + 2 * _SKEW_S - world.now, self.look_again)

    def admit(self, pod, admitted):
        """The steering webhook. Whatever befalls it, the API server goes on after two seconds."""
        world = self._world
        timer = world.after(2, admitted, pod)
        name = pod.name if pod.controller.kind == "StatefulSet" else ""
        owner = admission._Owner(pod.controller.uid, controller=True)
        metadata = admission._Metadata(name, owner_references=(owner,))
        review = admission._Pod(metadata, admission._Spec(), "Pod")
        request = admission._Request("uid", "CREATE", pod.namespace)

        async def answer():
            claim = partial(claims.claim, self._new_port())
            gated = await admission._should_gate(request, review, claim)
            world.cancel(timer)
            world.after(0, admitted, replace(pod, gates=(STEERING_GATE,) * gated))

        self.process.loop.enter(self.process.spawn, answer())
