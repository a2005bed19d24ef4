"""A KubeSchedulerConfiguration with the default profile and many random ones."""

from roost.sandbox.manifests import present
from roost.scheduling.config import DEFAULT_SCORES
from tests.scheduling.differential.dice import (
    GPU,
    HUGEPAGES,
    TOPOLOGIES,
    node_preference,
    node_term,
)
from tests.support.manifests import PREFERRED, REQUIRED

PROFILES = [f"profile-{number}" for number in range(18)]
_SCORERS = [name for name, _ in DEFAULT_SCORES]
_RESOURCES = ("cpu", "memory", "ephemeral-storage", GPU, HUGEPAGES)
_STRATEGIES = ("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")
_IGNORING = ({}, {"ignoredResources": [GPU, "cpu"]}, {"ignoredResourceGroups": ["example.com"]})
# Preemption would delete pods behind the test's back.
_NO_PREEMPTION = {"postFilter": {"disabled": [{"name": "*"}]}}


def random_configuration(dice):
    default = {"schedulerName": "default-scheduler", "plugins": _NO_PREEMPTION}
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [default, *(_profile(dice, number) for number in range(len(PROFILES)))],
    }


def _profile(dice, number):
    args = present(
        NodeResourcesFit=_fit_args(dice, _STRATEGIES[number % 3]) | _IGNORING[number // 3 % 3],
        NodeResourcesBalancedAllocation=dice.maybe(
            0.7, {"resources": [{"name": r, "weight": 1} for r in dice.some(_RESOURCES, 5)]}
        ),
        NodeAffinity=dice.maybe(0.5, {"addedAffinity": _added_affinity(dice)}),
        InterPodAffinity={
            "hardPodAffinityWeight": dice.pick(0, 1, 40),
            "ignorePreferredTermsOfExistingPods": dice.odds(0.4),
        },
        PodTopologySpread=dice.maybe(0.6, _spread_args(dice)),
    )
    return {
        "schedulerName": PROFILES[number],
        "plugins": _NO_PREEMPTION | _plugins(dice),
        "pluginConfig": [{"name": name, "args": each} for name, each in args.items()],
    }


def _plugins(dice):
    def weighted():
        names = dice.some(_SCORERS, 3, least=0)
        return [present(name=n, weight=dice.maybe(0.7, dice.randint(1, 9))) for n in names]

    def named(chance, *names):
        return [{"name": dice.choice(names)}] if dice.odds(chance) else []

    only = [{"name": "NodeResourcesFit", "weight": 4}, {"name": "TaintToleration"}]
    return {
        "multiPoint": {"enabled": weighted(), "disabled": named(0.3, "ImageLocality", "NodePorts")},
        "filter": {"disabled": named(0.5, "TaintToleration", "NodeUnschedulable", "VolumeZone")},
        "score": {"enabled": only, "disabled": [{"name": "*"}]}
        if dice.odds(0.1)
        else {"enabled": weighted(), "disabled": named(0.4, *_SCORERS)},
    }


def _fit_args(dice, strategy):
    resources = [{"name": r, "weight": dice.randint(0, 5)} for r in dice.some(_RESOURCES, 4, 0)]
    scoring = {"type": strategy, "resources": resources}
    if strategy == "RequestedToCapacityRatio":
        steps = sorted(dice.some(range(101), 4))
        shape = [{"utilization": step, "score": dice.randint(0, 10)} for step in steps]
        scoring["requestedToCapacityRatio"] = {"shape": shape}
    return {"scoringStrategy": scoring}


def _added_affinity(dice):
    required = {"nodeSelectorTerms": [node_term(dice), node_term(dice)]}
    preferred = dice.several(node_preference, 2)
    return present(**{REQUIRED: dice.maybe(0.5, required), PREFERRED: dice.maybe(0.7, preferred)})


def _spread_args(dice):
    constraints = [
        {
            "topologyKey": key,
            "maxSkew": dice.randint(1, 3),
            "whenUnsatisfiable": dice.pick("DoNotSchedule", "ScheduleAnyway"),
            "nodeTaintsPolicy": dice.pick("Honor", "Ignore"),
        }
        for key in dice.some(TOPOLOGIES, 2, least=0)
    ]
    return {"defaultingType": "List", "defaultConstraints": constraints}
