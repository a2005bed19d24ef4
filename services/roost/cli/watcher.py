"""`roost watcher`."""

from roost.bus.topics import check_cluster_name
from roost.cli.kafka import KafkaOptions, open_edge
from roost.cli.options import ClusterName, Context, Kubeconfig, PolicyPath, with_groups
from roost.cli.service import ServiceOptions
from roost.runtime.health import Readiness
from roost.runtime.policy_files import PolicySource


@with_groups
def command(
    kafka: KafkaOptions,
    service: ServiceOptions,
    cluster: ClusterName = "default",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    policy: PolicyPath = None,
) -> None:
    """Publish a cluster's facts to Kafka.

    Give it the rebalancer's --policy if that needs measured usage.
    """
    check_cluster_name(cluster)
    kafka.config()
    policies = PolicySource(policy)

    async def watch(readiness: Readiness) -> None:
        from roost.kube.client import connect
        from roost.watcher.service import run_watcher

        async with (
            open_edge(kafka, cluster, readiness) as bus,
            connect(kubeconfig, context, readiness) as client,
        ):
            await run_watcher(
                client,
                bus,
                readiness,
                lambda own: policies.for_cluster(cluster, own).usage_queries(),
            )

    service.run("watcher", watch)
