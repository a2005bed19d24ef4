"""DeschedulerPolicy v1alpha2: what each setting becomes, and how a mistake is reported."""

import json

import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from roost.domain.errors import InputError
from roost.domain.selectors import Requirement
from roost.domain.usage import PrometheusSource
from roost.policy import model
from roost.policy.describe import describe
from roost.policy.enabling import with_enabled
from roost.policy.label_selectors import parse_selector
from roost.policy.model import DEFAULT_POLICY, Evictor, Policy, Scope
from roost.policy.reader import read_with_notes
from tests.support.policies import HEAD, SAMPLES, document, policy_of, read, read_policy

EVERYTHING = (SAMPLES / "policy-all-plugins.yaml").read_bytes()
CUSTOMIZED = (SAMPLES / "kubedescheduler-customized.yaml").read_bytes()
LOW = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}
QUERIED = {
    "thresholds": {"MetricResource": 20},
    "targetThresholds": {"MetricResource": 50},
    "metricsUtilization": {"source": "Prometheus", "prometheus": {"query": "load"}},
}
SERVER = {
    "url": "https://prometheus.example:9090",
    "authToken": {"secretReference": {"namespace": "ops", "name": "token"}},
}


def test_the_limits_and_the_evictor_are_read_and_survive_the_journal():
    policy = read_policy(EVERYTHING, "f")
    assert (policy.max_total, policy.max_per_node, policy.max_per_namespace) == (20, 3, 8)
    assert (policy.grace_s, policy.report_failures) == (45, True)
    assert policy.node_selector == (Requirement("pool", "In", ("general", "batch")),)
    assert policy.profiles[0].evictor == Evictor(
        selector=(Requirement("pinned", "DoesNotExist"),),
        namespace_selector=(Requirement("rebalance", "In", ("allowed",)),),
        destinations=(Requirement("pool", "In", ("general",)),),
        priority_threshold=50000,
        min_replicas=2,
        min_age_s=450,
        honor_prefer_no_eviction=True,
        protect_local_storage=False,
        protect_failed_bare=False,
        protect_claims=True,
        protected_storage_classes=("local-nvme",),
        protect_device_claims=True,
    )
    assert msgspec.json.decode(msgspec.json.encode(policy), type=Policy) == policy


def test_a_limit_of_zero_is_a_limit():
    assert policy_of(maxNoOfPodsToEvictTotal=0).max_total == 0


@pytest.mark.parametrize(
    ("flag", "listing", "name", "field"),
    [
        ("evictLocalStoragePods", "defaultDisabled", "PodsWithLocalStorage", "local_storage"),
        ("evictDaemonSetPods", "defaultDisabled", "DaemonSetPods", "daemon_sets"),
        ("evictSystemCriticalPods", "defaultDisabled", "SystemCriticalPods", "system_critical"),
        ("evictFailedBarePods", "defaultDisabled", "FailedBarePods", "failed_bare"),
        ("ignorePvcPods", "extraEnabled", "PodsWithPVC", "claims"),
        ("ignorePodsWithoutPDB", "extraEnabled", "PodsWithoutPDB", "without_budget"),
    ],
)
def test_both_spellings_flip_one_protection(flag, listing, name, field):
    expected = Evictor(**{f"protect_{field}": listing == "extraEnabled"})
    for args in ({flag: True}, {"podProtections": {listing: [name]}, flag: False}):
        assert policy_of({"DefaultEvictor": args}).profiles[0].evictor == expected != Evictor()


def test_spellings_from_deschedulers_documents_and_generated_nulls_are_accepted():
    profile = {
        "pluginConfig": [
            {"name": "DefaultEvictor", "args": {"podProtections": {"extraEnabled": None}}},
            {"name": "RemoveDuplicates", "args": {"kind": "RemoveDuplicatesArgs"}},
        ],
        "plugins": {
            "balance": {"enabled": [{"name": "RemoveDuplicates"}], "disabled": None},
            "preEvictionFilter": {"enabled": ["DefaultEvictor"]},
            "preevictionfilter": {"enabled": ["DefaultEvictor"]},
            "presort": {"enabled": None},
        },
    }
    policy = read(HEAD | {"profiles": [profile], "tracing": {"sampleRate": 1}, "metadata": {}})
    assert policy.profiles[0].rules == (model.RemoveDuplicates(),)


