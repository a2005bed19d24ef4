"""What pods give away about a controller that roost cannot read, such as an operator's."""

from collections.abc import Sequence

from roost.domain.blockers import Blocker, Cause
from roost.domain.controllers import Controller, controller_of
from roost.domain.pods import OwnerRef, Pod


def changing(ref: OwnerRef, replicas: Sequence[Pod]) -> Blocker | None:
    """`replicas` are all of its pods, terminating and finished ones too."""
    controller = controller_of(ref)
    if controller.known:
        return None
    active = [pod for pod in replicas if pod.active]
    if _is_updating(controller, active):
        return Cause.ROLLING_OUT.of(ref.kind, ref.name)
    if name := _missing(controller, ref, replicas):
        return Cause.REPLICA_MISSING.of("Pod", name)
    roles = {pod.shape.labels.get(controller.role_label) for pod in active} - {None}
    return Cause.NO_PRIMARY.of(ref.kind, ref.name) if roles and "primary" not in roles else None


def ordinal(pod: Pod, ref: OwnerRef) -> int | None:
    prefix, _, number = pod.name.rpartition("-")
    return int(number) if prefix == ref.name and number.isdecimal() and len(number) < 10 else None


def _is_updating(controller: Controller, pods: Sequence[Pod]) -> bool:
    if controller.state_label:
        key, at_rest = controller.state_label
        if any(pod.shape.labels.get(key, at_rest) != at_rest for pod in pods):
            return True
    # Pods of one operator may run different programs, but not two versions of one.
    images = {image for pod in pods for image in pod.shape.images[:1]}
    revisions = {pod.shape.labels.get(controller.revision_label) for pod in pods} - {None}
    return len(revisions) > 1 or len(set(map(_repository, images))) < len(images)


def _repository(image: str) -> str:
    folder, _, name = image.partition("@")[0].rpartition("/")
    return f"{folder}/{name.partition(':')[0]}"


def _missing(controller: Controller, ref: OwnerRef, replicas: Sequence[Pod]) -> str | None:
    for pod in replicas:
        # A finished pod is in its replacement's way only if that needs its name.
        if pod.terminating or (pod.finished and controller.same_name):
            return pod.name
    numbers = {ordinal(pod, ref) for pod in replicas}
    if controller.numbered_from is None or None in numbers:
        return None
    first = 0 if 0 in numbers else controller.numbered_from
    gaps = (n for n in range(first, first + len(numbers)) if n not in numbers)
    return next((f"{ref.name}-{number}" for number in gaps), None)
