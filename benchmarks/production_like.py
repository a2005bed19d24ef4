"""A seeded cluster like those in production, at any size, as Kubernetes manifests.

    python -m benchmarks.production_like 30 --seed 1 --after zone > cluster.json

A third of the nodes in each of three zones are spot nodes: smaller, tainted, and preferred by the
pods that tolerate them. Every pod is as well placed as the nodes that were up would allow.
"""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated

import typer

from roost.sandbox.manifests import HOSTNAME, ZONE, Json, present
from tests.support import manifests as m

ZONES = ("zone-a", "zone-b", "zone-c")
CAPACITY = "example.com/capacity-type"
OPERATOR = "db.example.com/v1", "Database"
FEWEST_NODES = 9
_DAEMONS = ("logs", "node-metrics")
_DAEMON_MILLICPU = 100
_CORES = {"spot": 8, "on-demand": 16}
_MIB_A_MILLICPU = 4
_MILLICPU = (100, 250, 250, 500, 500, 500, 1000, 1000, 2000)
_TOO_BIG_FOR_SPOT = 8500
_REPLICAS = (2, 2, 2, 3, 3, 3, 4, 5, 6, 6, 9, 12)
_SINGLE_SHARE = 0.4
_SINGLE_KINDS = {"Deployment": 75, "StatefulSet": 12, "Job": 13}
_REPLICATED_KINDS = {"Deployment": 80, "StatefulSet": 12, OPERATOR[1]: 8}
_RULES = {"none": 40, "soft spread": 25, "hard spread": 13, "soft apart": 12, "hard apart": 10}
_WORKLOADS_A_NAMESPACE = 20
_LOOKED_AT = 8
"""Of each zone's pool, so that the cost grows with the pods alone."""


class Outage(StrEnum):
    ZONE = "zone"
    SPOT = "spot"

    def hits(self, node: Json) -> bool:
        labels = node["metadata"]["labels"]
        return labels[ZONE] == ZONES[0] if self is Outage.ZONE else labels[CAPACITY] == "spot"


@dataclass
class _Host:
    name: str
    zone: str
    pool: str
    used: int = len(_DAEMONS) * _DAEMON_MILLICPU
    pods: int = len(_DAEMONS)

    @property
    def millicpu(self) -> int:
        return _CORES[self.pool] * 1000

    def manifest(self) -> Json:
        return m.node(
            self.name,
            _CORES[self.pool],
            f"{self.millicpu * _MIB_A_MILLICPU}Mi",
            zone=self.zone,
            labels={CAPACITY: self.pool},
            taints=[m.taint(CAPACITY, "spot")] * (self.pool == "spot"),
        )


@dataclass
class _App:
    name: str
    namespace: str
    kind: str
    replicas: int
    millicpu: int
    rule: str
    prefers_spot: bool
    budget: Json | None
    hosts: list[_Host] = field(default_factory=list)


