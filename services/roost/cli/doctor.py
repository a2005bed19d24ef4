"""`roost doctor`."""

import asyncio
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Annotated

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
from roost.domain.errors import RoostError
from roost.runtime.terminal import counted, print_json, print_table


class Service(StrEnum):
    WATCHER = "watcher"
    EXECUTOR = "executor"


@dataclass(frozen=True)
class EdgeOptions:
    kubeconfig: Kubeconfig = None
    context: Context = None
    namespace: OwnNamespace = None
    service: Annotated[
        list[Service] | None,
        option("--service", "Whose rights these credentials should have. Defaults to both."),
    ] = None
    apply: Annotated[bool, option("--apply", "Check the rights to evict too.")] = False
    surge: Annotated[bool, option("--surge", "With --apply, those to release pods too.")] = False
    drain: Annotated[
        bool, option("--drain", "With --apply, those to cordon and taint nodes too.")
    ] = False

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
    edge: EdgeOptions,
    steer: SteerOptions,
    fleet: Fleet,
    kafka: KafkaOptions,
    where: DatabaseOptions,
    output: Output = Format.TABLE,
) -> None:
    """Check a cluster, Kafka, a database and a policy, and say what to fix. Changes nothing.

    Give it a service's own options. With none, it checks the current cluster.
    """
    from roost.doctor.checks import Status
    from roost.doctor.examination import Edge, Examination
    from roost.runtime.policy_files import FROM_CLUSTER

    if fleet.cluster:
        check_cluster_name(fleet.cluster)
    services = edge.service or list(Service)
    at_edge = Edge(
        edge.kubeconfig,
        edge.context,
        home=partial(own_namespace, edge.namespace),
        watcher=Service.WATCHER in services,
        executor=Service.EXECUTOR in services,
        apply=edge.apply,
        surge=edge.apply and edge.surge,
        drain=edge.apply and edge.drain,
        steering=steer.steering(),
    )
    at_hub = where.database or where.data_dir
    others = at_hub or kafka.kafka or (fleet.policy and fleet.policy != FROM_CLUSTER)
    examination = Examination(
        fleet.cluster,
        fleet.policy,
        fleet.enable,
        edge=at_edge if edge.named or not others else None,
        database=where.address if at_hub else None,
        kafka=kafka.config if kafka.kafka else None,
    )
    checks = asyncio.run(examination.run())
    failed = sum(check.status is Status.FAILED for check in checks)
    if output is Format.JSON:
        print_json({"ok": not failed, "checks": checks})
    else:
        print_table(["check", "status", "detail"], [(c.name, c.status, c.detail) for c in checks])
    if failed:
        raise RoostError(f"{failed} of {counted(len(checks), 'check')} failed")
