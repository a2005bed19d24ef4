"""The cluster on which the services are measured: Deployments, settled or with a third held.

Both have the same workloads with the same rules. They differ in where a third of the workloads
run, and in the memory that zone 0 has left.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import cycle, islice
from typing import NamedTuple

from benchmarks import objects
from benchmarks.synthetic import POOL, POOLS, REPLICAS, ZONES, Synthetic, Workload, fact_of
from roost.domain.facts import Fact
from roost.domain.reasons import Reason
from roost.sandbox.manifests import HOSTNAME, ZONE, Json, prefers
from tests.support import manifests as m

_GIB, _LARGE_GIB, _SPARE_GIB = 2, 4, 1
"""Where one pod has left a full node, a large one still does not fit."""


class Wrong(Enum):
    AWAY = auto()
    """It wants some pools of zone 0, and runs in the other zones."""
    LOPSIDED = auto()
    """It has no replica in zone 0."""
    STACKED = auto()
    """It runs on two nodes of each zone."""


class Kind(NamedTuple):
    wrong: Wrong
    reason: Reason
    rules: Callable[[str, list[str]], Json]
    """Pod spec keys, from the workload's name and its pools."""


def _preferring(_: str, pools: list[str]) -> Json:
    return {"affinity": prefers(POOL, *pools)}


def _spread(*, hard: bool) -> Callable[[str, list[str]], Json]:
    return lambda app, _: {"topologySpreadConstraints": [m.spread(app, hard=hard)]}


KINDS = (
    Kind(Wrong.AWAY, Reason.NO_ROOM, _preferring),
    Kind(Wrong.AWAY, Reason.OPTED_OUT, _preferring),
    Kind(Wrong.AWAY, Reason.NO_ROOM, lambda _, pools: {"affinity": m.requires(POOL, *pools)}),
    Kind(Wrong.STACKED, Reason.BUDGET, lambda *_: {}),
    Kind(Wrong.LOPSIDED, Reason.NO_ROOM, _spread(hard=False)),
    Kind(Wrong.STACKED, Reason.OPTED_OUT, lambda app, _: {"affinity": m.avoids(app)}),
    Kind(Wrong.LOPSIDED, Reason.NO_ROOM, lambda *_: {}),
    Kind(Wrong.LOPSIDED, Reason.BUDGET, _spread(hard=True)),
)


@dataclass(frozen=True)
class Deployment(Workload):
    held: Reason | None = None
    """Why each of its pods must be held."""
    shut_budget: bool = False
    gib: int = _GIB

    @cached_property
    def owners(self) -> list[Json]:
        replicas = len(self.placement)
        top = objects.deployment(self.name, self.namespace, replicas, self.gib, self.rules or {})
        return [top, m.replica_set(f"{self.name}-{m.REVISION}", replicas, owner=top)]

    def replica_set(self) -> Json:
        return self.owners[1]

    def manifests(self) -> Iterator[Json]:
        yield from self.above()
        yield from super().manifests()

    def facts(self) -> Iterator[Fact]:
        yield from map(fact_of, self.above())
        yield from super().facts()

    def above(self) -> Iterator[Json]:
        yield self.owners[0]
        if self.shut_budget:
            yield m.pdb(
                self.name, max_unavailable=0, allowed=0, healthy=REPLICAS, namespace=self.namespace
            )


@dataclass(frozen=True)
class Steady(Synthetic):
    held: bool = False
    prefix: str = ""
    """Of its workloads. Clusters on one hub need their own, or they would share shapes."""

    @cached_property
    def workloads(self) -> list[Deployment]:
        decks: dict[object, Iterator[str]] = {}
        return [self._deployment(number, decks) for number in range(self.nodes * 2)]

    @cached_property
    def reasons(self) -> dict[str, Reason]:
        """By the name of each workload whose pods must be held."""
        return {each.name: each.held for each in self.workloads if each.held}

    @property
    def roomy_pools(self) -> list[int]:
        return [pool for pool in range(POOLS) if pool % ZONES]

    def _deployment(self, number: int, decks: dict[object, Iterator[str]]) -> Deployment:
        plain = self._plain_workload(number)
        name, kind = self.prefix + plain.name, KINDS[number // 3 % len(KINDS)]

        def deal(deck: object, nodes: list[str], count: int) -> list[str]:
            """Each kind has its own decks, so the others stay where they are when it moves."""
            if deck not in decks:
                decks[deck] = cycle(random.Random(str(deck)).sample(nodes, len(nodes)))
            return list(islice(decks[deck], count))

        def over(zones: range, deck: object, count: int = REPLICAS) -> tuple[str, ...]:
            each = -(-count // len(zones))
            hands = [deal((deck, zone), self._zones[zone], each) for zone in zones]
            return tuple(node for seats in zip(*hands, strict=True) for node in seats)[:count]

        def within(pools: list[str], deck: object) -> tuple[str, ...]:
            nodes = [node for pool in pools for node in self.pools[int(pool.rpartition("-")[2])]]
            return tuple(deal((deck, *pools), nodes, REPLICAS))

        if number % 30 in (0, 9, 21):
            pools = self._home(number // 3 % ZONES, number // 9)
            rules = _preferring(name, pools)
            return Deployment(name, plain.namespace, within(pools, "pooled"), rules=rules)
        if number % 3 != 1:
            return Deployment(name, plain.namespace, over(range(ZONES), "plain"))
        pools, deck = self._home(0, number // 3 // len(KINDS)), KINDS.index(kind)
        match kind.wrong if self.held else None:
            case Wrong.AWAY | Wrong.LOPSIDED:
                placement = over(range(1, ZONES), deck)
            case Wrong.STACKED:
                placement = tuple(islice(cycle(over(range(ZONES), deck, 2 * ZONES)), REPLICAS))
            case _ if kind.wrong is Wrong.AWAY:
                placement = within(pools, deck)
            case _:
                placement = over(range(ZONES), deck)
        rules = kind.rules(name, pools)
        if kind.reason is Reason.OPTED_OUT:
            rules["annotations"] = {"roost.dev/hold": "true"}
        return Deployment(
            name,
            plain.namespace,
            placement,
            rules=rules,
            held=kind.reason if self.held else None,
            shut_budget=kind.reason is Reason.BUDGET,
            gib=_LARGE_GIB if kind.reason is Reason.NO_ROOM else _GIB,
        )

    def _home(self, zone: int, turn: int) -> list[str]:
        """One pool of the zone, or as many as give each replica a node."""
        pools, needed = range(zone, POOLS, ZONES), -(-REPLICAS // (self.nodes // POOLS))
        return sorted(f"pool-{pools[(turn + n) % len(pools)]}" for n in range(needed))

    def surroundings(self) -> Iterator[Json]:
        used: Counter[str] = Counter()
        for workload in self.workloads:
            for node in workload.placement:
                used[node] += workload.gib
        for each in super().surroundings():
            if each["kind"] == "Node":
                full = self.held and each["metadata"]["labels"][ZONE] == "zone-0"
                gib = used[each["metadata"]["labels"][HOSTNAME]] + _SPARE_GIB if full else 256
                each["status"]["allocatable"] |= {"memory": f"{gib}Gi", "cpu": "64"}
                each["status"]["capacity"] = each["status"]["allocatable"]
            yield each
