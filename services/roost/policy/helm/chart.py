"""What descheduler's chart makes of its values."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from msgspec.structs import replace

from roost.domain.errors import InputError
from roost.policy.descheduler import API_VERSION, OLD_API_VERSION, read_descheduler_policy
from roost.policy.helm.values import Values
from roost.policy.model import Policy
from roost.policy.placeholders import placeholder_in
from roost.policy.plugin_args import PLUGINS
from roost.policy.schema import FieldError, at

POLICY = "deschedulerPolicy"
_VERSION = "deschedulerPolicyAPIVersion"
_OPTIONS = "cmdOptions"
READ_KEYS = (POLICY, _VERSION, _OPTIONS)
_TELLING_KEYS = (POLICY, _VERSION, "deschedulingInterval", "cronJobApiVersion")
_FIRST_WITH_A_VERSION, _FIRST_WITH_PROFILES = (0, 27), (0, 30)
_FALSE_TO_GO = ("0", "f", "false")

_DEFAULT_STRATEGIES: dict[str, Values] = {
    "RemovePodsHavingTooManyRestarts": {
        "podRestartThreshold": 100,
        "includingInitContainers": True,
    },
    "RemovePodsViolatingNodeTaints": {},
    "RemovePodsViolatingNodeAffinity": {
        "nodeAffinityType": ["requiredDuringSchedulingIgnoredDuringExecution"]
    },
    "RemovePodsViolatingInterPodAntiAffinity": {},
    "RemoveDuplicates": {},
    "RemovePodsViolatingTopologySpreadConstraint": {},
    "LowNodeUtilization": {
        "thresholds": dict.fromkeys(("cpu", "memory", "pods"), 20),
        "targetThresholds": dict.fromkeys(("cpu", "memory", "pods"), 50),
    },
}
"""In the order in which they run. The same in every chart from 0.30.1 to 0.36."""
_DEFAULT_EVICTOR = {"evictLocalStoragePods": True, "ignorePvcPods": True}


def are_chart_values(values: Values) -> bool:
    return any(key in values for key in _TELLING_KEYS)


def has_profiles(values: Values) -> bool:
    policy = values.get(POLICY)
    return isinstance(policy, dict) and "profiles" in policy


def policy_of_values(values: Values, chart_version: str, notes: list[str]) -> Policy:
    """A version that is not pinned counts as a recent one."""
    _refuse_misplaced(values)
    if problem := placeholder_in({key: values.get(key) for key in (POLICY, _VERSION)}):
        raise InputError(problem)
    given = values.get(POLICY, {})
    pinned = re.fullmatch(r"[v=~^]?(\d{1,3})\.(\d{1,3})(\..*)?", chart_version)
    release = (int(pinned[1]), int(pinned[2])) if pinned else _FIRST_WITH_PROFILES
    is_old = release < _FIRST_WITH_PROFILES
    if given is None or given == {"strategies" if is_old else "profiles": None}:
        raise FieldError(POLICY, "the chart makes no policy of this; give the one that is mounted")
    if not isinstance(given, dict):
        raise FieldError(POLICY, "must be a mapping, not text or a list")
    version = values.get(_VERSION, OLD_API_VERSION if is_old else API_VERSION)
    if release < _FIRST_WITH_A_VERSION:
        version = OLD_API_VERSION
    manifest = {"apiVersion": version, "kind": "DeschedulerPolicy"} | _as_rendered(given)
    if not has_profiles(values) and not is_old and not given.get("strategies"):
        manifest["profiles"] = [_default_profile()]
        notes.append(f"{POLICY}.profiles is not set, so the chart's default profile applies.")
    with at(POLICY):
        policy = read_descheduler_policy(manifest, notes)
    notes.extend(_remarks(values, policy))
    with at(_OPTIONS):
        return _with_options(policy, values.get(_OPTIONS) or {}, notes)


def _refuse_misplaced(values: Values) -> None:
    """The chart would pass over these in silence, and its default profile evicts much."""
    if has_profiles(values):
        return
    if "profiles" in values or "strategies" in values:
        raise InputError(f"profiles and strategies count only under {POLICY}; indent them")
    others = [str(key) for key in values if key not in READ_KEYS]
    for key in get_close_matches(POLICY, others, n=1, cutoff=0.85):
        raise InputError(f"unknown key {key!r}; did you mean {POLICY}?")


def _as_rendered(value: Any) -> Any:
    """Helm has one type of number, so 3.0 comes out as 3."""
    if isinstance(value, dict):
        return {key: _as_rendered(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_as_rendered(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _default_profile() -> Values:
    configured = {"DefaultEvictor": _DEFAULT_EVICTOR} | _DEFAULT_STRATEGIES
    points: Values = {}
    for name in _DEFAULT_STRATEGIES:
        points.setdefault(PLUGINS[name].points[0], {"enabled": []})["enabled"].append(name)
    return {
        "name": "default",
        "pluginConfig": [{"name": name, "args": args} for name, args in configured.items()],
        "plugins": points,
    }


def _remarks(values: Values, policy: Policy) -> Iterator[str]:
    as_deployment = values.get("kind") == "Deployment"
    stopped = values.get("replicas") == 0 if as_deployment else values.get("suspend") is True
    if stopped or values.get("enabled") is False:
        yield "These values turn descheduler off. That does not turn roost off."
    if {policy.max_total, policy.max_per_node, policy.max_per_namespace} != {None}:
        pace = "deschedulingInterval" if as_deployment else "schedule"
        yield f"The limits hold for each --cycle; `{pace}` is not read."


def _with_options(policy: Policy, options: object, notes: list[str]) -> Policy:
    if not isinstance(options, dict):
        raise InputError("must be a mapping of flags; write `dry-run: true` and the like")
    if "policy-config-file" in options:
        raise InputError("policy-config-file names another policy; give that file")
    read = {key: options[key] for key in ("dry-run", "feature-gates") if key in options}
    if problem := placeholder_in(read):
        raise InputError(problem)
    # The chart turns a null into the bare flag.
    if "dry-run" in read and str(read["dry-run"]).lower() not in _FALSE_TO_GO:
        notes.append(f"{_OPTIONS} has dry-run, so roost evicts nothing either, even with --apply.")
        policy = replace(policy, dry_run=True)
    if re.search(r"\bEvictionsInBackground=(?i:true|t|1)\b", str(read.get("feature-gates"))):
        policy = replace(policy, background_evictions=True)
    return policy
