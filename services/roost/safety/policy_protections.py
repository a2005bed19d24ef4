"""The protections that a policy's DefaultEvictor chooses, and those it lifts."""

from collections.abc import Iterator

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Waivers
from roost.domain.durations import format_duration
from roost.domain.facts import PersistentVolumeClaim, PodDisruptionBudget, PriorityClass
from roost.domain.pods import Pod
from roost.domain.selectors import selects
from roost.policy.model import Evictor
from roost.safety.clock import Clock
from roost.scheduling.cluster import Cluster


def is_offered(pod: Pod) -> bool:
    """descheduler's `evict` annotation passes a pod through the policy's own protections."""
    return pod.shape.annotations.get(markers.EVICT, "false").strip().lower() != "false"


def waivers_for(pod: Pod, evictor: Evictor, *, job_may_go: bool) -> Waivers:
    """`job_may_go`: a hard rule or a clean-up names the pod, so it is not waited for."""
    offered = is_offered(pod)
    return Waivers(
        daemon_set=offered or not evictor.protect_daemon_sets,
        system_critical=offered or not evictor.protect_system_critical,
        failed_bare=offered or not evictor.protect_failed_bare,
        running_job=offered or job_may_go,
        newly_unready=job_may_go and not pod.health.ready,
    )


def policy_blocker(pod: Pod, evictor: Evictor, cluster: Cluster, clock: Clock) -> Blocker | None:
    if not selects(evictor.namespace_selector, cluster.namespace_labels(pod.namespace)):
        return Cause.NAMESPACE_LEFT_OUT.of("Namespace", pod.namespace)
    return None if is_offered(pod) else next(_protections(pod, evictor, cluster, clock), None)


def _protections(pod: Pod, evictor: Evictor, cluster: Cluster, clock: Clock) -> Iterator[Blocker]:
    shape = pod.shape
    if evictor.protect_local_storage and shape.local_storage:
        yield Cause.LOCAL_STORAGE()
    if not selects(evictor.selector, shape.labels):
        yield Cause.POD_LEFT_OUT()
    if evictor.honor_prefer_no_eviction and markers.PREFER_NO_EVICTION in shape.annotations:
        yield Cause.PREFERS_NO_EVICTION()
    yield from _priority(pod, evictor, cluster)
    if evictor.protect_claims and _has_protected_claim(pod, evictor, cluster):
        yield Cause.PROTECTED("PodsWithPVC")
    if evictor.protect_device_claims and shape.device_claims:
        yield Cause.PROTECTED("PodsWithResourceClaims")
    if evictor.protect_without_budget and not cluster.selecting(PodDisruptionBudget, shape):
        yield Cause.PROTECTED("PodsWithoutPDB")
    if (
        evictor.min_replicas > 1
        and shape.controller
        and sum(p.active for p in cluster.replicas(shape.controller.uid)) + pod.finished
        < evictor.min_replicas
    ):
        yield Cause.FEW_REPLICAS(evictor.min_replicas)
    if evictor.min_age_s is not None and (
        pod.started is None or not clock.reached(pod.started + evictor.min_age_s)
    ):
        yield Cause.YOUNG(format_duration(evictor.min_age_s))


def _priority(pod: Pod, evictor: Evictor, cluster: Cluster) -> Iterator[Blocker]:
    threshold = evictor.priority_threshold
    if evictor.priority_class is not None:
        named = cluster.of(PriorityClass).get(evictor.priority_class)
        if named is None:
            yield Cause.NO_PRIORITY_CLASS.of("PriorityClass", evictor.priority_class)
        else:
            threshold = named.value
    if threshold is not None and pod.shape.priority is not None and pod.shape.priority >= threshold:
        yield Cause.HIGH_PRIORITY(threshold)


def _has_protected_claim(pod: Pod, evictor: Evictor, cluster: Cluster) -> bool:
    classes = evictor.protected_storage_classes
    claims = cluster.of(PersistentVolumeClaim)
    return any(
        not classes or claim is None or claim.storage_class in ("", *classes)
        for claim in (claims.get(f"{pod.namespace}/{name}") for name in pod.shape.claims)
    )
