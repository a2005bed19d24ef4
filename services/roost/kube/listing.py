"""Paged lists."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import aclosing
from typing import NamedTuple

import msgspec

from roost.domain.errors import UnavailableError
from roost.kube.client import KubeClient
from roost.kube.decode import WATCHED, Resource
from roost.kube.decode.nesting import decode_any_depth
from roost.kube.decode.reading import Decoded, decode_page, scrubbed
from roost.kube.errors import ApiError, decoding

PAGE_SIZE = 1000
MOST_PAGE_BYTES = 32 * 2**20
"""A thousand objects of the largest size would be gigabytes."""

Receiver = Callable[[Resource, list[Decoded]], None]


class Page(NamedTuple):
    objects: list[Decoded]
    resource_version: str


class Part(NamedTuple):
    """Which objects of a kind to list, and how."""

    namespace: str | None = None
    query: Mapping[str, str] = {}
    timeout_s: float = 90
    """For each page."""
    tries: int = 8
    """While the server is throttling."""
    cached: bool = False
    """From the API server's cache, which cannot page, unless that answer is too long."""


_WHOLE = Part()


class _ListMeta(msgspec.Struct, rename={"token": "continue", "version": "resourceVersion"}):
    token: str = ""
    version: str = ""


class _List(msgspec.Struct):
    items: msgspec.Raw
    metadata: _ListMeta = msgspec.field(default_factory=_ListMeta)


_lists = msgspec.json.Decoder(_List)


async def list_pages(
    client: KubeClient, resource: Resource, page_size: int = PAGE_SIZE, part: Part = _WHOLE
) -> AsyncGenerator[Page, None]:
    """One consistent list. The server works on the next page while the caller has this one."""
    pager = _Pager(client, resource, page_size, part)

    def fetch(token: str) -> asyncio.Task[tuple[bytes, _ListMeta]]:
        return asyncio.create_task(pager.fetch(token))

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
            with decoding():
                objects = decode_page(resource, body)
            yield Page(objects, meta.version)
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


class _Pager:
    """Asks for fewer objects at a time while they are large."""

    def __init__(self, client: KubeClient, resource: Resource, page_size: int, part: Part) -> None:
        self._client, self._resource, self._part = client, resource, part
        self._size = self._full_size = page_size
        self._cached = part.cached

    async def fetch(self, token: str) -> tuple[bytes, _ListMeta]:
        while len(body := await self._page(token)) > MOST_PAGE_BYTES:
            if self._size == 1 and not self._cached:
                raise self._not_a_list()
            self._size, self._cached = max(self._size // 8, 1), False
        if len(body) < MOST_PAGE_BYTES // 4:
            self._size = min(self._size * 2, self._full_size)
        body = scrubbed(body)
        try:
            return body, decode_any_depth(_lists, body).metadata
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise self._not_a_list() from None

    async def _page(self, token: str) -> bytes:
        resource, part = self._resource, self._part
        path = resource.path_to(part.namespace)
        paging = {"limit": str(self._size)} | ({"continue": token} if token else {})
        query = {**part.query, **({"resourceVersion": "0"} if self._cached else paging)}
        for left in reversed(range(part.tries)):
            response = await self._client.request(
                "GET", path, query=query, timeout_s=part.timeout_s, most_bytes=MOST_PAGE_BYTES
            )
            if response.status != 429 or not left:
                break
            wait_s = response.headers.get("Retry-After", "")
            await asyncio.sleep(min(int(wait_s), 10) if wait_s.isdecimal() else 1)
        return response.require(f"list {resource.qualified_name}").body

    def _not_a_list(self) -> UnavailableError:
        return UnavailableError(
            f"{self._client.server} did not answer with a list of {self._resource.plural}; "
            "check the kubeconfig's server and any proxy on the way"
        )