def generate(
    nodes: int, seed: int = 1, load: float = 0.5, after: Outage | None = None
) -> list[Json]:
    """`load` is the share of all cpu that is requested. The nodes of `after` have just returned.

    The objects are in an order in which they can be created. A workload that finds no room for all
    its replicas is smaller for it, so a cluster that is nearly full stays below `load`.
    """
    chance = random.Random(seed)
    hosts = [
        _Host(f"node-{n:04}", ZONES[n % 3], "spot" if n // 3 % 3 == 2 else "on-demand")
        for n in range(nodes)
    ]
    apps = list(_apps(chance, hosts, load))
    pools = defaultdict(list)
    for host in hosts:
        pools[host.zone, host.pool].append(host)
    down = {host.name for host in hosts if after and after.hits(host.manifest())}
    for app in sorted(apps, key=lambda app: -app.millicpu):
        # A volume keeps its zone, so its pod waited for the nodes to return.
        _place(app, list(pools.values()), set() if app.kind == "StatefulSet" else down, chance)
    apps = [app for app in apps if app.hosts]
    return [
        *(m.namespace(name) for name in sorted({"platform", *(app.namespace for app in apps)})),
        *(host.manifest() for host in hosts),
        *(each for name in _DAEMONS for each in _daemon_set(name, hosts)),
        *(each for app in apps for each in _manifests(app)),
    ]


def _apps(chance: random.Random, hosts: list[_Host], load: float) -> Iterator[_App]:
    def one_of(weights: dict[str, int]) -> str:
        return chance.choices(list(weights), list(weights.values()))[0]

    left = sum(host.millicpu * load - host.used for host in hosts)
    spot_left = sum(host.millicpu * load * 1.3 - host.used for host in hosts if host.pool == "spot")
    number = 0
    while left > 0:
        single = chance.random() < _SINGLE_SHARE
        kind = one_of(_SINGLE_KINDS if single else _REPLICATED_KINDS)
        replicas = 1 if single else chance.choice(_REPLICAS) if kind == "Deployment" else 3
        millicpu = chance.choice(_MILLICPU)
        rule = "none" if single else one_of(_RULES)
        if rule == "hard apart":
            replicas = min(replicas, 4)
        spot = chance.random() < {"Deployment": 0.35, "Job": 0.8}.get(kind, 0)
        if spot and single and chance.random() < 0.05:
            millicpu = _TOO_BIG_FOR_SPOT
        elif spot := spot and spot_left >= replicas * millicpu:
            spot_left -= replicas * millicpu
        budget = _budget(chance, replicas) if kind in ("Deployment", "StatefulSet") else None
        name, team = f"{kind.lower()}-{number:04}", f"team-{number // _WORKLOADS_A_NAMESPACE:03}"
        yield _App(name, team, kind, replicas, millicpu, rule, spot, budget)
        left -= replicas * millicpu
        number += 1


def _budget(chance: random.Random, replicas: int) -> Json | None:
    draw = chance.random()
    if draw < 0.1:
        return chance.choice([{"max_unavailable": 0}, {"min_available": replicas}])
    if draw < 0.55 and replicas > 1:
        return chance.choice([{"max_unavailable": 1}, {"min_available": replicas - 1}])
    return None


def _place(app: _App, pools: list[list[_Host]], down: set[str], chance: random.Random) -> None:
    zones: Counter[str] = Counter()
    names: Counter[str] = Counter()

    def fits(host: _Host) -> bool:
        return (
            host.name not in down
            and host.used + app.millicpu <= host.millicpu
            and host.pods < 110
            and (app.prefers_spot or host.pool != "spot")
            and not (app.rule == "hard apart" and names[host.name])
        )

    def worth(host: _Host) -> tuple[float, ...]:
        skew, away = zones[host.zone], app.prefers_spot and host.pool != "spot"
        first = (skew, away) if app.rule == "hard spread" else (away, skew)
        return *first, names[host.name], host.used / host.millicpu

    for _ in range(app.replicas):
        seen = [host for pool in pools for host in chance.sample(pool, min(len(pool), _LOOKED_AT))]
        if host := min(filter(fits, seen), key=worth, default=None):
            host.used, host.pods = host.used + app.millicpu, host.pods + 1
            zones[host.zone] += 1
            names[host.name] += 1
            app.hosts.append(host)


def _daemon_set(name: str, hosts: list[_Host]) -> list[Json]:
    options = {"cpu": f"{_DAEMON_MILLICPU}m", "tolerations": [{"operator": "Exists"}]}
    return m.running(name, [h.name for h in hosts], "DaemonSet", namespace="platform", **options)


def _manifests(app: _App) -> Iterator[Json]:
    placement = [host.name for host in app.hosts]
    kind = "ReplicaSet" if app.kind == OPERATOR[1] else app.kind
    built = m.running(app.name, placement, kind, namespace=app.namespace, **_pod_options(app))
    owner, pods = built[0], built[-len(placement) :]
    if app.kind == "StatefulSet":
        yield from _volumes(app, owner, pods)
    elif app.kind == "Job":
        owner["spec"]["backoffLimit"] = 1000
    elif app.kind == OPERATOR[1]:
        built = pods
        for pod in pods:
            pod["metadata"]["ownerReferences"][0] |= {"apiVersion": OPERATOR[0], "kind": app.kind}
    yield from built
    if app.budget:
        least = app.budget.get("min_available", 0)
        allowed = app.budget.get("max_unavailable", max(len(pods) - least, 0))
        state = {"allowed": allowed, "healthy": len(pods), "namespace": app.namespace}
        yield m.pdb(app.name, **app.budget, **state)


def _pod_options(app: _App) -> Json:
    affinity = [m.prefers(CAPACITY, "spot")] * app.prefers_spot
    spread = None
    if app.rule.endswith("apart"):
        weight = 100 if app.rule == "soft apart" else None
        affinity.append(m.avoids(app.name, HOSTNAME, weight=weight))
    elif app.rule.endswith("spread"):
        # Without Honor, a hard spread keeps pods Pending through an outage, and none is misplaced.
        honor = {"nodeTaintsPolicy": "Honor"} if app.rule == "hard spread" else {}
        spread = [m.spread(app.name, hard=app.rule == "hard spread", **honor)]
    return present(
        cpu=f"{app.millicpu}m",
        memory=f"{app.millicpu * _MIB_A_MILLICPU * 3 // 4}Mi",
        affinity=m.affinities(*affinity) or None,
        topologySpreadConstraints=spread,
        tolerations=[m.toleration(CAPACITY, "spot")] if app.prefers_spot else None,
    )


def _volumes(app: _App, owner: Json, pods: list[Json]) -> Iterator[Json]:
    """Gives each pod a claim, and yields the claims and their zonal volumes."""
    template = {"metadata": {"name": "data"}, "spec": m.claim("data")["spec"]}
    owner["spec"]["volumeClaimTemplates"] = [template]
    for pod, host in zip(pods, app.hosts, strict=True):
        claim = f"data-{pod['metadata']['name']}"
        pod["spec"]["volumes"] = [m.mounts(claim) | {"name": "data"}]
        yield m.volume(f"disk-{claim}", claim, zone=host.zone, namespace=app.namespace)
        yield m.claim(claim, f"disk-{claim}", namespace=app.namespace)


def main(
    nodes: Annotated[int, typer.Argument(min=FEWEST_NODES)] = 30,
    seed: int = 1,
    load: Annotated[float, typer.Option(min=0.05, max=1, help="The share of cpu in use.")] = 0.5,
    after: Annotated[Outage | None, typer.Option(help="These nodes have just returned.")] = None,
) -> None:
    """Print a cluster for `roost plan -f`."""
    items = generate(nodes, seed, load, after)
    print(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


if __name__ == "__main__":
    typer.run(main)
