"""A pod with thousands of containers or resources, whose exact sums would take minutes."""

from msgspec.structs import replace

from roost.domain.aside import Aside
from roost.kube.decode.meta import Exact, requested
from roost.kube.decode.pod_manifest import Container, PodSpec, ResourceSpec
from roost.kube.decode.requests import Granted, is_sidecar, largest, requests_of, summed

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

    def held(container: Container) -> Exact:
        return largest(requests_of(container), *map(requested, granted.get(container.name, ())))

    sidecars = tuple(filter(is_sidecar, spec.init_containers))
    beside = summed(*map(held, sidecars))
    apps = summed(*map(held, spec.containers), beside)
    peak = summed(largest(*(held(c) for c in spec.init_containers if not is_sidecar(c))), beside)
    ports = tuple(port for each in spec.containers + sidecars for port in each.ports)
    app = Container(resources=_asking(apps), ports=ports)
    return replace(spec, containers=(app,), init_containers=(Container(resources=_asking(peak)),))


def _asking(total: Exact) -> ResourceSpec:
    return ResourceSpec(
        {name: f"{quantity * 1000}m" for name, quantity in total.items() if quantity}
    )
