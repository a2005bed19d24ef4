"""Each argument of PodLifeTime, RemovePodsHavingTooManyRestarts and RemoveFailedPods."""

import pytest
from msgspec.structs import replace

from roost.domain.pods import ContainerState, PodCondition, PodHealth
from roost.planning.decide import decide
from tests.support import manifests as k
from tests.support.planning import NOW, facts_of, plan_of, reasons, state_of
from tests.support.policies import policy_of

LIFETIME, RESTARTS, FAILED = "PodLifeTime", "RemovePodsHavingTooManyRestarts", "RemoveFailedPods"
HEALTHY = PodHealth()
INIT, EPHEMERAL = {"includingInitContainers": True}, {"includingEphemeralContainers": True}


def sick(phase="Running", reason="", *others, **container):
    return PodHealth(phase, False, reason, containers=(ContainerState(**container), *others))


def workload(health=HEALTHY, age_s=7200, name="web", node="a"):
    *owners, pod = facts_of(k.running(name, [node]))
    return [*owners, replace(pod, health=health, created=int(NOW - age_s))]


def evicted(plugin, args, *workloads):
    planned = plan_of(k.node("a"), workloads, policy=policy_of({plugin: args}))
    assert all(move.to is None for move in planned.moves)
    return [move.pod for move in planned.moves]


UNREADY = PodHealth(ready=False, conditions=(PodCondition("Ready", "False", "Probe", 7000),))
UNDATED = PodHealth(ready=False, conditions=(PodCondition("Ready", "False"),))
AGE = "maxPodLifeTimeSeconds"
SINCE = "minTimeSinceLastTransitionSeconds"
PULLING = {"waiting": "ErrImagePull"}


@pytest.mark.parametrize(
    ("args", "health", "goes"),
    [
        ({AGE: 7199}, HEALTHY, True),
        ({AGE: 7200}, HEALTHY, False),
        ({"states": ["Running"]}, HEALTHY, True),
        ({"states": ["Running"], AGE: 9000}, HEALTHY, False),
        ({"states": ["Pending"], AGE: 1}, HEALTHY, False),
        ({"states": ["Succeeded"]}, sick("Succeeded"), True),
        ({"states": ["NodeLost"]}, sick(reason="NodeLost"), True),
        ({"states": ["OOMKilled"]}, sick(terminated="OOMKilled"), True),
        ({"states": ["ErrImagePull"]}, sick(**PULLING), True),
        ({"states": ["ErrImagePull"]}, sick(role="init", **PULLING), False),
        ({"states": ["ErrImagePull"]} | INIT, sick(role="init", **PULLING), True),
        ({"states": ["ErrImagePull"]} | INIT, sick(role="ephemeral", **PULLING), False),
        ({"states": ["ErrImagePull"]} | EPHEMERAL, sick(role="ephemeral", **PULLING), True),
        ({"exitCodes": [0]}, sick(exit_code=0), True),
        ({"exitCodes": [0]}, sick(exit_code=1), False),
        ({"exitCodes": [1]} | INIT, sick(role="init", exit_code=1), True),
        ({"exitCodes": [1]} | EPHEMERAL, sick(role="ephemeral", exit_code=1), False),
        ({"conditions": [{"type": "Other"}, {"reason": "Probe"}]}, UNREADY, True),
        ({"conditions": [{"type": "Ready", "status": "True"}]}, UNREADY, False),
        ({"conditions": [{"type": "Ready", SINCE: 200}]}, UNREADY, True),
        ({"conditions": [{"type": "Ready", SINCE: 201}]}, UNREADY, False),
        ({"conditions": [{SINCE: 0}]}, UNDATED, False),
        ({AGE: 1, "ownerKinds": {"include": ["ReplicaSet"]}}, HEALTHY, True),
        ({AGE: 1, "ownerKinds": {"include": ["Job"]}}, HEALTHY, False),
        ({AGE: 1, "ownerKinds": {"exclude": ["ReplicaSet"]}}, HEALTHY, False),
        ({AGE: 1, "namespaces": {"exclude": ["default"]}}, HEALTHY, False),
        ({AGE: 1, "labelSelector": {"matchLabels": {"app": "db"}}}, HEALTHY, False),
    ],
)
def test_lifetime(args, health, goes):
    assert evicted(LIFETIME, args, workload(health)) == ["web-0"] * goes


