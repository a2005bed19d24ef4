"""For each descheduler plugin, a cluster with pods that it should evict and pods it should not."""

from typing import NamedTuple

from tests.support.manifests import (
    HOSTNAME,
    PREFERRED,
    REQUIRED,
    ZONE,
    avoids,
    job,
    node,
    pod,
    prefers,
    requires,
    running,
    spread,
    taint,
    toleration,
)

PACKER = "packer"
_PACKING = {
    "scoringStrategy": {
        "type": "MostAllocated",
        "resources": [{"name": "cpu", "weight": 1}, {"name": "memory", "weight": 1}],
    }
}
SCHEDULER = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "profiles": [
        {"schedulerName": "default-scheduler"},
        {"schedulerName": PACKER, "pluginConfig": [{"name": "NodeResourcesFit", "args": _PACKING}]},
    ],
}


class Scene(NamedTuple):
    plugin: str
    args: dict
    objects: list
    deliberate: str = ""
    """Why the victims should differ. Without a reason they must be the same."""


def _nodes():
    return [node(name, zone=f"zone-{name}") for name in "abc"]


def _restarted(name, host, restarts):
    *owners, _ = running(name, [host])
    return [*owners, pod(f"{name}-0", host, owners[-1], restarts=restarts)]


def _ended(name, host, phase):
    return pod(f"{name}-0", host, job(name), phase=phase)


def _spread(*, hard):
    def workload(name, placement, hard):
        return running(name, placement, topologySpreadConstraints=[spread(name, hard=hard)])

    return Scene(
        "RemovePodsViolatingTopologySpreadConstraint",
        {"constraints": ["DoNotSchedule" if hard else "ScheduleAnyway"]},
        [
            _nodes(),
            workload("skewed", "aaaabc", hard),
            workload("even", "abc", hard),
            workload("other-kind", "bbb", not hard),
        ],
    )


def _node_affinity(kind, wish):
    return Scene(
        "RemovePodsViolatingNodeAffinity",
        {"nodeAffinityType": [kind]},
        [
            _nodes(),
            running("away", "ac", affinity=wish(ZONE, "zone-b")),
            running("home", "b", affinity=wish(ZONE, "zone-b")),
            running("homeless", "a", affinity=wish(ZONE, "zone-x")),
        ],
    )


def _packing(memory, deliberate=""):
    """With little memory beside its 4 cores, a busy node loses on balance what it gains."""
    return Scene(
        "HighNodeUtilization",
        {"thresholds": {"cpu": 20}},
        [
            _nodes(),
            running("stray", "a", cpu="500m", schedulerName=PACKER),
            running("steady", "bc", cpu="4", memory=memory, schedulerName=PACKER),
        ],
        deliberate,
    )


SCENES = {
    "required-affinity": _node_affinity(REQUIRED, requires),
    "preferred-affinity": _node_affinity(PREFERRED, prefers),
    "taints": Scene(
        "RemovePodsViolatingNodeTaints",
        {},
        [
            [node("a", taints=[taint("gpu")]), node("b"), node("c")],
            running("intolerant", "aab"),
            running("tolerant", "a", tolerations=[toleration("gpu")]),
            running("scratch", "a", volumes=[{"name": "tmp", "emptyDir": {}}]),
        ],
    ),
    "anti-affinity": Scene(
        "RemovePodsViolatingInterPodAntiAffinity",
        {},
        [
            _nodes(),
            running("crowded", "aab", affinity=avoids("crowded")),
            running("apart", "bc", affinity=avoids("apart")),
        ],
    ),
    "hard-spread": _spread(hard=True),
    "soft-spread": _spread(hard=False),
    "duplicates": Scene(
        "RemoveDuplicates", {}, [_nodes(), running("piled", "aaa"), running("even", "abc")]
    ),
    "low-utilization": Scene(
        "LowNodeUtilization",
        {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}},
        [
            _nodes(),
            running("busy", "aaaaaa", cpu="1"),
            running("steady", "b", cpu="3"),
        ],
    ),
    "high-utilization": _packing("16Gi"),
    "lifetime": Scene(
        "PodLifeTime",
        {"maxPodLifeTimeSeconds": 1, "labelSelector": {"matchLabels": {"app": "old"}}},
        [_nodes(), running("old", "ab"), running("unselected", "c")],
    ),
    "restarts": Scene(
        "RemovePodsHavingTooManyRestarts",
        {"podRestartThreshold": 10},
        [_nodes(), _restarted("flaky", "a", 10), _restarted("nearly", "b", 9)],
    ),
    "failed": Scene(
        "RemoveFailedPods",
        {"minPodLifetimeSeconds": 1},
        [
            _nodes(),
            _ended("crashed", "a", "Failed"),
            _ended("done", "b", "Succeeded"),
            pod("bare-0", "c", phase="Failed"),
        ],
    ),
    "full-favourite": Scene(
        "RemovePodsViolatingNodeAffinity",
        {"nodeAffinityType": [PREFERRED]},
        [
            _nodes(),
            running("away", "a", cpu="2", affinity=prefers(HOSTNAME, "b")),
            running("filler", "b", cpu="7"),
        ],
        "the preferred node has no room",
    ),
    "lopsided-packing": _packing(
        "128Mi", "the scheduler scores the old node as high as the others"
    ),
    "cordon": Scene(
        "RemovePodsViolatingNodeTaints",
        {},
        [[node("a", cordoned=True), node("b"), node("c")], running("web", "ab")],
        "a cordon is not a drain",
    ),
}