def test_settings_without_effect_are_noted_and_disabled_disables():
    manifest = document({"RemoveDuplicates": None, "RemoveFailedPods": {"exitCodes": [1]}})
    [profile] = manifest["profiles"]
    profile["plugins"]["balance"]["disabled"] = ["RemoveDuplicates"]
    profile["pluginConfig"].append({"name": "RemoveFailedPods"})
    policy, notes, *_ = read_with_notes(json.dumps(manifest).encode(), "f")
    assert policy.profiles[0].rules == (model.RemoveFailedPods(exit_codes=(1,)),)
    assert notes == (
        "Profile test configures RemoveFailedPods twice; the first counts.",
        "Profile test configures RemoveDuplicates but does not enable it.",
    )


@pytest.mark.parametrize(
    "top",
    [
        {"metricsProviders": [{"source": "Prometheus", "prometheus": SERVER}]},
        {"prometheus": SERVER},
    ],
)
def test_prometheus_is_found_in_either_place(top):
    policy = policy_of({"LowNodeUtilization": QUERIED}, **top)
    assert policy.prometheus == PrometheusSource(SERVER["url"], ("ops", "token"))
    assert policy.profiles[0].rules[0].query == "load"


@pytest.mark.parametrize(
    ("usage", "top"),
    [
        ({"source": "KubernetesMetrics"}, {"metricsProviders": [{"source": "KubernetesMetrics"}]}),
        ({"metricsServer": True}, {"metricsCollector": {"enabled": True}}),
    ],
)
def test_the_metrics_api_has_two_spellings(usage, top):
    policy = policy_of({"LowNodeUtilization": LOW | {"metricsUtilization": usage}}, **top)
    assert policy.profiles[0].rules[0].metrics


def test_a_password_in_the_prometheus_url_is_refused_and_not_repeated():
    with pytest.raises(InputError, match=r"prometheus\.url: .* no password") as raised:
        policy_of(prometheus={"url": "https://me:hunter2@prometheus.example"})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ({"maxNoOfPodsToEvictPerNod": 1}, "did you mean maxNoOfPodsToEvictPerNode?"),
        ({"MAXNOOFPODSTOEVICTTOTAL": None}, "did you mean maxNoOfPodsToEvictTotal?"),
        ({"maxNoOfPodsToEvictTotal": -1}, "maxNoOfPodsToEvictTotal: expected int >= 0"),
        ({"maxNoOfPodsToEvictTotal": "5"}, "without quotes"),
        ({"maxNoOfPodsToEvictTotal": True}, "expected int, got bool"),
        ({"nodeSelector": "a in b"}, "nodeSelector: 'a in b' is not a selector"),
        ({"metricsProviders": [{"source": "Prometheus"}]}, "[0].prometheus: needs url"),
        ({"metricsProviders": [{"source": "KubernetesMetrics"}] * 2}, "listed twice"),
        ({"profiles": [{"plugins": {"balance": {"enabled": ["PodLifeTime"]}}}]}, "deschedule;"),
        ({"profiles": [{"plugins": {"balance": {"enabled": ["RemoveDuplicates"]}}}]}, "not conf"),
        ({"profiles": [{"plugins": {"filter": {"disabled": ["DefaultEvictor"]}}}]}, "turned off"),
    ],
)
def test_a_mistake_at_the_top_is_named(top, message):
    with pytest.raises(InputError) as raised:
        policy_of(**top)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("plugin", "args", "message"),
    [
        ("RemoveDuplicate", {}, "name: unknown plugin 'RemoveDuplicate'; did you mean RemoveDup"),
        ("KubevirtMigrationAware", {}, "name: KubevirtMigrationAware exists only in OpenShift"),
        ("RemoveDuplicates", {"labelSelector": {}}, "args: unknown key 'labelSelector'"),
        ("RemoveDuplicates", {"namespaces": {"include": ["a"], "exclude": ["b"]}}, "args.names"),
        ("RemovePodsViolatingNodeAffinity", None, "args: needs nodeAffinityType"),
        (
            "RemovePodsViolatingNodeAffinity",
            {"nodeAffinityType": ["preferedDuringSchedulingIgnoredDuringExecution"]},
            "args.nodeAffinityType[0]: unknown value 'preferedDuringSchedulingIgnoredDuringExec"
            "ution'; did you mean preferredDuring",
        ),
        (
            "RemovePodsViolatingNodeTaints",
            {"includedTaints": ["a"], "excludedTaints": ["b"]},
            "args: excludedTaints and includedTaints cannot both",
        ),
        ("PodLifeTime", {"ownerKinds": {"include": ["Job"]}}, "args: needs maxPodLifeTimeSeconds"),
        ("PodLifeTime", {"conditions": [{}]}, "args.conditions: an empty entry"),
        ("PodLifeTime", {"conditions": [{"status": False}]}, "args.conditions[0].status: put"),
        ("PodLifeTime", {"states": ["running"]}, "args.states[0]: unknown value 'running'; did"),
        ("RemovePodsHavingTooManyRestarts", {"podRestartThreshold": 0}, "args.podRestartThr"),
        ("HighNodeUtilization", {"thresholds": {"cpus": 5}}, "args.thresholds: unknown resource"),
        ("HighNodeUtilization", {"thresholds": {"cpu": 101}}, "args.thresholds: expected"),
        ("LowNodeUtilization", {"thresholds": {"cpu": 5}}, "args: needs targetThresholds"),
        ("LowNodeUtilization", LOW | {"thresholds": {"cpu": 60}}, "args.thresholds: 'cpu' is ab"),
        ("LowNodeUtilization", QUERIED | LOW, "args.thresholds: with Prometheus"),
        ("LowNodeUtilization", LOW | {"evictionLimits": {"nodes": 1}}, "args.evictionLimits: un"),
        ("LowNodeUtilization", LOW | {"evictableNamespaces": {"include": ["a"]}}, "args.evictab"),
        ("DefaultEvictor", {"minPodAge": "5"}, "args.minPodAge: '5' is not a duration"),
        ("DefaultEvictor", {"priorityThreshold": {"value": 0, "name": "a"}}, "args.priorityThr"),
        ("DefaultEvictor", {"priorityThreshold": {"value": 2**31 - 1}}, "args.priorityThreshold"),
        ("DefaultEvictor", {"labelSelector": {"app": "a"}}, "args.labelSelector: unknown key"),
        (
            "DefaultEvictor",
            {"labelSelector": {"matchExpressions": [{"key": "a", "operator": "NotIn"}]}},
            "args.labelSelector.matchExpressions[0]: NotIn needs values",
        ),
        (
            "DefaultEvictor",
            {"ignorePvcPods": True, "podProtections": {"extraEnabled": ["PodsWithoutPDB"]}},
            "args: podProtections cannot stand beside",
        ),
    ],
)
def test_a_mistake_in_a_plugin_is_named_with_its_path(plugin, args, message):
    with pytest.raises(InputError) as raised:
        policy_of({plugin: args})
    assert str(raised.value).startswith(f"policy.yaml: profiles[0].pluginConfig[0].{message}")


