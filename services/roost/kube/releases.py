"""Releasing a pod from its ReplicaSet, and then taking it back or evicting it.

Each is one write, conditional on the pod's version, so that a pod is never both taken back and
evicted: its ReplicaSet might drop the replacement as well.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

import msgspec

from roost.domain.commands import Evict
from roost.domain.controllers import TEMPLATE_HASH_LABEL
from roost.domain.errors import UnavailableError
from roost.domain.markers import RELEASED
from roost.domain.pods import OwnerRef, Pod, Released, is_released_for
from roost.kube.client import MERGE_PATCH, KubeClient, Response
from roost.kube.decode import PODS
from roost.kube.decode.nesting import decode_any_depth
from roost.kube.eviction import request_eviction
from roost.kube.lookup import get_object
from roost.kube.stored import Json

_TRIES = 5
_TIMEOUT_S = 10


class _Metadata(msgspec.Struct, rename="camel"):
    resource_version: str
    owner_references: list[Json] = []


class _Stored(msgspec.Struct):
    metadata: _Metadata


class _Version(NamedTuple):
    pod: Pod
    metadata: _Metadata


_stored = msgspec.json.Decoder(_Stored)


async def _versions(
    client: KubeClient, namespace: str, name: str, uid: str, still: Callable[[Pod], bool]
) -> AsyncIterator[_Version]:
    """The pod afresh for each try, while it lives and is `still` fit."""
    for _ in range(_TRIES):
        if (found := await get_object(client, Pod, namespace, name)) is None:
            return
        now, response = found
        if now.uid != uid or now.terminating or not still(now):
            return
        yield _Version(now, decode_any_depth(_stored, response.body).metadata)
    raise UnavailableError(f"the pod {namespace}/{name} keeps changing")


async def release(
    client: KubeClient, pod: Pod, mark: Released, deployment: OwnerRef, by: float
) -> Response | None:
    """None if the pod is no longer as it was judged.

    Without an owner, Argo CD may prune the pod. An unknown controller would close its budget.
    """
    which = pod.namespace, pod.name, pod.uid
    async for found in _versions(client, *which, lambda p: p.shape == pod.shape and p.serving):
        owners = [*_owners_but(found, deployment.uid), _reference(deployment)]
        text = msgspec.json.encode(mark).decode()
        response = await _patch(client, found, None, text, owners, by)
        if response.status != 409:
            return response
    return None


async def take_back(client: KubeClient, pod: Pod) -> bool:
    """False if it is released no more.

    The ReplicaSet would adopt the pod by its label. Naming it here as well means that, should it
    be deleted at this moment, the garbage collector takes the pod with it.
    """
    mark, which = pod.released, (pod.namespace, pod.name, pod.uid)
    assert mark is not None
    async for found in _versions(client, *which, lambda now: now.released == mark):
        lent = (ref.uid for ref in found.pod.shape.other_owners if ref.kind == "Deployment")
        owners = _owners_but(found, *lent)
        if not any(owner.get("controller") for owner in owners):
            owners.append(_reference(mark.controller) | {"controller": True})
        by = asyncio.get_running_loop().time() + _TIMEOUT_S
        response = await _patch(client, found, mark.template_hash, None, owners, by)
        if response.status not in (404, 409):
            return response.require(f"patch the pod {pod.namespace}/{pod.name}").ok
    return False


async def evict_released(client: KubeClient, command: Evict, by: float) -> Response | None:
    """None if it is released no more."""
    which = command.namespace, command.pod, command.pod_uid
    async for found in _versions(client, *which, lambda now: is_released_for(now, command.move)):
        version = found.metadata.resource_version
        response = await request_eviction(client, command, by, version)
        if response.status != 409:
            return response
    return None


def _owners_but(found: _Version, *uids: str) -> list[Json]:
    return [each for each in found.metadata.owner_references if each["uid"] not in uids]


def _reference(owner: OwnerRef) -> Json:
    return {"apiVersion": "apps/v1", "kind": owner.kind, "name": owner.name, "uid": owner.uid}


async def _patch(
    client: KubeClient,
    found: _Version,
    label: str | None,
    mark: str | None,
    owners: list[Json],
    by: float,
) -> Response:
    metadata = {
        "resourceVersion": found.metadata.resource_version,
        "labels": {TEMPLATE_HASH_LABEL: label},
        "annotations": {RELEASED: mark},
        "ownerReferences": owners,
    }
    return await client.request(
        "PATCH",
        PODS.path_to(found.pod.namespace, found.pod.name),
        body={"metadata": metadata},
        content_type=MERGE_PATCH,
        by=by,
    )
