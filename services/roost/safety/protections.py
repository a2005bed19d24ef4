"""What a pod is, and what its owners have asked for it."""

from collections.abc import Iterator, Mapping, Sequence

from roost.domain import markers
from roost.domain.blockers import Blocker, Cause
from roost.domain.commands import Waivers
from roost.domain.controllers import controller_of
from roost.domain.durations import parse_duration
from roost.domain.errors import InputError
from roost.domain.facts import Namespace
from roost.domain.pods import Pod
from roost.domain.windows import any_open
from roost.policy.model import SYSTEM_CRITICAL_PRIORITY
from roost.safety.owners import owners_of
from roost.scheduling.cluster import Cluster


def pinned(pod: Pod, waivers: Waivers) -> Blocker | None:
    """What the pod is, whatever goes on around it."""
    shape = pod.shape
    if shape.mirror:
        return Cause.STATIC_POD()
    if markers.OWN_POD_LABEL in shape.labels.items():
        return Cause.OWN_POD()
    if (shape.priority or 0) >= SYSTEM_CRITICAL_PRIORITY and not waivers.system_critical:
        return Cause.CRITICAL()
    return _controller_blocker(pod, waivers)


def _controller_blocker(pod: Pod, waivers: Waivers) -> Blocker | None:
    ref = pod.shape.controller
    if ref is None:
        if pod.health.phase == "Failed" and (waivers.failed_bare or pod.shape.other_owners):
            return None
        return Cause.UNCONTROLLED() if pod.shape.other_owners else Cause.BARE()
    controller = controller_of(ref)
    if controller.tied_to_node and not waivers.daemon_set:
        return Cause.DAEMON.of(ref.kind, ref.name)
    if pod.finished:
        return None
    if not (controller.known and controller.makes_pods):
        return Cause.UNKNOWN_CONTROLLER.of(ref.kind, ref.name)
    if controller.runs_to_end and pod.health.phase == "Running" and not waivers.running_job:
        return Cause.RUNNING_JOB.of(ref.kind, ref.name)
    return None


def _annotated(cluster: Cluster, pod: Pod) -> Iterator[tuple[str, str, Mapping[str, str]]]:
    """The kind, name and annotations of each object that speaks for the pod."""
    yield "", "", pod.shape.annotations
    for owner in owners_of(cluster, pod):
        yield owner.kind, owner.name, owner.annotations
    if namespace := cluster.of(Namespace).get(pod.namespace):
        yield "Namespace", namespace.name, namespace.annotations


def opted_out(cluster: Cluster, pod: Pod, now: float) -> Blocker | None:
    for kind, name, annotations in _annotated(cluster, pod):
        for key, value in sorted(annotations.items()):
            if cause := _opting_out(key, value.strip().lower(), pod, now):
                return cause.of(kind, name, key, value)
    return None


def _opting_out(key: str, value: str, pod: Pod, now: float) -> Cause | None:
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
            if pod.started is None or now < pod.started + wait_s:
                return Cause.OPTED_OUT_FOR_NOW
    return None


def outside_window(
    cluster: Cluster, pod: Pod, now: float, windows: Sequence[Sequence[str]]
) -> Blocker | None:
    """Each of the cluster's sets of windows, and that of every annotation, must be open."""
    first, *rest = [("Cluster", "", texts) for texts in windows]
    annotated = [
        (kind, name, [annotations[markers.WINDOW]])
        for kind, name, annotations in _annotated(cluster, pod)
        if markers.WINDOW in annotations
    ]
    for kind, name, texts in (first, *annotated, *rest):
        try:
            if not any_open(texts, now):
                return Cause.WINDOW_CLOSED.of(kind, name, "; ".join(texts))
        except InputError as error:
            return Cause.WINDOW_UNREADABLE.of(kind, name, error)
    return None
