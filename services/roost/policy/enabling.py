"""`--enable`: adds strategies to a policy."""

from collections.abc import Iterable

from msgspec.structs import replace

from roost.domain.errors import InputError
from roost.policy import model
from roost.policy.model import Policy, Rule, Scope
from roost.policy.plugin_args import PLUGINS
from roost.policy.schema import unknown


def with_enabled(policy: Policy, names: Iterable[str]) -> Policy:
    """Add to the first profile each strategy that the policy does not have yet."""
    for name in " ".join(names).replace(",", " ").split():
        if any(rule.name == name for profile in policy.profiles for rule in profile.rules):
            continue
        rule = _default_rule(name)
        if not policy.profiles:
            raise InputError(f"--enable {name}: the policy has no profile to add it to; add one")
        first, *others = policy.profiles
        rules = (*first.rules, replace(rule, scope=_shared_namespaces(first.rules)))
        policy = replace(policy, profiles=(replace(first, rules=rules), *others))
    return policy


def _default_rule(name: str) -> Rule:
    if name not in PLUGINS:
        raise InputError(f"--enable: {unknown('strategy', name, PLUGINS)}")
    match name:
        case "RemovePodsViolatingNodeAffinity":
            return model.RemovePodsViolatingNodeAffinity(required=True, preferred=True)
        case "RemovePodsViolatingTopologySpreadConstraint":
            return model.RemovePodsViolatingTopologySpreadConstraint(hard=True, soft=True)
    try:
        return PLUGINS[name]().rule()
    except InputError as error:
        raise InputError(f"--enable {name}: it {error}; configure it in a --policy file") from None


def _shared_namespaces(rules: tuple[Rule, ...]) -> Scope:
    """A flag must not reach into namespaces that the policy keeps out of."""
    scopes = [rule.scope for rule in rules]
    included = {name for scope in scopes for name in scope.include}
    return Scope(
        include=tuple(sorted(included)) if all(scope.include for scope in scopes) else (),
        exclude=tuple(sorted({name for scope in scopes for name in scope.exclude})),
        exclude_prefixes=tuple(sorted({p for scope in scopes for p in scope.exclude_prefixes})),
    )
