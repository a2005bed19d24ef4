"""Raw requests to one cluster's API server."""

import asyncio
import math
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

import aiohttp
import msgspec

from roost.domain.errors import InputError, RoostError, UnavailableError
from roost.kube.access.transport import NETWORK_ERRORS, Transport, tls_failure
from roost.kube.clock import ServerClock
from roost.kube.credentials import Credentials, load_credentials, renew_credentials
from roost.kube.errors import refusal
from roost.runtime.health import Readiness
from roost.runtime.retry import retry

JSON = "application/json"
JSON_PATCH = "application/json-patch+json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"

_CONNECT_TIMEOUT_S = 10
_RELOAD_PAUSE_S = 1


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> dict[str, Any]:
        """Empty when the body is no JSON object, as in a throttling answer."""
        try:
            return msgspec.json.decode(self.body, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeError):
            return {}

    @property
    def message(self) -> str:
        return str(self.json().get("message") or self.body[:200].decode(errors="replace"))

    def require(self, doing: str) -> Self:
        """Raise an `ApiError` that begins "cannot <doing>", unless this is a success."""
        if not self.ok:
            raise refusal(self.status, self.message, doing)
        return self


class KubeClient:
    """Network failures raise `UnavailableError`; any HTTP status is returned."""

    def __init__(self, kubeconfig: Path | str | None, credentials: Credentials) -> None:
        self.namespace = credentials.namespace
        self.server = credentials.route.server
        self.in_cluster = credentials.selection is None
        self.clock = ServerClock()
        self._kubeconfig = kubeconfig
        self._credentials = credentials
        self._loaded_at = -float("inf")
        self._reloading = asyncio.Lock()
        self._pools = [Transport(credentials.route)]

    def now(self) -> float:
        """The API server's time."""
        return self.clock.now()

    async def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: object = None,
        content_type: str = JSON,
        timeout_s: float = 30,
        by: float | None = None,
        most_bytes: float = math.inf,
    ) -> Response:
        """Send `body` as JSON. Only a 401 is tried again, once, with fresh credentials.

        An answer is read no further once it is longer than `most_bytes`. `by` is a time of the
        event loop at which the server must give up too, so that no write lands after it.
        """
        with self._reaching():
            opening = self._open(method, path, query, body, content_type, timeout_s, by)
            async with await opening as answer:
                chunks, size = [], 0
                while size <= most_bytes and (chunk := await answer.content.readany()):
                    chunks.append(chunk)
                    size += len(chunk)
                return Response(answer.status, answer.headers, b"".join(chunks))

    async def stream(
        self, path: str, query: Mapping[str, str], *, doing: str, timeout_s: float
    ) -> AsyncGenerator[list[bytes], None]:
        """Yield an empty batch once the server has accepted, then lines as they arrive."""
        with self._reaching():
            async with await self._open("GET", path, query, None, JSON, timeout_s) as answer:
                if answer.status != 200:
                    Response(answer.status, answer.headers, await answer.read()).require(doing)
                yield []
                rest = b""
                async for chunk in answer.content.iter_any():
                    *lines, rest = (rest + chunk).split(b"\n")
                    if lines:
                        yield lines

    async def server_version(self, timeout_s: float = 30) -> str:
        """Such as `1.34.3`, without a vendor's suffix."""
        response = await self.request("GET", "/version", timeout_s=timeout_s)
        version = response.require("read the cluster's version").json().get("gitVersion")
        if match := re.search(r"\d+\.\d+\.\d+", str(version)):
            return match[0]
        raise UnavailableError(
            f"{self.server} is not a Kubernetes API server; check the kubeconfig's server"
        )

    async def cluster_uid(self) -> str:
        response = await self.request("GET", "/api/v1/namespaces/kube-system")
        return str(response.require("get the namespace kube-system").json()["metadata"]["uid"])

    async def close(self) -> None:
        for pool in self._pools:
            await pool.close()

    async def _open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None,
        body: object,
        content_type: str,
        timeout_s: float,
        by: float | None = None,
    ) -> aiohttp.ClientResponse:
        data = None if body is None else msgspec.json.encode(body)

        async def send() -> aiohttp.ClientResponse:
            asked, left_s = dict(query or {}), timeout_s
            if by is not None:
                # Only now, as fresh credentials can take seconds. To the server, 0 is no limit.
                left_s = max(by - asyncio.get_running_loop().time(), 0.001)
                asked["timeout"] = f"{int(left_s * 1000)}ms"
            url = self.server + path + (f"?{urlencode(asked)}" if asked else "")
            timeout = aiohttp.ClientTimeout(total=left_s, sock_connect=_CONNECT_TIMEOUT_S)
            headers = [("Accept", JSON), ("Content-Type", content_type), ("User-Agent", "roost")]
            headers += self._credentials.headers
            if self._credentials.authorization:
                headers.append(("Authorization", self._credentials.authorization))
            sent = time.monotonic()
            answer = await self._pools[-1].request(
                method, url, headers=headers, data=data, timeout=timeout
            )
            self.clock.observe(answer.headers.get("Date", ""), sent, time.monotonic())
            return answer

        await self._refresh()
        used = self._credentials
        answer = await send()
        if answer.status == 401:
            answer.release()
            await self._refresh(refused=used)
            answer = await send()
        return answer

    async def _refresh(self, refused: Credentials | None = None) -> None:
        async with self._reloading:
            now = time.monotonic()
            due = refused is self._credentials or now >= self._credentials.fresh_until
            if not due or now < self._loaded_at + _RELOAD_PAUSE_S:
                return
            self._loaded_at = now
            try:
                await self._reload()
            except RoostError as error:
                # Until the server refuses them, the old credentials are better than none.
                if refused:
                    raise UnavailableError(str(error)) from None

    async def _reload(self) -> None:
        credentials = await renew_credentials(self._credentials, self._kubeconfig)
        if credentials.route.server != self.server:
            raise InputError("the kubeconfig now names another server; restart roost to use it")
        if credentials.route != self._credentials.route:
            # The pool before this one stays open for the requests that it still carries.
            self._pools.append(Transport(credentials.route))
        self._credentials = credentials
        if len(self._pools) > 2:
            await self._pools.pop(0).close()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except NETWORK_ERRORS as error:
            if failure := tls_failure(error):
                raise UnavailableError(
                    f"TLS with {self.server} failed ({failure}); "
                    "check the kubeconfig's server and certificate-authority"
                ) from None
            raise UnavailableError(
                f"cannot reach the API server at {self.server} ({self._pools[-1].cause(error)}); "
                "check that it is up, the network, and the kubeconfig's server"
            ) from None


@asynccontextmanager
async def connect(
    kubeconfig: Path | str | None = None,
    context: str | None = None,
    readiness: Readiness | None = None,
) -> AsyncIterator[KubeClient]:
    """Load the credentials. The server is not called yet, so a service can start without it.

    A service passes its `readiness`, and then waits for a failing credential plugin.
    """
    load = partial(load_credentials, kubeconfig, context)
    client = KubeClient(
        kubeconfig, await (retry("credentials", load, readiness) if readiness else load())
    )
    try:
        yield client
    finally:
        await client.close()
