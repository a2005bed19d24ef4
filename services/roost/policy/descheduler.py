"""descheduler's DeschedulerPolicy, v1alpha2."""

import re
from typing import Any

import msgspec

from roost.domain.errors import InputError
from roost.domain.usage import PrometheusSource
from roost.policy.evictor_args import DefaultEvictorArgs
from roost.policy.label_selectors import parse_selector
from roost.policy.model import Evictor, LowNodeUtilization, Policy, Profile, Rule
from roost.policy.plugin_args import BALANCE, DESCHEDULE, PLUGINS, MetricsSource
from roost.policy.schema import (
    Count,
    FieldError,
    Name,
    Section,
    at,
    read_section,
    refuse_both,
    refuse_repeats,
    unknown,
)

API_VERSION = "descheduler/v1alpha2"
OLD_API_VERSION = "descheduler/v1alpha1"
_EVICTOR = "DefaultEvictor"
_KNOWN_PLUGINS = (_EVICTOR, *PLUGINS)
_FORK_PLUGIN = "KubevirtMigrationAware"
_URL = re.compile(r"https?://[^\s/@?#]+(/[^\s@?#]*)?")


class NamedPlugin(Section, frozen=True):
    """How the README of descheduler's PodLifeTime lists a plugin."""

    name: str


class PluginSet(Section, frozen=True):
    enabled: tuple[str | NamedPlugin, ...] = ()
    disabled: tuple[str | NamedPlugin, ...] = ()


class Plugins(Section, frozen=True):
    deschedule: PluginSet = PluginSet()
    balance: PluginSet = PluginSet()
    filter: PluginSet = PluginSet()
    preevictionfilter: PluginSet = PluginSet()
    pre_eviction_filter: PluginSet = PluginSet()
    """The spelling in descheduler's README."""
    presort: PluginSet = PluginSet()
    sort: PluginSet = PluginSet()


class PluginConfig(Section, frozen=True):
    name: str
    args: Any = None


class ProfileSection(Section, frozen=True):
    name: str = ""
    plugin_config: tuple[PluginConfig, ...] = ()
    plugins: Plugins = Plugins()


class SecretReference(Section, frozen=True):
    namespace: Name
    name: Name


class AuthToken(Section, frozen=True):
    secret_reference: SecretReference


class Prometheus(Section, frozen=True):
    url: str
    auth_token: AuthToken | None = None


class Provider(Section, frozen=True):
    source: MetricsSource
    prometheus: Prometheus | None = None


class Collector(Section, frozen=True):
    enabled: bool = False


class Document(Section, frozen=True):
    api_version: str
    kind: str
    metadata: Any = None
    profiles: tuple[ProfileSection, ...] = ()
    node_selector: str = ""
    max_no_of_pods_to_evict_total: Count | None = None
    max_no_of_pods_to_evict_per_node: Count | None = None
    max_no_of_pods_to_evict_per_namespace: Count | None = None
    grace_period_seconds: Count | None = None
    eviction_failure_event_notification: bool = False
    metrics_providers: tuple[Provider, ...] = ()
    metrics_collector: Collector = Collector()
    prometheus: Prometheus | None = None
    """Where the table in descheduler's README puts it."""
    tracing: Any = None
    """Suggested by the values of descheduler's chart."""


def read_descheduler_policy(manifest: dict[str, Any], notes: list[str]) -> Policy:
    """`notes` gains a sentence for each setting that has no effect."""
    # A null is how the values of an older chart remove its default strategies.
    manifest = dict(manifest)
    strategies = manifest.pop("strategies", None)
    is_old = manifest.get("apiVersion") == OLD_API_VERSION
    if strategies and manifest.get("profiles") and not is_old:
        raise FieldError(
            "strategies", "belongs to v1alpha1, and descheduler ignores it here; remove it"
        )
    if is_old or (strategies is not None and not manifest.get("profiles")):
        raise InputError(
            f"this is a v1alpha1 policy; to upgrade it, set apiVersion: {API_VERSION}, move each "
            "of `strategies` to profiles[].pluginConfig with its `params` as `args`, and list it "
            "under plugins.deschedule or plugins.balance (see docs/policy.md)"
        )
    _refuse_evictor_args(manifest)
    document = read_section(manifest, Document)
    if document.api_version != API_VERSION:
        raise FieldError("apiVersion", unknown("version", document.api_version, [API_VERSION]))
    if document.tracing:
        notes.append("`tracing` has no effect; use --otlp-endpoint.")
    with at("nodeSelector"):
        node_selector = parse_selector(document.node_selector)
    profiles = []
    for index, section in enumerate(document.profiles):
        with at(f"profiles[{index}]"):
            profiles.append(_profile(section, section.name or f"profile-{index + 1}", notes))
            _check_providers(document, profiles[-1])
    return Policy(
        profiles=tuple(profiles),
        node_selector=node_selector,
        max_total=document.max_no_of_pods_to_evict_total,
        max_per_node=document.max_no_of_pods_to_evict_per_node,
        max_per_namespace=document.max_no_of_pods_to_evict_per_namespace,
        grace_s=document.grace_period_seconds,
        report_failures=document.eviction_failure_event_notification,
        prometheus=_prometheus(document),
    )


