"""Which checks run, and in what order."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from roost.bus.kafka.config import KafkaConfig
from roost.doctor import checks
from roost.doctor.checks import Check, Status
from roost.domain.errors import RoostError
from roost.executor.options import SteeringOptions
from roost.kube.client import KubeClient, connect
from roost.kube.rights import executor_rights, watcher_rights
from roost.policy.enabling import with_enabled
from roost.policy.model import DEFAULT_POLICY, Consolidate, MakeRoom, Policy
from roost.runtime.policy_files import (
    FROM_CLUSTER,
    PolicySource,
    is_folder,
    load_policy,
    names_a_path,
)
from roost.runtime.terminal import counted
from roost.store.address import Address

Checks = AsyncIterator[Check]


@dataclass(frozen=True)
class Edge:
    """A cluster, and the services whose rights its credentials should have."""

    kubeconfig: Path | None
    context: str | None
    home: Callable[[str], str]
    """roost's namespace, given that of the credentials."""
    watcher: bool
    executor: bool
    apply: bool
    surge: bool
    drain: bool
    steering: SteeringOptions | None


@dataclass
class Examination:
    """A part that is None is left out. Functions are called late: a bad option fails one check."""

    cluster: str | None
    policy: str | None
    enable: Sequence[str] | None
    edge: Edge | None
    database: Callable[[], Address] | None
    kafka: Callable[[], KafkaConfig] | None
    _policy: Policy = field(default=DEFAULT_POLICY, init=False)
    _clusters: list[str] = field(default_factory=list, init=False)

    async def run(self) -> list[Check]:
        """A part that cannot be reached is one failed check, and the others still run."""
        found = []
        for name, part in self._parts():
            try:
                async for check in part:
                    found.append(check)
            except RoostError as error:
                found.append(Check(name, Status.FAILED, str(error)))
        return found

    def _parts(self) -> Iterator[tuple[str, Checks]]:
        if (self.policy or self.enable) and self.policy != FROM_CLUSTER:
            yield "policy", self._policy_files()
        if self.edge:
            yield "cluster", self._cluster(self.edge)
        if self.database:
            yield "database", self._database(self.database)
        if self.kafka:
            yield "kafka", self._topics(self.kafka)

    async def _policy_files(self) -> Checks:
        location, enable, cluster = self.policy, self.enable, self.cluster
        if names_a_path(location) and is_folder(Path(location)):
            PolicySource(location, enable)  # A service refuses to start if any file is broken.
            if not (cluster or self.edge):
                yield Check("policy", Status.OK, f"each file in {location} is valid")
                return
        self._policy = load_policy(location, enable, cluster or "default")
        yield self._policy_check()

    def _policy_check(self) -> Check:
        rules = sum(len(profile.rules) for profile in self._policy.profiles)
        if rules:
            return Check("policy", Status.OK, f"valid, with {counted(rules, 'rule')}")
        return Check("policy", Status.WARNING, "it enables no strategy, so nothing will move")

    async def _cluster(self, edge: Edge) -> Checks:
        async with connect(edge.kubeconfig, edge.context) as client:
            version = await client.server_version(timeout_s=10)
            yield Check("cluster", Status.OK, f"{client.server} answers")
            yield checks.version(version)
            if edge.watcher:
                async for check in self._watcher(client, edge):
                    yield check
            if edge.executor:
                async for check in self._executor(client, edge):
                    yield check
            # An executor's dry run may not list pods.
            if edge.watcher or edge.apply:
                yield await checks.judged("gates", checks.gates(client))
                yield await checks.judged("releases", checks.releases(client))
            if edge.watcher or self._marks_nodes(edge):
                yield await checks.judged("marks", checks.marks(client))

    def _marks_nodes(self, edge: Edge) -> bool:
        if edge.drain or not edge.apply:
            return edge.drain
        policy = with_enabled(self._policy, self.enable or ())
        return bool(policy.first(Consolidate) or policy.first(MakeRoom))

    async def _watcher(self, client: KubeClient, edge: Edge) -> Checks:
        if self.policy == FROM_CLUSTER:
            try:
                resource = await checks.read_descheduler(client)
                self._policy = load_policy(FROM_CLUSTER, self.enable, resource=resource)
                yield self._policy_check()
            except RoostError as error:
                yield Check("policy", Status.FAILED, str(error))
        steer = edge.apply and edge.steering is not None
        needed = watcher_rights(
            self._policy.usage_queries(),
            from_cluster=self.policy == FROM_CLUSTER,
            steer=steer,
            surge=edge.surge,
        )
        yield await checks.judged("watcher-rights", checks.rights(client, needed, surge=edge.surge))

    async def _executor(self, client: KubeClient, edge: Edge) -> Checks:
        home, steering = edge.home(client.namespace), edge.steering
        needed = executor_rights(
            home,
            apply=edge.apply,
            steer=steering is not None,
            registers=bool(steering and steering.url),
            surge=edge.surge,
            drain=self._marks_nodes(edge),
        )
        rights = checks.rights(client, needed, surge=edge.surge)
        yield await checks.judged("executor-rights", rights)
        yield await checks.judged("pause-switch", checks.pause_switch(client, home))
        if steering and edge.apply:
            yield await checks.judged("webhook", checks.webhook(client, home))
            yield await checks.judged("certificate", checks.certificate(client))
        elif steering:
            detail = "a dry run does not steer; add --apply to check the webhook"
            yield Check("webhook", Status.WARNING, detail)

    async def _database(self, address: Callable[[], Address]) -> Checks:
        check, self._clusters = await checks.database(address())
        yield check

    async def _topics(self, kafka: Callable[[], KafkaConfig]) -> Checks:
        config, named = kafka(), self.cluster
        at_edge = self.edge or not self.database
        clusters = [named or "default"] if named or at_edge else self._clusters
        if not clusters:
            detail = "no cluster has joined, so there is no topic to check; give --cluster NAME"
            yield Check("kafka", Status.WARNING, detail)
        asked = (checks.topics(config, name, "edge" if at_edge else "hub") for name in clusters)
        for found in await asyncio.gather(*asked):
            for check in found:
                yield check
