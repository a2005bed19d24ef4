"""`roost run`: every service in one process."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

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
from roost.cli.rebalancer import HubOptions, rebalancer_options
from roost.cli.service import ServiceOptions
from roost.executor.options import SteeringOptions
from roost.executor.rules import Rules
from roost.runtime.health import Readiness
from roost.runtime.supervise import run_together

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
    from roost.store.schema import serve_database

    check_cluster_name(target.cluster)
    if kafka.kafka:
        kafka.config()
    address, steering = where.address(), steer.steering()
    rules = executor_rules(limits, planning, surge=planning.surge)

    async def serve() -> None:
        readiness = Readiness()
        options = rebalancer_options(hub, planning, limits, notify, steer=steering is not None)
        readiness.waiting(_STARTING, "the services have not started yet")
        http = partial(api.serve, service=service, readiness=readiness)
        async with serve_database(address, readiness, migrate=True, beside=http) as database:
            await run_services(target, database, kafka, options, rules, steering, readiness)

    service.run_bare("run", serve)
