"""`roost doctor`."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from roost.bus.topics import check_cluster_name
from roost.cli.db import DatabaseOptions
from roost.cli.executor import SteerOptions, own_namespace
from roost.cli.kafka import KafkaOptions
from roost.cli.options import (
    Context,
    Enable,
    Format,
    Kubeconfig,
    Output,
    OwnNamespace,
    PolicyPath,
    option,
    with_groups,
)
from roost.cli.terminal import counted, print_json, print_table
from roost.domain.errors import RoostError
from roost.policy.model import DEFAULT_POLICY

if TYPE_CHECKING:
    from roost.cli.checks import Check
    from roost.kube.client import KubeClient

Checks = AsyncIterator["Check"]


class Service(StrEnum):
    WATCHER = "watcher"
    EXECUTOR = "executor"


@dataclass(frozen=True)
class Edge:
    kubeconfig: Kubeconfig = None
    context: Context = None
    namespace: OwnNamespace = None
    service: Annotated[
        list[Service] | None,
        option("--service", "Whose rights these credentials should have. Defaults to both."),
    ] = None
    apply: Annotated[bool, option("--apply", "Check the rights to evict too.")] = False

    @property
    def named(self) -> bool:
        return bool(self.kubeconfig or self.context or self.namespace or self.service)


@dataclass(frozen=True)
class Fleet:
    cluster: Annotated[
        str | None, option("--cluster", "Whose topics and policy. At a hub, all by default.")
    ] = None
    policy: PolicyPath = None
    enable: Enable = None


@with_groups
def command(
    edge: Edge,
    steer: SteerOptions,
    fleet: Fleet,
    kafka: KafkaOptions,
    where: DatabaseOptions,
    output: Output = Format.TABLE,
) -> None:
    """Check a cluster, Kafka, a database and a policy, and say what to fix. Changes nothing.

    Give it a service's own options. With none, it checks the current cluster.
    """
    from roost.cli.checks import Status

    if fleet.cluster:
        check_cluster_name(fleet.cluster)
    checks = asyncio.run(_Examination(edge, steer, fleet, kafka, where).run())
    failed = sum(check.status is Status.FAILED for check in checks)
    if output is Format.JSON:
        print_json({"ok": not failed, "checks": checks})
    else:
        print_table(["check", "status", "detail"], [(c.name, c.status, c.detail) for c in checks])
    if failed:
        raise RoostError(f"{failed} of {counted(len(checks), 'check')} failed")


class _Examination:
    def __init__(
        self,
        edge: Edge,
        steer: SteerOptions,
        fleet: Fleet,
        kafka: KafkaOptions,
        where: DatabaseOptions,
    ) -> None:
        self._edge, self._fleet, self._kafka, self._where = edge, fleet, kafka, where
        self._steering = steer.steering()
        self._services = edge.service or list(Service)
        self._from_cluster = fleet.policy == "cluster"
        self._at_hub = bool(where.database or where.data_dir)
        others = self._at_hub or kafka.kafka or (fleet.policy and not self._from_cluster)
        self._at_edge = edge.named or not others
        self._policy = DEFAULT_POLICY
        self._clusters: list[str] = []

    async def run(self) -> "list[Check]":
        """A part that cannot be reached is one failed check, and the others still run."""
        from roost.cli.checks import Check, Status

        parts = (
            ("policy", self._fleet.policy and not self._from_cluster, self._policy_files),
            ("cluster", self._at_edge, self._cluster),
            ("database", self._at_hub, self._database),
            ("kafka", self._kafka.kafka, self._topics),
        )
        found = []
        for name, given, examine in parts:
            try:
                if given:
                    async for check in examine():
                        found.append(check)
            except RoostError as error:
                found.append(Check(name, Status.FAILED, str(error)))
        return found

    async def _policy_files(self) -> Checks:
        from roost.cli.checks import Check, Status
        from roost.runtime.policy_files import PolicySource, load_policy

        location, enable, cluster = self._fleet.policy, self._fleet.enable, self._fleet.cluster
        if location and Path(location).is_dir():
            PolicySource(location, enable)  # A service refuses to start if any file is broken.
            if not (cluster or self._at_edge):
                yield Check("policy", Status.OK, f"each file in {location} is valid")
                return
        self._policy = load_policy(location, enable, cluster or "default")
        yield self._policy_check()

    def _policy_check(self) -> "Check":
        from roost.cli.checks import Check, Status

        rules = sum(len(profile.rules) for profile in self._policy.profiles)
        if rules:
            return Check("policy", Status.OK, f"valid, with {counted(rules, 'rule')}")
        return Check("policy", Status.WARNING, "it enables no strategy, so nothing will move")

    async def _cluster(self) -> Checks:
        from roost.cli import checks
        from roost.kube.client import connect

        async with connect(self._edge.kubeconfig, self._edge.context) as client:
            version = await client.server_version(timeout_s=10)
            yield checks.Check("cluster", checks.Status.OK, f"{client.server} answers")
            yield checks.version(version)
            if Service.WATCHER in self._services:
                async for check in self._watcher(client):
                    yield check
            if Service.EXECUTOR in self._services:
                async for check in self._executor(client):
                    yield check
            # An executor's dry run may not list pods.
            if Service.WATCHER in self._services or self._edge.apply:
                yield await checks.judged("gates", checks.gated_pods(client))

    async def _watcher(self, client: "KubeClient") -> Checks:
        from roost.cli import checks
        from roost.kube.rights import watcher_rights
        from roost.runtime.policy_files import load_policy

        if self._from_cluster:
            try:
                resource = await checks.own_descheduler(client)
                self._policy = load_policy("cluster", self._fleet.enable, resource=resource)
                yield self._policy_check()
            except RoostError as error:
                yield checks.Check("policy", checks.Status.FAILED, str(error))
        steer = self._edge.apply and self._steering is not None
        needed = watcher_rights(self._policy, from_cluster=self._from_cluster, steer=steer)
        yield await checks.judged("watcher-rights", checks.rights(client, needed))

    async def _executor(self, client: "KubeClient") -> Checks:
        from roost.cli import checks
        from roost.kube.rights import executor_rights

        home, steering = own_namespace(self._edge.namespace, client.namespace), self._steering
        needed = executor_rights(
            home,
            apply=self._edge.apply,
            steer=steering is not None,
            registers=bool(steering and steering.url),
        )
        yield await checks.judged("executor-rights", checks.rights(client, needed))
        yield await checks.judged("pause-switch", checks.pause_switch(client, home))
        if steering and self._edge.apply:
            yield await checks.judged("webhook", checks.webhook(client, home))
            yield await checks.judged("certificate", checks.certificate(client))
        elif steering:
            detail = "a dry run does not steer; add --apply to check the webhook"
            yield checks.Check("webhook", checks.Status.WARNING, detail)

    async def _database(self) -> Checks:
        from roost.cli import checks

        check, self._clusters = await checks.database(self._where.address())
        yield check

    async def _topics(self) -> Checks:
        from roost.cli import checks

        config, named = self._kafka.config(), self._fleet.cluster
        at_edge = self._at_edge or not self._at_hub
        clusters = [named or "default"] if named or at_edge else self._clusters
        if not clusters:
            detail = "no cluster has joined, so there is no topic to check; give --cluster NAME"
            yield checks.Check("kafka", checks.Status.WARNING, detail)
        asked = (checks.topics(config, name, "edge" if at_edge else "hub") for name in clusters)
        for found in await asyncio.gather(*asked):
            for check in found:
                yield check
