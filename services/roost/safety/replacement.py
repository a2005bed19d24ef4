"""When a replacement is created, and whether a quota has room for it."""

from msgspec.structs import replace

from roost.domain.blockers import Blocker, Cause
from roost.domain.controllers import controller_of
from roost.domain.facts import PriorityClass, ResourceQuota
from roost.domain.owners import Job
from roost.domain.pods import Pod, PodShape
from roost.domain.quantities import Resources
from roost.domain.selectors import Requirement
from roost.scheduling.cluster import Cluster


def overlaps(cluster: Cluster, pod: Pod) -> bool:
    """Whether the replacement is created while the old pod is still terminating."""
    controller = pod.controller
    if controller is None or not controller_of(controller).overlaps:
        return False
    owner = cluster.owner(controller.uid)
    return not (isinstance(owner, Job) and owner.replaces_after_end)


def as_replaced(cluster: Cluster, pod: Pod) -> Pod | None:
    """The old pod as the scheduler first sees it while it places the replacement."""
    return replace(pod, deleted=pod.deleted or pod.created) if overlaps(cluster, pod) else None


def quota_blocker(cluster: Cluster, pod: Pod, promised: Resources) -> Blocker | None:
    """`promised` is what the namespace's open moves may still need."""
    quotas = cluster.in_namespace(ResourceQuota, pod.namespace)
    if not quotas:
        return None
    needs = quota_needs(pod.shape)
    # Without an overlap, the old pod gives its share back first.
    copies = 1 if overlaps(cluster, pod) else 0
    for quota in quotas:
        if not all(_in_scope(scope, pod.shape, cluster) for scope in quota.scopes):
            continue
        for name, room in sorted(quota.room.items()):
            if needs.get(name) and copies * (needs[name] + promised.get(name, 0)) > room:
                return Cause.QUOTA_FULL.of("ResourceQuota", quota.name, name)
    return None


def quota_needs(shape: PodShape) -> Resources:
    return {
        **shape.requests,
        **{f"requests.{name}": amount for name, amount in shape.requests.items()},
        **{f"limits.{name}": amount for name, amount in shape.limits.items()},
        "pods": 1,
        "count/pods": 1,
    }


def _in_scope(scope: Requirement, shape: PodShape, cluster: Cluster) -> bool:
    """A scope that the facts cannot settle is taken to apply."""
    if scope.key in ("BestEffort", "NotBestEffort"):
        return (shape.qos == "BestEffort") == (scope.key == "BestEffort")
    if scope.key == "PriorityClass" and scope.operator == "In":
        classes = [cluster.of(PriorityClass).get(name) for name in scope.values]
        return any(named is None or named.value == shape.priority for named in classes)
    return True
