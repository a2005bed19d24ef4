"""The rights that each service needs, and asking the API server whether it has them."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from roost.domain.usage import UsageQueries
from roost.kube.client import KubeClient
from roost.kube.decode import RESOURCES, WATCHED
from roost.kube.kept_pauses import LEDGER
from roost.kube.lease import LEASE
from roost.kube.pause import PAUSE_SWITCH
from roost.kube.usage import is_needed
from roost.kube.webhooks import TLS_SECRET, WEBHOOK

_WEBHOOKS = "mutatingwebhookconfigurations.admissionregistration.k8s.io"
_LEASES = "leases.coordination.k8s.io"


class Right(NamedTuple):
    verb: str
    resource: str
    """As kubectl names it: `pods/eviction`, `deployments.apps`."""
    name: str = ""
    namespace: str = ""
    """Empty for the whole cluster."""

    def __str__(self) -> str:
        where = f" in {self.namespace}" if self.namespace else ""
        return f"{self.verb} {self.resource} {self.name}".rstrip() + where


def _rights(verbs: str, resources: str, name: str = "", namespace: str = "") -> set[Right]:
    return {Right(v, r, name, namespace) for v in verbs.split() for r in resources.split()}


_IDENTIFY = _rights("get", "namespaces", "kube-system")
MARKING_NODES = _rights("get list patch", "nodes")
EXPLAINING = _rights("list watch", RESOURCES["NodePool"].qualified_name)
"""No decision rests on these."""


def watcher_rights(
    queries: UsageQueries, *, from_cluster: bool, steer: bool, surge: bool = False
) -> set[Right]:
    watched = (each for each in WATCHED if from_cluster or each.kind != "KubeDescheduler")
    rights = _IDENTIFY | _rights("list watch", " ".join(each.qualified_name for each in watched))
    for usage in (RESOURCES["NodeUsage"], RESOURCES["PodUsage"]):
        if is_needed(usage, queries):
            rights |= _rights("list", usage.qualified_name)
    secret = queries.prometheus and queries.prometheus.token_secret
    if secret and is_needed(RESOURCES["QueryResult"], queries):
        rights |= _rights("get", "secrets", secret[1], secret[0])
    if steer or surge:
        rights |= _rights("patch", "pods")
    if surge:
        rights |= _rights("get", "pods")
    return rights


def executor_rights(
    home: str,
    *,
    apply: bool,
    steer: bool,
    registers: bool,
    surge: bool = False,
    drain: bool = False,
) -> set[Right]:
    """`registers` is for an executor that creates its own webhook, as with --steer-url."""
    rights = _IDENTIFY | _rights("watch", "pods")
    rights |= _rights("get watch", "configmaps", PAUSE_SWITCH, home)
    rights |= _rights("get", _LEASES, LEASE, home)
    if not apply:
        return rights
    rights |= _rights("get", "pods nodes namespaces replicationcontrollers jobs.batch")
    rights |= _rights("get", "deployments.apps replicasets.apps statefulsets.apps daemonsets.apps")
    rights |= _rights("list", "pods poddisruptionbudgets.policy")
    rights |= _rights("create", "pods/eviction events.events.k8s.io")
    rights |= _rights("create", f"configmaps {_LEASES}", namespace=home)
    rights |= _rights("get patch", "configmaps", LEDGER, home)
    rights |= _rights("patch", _LEASES, LEASE, home)
    if surge:
        rights |= _rights("patch", "pods") | _rights("list", "services")
        rights |= _rights("get", "persistentvolumeclaims")
    if drain:
        rights |= MARKING_NODES
    if steer:
        rights |= _rights("patch", "pods pods/status")
        rights |= _rights("get patch", _WEBHOOKS, WEBHOOK)
        rights |= _rights("create", "pods secrets", namespace=home)
        rights |= _rights("get patch", "secrets", TLS_SECRET, home)
    if registers:
        rights |= _rights("create", _WEBHOOKS) | _rights("delete", _WEBHOOKS, WEBHOOK)
    return rights


async def missing_rights(client: KubeClient, rights: Iterable[Right]) -> list[Right]:
    asked = sorted(rights, key=lambda right: (right.resource, right))
    answers = await asyncio.gather(*(_allowed(client, right) for right in asked))
    return [right for right, allowed in zip(asked, answers, strict=True) if not allowed]


async def _allowed(client: KubeClient, right: Right) -> bool:
    path, _, group = right.resource.partition(".")
    resource, _, subresource = path.partition("/")
    attributes = right._asdict() | {"group": group, "resource": resource}
    response = await client.request(
        "POST",
        "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
        body={"spec": {"resourceAttributes": attributes | {"subresource": subresource}}},
    )
    return bool(response.require("review rights").json()["status"]["allowed"])
