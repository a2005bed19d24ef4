"""How many nodes of which kind the stranded pods need, found by adding them."""

from collections import Counter
from collections.abc import Collection, Sequence

from roost.domain.pods import Pod
from roost.domain.quantities import PODS
from roost.planning.trial import Trial
from roost.whatif.recovery import Recovery
from roost.whatif.spares import Template, add_nodes, remove_nodes


def top_up(recovery: Recovery, kinds: Sequence[Template], stuck: Collection[str]) -> Counter[str]:
    """Add nodes while that seats a pod, and count them by the node that they are like.

    The `stuck` were Pending before. No node is added for them, though they may take its room.
    """
    cluster, trial, kinds = recovery.cluster, recovery.trial, list(kinds)
    added: Counter[str] = Counter()
    while kinds and any(takers := _takers(recovery, kinds, stuck)):
        best = max(range(len(kinds)), key=lambda index: len(takers[index]))
        # The scheduler spreads pods over all new nodes, so too many at once would all look needed.
        many = max(_least_nodes(kinds[best], takers[best]) // 2, 1)
        names = add_nodes(cluster, trial, kinds[best], many)
        recovery.settle()
        unused = set(names).difference(recovery.placed.values())
        remove_nodes(cluster, trial, sorted(unused))
        added[kinds[best].node.name] += many - len(unused)
        if len(unused) == many:
            del kinds[best]
    return +added


def _takers(
    recovery: Recovery, kinds: Sequence[Template], stuck: Collection[str]
) -> list[list[Pod]]:
    """For each kind, the waiting pods that a new node of it would take."""
    cluster = recovery.cluster
    by_shape: dict[str, list[Pod]] = {}
    for uid, pod in recovery.waiting.items():
        if uid not in stuck and uid not in recovery.hopeless and not recovery.awaited(pod):
            by_shape.setdefault(pod.shape.key, []).append(pod)
    takers: list[list[Pod]] = [[] for _ in kinds]
    if not by_shape:
        return takers
    with Trial(cluster) as trial:
        names = [name for kind in kinds for name in add_nodes(cluster, trial, kind, 1)]
        rows = [cluster.nodes.rows[name] for name in names]
        for pods in by_shape.values():
            fits = recovery.place(pods[0]).fits[rows]
            for index in fits.nonzero()[0]:
                takers[index] += pods
            if not fits.any() and not recovery.scheduler.could_fit(pods[0].shape)[rows].any():
                recovery.hopeless.update(pod.uid for pod in pods)
    return takers


def _least_nodes(kind: Template, pods: Sequence[Pod]) -> int:
    needs = Counter({PODS: len(pods)})
    for pod in pods:
        needs.update(pod.shape.requests)
    rooms = {resource: kind.room(resource) for resource in needs}
    return max((needs[name] // room for name, room in rooms.items() if room > 0), default=1)
