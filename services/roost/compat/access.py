"""What this ServiceAccount may read, and what roost must do without."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import structlog

from roost.domain.controllers import CONTROLLERS
from roost.domain.errors import UnavailableError
from roost.domain.facts import REQUIRED_KINDS
from roost.kube.client import KubeClient
from roost.kube.decode import RESOURCES
from roost.kube.pause import PAUSE_SWITCH
from roost.kube.rights import Right, missing_rights

_ESSENTIAL = ("Node", "Pod", "Namespace")
_EVICT = Right("create", "pods/eviction")
_ATTACH_LIMITS = "volume attach limits"
_VOLUMES = "where volumes can go, so no pod with a claim is moved"
_CHECKS = {
    **dict.fromkeys(CONTROLLERS, "owners' rollouts, sizes and annotations"),
    "Service": "default spreading by Service",
    "ResourceQuota": "quota for a replacement",
    "PersistentVolumeClaim": _VOLUMES,
    "PersistentVolume": _VOLUMES,
    "StorageClass": _ATTACH_LIMITS,
    "CSINode": _ATTACH_LIMITS,
    "VolumeAttachment": _ATTACH_LIMITS,
    "PodDisruptionBudget": "budgets in advance (the API server still enforces them)",
    "PriorityClass": "priority classes by name",
}

log = structlog.get_logger()


class Access(NamedTuple):
    unread: frozenset[str]
    """Kinds that are treated as never listed."""
    pause_switch: bool


async def review_access(client: KubeClient, *, apply: bool) -> Access:
    """Asks the API server, so that nothing forbidden is ever tried, and logs what is lacking."""
    needs = {kind: _reading(kind) for kind in REQUIRED_KINDS}
    essential = {right for kind in _ESSENTIAL for right in needs[kind]}
    essential |= {_EVICT} if apply else set()
    pause = Right("get", "configmaps", PAUSE_SWITCH, client.namespace)
    missing = await missing_rights(client, essential.union([pause], *needs.values()))
    if lacking := [str(right) for right in missing if right in essential]:
        raise UnavailableError(
            f"this account may not {', '.join(lacking)}; bind descheduler's ClusterRole to it"
        )
    unread = {kind for kind, rights in needs.items() if not rights.isdisjoint(missing)}
    # Half of a chain of owners would look like a whole one.
    if not unread.isdisjoint(CONTROLLERS):
        unread |= CONTROLLERS.keys()
    if missing:
        unchecked = [check for kind, check in _CHECKS.items() if kind in unread]
        unchecked += ["roost's pause switch"] if pause in missing else []
        log.warning(
            "some checks cannot be made; add these rules to the ClusterRole and restart",
            unchecked="; ".join(dict.fromkeys(unchecked)),
            rules=msgspec.json.encode(_rules(missing)).decode(),
        )
    return Access(frozenset(unread), pause not in missing)


def _reading(kind: str) -> set[Right]:
    read_singly = kind in _ESSENTIAL or kind in CONTROLLERS
    verbs = ("get", "list", "watch") if read_singly else ("list", "watch")
    return {Right(verb, RESOURCES[kind].qualified_name) for verb in verbs}


def _rules(rights: Iterable[Right]) -> list[dict[str, list[str]]]:
    verbs: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for right in rights:
        verbs[right.resource, right.name].append(right.verb)
    alike: defaultdict[tuple[str, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for (qualified, name), needed in verbs.items():
        resource, _, group = qualified.partition(".")
        alike[group, name, tuple(needed)].append(resource)
    return [
        {"apiGroups": [group], "resources": resources, "verbs": list(needed)}
        | ({"resourceNames": [name]} if name else {})
        for (group, name, needed), resources in sorted(alike.items())
    ]
