"""A KubeSchedulerConfiguration is read as the scheduler reads it, or refused with the cause."""

import msgspec
import pytest

from roost.domain.errors import InputError
from roost.policy.scheduler_config import read_scheduler_config, scheduler_config_of
from roost.scheduling.config import DEFAULT_SCORES, Profile, SchedulerConfig
from tests.scheduling.differential.dice import Dice
from tests.scheduling.differential.random_profiles import random_configuration

HEADER = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"


def read(body):
    return read_scheduler_config((HEADER + body).encode(), "s.yaml")


def profile(body):
    return read(f"profiles: [{{{body}}}]").profiles[0]


def args(plugin, body):
    return f"profiles: [{{pluginConfig: [{{name: {plugin}, args: {{{body}}}}}]}}]"


def test_what_newer_schedulers_have_for_pod_groups_leaves_the_default():
    built_in = "GangScheduling TopologyPlacementGenerator PodGroupPodsCount DeferredPodScheduling"
    everywhere = ", ".join(f"{{name: {name}}}" for name in built_in.split())
    plugins = f"""plugins: {{
      multiPoint: {{enabled: [{everywhere}]}},
      placementGenerate: {{enabled: [{{name: OurRacks}}], disabled: [{{name: "*"}}]}},
      placementScore: {{enabled: [{{name: NodeResourcesFit, weight: 5}}]}},
      podGroupPostFilter: {{}}}}"""
    assert profile(plugins) == SchedulerConfig().profiles[0]
    assert read(args("DynamicResources", "bindingTimeout: 10m")) == SchedulerConfig()
    foreign = profile("plugins: {multiPoint: {enabled: [{name: OurRacks}]}}")
    assert foreign.unmodelled == ("the plugin OurRacks",)


def test_settings_that_do_not_place_pods_leave_the_default():
    body = "leaderElection: {leaderElect: true}\nparallelism: 8\n"
    body += args("DefaultPreemption", "minCandidateNodesAbsolute: 5")
    assert read(body) == SchedulerConfig()


def test_a_file_saved_on_windows_reads_the_same():
    text = (HEADER + "percentageOfNodesToScore: 30\n").replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        config = read_scheduler_config(text.encode(encoding), "s.yaml")
        assert config == SchedulerConfig((Profile(percentage=30),))


def test_a_profiles_percentage_overrides_the_global_one_even_with_zero():
    config = read(
        "percentageOfNodesToScore: 30\n"
        "profiles: [{schedulerName: a}, {schedulerName: b, percentageOfNodesToScore: 0}]"
    )
    assert [(each.name, each.percentage) for each in config.profiles] == [("a", 30), ("b", 0)]
    assert config.profile("default-scheduler") is None


def test_score_weights_override_multi_point_ones_and_a_missing_weight_is_one():
    merged = profile(
        "plugins: {multiPoint:"
        " {enabled: [{name: TaintToleration}, {name: NodeAffinity, weight: 5}],"
        " disabled: [{name: NodePorts}]},"
        " score: {enabled: [{name: NodeAffinity, weight: 9}], disabled: [{name: ImageLocality}]}}"
    )
    expected = dict(DEFAULT_SCORES[1:]) | {"TaintToleration": 1, "NodeAffinity": 9}
    assert (dict(merged.scores), merged.disabled_filters) == (expected, ("NodePorts",))


@pytest.mark.parametrize(
    ("body", "unmodelled"),
    [
        ("profiles: [{plugins: {permit: {enabled: [{name: Gang}]}}}]", "the plugin Gang"),
        ("profiles: [{plugins: {score: {disabled: [{name: '*'}]}}}]", "no score plugin"),
        (
            "profiles: [{plugins: {preFilter: {disabled: [{name: NodePorts}]}}}]",
            "NodePorts without its preFilter or preScore",
        ),
        ("extenders: [{urlPrefix: 'https://u:secret@x', filterVerb: filter}]", "an extender"),
    ],
)
def test_what_is_not_modelled_is_noted_and_nothing_else_of_it_is_kept(body, unmodelled):
    config = read(body)
    assert config.profiles[0].unmodelled == (unmodelled,)
    assert b"secret" not in msgspec.json.encode(config)


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("profile: []", "did you mean profiles?"),
        ("percentageOfNodesToScore: 101", "percentageOfNodesToScore: expected int <= 100"),
        ("profiles: [{}, {}]", "default-scheduler is listed twice"),
        ("---\n" + HEADER, "holds 2 documents"),
        (
            args("NodeResourcesFit", "scoringStrategy: {type: MostAlocated}"),
            "profiles[0].pluginConfig[0].args.scoringStrategy.type: unknown value",
        ),
        (
            args("NodeResourcesFit", "scoringStrategy: {type: RequestedToCapacityRatio}"),
            "shape: needs at least one point",
        ),
        (
            args(
                "PodTopologySpread",
                "defaultConstraints: "
                "[{topologyKey: a, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]",
            ),
            "need defaultingType: List",
        ),
    ],
)
def test_a_mistake_is_named_with_its_place(body, says):
    with pytest.raises(InputError, match=r"^s\.yaml: ") as raised:
        read(body)
    assert says in str(raised.value)


@pytest.mark.parametrize("data", [b"", b"[]", b"kind: DeschedulerPolicy"])
def test_another_kind_of_file_is_refused(data):
    with pytest.raises(InputError, match="holds no documents of kind KubeSchedulerConfiguration"):
        read_scheduler_config(data, "s.yaml")


def test_a_configuration_survives_the_journal():
    config = scheduler_config_of(random_configuration(Dice(1)))
    assert msgspec.json.decode(msgspec.json.encode(config), type=SchedulerConfig) == config
