"""Fresh reads of single objects and small lists, as facts."""

import re
from contextlib import aclosing
from typing import TypeVar

from roost.domain.pods import Pod
from roost.domain.selectors import Requirement, Selector
from roost.kube.client import KubeClient, Response
from roost.kube.decode import RESOURCES, decode_fact
from roost.kube.errors import decoding
from roost.kube.listing import Part, list_pages

T = TypeVar("T")

_TIMEOUT_S = 10


async def get_fact(client: KubeClient, kind: type[T], namespace: str | None, name: str) -> T | None:
    found = await get_object(client, kind, namespace, name)
    return found[0] if found else None


async def get_object(
    client: KubeClient, kind: type[T], namespace: str | None, name: str
) -> tuple[T, Response] | None:
    """With the answer itself, for what a write needs and a fact lacks."""
    resource = RESOURCES[kind.__name__]
    response = await client.request("GET", resource.path_to(namespace, name), timeout_s=_TIMEOUT_S)
    if response.status == 404:
        return None
    with decoding():
        fact = decode_fact(resource, response.require(f"get {resource.plural}").body)
    assert isinstance(fact, kind)
    return fact, response


async def list_facts(
    client: KubeClient, kind: type[T], namespace: str | None, selector: Selector = ()
) -> tuple[T, ...]:
    query = {"labelSelector": ",".join(map(_query_term, selector))}
    return await _list(client, kind, Part(namespace, query, _TIMEOUT_S, tries=1))


async def pods_on(client: KubeClient, node: str) -> tuple[Pod, ...]:
    """From the API server's cache, which has an index by node.

    Before Kubernetes 1.31, or on an older etcd, any other read scans every pod of the cluster.
    """
    escaped = re.sub(r"[\\,=]", r"\\\g<0>", node)
    query = {"fieldSelector": f"spec.nodeName={escaped}"}
    return await _list(client, Pod, Part(None, query, _TIMEOUT_S, tries=1, cached=True))


async def _list(client: KubeClient, kind: type[T], part: Part) -> tuple[T, ...]:
    async with aclosing(list_pages(client, RESOURCES[kind.__name__], part=part)) as pages:
        facts = [fact async for page in pages for _, fact in page.objects]
    return tuple(fact for fact in facts if isinstance(fact, kind))


def _query_term(requirement: Requirement) -> str:
    if requirement.operator in ("In", "NotIn"):
        return f"{requirement.key} {requirement.operator.lower()} ({','.join(requirement.values)})"
    if sign := {"Gt": ">", "Lt": "<"}.get(requirement.operator):
        return f"{requirement.key}{sign}{requirement.values[0]}"
    return requirement.key if requirement.operator == "Exists" else f"!{requirement.key}"