def _refuse_evictor_args(manifest: dict[str, Any]) -> None:
    """v1alpha1 had them at the top, where many an upgraded policy still does."""
    names = {field.encode_name for field in msgspec.structs.fields(DefaultEvictorArgs)}
    profiles = manifest.get("profiles")
    holders = {"": manifest.keys() - {"nodeSelector"}}
    for index, profile in enumerate(profiles if isinstance(profiles, list) else ()):
        holders[f"profiles[{index}]"] = set(profile) if isinstance(profile, dict) else set()
    for path, keys in holders.items():
        for key in sorted(keys & names - {"apiVersion", "kind"}):
            raise FieldError(
                path,
                f"descheduler ignores {key} here; move it to the args of {_EVICTOR}, or remove it",
            )


def _profile(section: ProfileSection, name: str, notes: list[str]) -> Profile:
    configured: dict[str, Rule | Evictor] = {}
    for index, config in enumerate(section.plugin_config):
        with at(f"pluginConfig[{index}]"):
            made = _configured(config)
        if configured.setdefault(config.name, made) is not made:
            notes.append(f"Profile {name} configures {config.name} twice; the first counts.")
    with at("plugins"):
        enabled = _enabled(section.plugins)
    for plugin in enabled:
        if plugin not in configured:
            raise InputError(f"{plugin} is enabled but not configured; add it to pluginConfig")
    notes.extend(
        f"Profile {name} configures {plugin} but does not enable it."
        for plugin in configured
        if plugin not in (_EVICTOR, *enabled)
    )
    rules = (configured[plugin] for plugin in enabled)
    evictor = configured.get(_EVICTOR)
    return Profile(
        name,
        tuple(rule for rule in rules if not isinstance(rule, Evictor)),
        evictor if isinstance(evictor, Evictor) else Evictor(),
    )


def _check_name(plugin: str) -> None:
    if plugin == _FORK_PLUGIN:
        raise InputError(f"{plugin} exists only in OpenShift's fork of descheduler; remove it")
    if plugin not in _KNOWN_PLUGINS:
        raise InputError(unknown("plugin", plugin, _KNOWN_PLUGINS))


def _configured(config: PluginConfig) -> Rule | Evictor:
    with at("name"):
        _check_name(config.name)
    with at("args"):
        if config.name == _EVICTOR:
            return read_section(config.args, DefaultEvictorArgs).evictor()
        return read_section(config.args, PLUGINS[config.name]).rule()


def _enabled(plugins: Plugins) -> list[str]:
    """The strategies that are on, in the order in which descheduler would run them."""
    enabled: dict[str, None] = {}
    disabled: set[str] = set()
    for field in msgspec.structs.fields(Plugins):
        point, names = field.encode_name, getattr(plugins, field.name)
        for index, plugin in enumerate(_names(names.enabled)):
            with at(f"{point}.enabled[{index}]"):
                _check_point(plugin, point)
            enabled[plugin] = None
        for index, plugin in enumerate(_names(names.disabled)):
            with at(f"{point}.disabled[{index}]"):
                _check_name(plugin)
                if plugin == _EVICTOR:
                    raise InputError(f"{_EVICTOR} cannot be turned off; set its podProtections")
            disabled.add(plugin)
    return [plugin for plugin in enabled if plugin not in disabled and plugin != _EVICTOR]


def _names(listed: tuple[str | NamedPlugin, ...]) -> list[str]:
    return [each if isinstance(each, str) else each.name for each in listed]


def _check_point(plugin: str, point: str) -> None:
    _check_name(plugin)
    if plugin == _EVICTOR:
        if point in (DESCHEDULE, BALANCE):
            raise InputError(f"{_EVICTOR} is always on; remove it from here")
    elif point not in PLUGINS[plugin].points:
        raise InputError(f"{plugin} belongs under plugins.{PLUGINS[plugin].points[0]}; move it")


def _check_providers(document: Document, profile: Profile) -> None:
    sources = [provider.source for provider in document.metrics_providers]
    for rule in profile.rules:
        if not isinstance(rule, LowNodeUtilization):
            continue
        if rule.metrics and not (
            document.metrics_collector.enabled or "KubernetesMetrics" in sources
        ):
            raise InputError(f"{rule.name} needs `source: KubernetesMetrics` in metricsProviders")
        if rule.query and not (document.prometheus or "Prometheus" in sources):
            raise InputError(f"{rule.name} needs `source: Prometheus` in metricsProviders")


def _prometheus(document: Document) -> PrometheusSource | None:
    sources = tuple(provider.source for provider in document.metrics_providers)
    refuse_repeats("metricsProviders", sources)
    refuse_both(
        metricsCollector=document.metrics_collector.enabled,
        KubernetesMetrics="KubernetesMetrics" in sources,
    )
    path, server = "prometheus", document.prometheus
    if "Prometheus" in sources:
        index = sources.index("Prometheus")
        nested = document.metrics_providers[index].prometheus
        refuse_both(prometheus=server, metricsProviders=nested)
        if server is None:
            path, server = f"metricsProviders[{index}].prometheus", nested
        if server is None:
            raise FieldError(path, "needs url")
    if server is None:
        return None
    # The policy is journalled and printed, so its URL may not carry a secret.
    if not _URL.fullmatch(server.url):
        raise FieldError(
            f"{path}.url",
            "write it like https://prometheus:9090, with no password or query; "
            "a token goes in authToken.secretReference",
        )
    secret = server.auth_token.secret_reference if server.auth_token else None
    return PrometheusSource(server.url, (secret.namespace, secret.name) if secret else None)
