"""OpenShift's KubeDescheduler expands as its operator would, with roost's deliberate changes."""

import json

import pytest

from roost.domain.errors import InputError
from roost.domain.facts import KubeDescheduler
from roost.policy import model
from roost.policy.reader import policy_of_resource
from tests.support.policies import SAMPLES, read_policy


def expand(*profiles, mode=None, **custom):
    spec = {"profiles": profiles, "mode": mode, "profileCustomizations": custom}
    return policy_of_resource(KubeDescheduler("operator", "cluster", json.dumps(spec)))


def sample(name):
    return read_policy((SAMPLES / f"kubedescheduler-{name}.yaml").read_bytes(), name)


def test_the_affinity_sample_may_evict_and_covers_preferred_affinity():
    policy = sample("affinity")
    [profile] = policy.profiles
    assert not policy.dry_run
    assert (profile.rules[-1].required, profile.rules[-1].preferred) == (True, True)
    assert not (profile.evictor.protect_claims or profile.evictor.protect_local_storage)


def test_the_customized_sample_carries_every_setting():
    policy = sample("customized")
    assert (policy.max_total, policy.max_per_node, policy.cycle_s) == (12, 3, 900)
    _, soft, lifecycle = policy.profiles
    lifetime, restarts, low = lifecycle.rules
    assert soft.rules[0].hard and soft.rules[0].soft
    assert lifetime.max_age_s == 72 * 3600
    assert (restarts.threshold, restarts.init_containers) == (100, True)
    assert (low.thresholds["cpu"], low.targets["pods"], low.node_limit) == (40, 70, 3)
    assert lifecycle.evictor == model.Evictor(priority_threshold=50000)
    for profile in policy.profiles:
        for rule in profile.rules:
            names = ["shop", "payments", "kube-system", "openshift", "openshift-new", "openshifty"]
            assert list(filter(rule.scope.has_namespace, names)) == ["shop", "openshifty"]


def test_only_an_explicit_predictive_mode_is_a_dry_run():
    modes = ["Predictive", "Automatic", None]
    assert [expand("LongLifecycle", mode=mode).dry_run for mode in modes] == [True, False, False]


def test_claims_are_protected_unless_a_profile_lifts_that():
    assert expand("AffinityAndTaints").profiles[0].evictor.protect_claims


def test_an_old_name_beside_its_new_one_expands_once():
    [profile] = expand("LongLifecycle", "DevPreviewLongLifecycle").profiles
    assert [rule.name for rule in profile.rules] == [
        "RemovePodsHavingTooManyRestarts",
        "LowNodeUtilization",
    ]


def test_included_namespaces_confine_compaction():
    custom = {"namespaces": {"included": ["a"]}, "devHighNodeUtilizationThresholds": "Minimal"}
    assert expand("CompactAndScale", **custom).profiles[0].rules == (
        model.HighNodeUtilization(model.Scope(("a",)), {"cpu": 10, "memory": 10, "pods": 10}),
    )


@pytest.mark.parametrize(
    ("name", "query"), [("PrometheusCPUUsage", "instance:node_cpu:rate:sum"), ("query:up", "up")]
)
def test_actual_utilization_becomes_a_query(name, query):
    policy = expand("LongLifecycle", devActualUtilizationProfile=name)
    low = policy.profiles[0].rules[1]
    assert (low.query, low.targets) == (query, {"MetricResource": 50})
    assert policy.prometheus is not None


@pytest.mark.parametrize(
    ("profiles", "custom", "message"),
    [
        ([], {}, "spec.profiles: needs at least one"),
        (["AffinityAndTaint"], {}, "did you mean AffinityAndTaints"),
        (["LongLifecycle"] * 2, {}, "listed twice"),
        (["DevPreviewLongLifecycle", "CompactAndScale"], {}, "conflict"),
        (["TopologyAndDuplicates", "SoftTopologyAndDuplicates"], {}, "conflict"),
        (["KubeVirtRelieveAndMigrate"], {}, "KubeVirtRelieveAndMigrate needs OpenShift's fork"),
        (["LongLifecycle"], {"devMigrationCooldown": "1m"}, "devMigrationCooldown: needs Open"),
        (["LongLifecycle"], {"namespaces": {"included": ["openshift-dns"]}}, "is protected"),
        (["LongLifecycle"], {"namespaces": {"included": ["a"], "excluded": ["b"]}}, "both"),
        (["LongLifecycle"], {"thresholdPriority": 1, "thresholdPriorityClassName": "a"}, "both"),
        (["LongLifecycle"], {"podLifeTime": "1h"}, "did you mean podLifetime"),
        (["LongLifecycle"], {"devActualUtilizationProfile": "PrometheusCPU"}, "CPUUsage"),
    ],
)
def test_what_the_operator_refuses_or_needs_its_fork_is_refused_by_name(profiles, custom, message):
    with pytest.raises(InputError, match=message):
        expand(*profiles, **custom)
