"""A pod's requests, limits and QoS class, summed as Kubernetes sums them."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

import msgspec

from roost.domain.quantities import CPU, MEMORY, Resources
from roost.kube.decode.meta import Exact, Quantities, amounts, requested
from roost.kube.decode.pod_manifest import Container, PodSpec, ResourceSpec

_SCORING_DEFAULTS: Exact = {CPU: Fraction(1, 10), MEMORY: Fraction(200 * 2**20)}

Granted = Mapping[str, tuple[Quantities, Quantities]]
"""By container: the requests in force, and those that the kubelet has allocated."""


class Demand(NamedTuple):
    requests: Resources
    scored: Resources
    own_scored: Resources | None
    legacy_scored: Resources | None
    limits: Resources
    qos: str
    resized: bool


_CACHE_SIZE = 2048
_LONGEST_KEY = 4096
_demands: dict[bytes, Demand] = {}


def is_sidecar(container: Container) -> bool:
    return container.restart_policy == "Always"


def demand(spec: PodSpec, granted: Granted, infeasible: bool) -> Demand:
    """`infeasible` says that the kubelet will never grant the resize in the spec.

    Exact sums are slow, and many workloads ask for the same, so the answers are kept.
    """
    apps = [(c.resources, granted.get(c.name)) for c in spec.containers]
    inits = [(c.resources, granted.get(c.name), c.restart_policy) for c in spec.init_containers]
    key = msgspec.msgpack.encode((apps, inits, spec.resources, spec.overhead, infeasible))
    if len(key) > _LONGEST_KEY:
        return _demand(spec, granted, infeasible)
    if key not in _demands:
        if len(_demands) >= _CACHE_SIZE:
            _demands.clear()
        _demands[key] = _demand(spec, granted, infeasible)
    return _demands[key]


def _demand(spec: PodSpec, granted: Granted, infeasible: bool) -> Demand:
    def held(container: Container) -> Exact:
        wanted = requests_of(container)
        if container.name not in granted:
            return wanted
        in_force = largest(*map(requested, granted[container.name]))
        return in_force if infeasible else largest(wanted, in_force)

    overhead, pod_level = requested(spec.overhead), _pod_level_requests(spec)
    real = summed(_total(spec, held) | pod_level, overhead)
    defaults = {k: v for k, v in _SCORING_DEFAULTS.items() if not (pod_level and k in real)}
    scored = _scoring(_total(spec, lambda c: defaults | held(c)) | pod_level, overhead)
    own = _scoring(_total(spec, lambda c: _SCORING_DEFAULTS | requests_of(c)), overhead)
    # A scheduler that knows pod-level requests or resizes is too new to count the old way.
    legacy = _legacy_scored(spec, overhead) if own == scored else scored
    limits = _total(spec, _limits) | _pod_level(
        requested(spec.resources.limits if spec.resources else {})
    )
    return Demand(
        requests={name: amount for name, amount in amounts(real).items() if amount},
        scored=scored,
        own_scored=None if own == scored else own,
        legacy_scored=None if legacy == scored else legacy,
        limits=amounts(summed(limits, {k: v for k, v in overhead.items() if limits.get(k)})),
        qos=_qos(spec, pod_level),
        resized=_differs_from_spec(spec, granted),
    )


def _differs_from_spec(spec: PodSpec, granted: Granted) -> bool:
    """Whether the kubelet has allocated other cpu or memory than the spec now asks for."""
    for container in spec.containers + spec.init_containers:
        _, allocated = granted.get(container.name, ({}, {}))
        if allocated and _compute(requested(allocated)) != _compute(requests_of(container)):
            return True
    return False


def _total(spec: PodSpec, of: Callable[[Container], Exact]) -> Exact:
    sidecars: Exact = {}
    peak: Exact = {}
    for container in spec.init_containers:
        if is_sidecar(container):
            sidecars = summed(sidecars, of(container))
        else:
            peak = largest(peak, summed(sidecars, of(container)))
    return largest(peak, summed(sidecars, *map(of, spec.containers)))


def _legacy_scored(spec: PodSpec, overhead: Exact) -> Resources:
    """Before 1.32 a sidecar counts as an init container here, and each container is rounded up."""

    def rounded(requests: Exact) -> Resources:
        return _scoring(_SCORING_DEFAULTS | requests, {})

    apps = [rounded(requests_of(container)) for container in spec.containers]
    inits = []
    sidecars: Exact = {}
    for container in spec.init_containers:
        running = summed(sidecars, requests_of(container))
        inits.append(rounded(running))
        sidecars = running if is_sidecar(container) else sidecars
    return {
        name: max([sum(app[name] for app in apps), *(init[name] for init in inits)]) + extra
        for name, extra in _scoring({}, overhead).items()
    }


def _limits(container: Container) -> Exact:
    return requested(container.resources.limits) if container.resources else {}


def requests_of(container: Container) -> Exact:
    """The API server copies a limit into a missing request."""
    resources = container.resources
    return requested(resources.limits | resources.requests) if resources else {}


def _pod_level_requests(spec: PodSpec) -> Exact:
    if spec.resources is None:
        return {}
    defaults: Exact = {}
    if spec.resources.limits:
        from_containers = _total(spec, requests_of)
        defaults = requested(spec.resources.limits) | {
            name: from_containers[name] for name in (CPU, MEMORY) if name in from_containers
        }
    return _pod_level(defaults | requested(spec.resources.requests))


def _pod_level(quantities: Exact) -> Exact:
    return {k: v for k, v in quantities.items() if k in (CPU, MEMORY) or k.startswith("hugepages-")}


def _qos(spec: PodSpec, pod_level: Exact) -> str:
    if pod_level:
        pairs = [(pod_level, requested((spec.resources or ResourceSpec()).limits))]
    else:
        pairs = [(requests_of(c), _limits(c)) for c in spec.containers + spec.init_containers]
    pairs = [(_compute(requests), _compute(limits)) for requests, limits in pairs]
    if not any(requests or limits for requests, limits in pairs):
        return "BestEffort"
    guaranteed = all(len(limits) == 2 and requests == limits for requests, limits in pairs)
    return "Guaranteed" if guaranteed else "Burstable"


def _compute(quantities: Exact) -> Exact:
    return {name: quantities[name] for name in (CPU, MEMORY) if quantities.get(name)}


def _scoring(total: Exact, overhead: Exact) -> Resources:
    total = summed(total, overhead)
    return amounts({name: total.get(name, Fraction()) for name in (CPU, MEMORY)})


def summed(*parts: Exact) -> Exact:
    total: Exact = {}
    for part in parts:
        for name, quantity in part.items():
            total[name] = total[name] + quantity if name in total else quantity
    return total


def largest(*parts: Exact) -> Exact:
    peak: Exact = {}
    for part in parts:
        for name, quantity in part.items():
            if name not in peak or quantity > peak[name]:
                peak[name] = quantity
    return peak
