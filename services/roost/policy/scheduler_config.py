"""Reads a KubeSchedulerConfiguration, merging in the default plugins as the scheduler does."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import asdict

from roost.domain.errors import InputError
from roost.domain.pods import DEFAULT_SCHEDULER
from roost.policy.documents import read_documents
from roost.policy.scheduler_args import Percent, with_args
from roost.policy.schema import Name, Section, at, read_section, refuse_repeats
from roost.scheduling.config import DEFAULT_SCORES, Profile, SchedulerConfig
from roost.scheduling.plugins.registry import PLUGINS

_KIND = "KubeSchedulerConfiguration"
_PREEMPTION = "DefaultPreemption"
_NO_SAY_IN_PLACEMENT = {
    "AzureDiskLimits",
    "CinderLimits",
    "DefaultBinder",
    _PREEMPTION,
    "DeferredPodScheduling",
    "DynamicResources",
    "EBSLimits",
    "GCEPDLimits",
    "GangScheduling",
    "NodeDeclaredFeatures",
    "NodeName",
    "PodGroupPodsCount",
    "PrioritySort",
    "SchedulingGates",
    "TopologyPlacementGenerator",
}
"""Built-in plugins that do not choose the node of any pod that the model predicts."""
_NEED_PRE_FILTER = {
    "InterPodAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "PodTopologySpread",
    "VolumeBinding",
    "VolumeRestrictions",
}
_NEED_PRE_SCORE = {
    "InterPodAffinity",
    "NodeResourcesBalancedAllocation",
    "PodTopologySpread",
    "TaintToleration",
}
_FOR_POD_GROUPS = ("placement_generate", "placement_score", "pod_group_post_filter")
"""The scheduler calls these only for a PodGroup, whose pods roost holds."""
_PLACING_VERBS = ("filter", "prioritize")


class _Plugin(Section, frozen=True):
    name: Name
    weight: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0


class _PluginSet(Section, frozen=True):
    enabled: tuple[_Plugin, ...] = ()
    disabled: tuple[_Plugin, ...] = ()

    def applied_to(self, inherited: dict[str, int]) -> dict[str, int]:
        """Weights by name. A plugin enabled without a weight gets 1, not its default."""
        disabled = {plugin.name for plugin in self.disabled}
        kept = {name: w for name, w in inherited.items() if disabled.isdisjoint(("*", name))}
        return kept | {plugin.name: plugin.weight or 1 for plugin in self.enabled}


class _Plugins(Section, frozen=True):
    multi_point: _PluginSet = _PluginSet()
    pre_enqueue: _PluginSet = _PluginSet()
    queue_sort: _PluginSet = _PluginSet()
    pre_filter: _PluginSet = _PluginSet()
    filter: _PluginSet = _PluginSet()
    post_filter: _PluginSet = _PluginSet()
    pre_score: _PluginSet = _PluginSet()
    score: _PluginSet = _PluginSet()
    reserve: _PluginSet = _PluginSet()
    permit: _PluginSet = _PluginSet()
    pre_bind: _PluginSet = _PluginSet()
    bind: _PluginSet = _PluginSet()
    post_bind: _PluginSet = _PluginSet()
    placement_generate: _PluginSet = _PluginSet()
    placement_score: _PluginSet = _PluginSet()
    pod_group_post_filter: _PluginSet = _PluginSet()


class _PluginConfig(Section, frozen=True):
    name: Name
    args: dict[str, Any] = {}


class _Profile(Section, frozen=True):
    scheduler_name: Name = DEFAULT_SCHEDULER
    percentage_of_nodes_to_score: Percent | None = None
    plugins: _Plugins = _Plugins()
    plugin_config: tuple[_PluginConfig, ...] = ()


class _Configuration(Section, frozen=True):
    api_version: Literal["kubescheduler.config.k8s.io/v1"]
    kind: str
    percentage_of_nodes_to_score: Percent = 0
    profiles: tuple[_Profile, ...] = ()
    extenders: tuple[dict[str, Any], ...] = ()
    # These have no bearing on where a pod lands.
    client_connection: Any = None
    delay_cache_until_active: Any = None
    enable_contention_profiling: Any = None
    enable_profiling: Any = None
    leader_election: Any = None
    parallelism: Any = None
    pod_initial_backoff_seconds: Any = None
    pod_max_backoff_seconds: Any = None


def read_scheduler_config(data: bytes, origin: str) -> SchedulerConfig:
    """`origin` names the file in an error."""
    try:
        documents = read_documents(data)
        found = [each for each in documents if isinstance(each, dict) and each.get("kind") == _KIND]
        if len(found) != 1:
            raise InputError(
                f"holds {len(found) or 'no'} documents of kind {_KIND}; "
                "give the file that kube-scheduler takes as --config"
            )
        return scheduler_config_of(found[0])
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def scheduler_config_of(document: object) -> SchedulerConfig:
    configuration = read_section(document, _Configuration)
    sections = configuration.profiles or (_Profile(),)
    refuse_repeats("profiles", tuple(section.scheduler_name for section in sections))
    profiles = []
    for index, section in enumerate(sections):
        with at(f"profiles[{index}]"):
            profiles.append(_profile(section, configuration))
    return SchedulerConfig(tuple(profiles))


def _profile(section: _Profile, configuration: _Configuration) -> Profile:
    plugins, percentage = section.plugins, section.percentage_of_nodes_to_score
    everywhere = plugins.multi_point.applied_to(dict.fromkeys(PLUGINS, 1) | dict(DEFAULT_SCORES))
    filters, weights = plugins.filter.applied_to(everywhere), plugins.score.applied_to(everywhere)
    scores = {name: weights[name] for name in weights if name in PLUGINS and PLUGINS[name].score}
    unprepared = (filters.keys() & _NEED_PRE_FILTER) - set(
        plugins.pre_filter.applied_to(everywhere)
    )
    unprepared |= (scores.keys() & _NEED_PRE_SCORE) - set(plugins.pre_score.applied_to(everywhere))
    unmodelled = [f"the plugin {name}" for name in _foreign(plugins)]
    unmodelled += [f"{name} without its preFilter or preScore" for name in sorted(unprepared)]
    if not scores:
        unmodelled.append("no score plugin")
    if any(each.get(f"{verb}Verb") for each in configuration.extenders for verb in _PLACING_VERBS):
        unmodelled.append("an extender")
    preempting = plugins.multi_point.applied_to({_PREEMPTION: 1})
    profile = Profile(
        name=section.scheduler_name,
        percentage=configuration.percentage_of_nodes_to_score if percentage is None else percentage,
        disabled_filters=tuple(n for n, p in PLUGINS.items() if p.filter and n not in filters),
        scores=tuple(sorted(scores.items())),
        unmodelled=tuple(unmodelled),
        preempts=_PREEMPTION in plugins.post_filter.applied_to(preempting),
    )
    refuse_repeats("pluginConfig", tuple(each.name for each in section.plugin_config))
    for index, each in enumerate(section.plugin_config):
        with at(f"pluginConfig[{index}].args"):
            profile = with_args(profile, each.name, each.args)
    return profile


def _foreign(plugins: _Plugins) -> list[str]:
    points = [each for name, each in asdict(plugins).items() if name not in _FOR_POD_GROUPS]
    enabled = {each.name for point in points for each in point.enabled}
    return sorted(enabled - PLUGINS.keys() - _NO_SAY_IN_PLACEMENT)