def test_sampled_usage_needs_its_provider():
    with pytest.raises(InputError, match="needs `source: Prometheus` in metricsProviders"):
        policy_of({"LowNodeUtilization": QUERIED})


def test_a_selector_string_has_every_operator():
    selector = parse_selector("a=1, b==2,c != 3,d in (x, y),e notin (z),f,!g,h>4,k8s.io/i<5,j=")
    assert ",".join(map(str, selector)) == (
        "a=1,b=2,c NotIn 3,d In x,y,e NotIn z,f Exists,g DoesNotExist,h Gt 4,k8s.io/i Lt 5,j="
    )


def _slots(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from _slots(value[key])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.data())
def test_any_value_anywhere_gives_a_policy_that_can_be_journalled_or_an_input_error(data):
    sample = data.draw(st.sampled_from([EVERYTHING, CUSTOMIZED]))
    manifest = yaml.load(sample, yaml.CSafeLoader)
    holder, key = data.draw(st.sampled_from(list(_slots(manifest))))
    holder[key] = data.draw(st.sampled_from([None, True, -1, 2**70, 0.5, "", "x", [], [[]], {}]))
    try:
        policy = read(manifest)
    except InputError as error:
        assert str(error).startswith("policy.yaml: ")
    else:
        assert msgspec.json.decode(msgspec.json.encode(policy), type=Policy) == policy
        assert list(describe(policy))


def test_enable_adds_a_strategy_once_and_keeps_out_of_excluded_namespaces():
    policy = policy_of({"RemoveFailedPods": {"namespaces": {"exclude": ["bank"]}}})
    enabled = with_enabled(policy, ["RemoveDuplicates,RemoveFailedPods", "RemoveDuplicates"])
    assert enabled.profiles[0].rules == (
        *policy.profiles[0].rules,
        model.RemoveDuplicates(Scope(exclude=("bank",))),
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("removeduplicates", "did you mean RemoveDuplicates"),
        ("LowNodeUtilization", "it needs thresholds; configure it in a --policy file"),
        ("PodLifeTime", "it needs maxPodLifeTimeSeconds"),
    ],
)
def test_enable_says_what_it_cannot_add(name, message):
    with pytest.raises(InputError, match=message):
        with_enabled(DEFAULT_POLICY, [name])
