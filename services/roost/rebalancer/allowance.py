"""How much of a rebalancer one cluster may use. An edge may be broken, or in the wrong hands."""

from functools import cached_property
from typing import NamedTuple

import msgspec

from roost.domain.facts import KINDS, Fact, Node, kind_of
from roost.domain.pods import Pod, PodShape
from roost.domain.stand_ins import stand_in
from roost.scheduling.cluster import Cluster

MOST_FACTS = 1_000_000
MOST_NODES = 20_000
"""A round's cost grows with these, however small they are. Kubernetes supports 5,000 nodes."""
BURST_S = 300
"""A cluster may save up this long's messages, so that a full list is read at full speed."""

_TIGHT_BYTES = 4096
_MESSAGE_BYTES = 1024
_BYTES_A_VALUE = 80
_BYTES_A_FACT = 400
_BYTES_A_SHAPE = 1500

_encode = msgspec.json.Encoder().encode


class Allowance(NamedTuple):
    memory: int
    """Bytes of facts, as `Footprint` estimates them."""
    rate: int
    """Messages a second. A long one counts for each KiB."""


class Footprint:
    """An estimate of the memory that a cluster's facts take, kept up without a pass over them."""

    def __init__(self, cluster: Cluster, most_bytes: int) -> None:
        self._cluster, self._most_bytes = cluster, most_bytes

    @cached_property
    def bytes(self) -> int:
        cluster = self._cluster
        facts = (fact for kind in KINDS.values() for fact in cluster.of(kind).values())
        shapes = (group.shape for group in cluster.groups.values())
        return sum(map(_own_size, facts)) + sum(map(_shape_size, shapes))

    def size_of(self, kind: str, key: str) -> int:
        """What would come free without the fact. Ask before and after a change."""
        if (fact := self._cluster.get(kind, key)) is None:
            return 0
        alone = isinstance(fact, Pod) and len(self._cluster.groups[fact.shape.key].pods) == 1
        return _own_size(fact) + (_shape_size(fact.shape) if isinstance(fact, Pod) and alone else 0)

    def fitted(self, fact: Fact) -> Fact:
        """Past half the limit a large object is set aside, or one tenant's few could stop all."""
        if 2 * self.bytes < self._most_bytes:
            return fact
        return (
            stand_in(fact, most_bytes=_TIGHT_BYTES) if len(_encode(fact)) > _TIGHT_BYTES else fact
        )

    def why_no_room(self, fact: Fact) -> str | None:
        """A change that takes no more room is always taken, so a cluster can shrink again."""
        cluster = self._cluster
        old = cluster.get(kind_of(fact), fact.key)
        if self.bytes >= self._most_bytes and (old is None or _size(fact) > _size(old)):
            limit = f"{self._most_bytes / 2**20:,.0f}Mi"
            return f"its objects take more than --max-cluster-memory ({limit}) allows"
        if old is None and isinstance(fact, Node) and cluster.nodes.size >= MOST_NODES:
            return f"it has more than {MOST_NODES:,} nodes"
        many = old is None and self.bytes >= MOST_FACTS * _BYTES_A_FACT
        if many and sum(len(cluster.of(kind)) for kind in KINDS.values()) >= MOST_FACTS:
            return f"it has more than {MOST_FACTS:,} objects"
        return None


def _own_size(fact: Fact) -> int:
    if isinstance(fact, Pod):
        own = fact.uid, fact.name, fact.node, fact.nominated_node, fact.gates, fact.released
        return _BYTES_A_FACT + _size(own) + len(_encode(fact.health)) * 3
    return _BYTES_A_FACT + _size(fact)


def _shape_size(shape: PodShape) -> int:
    return _BYTES_A_SHAPE + _size(shape)


def _size(value: object) -> int:
    """Each value is a Python object, and may be in an index as well."""
    text = _encode(value)
    return len(text) + _BYTES_A_VALUE * (text.count(b",") + text.count(b":"))


class Throttle:
    """A token bucket over the messages that are read. `now` is the hub's monotonic clock."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._paid_until = -float("inf")

    def spend(self, messages: int, size: int, now: float) -> None:
        cost_s = max(messages, size / _MESSAGE_BYTES) / self._rate
        self._paid_until = max(self._paid_until, now - BURST_S) + cost_s

    def wait_s(self, now: float) -> float:
        return max(self._paid_until - now, 0)
