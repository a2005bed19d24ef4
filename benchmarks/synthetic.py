"""The benchmarks' cluster, at any size: 30 pods a node, in ReplicaSets of 15.

Nodes belong to 50 pools, and each pool lies in one of three zones. One workload in ten prefers a
pool. The others are spread evenly over the zones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import msgspec
from msgspec.structs import replace

from benchmarks import objects
from roost.domain.facts import Fact
from roost.domain.pods import Pod
from roost.kube.decode import RESOURCES, decode_fact
from roost.sandbox.manifests import HOSTNAME, ZONE, Json, prefers, resource, uid_of

POOL = "example.com/pool"
POOLS = 50
ZONES = 3
REPLICAS = 15
_WORKLOADS_A_NAMESPACE = 50
_PREFERRING = (0, 9, 21)
"""Of each thirty workloads. None of them is among the third that has constraints."""


class Variant(StrEnum):
    SETTLED = "settled"
    ZONE_RETURNED = "zone-returned"
    """The pods that prefer a pool in zone 0 are all in the other zones."""
    CONSTRAINED = "constrained"
    """A third of the workloads have anti-affinity and spread; one in a hundred of them errs."""


@dataclass(frozen=True)
class Workload:
    name: str
    namespace: str
    placement: tuple[str, ...]
    pool: str | None = None
    constrained: bool = False
    rules: Json | None = None
    """Further options of its ReplicaSet."""
    status: Json | None = None
    """Where its pods differ from healthy ones."""

    def replica_set(self) -> Json:
        return objects.replica_set(self.name, self.namespace, len(self.placement), self._rules())

    def manifests(self) -> Iterator[Json]:
        yield (owner := self.replica_set())
        for replica, node in enumerate(self.placement):
            yield objects.pod(owner, self.pod_name(replica), node, self.status)

    def facts(self) -> Iterator[Fact]:
        """Decodes one replica and copies it."""
        yield fact_of(owner := self.replica_set())
        first = fact_of(objects.pod(owner, self.pod_name(0), self.placement[0], self.status))
        assert isinstance(first, Pod)
        for replica, node in enumerate(self.placement):
            name = self.pod_name(replica)
            yield replace(first, uid=uid_of("Pod", name, self.namespace), name=name, node=node)

    def pod_name(self, replica: int, generation: int = 0) -> str:
        return f"{self.name}-{generation:03x}{replica:02x}"

    def _rules(self) -> Json:
        if self.pool:
            return {"affinity": prefers(POOL, self.pool)}
        if not self.constrained:
            return self.rules or {}
        own = {"labelSelector": {"matchLabels": {"app": self.name}}}
        apart = {"weight": 100, "podAffinityTerm": own | {"topologyKey": HOSTNAME}}
        even = own | {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        terms = {"preferredDuringSchedulingIgnoredDuringExecution": [apart]}
        return {"affinity": {"podAntiAffinity": terms}, "topologySpreadConstraints": [even]}


@dataclass(frozen=True)
class Synthetic:
    nodes: int
    variant: Variant = Variant.SETTLED

    @property
    def pods(self) -> int:
        return len(self.workloads) * REPLICAS

    @cached_property
    def workloads(self) -> list[Workload]:
        return [self._workload(number) for number in range(self.nodes * 2)]

    @cached_property
    def pool_of(self) -> dict[str, str]:
        return {node: f"pool-{n}" for n, nodes in enumerate(self.pools) for node in nodes}

    @cached_property
    def pools(self) -> list[list[str]]:
        return [[f"node-{n:04}" for n in range(pool, self.nodes, POOLS)] for pool in range(POOLS)]

    def manifests(self) -> Iterator[Json]:
        yield from self.surroundings()
        for workload in self.workloads:
            yield from workload.manifests()

    def facts(self) -> Iterator[Fact]:
        yield from map(fact_of, self.surroundings())
        for workload in self.workloads:
            yield from workload.facts()

    def changes_from(self, other: "Synthetic") -> Iterator[Json]:
        """What to write over another variant of the same size."""
        for workload, before in zip(self.workloads, other.workloads, strict=True):
            if workload != before:
                yield from workload.manifests()

    def surroundings(self) -> Iterator[Json]:
        for pool, nodes in enumerate(self.pools):
            labels = {POOL: f"pool-{pool}", ZONE: f"zone-{pool % ZONES}"}
            yield from (objects.node(name, labels) for name in nodes)
        for name in sorted({workload.namespace for workload in self.workloads}):
            yield resource("v1", "Namespace", name, status={"phase": "Active"})

    @cached_property
    def _zones(self) -> list[list[str]]:
        return [sorted(n for pool in self.pools[z::ZONES] for n in pool) for z in range(ZONES)]

    def _plain_workload(self, number: int) -> Workload:
        name, namespace = f"service-{number:05}", f"team-{number // _WORKLOADS_A_NAMESPACE:03}"
        return Workload(name, namespace, tuple(self._spread(number, self._zones)))

    def _workload(self, number: int) -> Workload:
        plain = self._plain_workload(number)
        if number % 30 in _PREFERRING:
            turn, pool = divmod(number // 30 * 3 + _PREFERRING.index(number % 30), POOLS)
            home = self.pools[pool]
            placement = [home[(turn * REPLICAS + n) % len(home)] for n in range(REPLICAS)]
            if self.variant is Variant.ZONE_RETURNED and pool % ZONES == 0:
                placement = self._spread(number, self._zones[1:])
            return Workload(plain.name, "pooled", tuple(placement), f"pool-{pool}")
        placement = list(plain.placement)
        constrained = self.variant is Variant.CONSTRAINED and number % 3 == 1
        if constrained and number % 300 == 1:
            placement[ZONES] = placement[0]
        return Workload(plain.name, plain.namespace, tuple(placement), constrained=constrained)

    def _spread(self, number: int, zones: list[list[str]]) -> list[str]:
        each = -(-REPLICAS // len(zones))
        seats = [zone[(number * each + n) % len(zone)] for n in range(each) for zone in zones]
        return seats[:REPLICAS]


def fact_of(manifest: Json) -> Fact:
    return decode_fact(RESOURCES[manifest["kind"]], msgspec.json.encode(manifest))
