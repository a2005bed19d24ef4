"""Paged lists."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from typing import NamedTuple

import msgspec

from roost.domain.errors import RoostError, UnavailableError
from roost.kube.client import KubeClient
from roost.kube.decode import WATCHED, Resource
from roost.kube.decode.reading import BadObjectError, Decoded, decode_page, scrubbed
from roost.kube.errors import ApiError

PAGE_SIZE = 1000
_PAGE_TIMEOUT_S = 90
_THROTTLED_TRIES = 8

Receiver = Callable[[Resource, list[Decoded]], None]


class Page(NamedTuple):
    objects: list[Decoded]
    bad: list[BadObjectError]
    resource_version: str


class _ListMeta(msgspec.Struct, rename={"token": "continue", "version": "resourceVersion"}):
    token: str = ""
    version: str = ""


class _List(msgspec.Struct):
    metadata: _ListMeta


async def list_pages(
    client: KubeClient, resource: Resource, page_size: int = PAGE_SIZE
) -> AsyncGenerator[Page, None]:
    """One consistent list. The server works on the next page while the caller has this one."""

    def fetch(token: str) -> asyncio.Task[tuple[bytes, _ListMeta]]:
        return asyncio.create_task(_fetch(client, resource, page_size, token))

    if resource.optional and not resource.sampled_as:
        await _require_group(client, resource)
    fetching = fetch("")
    try:
        while True:
            body, meta = await fetching
            if meta.token:
                fetching = fetch(meta.token)
                # Lets the request go out before decoding takes the event loop.
                await asyncio.sleep(0.001)
            yield Page(*decode_page(resource, body), meta.version)
            if not meta.token:
                return
    finally:
        fetching.cancel()
        await asyncio.gather(fetching, return_exceptions=True)


def is_absent(resource: Resource, error: Exception) -> bool:
    """RBAC is checked first, so a custom resource that is not installed can answer 403 too."""
    return resource.optional and isinstance(error, ApiError) and error.status in (403, 404)


async def list_all(client: KubeClient, resource: Resource, receive: Receiver) -> None:
    async with aclosing(list_pages(client, resource)) as pages:
        async for page in pages:
            if page.bad:
                raise RoostError(
                    f"the cluster holds an object that roost cannot read: {page.bad[0]}"
                )
            receive(resource, page.objects)


async def list_cluster(client: KubeClient, receive: Receiver) -> set[str]:
    """Pass every object to `receive`, a page at a time, and give the kinds that were listed."""
    listed: set[str] = set()

    async def list_each(resources: Iterable[Resource]) -> None:
        for resource in resources:
            try:
                await list_all(client, resource, receive)
            except ApiError as error:
                if not is_absent(resource, error):
                    raise
            else:
                listed.add(resource.kind)

    # Two lists share the work, so that the many small kinds do not wait behind the pods.
    waiting = iter(WATCHED)
    lanes = [asyncio.create_task(list_each(waiting)) for _ in range(2)]
    try:
        await asyncio.gather(*lanes)
    finally:
        for lane in lanes:
            lane.cancel()
        await asyncio.gather(*lanes, return_exceptions=True)
    return listed


async def _require_group(client: KubeClient, resource: Resource) -> None:
    """Anyone may ask this, whereas a list without the right leaves a 403 in the audit log."""
    response = await client.request("GET", f"/apis/{resource.api_version}")
    if response.status == 404:
        raise ApiError(404, f"the cluster has no {resource.qualified_name}; install its operator")


async def _fetch(
    client: KubeClient, resource: Resource, page_size: int, token: str
) -> tuple[bytes, _ListMeta]:
    query = {"limit": str(page_size)} | ({"continue": token} if token else {})
    for _ in range(_THROTTLED_TRIES):
        response = await client.request(
            "GET", resource.path, query=query, timeout_s=_PAGE_TIMEOUT_S
        )
        if response.status != 429:
            break
        wait_s = response.headers.get("Retry-After", "")
        await asyncio.sleep(min(int(wait_s), 10) if wait_s.isdecimal() else 1)
    body = scrubbed(response.require(f"list {resource.qualified_name}").body)
    try:
        return body, msgspec.json.decode(body, type=_List).metadata
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise UnavailableError(
            f"{client.server} did not answer with a list of {resource.plural}; "
            "check the kubeconfig's server and any proxy on the way"
        ) from None