LOOPING = {"restarts": 5, "waiting": "CrashLoopBackOff"}


@pytest.mark.parametrize(
    ("args", "health", "goes"),
    [
        ({}, sick(restarts=5), True),
        ({}, sick(restarts=4), False),
        ({}, sick("Running", "", ContainerState(restarts=2), restarts=3), True),
        ({}, sick(role="init", restarts=5), False),
        (INIT, sick(role="init", restarts=5), True),
        ({"states": ["CrashLoopBackOff"]}, sick(restarts=5), False),
        ({"states": ["CrashLoopBackOff"]}, sick(**LOOPING), True),
        ({"states": ["CrashLoopBackOff"]} | INIT, sick("Pending", role="init", **LOOPING), True),
        ({"states": ["Running"]}, sick("Pending", restarts=5), False),
        ({"namespaces": {"include": ["other"]}}, sick(restarts=5), False),
    ],
)
def test_restarts(args, health, goes):
    args = {"podRestartThreshold": 5} | args
    assert evicted(RESTARTS, args, workload(health)) == ["web-0"] * goes


@pytest.mark.parametrize(
    ("args", "health", "goes"),
    [
        ({}, sick("Failed"), True),
        ({}, sick("Succeeded"), False),
        ({"minPodLifetimeSeconds": 7200}, sick("Failed"), True),
        ({"minPodLifetimeSeconds": 7201}, sick("Failed"), False),
        ({"reasons": ["Evicted"]}, sick("Failed", "Evicted"), True),
        ({"reasons": ["Error"]}, sick("Failed", role="init", terminated="Error"), False),
        ({"reasons": ["Error"]} | INIT, sick("Failed", role="init", terminated="Error"), True),
        ({"exitCodes": [137]}, sick("Failed", exit_code=137), True),
        ({"exitCodes": [137], "reasons": ["Evicted"]}, sick("Failed", exit_code=137), False),
        ({"exitCodes": [137]}, sick("Failed", exit_code=1), False),
        ({"excludeOwnerKinds": ["ReplicaSet"]}, sick("Failed"), False),
        ({"labelSelector": {"matchLabels": {"app": "db"}}}, sick("Failed"), False),
    ],
)
def test_failed_pods(args, health, goes):
    assert evicted(FAILED, args, workload(health)) == ["web-0"] * goes


def test_a_failed_pod_is_kept_for_an_hour_by_default():
    assert evicted(FAILED, None, workload(sick("Failed"), age_s=3599)) == []


def test_the_oldest_and_the_most_restarted_go_first():
    first = workload(sick(restarts=5), 100, "a")
    second = workload(sick(restarts=9), 200, "b")
    assert evicted(LIFETIME, {AGE: 1}, first, second) == ["b-0", "a-0"]
    assert evicted(RESTARTS, {"podRestartThreshold": 1}, first, second) == ["b-0", "a-0"]


def test_a_pod_that_was_never_scheduled_can_be_cleaned_up():
    pending = workload(sick("Pending"), node=None)
    policy = policy_of({LIFETIME: {"states": ["Pending"]}})
    assert len(plan_of(k.node("a", pods=0), pending, policy=policy).moves) == 1


def test_a_ready_pod_whose_replacement_would_fit_nowhere_is_held():
    policy = policy_of({LIFETIME: {AGE: 1}})
    assert reasons(plan_of(k.node("a", cordoned=True), workload(), policy=policy)) == ["no-room"]


def test_the_planner_asks_to_be_woken_when_a_pod_comes_of_age():
    state = state_of(k.node("a"), workload(), policy=policy_of({LIFETIME: {AGE: 7210}}))
    assert decide(state, NOW).review_at == NOW + 11
