"""The real `execute`, stepped by hand, behind a port that can fail or die at every await."""

import types
from functools import partial

import msgspec

from roost.domain.commands import Evict
from roost.domain.errors import UnavailableError
from roost.domain.events import ExecutorStatus, Result
from roost.domain.reasons import Reason
from roost.executor.answers import Answer, interpret
from roost.executor.core import execute
from roost.executor.ledger import REMEMBER_S, Ledger
from roost.executor.port import Family, Scene
from tests.simulation.bus import Producer
from tests.simulation.world import Fault

_LEDGER = msgspec.json.Decoder(Ledger)
_TIMED_OUT = Answer(Result.UNKNOWN, Reason.API_ERROR, "the call timed out")


@types.coroutine
def _wait(seconds):
    yield seconds


class Port:
    def __init__(self, world, api, referee, now):
        self._world, self._api, self._referee, self.now = world, api, referee, now
        self._looked_at = None

    async def sleep(self, seconds):
        await _wait(seconds)

    async def _travel(self):
        """One leg of a request. A write whose second leg fails has still happened."""
        world = self._world
        stalls = world.strikes(Fault.EXECUTOR_STALL, 0.03)
        await _wait(world.between(1, 80) if stalls else world.between(0.002, 0.05))
        if world.strikes(Fault.API_ERROR, 0.04):
            raise UnavailableError("the API server did not answer")

    async def _request(self, serve, *arguments):
        await self._travel()
        answer = serve(*arguments)
        await self._travel()
        return answer

    async def read_scene(self, command):
        return await self._request(self._scene, command)

    async def read_pod(self, namespace, name):
        return await self._request(self._api.pod_named, namespace, name)

    async def read_family(self, namespace, controller):
        return await self._request(self._family, controller)

    async def read_ledger(self):
        api = self._api
        return await self._request(lambda: (_LEDGER.decode(api.ledger), str(api.ledger_version)))

    async def swap_ledger(self, version, ledger):
        return await self._request(self._swap, version, ledger)

    async def evict(self, command, timeout_s):
        """A request that has left arrives even if its sender dies, but not after its timeout."""
        world, answers = self._world, []
        if world.strikes(Fault.THROTTLED, 0.15):
            await _wait(0.01)
            return interpret(429, b"Too many requests", "3")
        slow = world.strikes(Fault.EXECUTOR_STALL, 0.2)
        travel_s = timeout_s * world.dice.random() * (1 if slow else 0.005)
        if not world.strikes(Fault.REQUEST_LOST, 0.2):
            witness = partial(self._referee.evicting, command, self._looked_at)
            request = command.namespace, command.pod, command.pod_uid, witness
            world.after(travel_s, lambda: answers.append(self._api.evict(*request)))
        await _wait(travel_s + 0.01)
        if not answers or world.strikes(Fault.ANSWER_LOST, 0.3):
            await _wait(timeout_s - travel_s)
            return _TIMED_OUT
        world.count(f"API answered {answers[0][0]}")
        return interpret(*answers[0])

    def _scene(self, command):
        api, self._looked_at = self._api, self._world.now
        pod = api.pod_named(command.namespace, command.pod)
        budgets = api.objects["PodDisruptionBudget"].values()
        return Scene(
            pod,
            self._family(pod.shape.controller) if pod else Family(),
            api.objects["Namespace"][command.namespace],
            api.nodes.get(command.to_node),
            tuple(budget for budget in budgets if budget.namespace == command.namespace),
            api.paused,
            tuple(other for other in api.pods.values() if other.namespace == command.namespace),
            nodes=tuple(api.nodes.values()),
            residents=tuple(other for other in api.pods.values() if other.node == command.to_node),
        )

    def _family(self, controller):
        owners, reference = [], controller
        while reference:
            owners.append(self._api.objects[reference.kind][reference.uid])
            reference = owners[-1].controller
        pods = (pod for pod in self._api.pods.values() if pod.shape.controller == controller)
        return Family(tuple(owners), tuple(pods))

    def _swap(self, version, ledger):
        api = self._api
        if version != str(api.ledger_version):
            self._world.count("ledger conflict")
            return None
        api.ledger, api.ledger_version = msgspec.json.encode(ledger), api.ledger_version + 1
        return str(api.ledger_version)


class Executor:
    """It takes no Lease: two of these both act, and only the ledger keeps them apart."""

    def __init__(self, world, api, referee, scenario, events, commands):
        self._world, self._api, self._referee, self._rules = world, api, referee, scenario.rules
        # A hub that knows the executor's rate keeps to it, and would hide a fault in the ledger.
        self._told_rate = None if scenario.laxer == "hub" else scenario.rules.rate
        self._events, self._commands = events, commands
        self._producer = self._running = None
        self._read, self._queue = 0, []
        commands.readers.append(self._hear)

    def start(self):
        self._producer = Producer(self._world, self._events, "executor")
        since = self._producer.now() - REMEMBER_S / 2
        self._read = 0
        self._queue = [command for command in self._unread() if command.expires_at > since]
        self.beat()
        self._take_next()

    def beat(self):
        if self._producer:
            self._producer.publish([ExecutorStatus(True, self._api.paused, rate=self._told_rate)])

    def _unread(self):
        heard, self._read = self._commands.log[self._read :], len(self._commands.log)
        return [message.command for message in heard if isinstance(message.command, Evict)]

    def _hear(self):
        if self._producer:
            self._queue += self._unread()
            self._take_next()

    def _take_next(self):
        if self._queue and self._running is None:
            port = Port(self._world, self._api, self._referee, self._producer.now)
            self._running = execute(self._queue.pop(0), port, self._rules)
            self._resume()

    def _resume(self):
        world = self._world
        if world.strikes(Fault.EXECUTOR_CRASH, 0.04):
            self._running.close()
            self._producer = self._running = None
            world.after(world.dice.choice((1, 8, 40, 130)), self.start)
            return
        try:
            world.after(self._running.send(None), self._resume)
        except StopIteration as end:
            world.note(end.value)
            world.count(f"outcome {end.value.result}")
            self._running = None
            self._producer.publish([end.value], risk=8)
            self._take_next()
