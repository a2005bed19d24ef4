"""How many pods should move and can, counted from the Kubernetes objects and with none of roost.

A workload's faults are ranked: hard rules; node preference; spread over zones, declared or not;
replicas that share a node. A move is good if it lowers one and raises none above it. Which replica
moves is free, so the count is by workload: the best move is made until none is good.

It knows the rules that `production_like` writes, in which a workload's terms select only itself.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]
Name = tuple[str, str]
Seats = dict[str, str]
"""The node of each of a workload's pods."""

KINDS = ("Node", "Pod", "PodDisruptionBudget", "PersistentVolume", "PersistentVolumeClaim")
_ZONE = "topology.kubernetes.io/zone"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_UNITS = {"m": 1, "": 1000, "Ki": 1000 << 10, "Mi": 1000 << 20, "Gi": 1000 << 30}
_HELD_FOR_ITS_KIND = {"DaemonSet": "daemonset", "Job": "running-job"}


class Faults(NamedTuple):
    hard: int
    preference: int
    spread: int
    sharing: int

    def mended_by(self, lower: "Faults") -> str:
        return next(name for name, a, b in zip(self._fields, lower, self, strict=True) if a < b)


@dataclass
class Workload:
    kind: str
    pods: dict[str, Json] = field(default_factory=dict)
    protections: set[str] = field(default_factory=set)
    """Why none of its pods may be evicted, in roost's words."""
    should: int = 0
    """The moves that it needs if every node had room and nothing protected it."""
    can: list[str] = field(default_factory=list)
    """For each move that can be made, the highest fault that it lowers."""

    @property
    def seats(self) -> Seats:
        return {name: pod["spec"]["nodeName"] for name, pod in self.pods.items()}

    @property
    def spec(self) -> Json:
        return next(iter(self.pods.values()))["spec"]


