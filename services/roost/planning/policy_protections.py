"""The protections that a policy's DefaultEvictor chooses, and those it lifts."""

from collections.abc import Iterator

from roost.domain import markers
from roost.domain.commands import Waivers
from roost.domain.durations import format_duration
from roost.domain.facts import PersistentVolumeClaim, PodDisruptionBudget, PriorityClass
from roost.domain.pods import Pod
from roost.domain.reasons import Objection, Reason
from roost.domain.selectors import selects
from roost.planning.penalties import Rule
from roost.planning.strategies.base import Rank
from roost.policy.model import Evictor
from roost.safety.clock import Clock
from roost.scheduling.cluster import Cluster


def _is_offered(pod: Pod) -> bool:
    """descheduler's `evict` annotation passes a pod through the policy's own protections."""
    return pod.shape.annotations.get(markers.EVICT, "false").strip().lower() != "false"


def waivers_for(pod: Pod, rule: Rule) -> Waivers:
    evictor, offered = rule.profile.evictor, _is_offered(pod)
    clean_up = rule.strategy.rank is Rank.CLEAN_UP
    return Waivers(
        daemon_set=offered or not evictor.protect_daemon_sets,
        system_critical=offered or not evictor.protect_system_critical,
        failed_bare=offered or not evictor.protect_failed_bare,
        running_job=offered or rule.strategy.compels(pod) or (clean_up and not pod.health.ready),
    )


def policy_objection(
    pod: Pod, evictor: Evictor, cluster: Cluster, clock: Clock
) -> Objection | None:
    if not selects(evictor.namespace_selector, cluster.namespace_labels(pod.namespace)):
        return Objection(Reason.POLICY, "namespaceLabelSelector leaves out its namespace")
    if _is_offered(pod):
        return None
    if evictor.protect_local_storage and pod.shape.local_storage:
        return Objection(
            Reason.LOCAL_STORAGE,
            "it would lose its emptyDir or hostPath data; "
            "disable the PodsWithLocalStorage protection to move it",
        )
    detail = next(_protections(pod, evictor, cluster, clock), None)
    return None if detail is None else Objection(Reason.POLICY, detail)


def _protections(pod: Pod, evictor: Evictor, cluster: Cluster, clock: Clock) -> Iterator[str]:
    shape = pod.shape
    if not selects(evictor.selector, shape.labels):
        yield "the evictor's labelSelector leaves it out"
    if evictor.honor_prefer_no_eviction and markers.PREFER_NO_EVICTION in shape.annotations:
        yield "it prefers no eviction, and noEvictionPolicy is Mandatory"
    yield from _priority(pod, evictor, cluster)
    if evictor.protect_claims and _has_protected_claim(pod, evictor, cluster):
        yield "the policy protects PodsWithPVC"
    if evictor.protect_device_claims and shape.device_claims:
        yield "the policy protects PodsWithResourceClaims"
    if evictor.protect_without_budget and not cluster.selecting(PodDisruptionBudget, shape):
        yield "the policy protects PodsWithoutPDB"
    if (
        evictor.min_replicas > 1
        and shape.controller
        and sum(p.active for p in cluster.replicas(shape.controller.uid)) + pod.finished
        < evictor.min_replicas
    ):
        yield f"its controller has fewer than minReplicas ({evictor.min_replicas}) pods"
    if evictor.min_age_s is not None and (
        pod.started is None or not clock.reached(pod.started + evictor.min_age_s)
    ):
        yield f"it is younger than minPodAge ({format_duration(evictor.min_age_s)})"


def _priority(pod: Pod, evictor: Evictor, cluster: Cluster) -> Iterator[str]:
    threshold = evictor.priority_threshold
    if evictor.priority_class is not None:
        named = cluster.of(PriorityClass).get(evictor.priority_class)
        if named is None:
            yield f"priorityThreshold names {evictor.priority_class}, which is no PriorityClass"
        else:
            threshold = named.value
    if threshold is not None and pod.shape.priority is not None and pod.shape.priority >= threshold:
        yield f"its priority is not below the priorityThreshold of {threshold}"


def _has_protected_claim(pod: Pod, evictor: Evictor, cluster: Cluster) -> bool:
    classes = evictor.protected_storage_classes
    claims = cluster.of(PersistentVolumeClaim)
    return any(
        not classes or claim is None or claim.storage_class in ("", *classes)
        for claim in (claims.get(f"{pod.namespace}/{name}") for name in pod.shape.claims)
    )
