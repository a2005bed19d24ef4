"""`roost run`: every service in one process."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import msgspec
from platformdirs import user_data_path

from roost.bus.memory import MemoryBus
from roost.bus.ports import EdgeBus, HubBus
from roost.bus.topics import check_cluster_name
from roost.cli.api import ApiOptions
from roost.cli.db import DatabaseOptions
from roost.cli.executor import SteerOptions, executor_rules, own_namespace
from roost.cli.kafka import KafkaOptions, open_edge, open_hub
from roost.cli.notify import NotifyOptions
from roost.cli.options import (
    ClusterName,
    Context,
    Kubeconfig,
    Limits,
    OwnNamespace,
    Planning,
    with_groups,
)
from roost.cli.plan_input import PlanInput
from roost.cli.rebalancer import HubOptions, rebalancer_options
from roost.cli.service import ServiceOptions
from roost.executor.options import SteeringOptions
from roost.executor.rules import Rules
from roost.journal.state import State
from roost.runtime.health import Readiness
from roost.runtime.supervise import run_together
from roost.runtime.terminal import note

if TYPE_CHECKING:
    from roost.rebalancer.options import RebalancerOptions
    from roost.store.database import Database

_STARTING = "start"


@dataclass(frozen=True)
class Target:
    cluster: ClusterName = "default"
    kubeconfig: Kubeconfig = None
    context: Context = None
    namespace: OwnNamespace = None


@asynccontextmanager
async def _open_bus(
    kafka: KafkaOptions, cluster: str, readiness: Readiness
) -> AsyncIterator[tuple[HubBus, EdgeBus]]:
    if kafka.kafka:
        async with open_hub(kafka, readiness) as hub, open_edge(kafka, cluster, readiness) as edge:
            yield hub, edge
    else:
        bus = MemoryBus()
        yield bus, bus.edge(cluster)


async def run_services(
    target: Target,
    database: "Database",
    kafka: KafkaOptions,
    options: "RebalancerOptions",
    rules: Rules,
    steering: SteeringOptions | None,
    readiness: Readiness,
) -> None:
    """Until cancelled."""
    from roost.executor.service import run_executor
    from roost.kube.client import connect
    from roost.rebalancer.service import run_rebalancer
    from roost.watcher.service import run_watcher

    async with AsyncExitStack() as stack:
        hub, edge = await stack.enter_async_context(_open_bus(kafka, target.cluster, readiness))
        # A client each, so that an eviction never queues behind a list.
        client = partial(connect, target.kubeconfig, target.context, readiness)
        watching = await stack.enter_async_context(client())
        evicting = await stack.enter_async_context(client())
        home = own_namespace(target.namespace, evicting.namespace)
        readiness.ok(_STARTING)
        await run_together(
            run_rebalancer(hub, database, options, readiness),
            run_watcher(
                watching,
                edge,
                readiness,
                lambda own: options.configure(target.cluster, own).policy.usage_queries(),
            ),
            run_executor(evicting, edge, home, rules, steering, readiness),
        )


@dataclass(frozen=True)
class Everything:
    """The options of `roost run`, which `roost drain` and `roost move` take too."""

    target: Target
    limits: Limits
    planning: Planning
    steer: SteerOptions
    where: DatabaseOptions
    kafka: KafkaOptions
    hub: HubOptions
    notify: NotifyOptions
    api: ApiOptions
    service: ServiceOptions

    def check(self) -> None:
        """Before anything starts."""
        check_cluster_name(self.target.cluster)
        if self.kafka.kafka:
            self.kafka.config()
        self.where.address()
        self.steer.steering()
        self._rules()

    def present_state(self, files: list[str] | None = None) -> tuple[State, float]:
        """The cluster, or these files, as a plan with these options has it."""
        state, now, _ = PlanInput(
            **vars(self.planning),
            kubeconfig=self.target.kubeconfig,
            context=self.target.context,
            filename=files,
            cluster=self.target.cluster,
            steer=self.steer.steering() is not None,
        ).picture()
        return state, now

    def kept_apart(self, cluster_uid: str) -> "Everything":
        """Unless one is named: a folder for each cluster, and none that `roost run` has locked."""
        if self.where.database or self.where.data_dir:
            return self
        folder = user_data_path("roost") / "drains" / cluster_uid
        note(f"The journal is in --data-dir {folder}")
        return replace(self, where=replace(self.where, data_dir=folder))

    async def serve(self, *, only_drains: bool = False) -> None:
        """Until cancelled."""
        from roost.store.schema import serve_database

        readiness, steering, address = Readiness(), self.steer.steering(), self.where.address()
        settings = self.planning.settings(self.limits, steer=steering is not None)
        settings = msgspec.structs.replace(settings, only_drains=only_drains)
        options = rebalancer_options(self.hub, self.planning, settings, self.notify)
        readiness.waiting(_STARTING, "the services have not started yet")

        @asynccontextmanager
        async def http(database: "Database") -> AsyncIterator[None]:
            async with self.api.serve(database, self.service, readiness) as url:
                self.notify.dashboard.url = self.notify.dashboard.url or url
                yield

        async with serve_database(address, readiness, migrate=True, beside=http) as database:
            await run_services(
                self.target, database, self.kafka, options, self._rules(), steering, readiness
            )

    def _rules(self) -> Rules:
        return executor_rules(self.limits, self.planning, surge=self.planning.surge)


@with_groups
def command(
    target: Target,
    limits: Limits,
    planning: Planning,
    steer: SteerOptions,
    where: DatabaseOptions,
    kafka: KafkaOptions,
    hub: HubOptions,
    notify: NotifyOptions,
    api: ApiOptions,
    service: ServiceOptions,
) -> None:
    """Run every service in one process. Without --apply it is a dry run."""
    everything = Everything(
        target, limits, planning, steer, where, kafka, hub, notify, api, service
    )
    everything.check()
    service.run_bare("run", everything.serve)