class Census:
    def __init__(self, objects: Iterable[Json]) -> None:
        self._of: dict[str, dict[Name, Json]] = defaultdict(dict)
        for each in objects:
            self._of[each["kind"]][_name(each)] = each
        self._nodes = {name: node for (_, name), node in self._of["Node"].items()}
        self._free = {
            name: Counter({key: _amount(n) for key, n in node["status"]["allocatable"].items()})
            for name, node in self._nodes.items()
        }
        self.workloads: dict[Name, Workload] = {}
        for (_, name), pod in sorted(self._of["Pod"].items()):
            if "nodeName" in pod["spec"]:
                self._free[pod["spec"]["nodeName"]].subtract(_requests(pod["spec"]))
                kind = pod["metadata"]["ownerReferences"][0]["kind"]
                self.workloads.setdefault(workload_of(pod), Workload(kind)).pods[name] = pod
        # Workloads share the room, so that none of it is counted twice.
        free = {name: room.copy() for name, room in self._free.items()}
        for workload in self.workloads.values():
            workload.protections = set(self._protections(workload))
            if workload.kind != "DaemonSet":
                workload.should = len(self._mend(workload, None))
            if not workload.protections:
                workload.can = self._mend(workload, free)

    def is_true(self, namespace: str, pod: str, reason: str) -> bool:
        """Whether this reason for holding the pod can be seen in the objects."""
        if "nodeName" not in (found := self._of["Pod"].get((namespace, pod), {})).get("spec", {}):
            return False
        workload = self.workloads[workload_of(found)]
        now = self._faults(workload, workload.seats)
        anywhere, with_room = (
            [faults for faults, _, _ in self._moves(workload, workload.seats, [pod], free)]
            for free in (None, self._free)
        )
        stuck = not any(faults < now for faults in with_room)
        lacks_room = any(faults < now for faults in anywhere)
        clashes = any(
            faults.hard <= now.hard and any(a < b for a, b in zip(faults, now, strict=True))
            for faults in with_room
        )
        shunned = defaultdict(list)
        for faults in filter(now.__gt__, with_room):
            shunned[now.mended_by(faults)].append(_against_its_wishes(workload, now, faults))
        return reason in workload.protections or {
            "no-room": stuck and (lacks_room or (any(now) and not clashes)),
            "strategy-clash": stuck and clashes,
            "would-not-land": any(map(all, shunned.values())),
        }.get(reason, False)

    def _protections(self, workload: Workload) -> Iterator[str]:
        if workload.kind not in ("ReplicaSet", "StatefulSet"):
            yield _HELD_FOR_ITS_KIND.get(workload.kind, "unknown-controller")
        metadata = next(iter(workload.pods.values()))["metadata"]
        for (namespace, _), budget in self._of["PodDisruptionBudget"].items():
            spec = budget["spec"]
            if (
                namespace == metadata["namespace"]
                and spec["selector"]["matchLabels"].items() <= metadata["labels"].items()
                and (
                    spec.get("maxUnavailable") == 0
                    or spec.get("minAvailable", 0) >= len(workload.pods)
                )
            ):
                yield "pdb"

    def _mend(self, workload: Workload, free: dict[str, Counter[str]] | None) -> list[str]:
        """Makes the best move until none is good, and takes its room from `free`."""
        seats, mended = workload.seats, {}
        while any(now := self._faults(workload, seats)):
            faults, pod, node = min(
                self._moves(workload, seats, seats, free), default=(now, "", "")
            )
            if faults >= now:
                break
            if free:
                free[seats[pod]].update(_requests(workload.spec))
                free[node].subtract(_requests(workload.spec))
            seats[pod] = node
            mended.setdefault(pod, now.mended_by(faults))
        return list(mended.values())

    def _moves(
        self,
        workload: Workload,
        seats: Seats,
        pods: Iterable[str],
        free: dict[str, Counter[str]] | None,
    ) -> Iterator[tuple[Faults, str, str]]:
        needs = _requests(workload.spec)
        for node in self._nodes:
            if free is None or all(free[node][key] >= n for key, n in needs.items()):
                for pod in pods:
                    if node != seats[pod] and self._admits(node, workload.pods[pod]):
                        yield self._faults(workload, seats | {pod: node}), pod, node

    def _admits(self, name: str, pod: Json) -> bool:
        node = self._nodes[name]
        claims = [
            self._of["PersistentVolumeClaim"][_name(pod)[0], volume["claimName"]]
            for each in pod["spec"].get("volumes", ())
            if (volume := each.get("persistentVolumeClaim"))
        ]
        volumes = [self._of["PersistentVolume"]["", c["spec"]["volumeName"]] for c in claims]
        return (
            not node["spec"].get("unschedulable")
            and _tolerates(pod["spec"], node)
            and all(
                any(_matches(term, node) for term in reach["required"]["nodeSelectorTerms"])
                for reach in (volume["spec"]["nodeAffinity"] for volume in volumes)
            )
        )

    def _faults(self, workload: Workload, seats: Seats) -> Faults:
        spec, nodes = workload.spec, [self._nodes[name] for name in seats.values()]
        affinity = spec.get("affinity", {})
        sharing = sum(n * (n - 1) // 2 for n in Counter(seats.values()).values())
        hard = sum(not _tolerates(spec, node) for node in nodes)
        hard += sharing * (_REQUIRED in affinity.get("podAntiAffinity", {}))
        preference = sum(
            term["weight"] * (not _matches(term["preference"], node))
            for term in affinity.get("nodeAffinity", {}).get(_PREFERRED, ())
            for node in nodes
        )
        undeclared = {"topologyKey": _ZONE, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}
        skews: Counter[str] = Counter()
        for constraint in spec.get("topologySpreadConstraints") or [undeclared]:
            skews[constraint["whenUnsatisfiable"]] += self._skew(constraint, nodes)
        return Faults(hard + skews["DoNotSchedule"], preference, skews["ScheduleAnyway"], sharing)

    def _skew(self, constraint: Json, nodes: list[Json]) -> int:
        key = constraint["topologyKey"]
        counts = dict.fromkeys(
            (node["metadata"]["labels"][key] for node in self._nodes.values()), 0
        )
        for node in nodes:
            counts[node["metadata"]["labels"][key]] += 1
        allowed = min(counts.values()) + constraint["maxSkew"]
        return sum(max(count - allowed, 0) ** 2 for count in counts.values())


def _against_its_wishes(workload: Workload, now: Faults, after: Faults) -> bool:
    """The scheduler may refuse such a move, and steering is not meant to force it."""
    apart = _PREFERRED in workload.spec.get("affinity", {}).get("podAntiAffinity", {})
    spreads = bool(workload.spec.get("topologySpreadConstraints"))
    return (apart and after.sharing > now.sharing) or (spreads and after.spread > now.spread)


def workload_of(pod: Json) -> Name:
    return pod["metadata"]["namespace"], pod["metadata"]["labels"]["app"]


def _name(item: Json) -> Name:
    return item["metadata"].get("namespace", ""), item["metadata"]["name"]


def _amount(quantity: str) -> int:
    """In thousandths."""
    number, unit = re.split(r"(?<=\d)(?!\d)", quantity)
    return int(number) * _UNITS[unit]


def _requests(spec: Json) -> Counter[str]:
    [container] = spec["containers"]
    asked = container["resources"].get("requests", {}) | {"pods": "1"}
    return Counter({key: _amount(quantity) for key, quantity in asked.items()})


def _matches(term: Json, node: Json) -> bool:
    labels = node["metadata"]["labels"]
    return all(labels.get(each["key"]) in each["values"] for each in term["matchExpressions"])


def _tolerates(spec: Json, node: Json) -> bool:
    tolerated = {toleration.get("key") for toleration in spec.get("tolerations", ())}
    return None in tolerated or {t["key"] for t in node["spec"].get("taints") or ()} <= tolerated
