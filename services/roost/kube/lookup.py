"""Fresh reads of single objects and small lists, as facts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from roost.domain.errors import InputError, UnavailableError
from roost.domain.pods import Pod
from roost.domain.selectors import Requirement, Selector
from roost.kube.client import KubeClient
from roost.kube.decode import RESOURCES, decode_fact, decode_facts
from roost.kube.stored import segment

T = TypeVar("T")

_TIMEOUT_S = 10


async def get_fact(client: KubeClient, kind: type[T], namespace: str | None, name: str) -> T | None:
    resource = RESOURCES[kind.__name__]
    path = f"{_collection(kind, namespace)}/{segment(name)}"
    response = await client.request("GET", path, timeout_s=_TIMEOUT_S)
    if response.status == 404:
        return None
    with decoding():
        fact = decode_fact(resource, response.require(f"get {resource.plural}").body)
    assert isinstance(fact, kind)
    return fact


async def list_facts(
    client: KubeClient, kind: type[T], namespace: str | None, selector: Selector = ()
) -> tuple[T, ...]:
    path = _collection(kind, namespace)
    return await _list(client, kind, path, {"labelSelector": ",".join(map(_query_term, selector))})


async def pods_on(client: KubeClient, node: str) -> tuple[Pod, ...]:
    """From the API server's cache, which has an index by node.

    Before Kubernetes 1.31, or on an older etcd, any other read scans every pod of the cluster.
    """
    escaped = re.sub(r"[\\,=]", r"\\\g<0>", node)
    query = {"fieldSelector": f"spec.nodeName={escaped}", "resourceVersion": "0"}
    return await _list(client, Pod, RESOURCES["Pod"].path, query)


def _collection(kind: type, namespace: str | None) -> str:
    resource = RESOURCES[kind.__name__]
    return resource.path if namespace is None else resource.path_in(segment(namespace))


async def _list(
    client: KubeClient, kind: type[T], path: str, query: dict[str, str]
) -> tuple[T, ...]:
    resource = RESOURCES[kind.__name__]
    response = await client.request("GET", path, query=query, timeout_s=_TIMEOUT_S)
    with decoding():
        facts = decode_facts(resource, response.require(f"list {resource.plural}").body)
    return tuple(fact for fact in facts if isinstance(fact, kind))


def _query_term(requirement: Requirement) -> str:
    if requirement.operator in ("In", "NotIn"):
        return f"{requirement.key} {requirement.operator.lower()} ({','.join(requirement.values)})"
    if sign := {"Gt": ">", "Lt": "<"}.get(requirement.operator):
        return f"{requirement.key}{sign}{requirement.values[0]}"
    return requirement.key if requirement.operator == "Exists" else f"!{requirement.key}"


@contextmanager
def decoding() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise UnavailableError(f"cannot read {error}") from None
