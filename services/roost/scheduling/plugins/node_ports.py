"""Two pods on a node cannot hold the same host port."""

from collections.abc import Iterator
from functools import partial

from roost.domain.pods import HostPort, PodShape
from roost.scheduling.attempt import Attempt, Check

_ANY_ADDRESS = "0.0.0.0"


def checks(attempt: Attempt) -> Iterator[Check]:
    cluster = attempt.cluster
    for port in _ports(attempt, attempt.shape):
        clashes = partial(_clashes, attempt, port)
        groups = cluster.index.using_port(port.protocol, port.port)
        holders = cluster.count(group for group in groups if clashes(group.shape))
        free = attempt.plus_nominees(holders, clashes) == 0
        yield Check(free, f"Host port {port.port}/{port.protocol} is taken")


def _ports(attempt: Attempt, shape: PodShape) -> Iterator[HostPort]:
    return (p for p in shape.host_ports if not p.sidecar or attempt.cluster.version >= (1, 34))


def _clashes(attempt: Attempt, wanted: HostPort, other: PodShape) -> bool:
    return any(
        (held.port, held.protocol) == (wanted.port, wanted.protocol)
        and (held.ip == wanted.ip or _ANY_ADDRESS in (held.ip, wanted.ip))
        for held in _ports(attempt, other)
    )
