"""Which pods a name stands for, and which pods and workloads have part of a name."""

from collections.abc import Iterator

from roost.domain.errors import InputError
from roost.domain.pods import Pod
from roost.domain.scope import EVERYTHING, Scope
from roost.domain.search import folded
from roost.domain.value import Value
from roost.safety.owners import owners_of, workload_key
from roost.scheduling.cluster import Cluster

POD = "Pod"
_SUGGESTED = 5
_KIND_ALIASES = {
    "po": "pod",
    "deploy": "deployment",
    "rs": "replicaset",
    "sts": "statefulset",
    "ds": "daemonset",
    "rc": "replicationcontroller",
}


class NoSuchPodError(InputError):
    """It may have been there once."""


class Match(Value, frozen=True, order=True):
    namespace: str
    name: str
    kind: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.kind}/{self.name}"


def find_pods(cluster: Cluster, target: str) -> list[Pod]:
    """`target` is `namespace/pod`, `namespace/workload` or `namespace/kind/name`."""
    parts = target.strip().split("/")
    if len(parts) == 1:
        parts.insert(0, "default")
    if len(parts) > 3 or not all(parts):
        raise InputError(f"{target!r} names no pod; write NAMESPACE/POD or NAMESPACE/WORKLOAD")
    namespace, *kinds, name = parts
    pods, kind = cluster.in_namespace(Pod, namespace), _kind(kinds[0]) if kinds else None
    if kind in (None, "pod") and (named := [pod for pod in pods if pod.name == name]):
        return named
    by_kind: dict[str, list[Pod]] = {}
    for pod in pods:
        for owner_kind, owner_name in set(_owner_names(cluster, pod)):
            if owner_name == name and kind in (None, _kind(owner_kind)):
                by_kind.setdefault(owner_kind, []).append(pod)
    if not by_kind:
        near = matching(cluster, name, Scope((namespace,)))[:_SUGGESTED]
        hint = f"did you mean {' or '.join(map(str, near))}?" if near else "check both names"
        raise NoSuchPodError(f"namespace {namespace} has no pod or workload {name}; {hint}")
    if len({tuple(pod.uid for pod in found) for found in by_kind.values()}) > 1:
        choices = " or ".join(f"{namespace}/{kind}/{name}" for kind in sorted(by_kind))
        raise InputError(f"{target} names several workloads; write {choices}")
    return by_kind[min(by_kind)]


def matching(cluster: Cluster, text: str, scope: Scope = EVERYTHING) -> list[Match]:
    """`name`, `namespace/name`, `kind/name` or `namespace/kind/name`, with parts of the names.

    Whole names hide parts of names, and a workload that matches hides its own pods.
    """
    *before, name = folded(text.strip()).split("/")
    whole, partly = set[Match](), set[Match]()
    owners: dict[object, list[Match]] = {}
    for pod in cluster.pods.values():
        if not scope.sees(pod.namespace):
            continue
        if pod.controller not in owners:
            named = dict.fromkeys(reversed(list(_owner_names(cluster, pod))))
            found = (Match(pod.namespace, owner, kind) for kind, owner in named)
            owners[pod.controller] = [each for each in found if _fits(each, before, name)]
        own = Match(pod.namespace, pod.name, POD) if name in folded(pod.name) else None
        fitting = owners[pod.controller] + ([own] if own and _fits(own, before, name) else [])
        partly.update(fitting[:1])
        whole.update([each for each in fitting if folded(each.name) == name][:1])
    in_namespace = {each for each in whole if [each.namespace] == before[:1]}
    return sorted(in_namespace or whole or partly)


def _fits(match: Match, before: list[str], name: str) -> bool:
    if name not in folded(match.name) or len(before) > 2:
        return False
    if not before:
        return True
    in_namespace, of_kind = before[0] in match.namespace, _kind(before[-1]) == _kind(match.kind)
    return in_namespace and of_kind if len(before) == 2 else in_namespace or of_kind


def _kind(text: str) -> str:
    kind = text.lower().partition(".")[0]
    return _KIND_ALIASES.get(kind, kind.removesuffix("s"))


def _owner_names(cluster: Cluster, pod: Pod) -> Iterator[tuple[str, str]]:
    """The top one last."""
    owners = owners_of(cluster, pod)
    references = [pod.controller, *(owner.controller for owner in owners)]
    yield from ((reference.kind, reference.name) for reference in references if reference)
    if pod.controller:
        _, kind, name = workload_key(pod, owners).split("/", 2)
        yield kind, name
