"""The workloads that are left with no Ready replica."""

from collections.abc import Collection, Iterable, Iterator

from roost.domain.controllers import is_tied
from roost.domain.pods import Pod
from roost.safety.owners import workload_of
from roost.scheduling.cluster import Cluster
from roost.whatif.answer import Outage, Prospect
from roost.whatif.budgets import is_up
from roost.whatif.scenario import Played


def outages(
    cluster: Cluster, struck: Iterable[Pod], played: Played, sure: Collection[str]
) -> Iterator[Outage]:
    """`cluster` is as it was before. `sure` are the UIDs of those that are sure to be replaced."""
    by_workload: dict[str, dict[str, Pod]] = {}
    for pod in struck:
        if not is_tied(pod):
            by_workload.setdefault(workload_of(cluster, pod), {})[pod.uid] = pod
    replicas = _replicas(cluster, by_workload.keys())
    for workload, pods in sorted(by_workload.items()):
        if not _is_down_without(cluster, replicas.get(workload, []), pods):
            continue
        lost = pods.keys() - played.preemptors.keys()
        preempted = not (lost and _is_down_without(cluster, replicas.get(workload, []), lost))
        yield Outage(workload, len(pods), _prospect(pods, played, sure), preempted)


def _is_down_without(cluster: Cluster, replicas: list[Pod], lost: Collection[str]) -> bool:
    """One that had no Ready replica goes down only with the last of its pods."""
    ready = [pod for pod in replicas if is_up(cluster, pod)]
    return all(pod.uid in lost for pod in ready or replicas)


def _prospect(pods: Collection[str], played: Played, sure: Collection[str]) -> Prospect:
    if any(uid in sure for uid in pods):
        return Prospect.RETURNS
    might = (uid in played.placed or 0 < played.stranded_in[uid] < played.orders for uid in pods)
    return Prospect.UNSURE if any(might) else Prospect.STAYS_DOWN


def _replicas(cluster: Cluster, workloads: Collection[str]) -> dict[str, list[Pod]]:
    """Their active pods that have a node, of every revision."""
    found: dict[str, list[Pod]] = {}
    namespaces = sorted({workload.partition("/")[0] for workload in workloads})
    for group in cluster.groups_matching((), namespaces):
        pods = [pod for pod in group.pods.values() if pod.node and pod.active]
        # Pods of one shape share a workload, unless they are bare or released.
        for alike in [pods] if group.shape.controller and pods else ([pod] for pod in pods):
            found.setdefault(workload_of(cluster, alike[0]), []).extend(alike)
    return found
