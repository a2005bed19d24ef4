"""A pod with thousands of containers or resources, whose exact sums would take minutes."""

from msgspec.structs import replace

from roost.domain.aside import Aside
from roost.kube.decode.meta import Exact, requested
from roost.kube.decode.pod_manifest import Container, PodSpec, ResourceSpec
from roost.kube.decode.requests import Granted, is_sidecar

MOST_CONTAINERS = 300
_MOST_WORK = 50_000
"""Containers times quantities, which is what exact sums cost."""


def why_crowded(spec: PodSpec) -> Aside | None:
    containers = spec.containers + spec.init_containers
    stated = (each.resources for each in containers if each.resources)
    quantities = sum(len(each.requests) + len(each.limits) for each in stated)
    if len(containers) <= MOST_CONTAINERS and len(containers) * quantities <= _MOST_WORK:
        return None
    return Aside(f"it has {len(containers):,} containers with {quantities:,} requests and limits")


def as_two_containers(spec: PodSpec, granted: Granted) -> PodSpec:
    """It asks for no less, and for more only where a sidecar starts after an init container."""
    apps: Exact = {}
    sidecars: Exact = {}
    peak: Exact = {}
    for each in spec.containers:
        _add(apps, _held(each, granted))
    for each in spec.init_containers:
        if is_sidecar(each):
            _add(sidecars, _held(each, granted))
        else:
            _raise(peak, _held(each, granted))
    _add(apps, sidecars)
    _add(peak, sidecars)
    running = spec.containers + tuple(filter(is_sidecar, spec.init_containers))
    ports = tuple(port for each in running for port in each.ports)
    app = Container(resources=_asking(apps), ports=ports)
    return replace(spec, containers=(app,), init_containers=(Container(resources=_asking(peak)),))


def _held(container: Container, granted: Granted) -> Exact:
    resources = container.resources or ResourceSpec()
    held = requested(resources.limits | resources.requests)
    for quantities in granted.get(container.name, ()):
        _raise(held, requested(quantities))
    return held


def _add(total: Exact, more: Exact) -> None:
    for name, quantity in more.items():
        total[name] = total.get(name, 0) + quantity


def _raise(peak: Exact, other: Exact) -> None:
    for name, quantity in other.items():
        peak[name] = max(peak.get(name, quantity), quantity)


def _asking(total: Exact) -> ResourceSpec:
    return ResourceSpec(
        {name: f"{quantity * 1000}m" for name, quantity in total.items() if quantity}
    )
