"""The PodDisruptionBudgets that a loss leaves short. None of them can prevent it."""

from collections.abc import Collection, Iterable, Iterator

from roost.domain.facts import Node, PodDisruptionBudget
from roost.domain.pods import Pod
from roost.scheduling.cluster import Cluster
from roost.whatif.answer import BrokenBudget


def is_up(cluster: Cluster, pod: Pod) -> bool:
    """A dead kubelet cannot report on its pods. Those of an absent node count until it is lost."""
    node = cluster.of(Node).get(pod.node or "")
    return pod.serving and (node is None or node.ready)


def broken_budgets(
    cluster: Cluster, struck: Iterable[Pod], back: Collection[str]
) -> Iterator[BrokenBudget]:
    """`cluster` is as it was before. `back` are the UIDs of those that are sure to be replaced."""
    lost = {pod.uid: pod for pod in struck}
    shapes = {pod.shape.key: pod.shape for pod in lost.values() if is_up(cluster, pod)}
    budgets = {b.key: b for s in shapes.values() for b in cluster.selecting(PodDisruptionBudget, s)}
    for _, budget in sorted(budgets.items()):
        groups = cluster.groups_matching(budget.selector, [budget.namespace])
        pods = [pod for group in groups for pod in group.pods.values() if pod.active]
        had = {pod.uid for pod in pods if is_up(cluster, pod)}
        needs, left = _needs(budget, len(pods)), sum(uid not in lost for uid in had)
        if left < needs:
            recovers = left + sum(pod.uid in back for pod in pods) >= needs
            yield BrokenBudget(budget.namespace, budget.name, needs, len(had), left, recovers)


def _needs(budget: PodDisruptionBudget, active: int) -> int:
    """From its spec, since a file may hold no status."""
    expected = budget.expected or active
    if budget.min_available is not None:
        return _share(budget.min_available, expected)
    if budget.max_unavailable is not None:
        return expected - _share(budget.max_unavailable, expected)
    return budget.desired_healthy


def _share(bound: int | str, of: int) -> int:
    if isinstance(bound, int):
        return bound
    percent = bound.removesuffix("%")
    return -(-int(percent) * of // 100) if percent.isdecimal() and len(percent) < 4 else of
