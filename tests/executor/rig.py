"""Executors on the real API server, with only the rights that docs/executor.md lists."""

import asyncio
import itertools
import re
import time
from contextlib import suppress
from pathlib import Path

import yaml

from roost.domain.commands import CommandMessage, Evict
from roost.domain.errors import UnavailableError
from roost.domain.events import MESSAGE_VERSION, ExecutorStatus, Outcome
from roost.executor.rules import Rules
from roost.executor.service import run_executor
from roost.kube.client import connect
from roost.runtime.health import Readiness
from roost.sandbox.manifests import resource
from tests.support.waiting import eventually, wait_until

APPLY = Rules(apply=True)
_RBAC = "rbac.authorization.k8s.io"
_DOCS = Path(__file__).parents[2] / "docs/executor.md"
_moves = itertools.count()


def kubeconfig_with_rights(cluster, level):
    levels = yaml.safe_load(re.search(r"```yaml\n(.*?)```", _DOCS.read_text(), re.DOTALL)[1])
    if level == "surge":
        del levels["steer"], levels["steer-url"]
    granted = list(levels.values())[: list(levels).index(level) + 1]
    name = f"executor-{level}"
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": "default"}]
    for scope, kind, home in (("cluster", "ClusterRole", None), ("namespace", "Role", "default")):
        rules = [rule for each in granted for rule in each[scope]]
        ref = {"apiGroup": _RBAC, "kind": kind, "name": name}
        cluster.client.apply(resource(f"{_RBAC}/v1", kind, name, home, rules=rules))
        cluster.client.apply(
            resource(f"{_RBAC}/v1", f"{kind}Binding", name, home, roleRef=ref, subjects=subjects)
        )
    return cluster.kubeconfig_for(name)


class Rig:
    """Plays the hub."""

    def __init__(self, cluster, bus, name="test"):
        self.cluster, self.bus, self.name = cluster, bus, name
        self.uid = cluster.client.get("Namespace", "kube-system")["metadata"]["uid"]
        self.messages, self.tasks, self._position = [], [], None

    def start(self, rules=APPLY, steering=None, level="apply"):
        kubeconfig = kubeconfig_with_rights(self.cluster, level)

        async def run():
            async with connect(kubeconfig) as client:
                edge = self.bus.edge(self.name)
                await run_executor(client, edge, "default", rules, steering, Readiness())

        self.tasks.append(asyncio.create_task(run()))
        return self.tasks[-1]

    async def stop(self, *tasks):
        for task in tasks or self.tasks:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    def command(self, name, to="b", **fields):
        pod = self.cluster.client.get("Pod", name)
        where = ("default", name, pod["metadata"]["uid"], pod["spec"]["nodeName"], to)
        fields = {"expires_at": time.time() + 120} | fields
        return Evict(
            f"move-{next(_moves)}", *where, "NodeAffinity", "main", "it prefers b", **fields
        )

    async def send(self, command, uid=None):
        await self.bus.send(self.name, [CommandMessage(MESSAGE_VERSION, uid or self.uid, command)])

    async def ask(self, command):
        seen = len(await self.events(Outcome))
        await self.send(command)
        return await self._next(Outcome, seen, lambda outcome: outcome.move == command.move)

    async def status(self, wanted=lambda status: True):
        return await self._next(ExecutorStatus, len(await self.events(ExecutorStatus)), wanted)

    async def events(self, kind):
        with suppress(UnavailableError):  # Kafka has no topic until the executor starts.
            batch = await self.bus.read(self.name, self._position, 0.05)
            self._position = batch.position
            self.messages += [record.message for record in batch.records]
        return [message.event for message in self.messages if isinstance(message.event, kind)]

    async def _next(self, kind, seen, wanted):
        async def found():
            for task in self.tasks:
                if task.done() and not task.cancelled():
                    task.result()
            return next(filter(wanted, (await self.events(kind))[seen:]), None)

        return await eventually(found, f"the executor's {kind.__name__}")

    def wait_for_budget(self, name, allowed):
        def status():
            return self.cluster.client.get("PodDisruptionBudget", name)["status"]

        wait_until(
            lambda: status().get("observedGeneration") and status()["disruptionsAllowed"] == allowed
        )
        return status()
