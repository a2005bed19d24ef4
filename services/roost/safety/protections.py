"""What a pod is, and what its owners have asked for it."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Waivers
from roost.domain.controllers import controller_of, is_among
from roost.domain.durations import parse_duration
from roost.domain.errors import InputError
from roost.domain.facts import Namespace
from roost.domain.pods import OwnerRef, Pod, PodShape
from roost.domain.windows import any_open
from roost.policy.model import SYSTEM_CRITICAL_PRIORITY
from roost.safety.clock import Clock
from roost.safety.owners import owners_of
from roost.safety.policy_protections import is_offered
from roost.scheduling.cluster import Cluster


def pinned(pod: Pod, waivers: Waivers, trusted: Collection[str]) -> Blocker | None:
    """What the pod is, whatever goes on around it."""
    shape = pod.shape
    if shape.mirror:
        return Cause.STATIC_POD()
    if markers.OWN_POD_LABEL in shape.labels.items() and not waivers.own_pod:
        return Cause.OWN_POD()
    if (shape.priority or 0) >= SYSTEM_CRITICAL_PRIORITY and not waivers.system_critical:
        return Cause.CRITICAL()
    if (mark := gang_mark(shape)) and not pod.finished:
        return Cause.GANG(mark)
    return _controller_blocker(pod, waivers, trusted)


def gang_mark(shape: PodShape) -> str:
    if markers.KUEUE_POD_SET_LABEL in shape.labels and controller_of(shape.controller).runs_to_end:
        return markers.KUEUE_POD_SET_LABEL
    return shape.gang or min(markers.GANG_LABELS.intersection(shape.labels), default="")


def _controller_blocker(pod: Pod, waivers: Waivers, trusted: Collection[str]) -> Blocker | None:
    ref = pod.controller
    if ref is None:
        if waivers.bare:
            return None
        if pod.health.phase == "Failed" and (waivers.failed_bare or pod.shape.other_owners):
            return None
        return Cause.UNCONTROLLED() if pod.shape.other_owners else Cause.BARE()
    controller = controller_of(ref)
    if controller.tied_to_node and not waivers.daemon_set:
        return Cause.DAEMON.of(ref.kind, ref.name)
    if pod.finished:
        return None
    # Without a group it is a Node or another pod, and neither replaces anything.
    if not (controller.makes_pods and (controller.known or ref.group)):
        return Cause.UNKNOWN_CONTROLLER.of(ref.kind, ref.name)
    if not controller.known and (blocker := _operator_blocker(pod, ref, trusted, waivers)):
        return blocker
    if controller.runs_to_end and pod.health.phase == "Running" and not waivers.running_job:
        return Cause.RUNNING_JOB.of(ref.kind, ref.name)
    return None


def _operator_blocker(
    pod: Pod, ref: OwnerRef, trusted: Collection[str], waivers: Waivers
) -> Blocker | None:
    controller, shape = controller_of(ref), pod.shape
    if shape.labels.get(controller.role_label) == "primary":
        return Cause.PRIMARY.of(ref.kind, ref.name)
    for claim in shape.claims if controller.drops_claims else ():
        if claim.endswith(f"-{pod.name}"):
            return Cause.CLAIM_DROPPED.of(ref.kind, ref.name, claim)
    if waivers.untrusted or is_among(ref, trusted) or is_offered(pod):
        return None
    return Cause.UNTRUSTED_CONTROLLER.of(ref.kind, ref.name, f"{ref.kind}.{ref.group}")


def _annotated(cluster: Cluster, pod: Pod) -> Iterator[tuple[str, str, Mapping[str, str]]]:
    """The kind, name and annotations of each object that speaks for the pod."""
    yield "", "", pod.shape.annotations
    owners = owners_of(cluster, pod)
    # A Deployment copies its annotations to its ReplicaSet, and never takes one off again.
    copied = len(owners) > 1 and not controller_of(owners[0].controller).makes_pods
    for owner in owners[1:] if copied else owners:
        yield owner.kind, owner.name, owner.annotations
    if namespace := cluster.of(Namespace).get(pod.namespace):
        yield "Namespace", namespace.name, namespace.annotations


def annotations_of(cluster: Cluster, pod: Pod, key: str) -> Iterator[tuple[str, str, str]]:
    """The kind and name of each object that gives the pod this annotation, and its value."""
    for kind, name, annotations in _annotated(cluster, pod):
        if key in annotations:
            yield kind, name, annotations[key].strip().lower()


def opted_out(cluster: Cluster, pod: Pod, clock: Clock) -> Blocker | None:
    for kind, name, annotations in _annotated(cluster, pod):
        for key, value in sorted(annotations.items()):
            if cause := _opting_out(key, value.strip().lower(), pod, clock):
                return cause.of(kind, name, key, value)
    return None


def _opting_out(key: str, value: str, pod: Pod, clock: Clock) -> Cause | None:
    match key:
        case markers.HOLD if value != "false":
            return Cause.OPTED_OUT
        case markers.EVICT if value == "false":
            return Cause.OPTED_OUT
        case markers.SAFE_TO_EVICT if value in ("false", "on-completion") and not pod.finished:
            return Cause.OPTED_OUT
        case markers.DO_NOT_DISRUPT if value != "false" and not pod.finished:
            try:
                wait_s = parse_duration(value)
            except InputError:
                return Cause.OPTED_OUT  # "true", or a typo in something meant to protect it
            if pod.started is None or not clock.reached(pod.started + wait_s):
                return Cause.OPTED_OUT_FOR_NOW
    return None


def outside_own_window(cluster: Cluster, pod: Pod, clock: Clock) -> Blocker | None:
    for kind, name, annotations in _annotated(cluster, pod):
        if markers.WINDOW in annotations:
            clock.review_next_minute()
            if blocker := closed(kind, name, [annotations[markers.WINDOW]], clock.now):
                return blocker
    return None


def closed(kind: str, name: str, windows: Sequence[str], now: float) -> Blocker | None:
    try:
        is_open = any_open(windows, now)
    except InputError as error:
        return Cause.WINDOW_UNREADABLE.of(kind, name, error)
    return None if is_open else Cause.WINDOW_CLOSED.of(kind, name, "; ".join(windows))
