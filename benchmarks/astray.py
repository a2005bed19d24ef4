"""The synthetic cluster with a third of its pods misplaced, in one way for each strategy."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from benchmarks import objects
from benchmarks.synthetic import REPLICAS, Synthetic, Workload
from roost.sandbox.manifests import HOSTNAME, ZONE, Json, prefers, taint
from tests.support import manifests as m

ZONE_RETURNS = "zone_returns"
_STACK = 3


class Layout(StrEnum):
    EVEN = "even"
    OUT_OF_ZONE = "out-of-zone"
    """A third of the workloads have no pod in zone 0."""
    ZONE_EMPTY = "zone-empty"
    """None has, so a third of each must move."""
    STACKED = "stacked"
    """A third of the workloads have three replicas to a node."""
    HALF_LIGHT = "half-light"
    """Half of the nodes have a third of the pods."""


class Way(StrEnum):
    """What becomes of the misplaced pods."""

    FREE = "free"
    FULL = "full"
    """No node has room for one more pod, which takes a forecast to find out."""
    OPTED_OUT = "opted_out"


class Case(NamedTuple):
    plugins: dict[str, Json] | None
    """With their arguments. None stands for those of descheduler's chart."""
    layout: Layout = Layout.EVEN
    rules: Callable[[str], Json] = lambda app: {}
    """The options of the workloads that are astray."""
    status: Json | None = None
    """And what is wrong with their pods."""
    zone_tainted: bool = False
    packing: bool = False
    """Needs a scheduler that fills nodes."""
    clean_up: bool = False

    @property
    def ways(self) -> list[Way]:
        """A clean-up's replacement always has room: that of the old pod."""
        return [way for way in Way if not (self.clean_up and way is Way.FULL)]


def _spread(*, hard: bool) -> Callable[[str], Json]:
    return lambda app: {"topologySpreadConstraints": [m.spread(app, hard=hard)]}


def _affinity(kind: str) -> dict[str, Json]:
    return {"RemovePodsViolatingNodeAffinity": {"nodeAffinityType": [kind]}}


def _skew(kind: str) -> dict[str, Json]:
    return {"RemovePodsViolatingTopologySpreadConstraint": {"constraints": [kind]}}


def _next_to(app: str) -> str:
    """A neighbour in its namespace, which is not astray itself."""
    name, _, number = app.rpartition("-")
    return f"{name}-{int(number) + (1 if (int(number) + 1) % 10 else -1):05}"


_LOW = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}
_OLD = {"maxPodLifeTimeSeconds": 3600, "labelSelector": {"matchLabels": {"expires": "yes"}}}
_RESTARTED = [objects.RUNNING["containerStatuses"][0] | {"restartCount": 200}]

CASES = {
    ZONE_RETURNS: Case(None, Layout.ZONE_EMPTY, _spread(hard=False)),
    "required_affinity": Case(
        _affinity(m.REQUIRED),
        Layout.OUT_OF_ZONE,
        lambda _: {"affinity": m.requires(ZONE, "zone-0")},
    ),
    "preferred_affinity": Case(
        _affinity(m.PREFERRED), Layout.OUT_OF_ZONE, lambda _: {"affinity": prefers(ZONE, "zone-0")}
    ),
    "taints": Case({"RemovePodsViolatingNodeTaints": {}}, zone_tainted=True),
    "anti_affinity": Case(
        {"RemovePodsViolatingInterPodAntiAffinity": {}},
        Layout.STACKED,
        lambda app: {"affinity": m.avoids(app, HOSTNAME)},
    ),
    "preferred_pod_affinity": Case(
        {"RemovePodsViolatingPreferredPodAffinity": {}},
        Layout.STACKED,
        lambda app: {"affinity": m.avoids(app, HOSTNAME, weight=100)},
    ),
    "pod_affinity": Case(
        {"RemovePodsViolatingPodAffinity": {}},
        Layout.EVEN,
        lambda app: {"affinity": m.joins(_next_to(app), HOSTNAME)},
    ),
    "zones": Case({"BalanceZones": {}}, Layout.ZONE_EMPTY),
    "hard_spread": Case(_skew("DoNotSchedule"), Layout.ZONE_EMPTY, _spread(hard=True)),
    "soft_spread": Case(_skew("ScheduleAnyway"), Layout.ZONE_EMPTY, _spread(hard=False)),
    "duplicates": Case({"RemoveDuplicates": {}}, Layout.STACKED),
    "low_utilization": Case({"LowNodeUtilization": _LOW}, Layout.ZONE_EMPTY),
    "high_utilization": Case(
        {"HighNodeUtilization": {"thresholds": {"cpu": 45}}}, Layout.HALF_LIGHT, packing=True
    ),
    "lifetime": Case(
        {"PodLifeTime": _OLD}, rules=lambda _: {"labels": {"expires": "yes"}}, clean_up=True
    ),
    "restarts": Case(
        {"RemovePodsHavingTooManyRestarts": {"podRestartThreshold": 100}},
        status={"containerStatuses": _RESTARTED},
        clean_up=True,
    ),
    "failed_pods": Case(
        {"RemoveFailedPods": {}}, status={"phase": "Failed", "conditions": []}, clean_up=True
    ),
}


@dataclass(frozen=True)
class Astray(Synthetic):
    case: Case = CASES[ZONE_RETURNS]
    way: Way = Way.FREE

    def _workload(self, number: int) -> Workload:
        layout = self.case.layout
        astray = number % 3 == 0 or layout is Layout.ZONE_EMPTY
        plain = self._plain_workload(number)
        rules = self.case.rules(plain.name) if astray else {}
        if self.way is Way.OPTED_OUT:
            rules["annotations"] = {"roost.dev/hold": "true"}
        placement = plain.placement
        if layout is Layout.HALF_LIGHT:
            light = number % 3 == 0
            placement = self._spread(number // 3 if light else number, self._halves(light))
        elif astray and layout is Layout.STACKED:
            placement = placement[: REPLICAS // _STACK] * _STACK
        elif astray and layout is not Layout.EVEN:
            placement = self._spread(number, self._zones[1:])
        status = self.case.status if astray else None
        return replace(plain, placement=tuple(placement), rules=rules, status=status)

    def _halves(self, light: bool) -> list[list[str]]:
        return [zone[light::2] for zone in self._zones]

    def surroundings(self) -> Iterator[Json]:
        pods_on = Counter(node for workload in self.workloads for node in workload.placement)
        for each in super().surroundings():
            if each["kind"] == "Node":
                if self.way is Way.FULL:
                    each["status"]["allocatable"]["pods"] = str(pods_on[each["metadata"]["name"]])
                if self.case.zone_tainted and each["metadata"]["labels"][ZONE] == "zone-0":
                    each["spec"]["taints"] = [taint("example.com/retired")]
            yield each
