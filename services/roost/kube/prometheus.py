"""Asks Prometheus for each node's utilisation."""

import base64
import math
import re
import ssl
from functools import cache

import aiohttp
import msgspec

from roost.domain.errors import UnavailableError
from roost.domain.usage import PrometheusSource
from roost.kube import credentials
from roost.kube.client import KubeClient
from roost.kube.stored import segment
from roost.runtime.tls import trust_as_go_does

TOKEN_KEY = "prometheusAuthToken"
_TIMEOUT_S = 15
_MAX_BYTES = 32 * 2**20
_OVERSHOOT = 0.05
"""Rates stray a little outside 0 to 1."""
_RIGHTS = "authToken, or on OpenShift bind cluster-monitoring-view to roost's account"
_WANTED = "it must give a vector with one value from 0 to 1 for each node, named by `instance`"


class _Labels(msgspec.Struct):
    instance: str


class _Sample(msgspec.Struct):
    metric: _Labels
    value: tuple[float, float]


class _Vector(msgspec.Struct):
    result: list[_Sample]


class _Answer(msgspec.Struct):
    data: _Vector


async def query_percent(client: KubeClient, source: PrometheusSource, query: str) -> dict[str, int]:
    """Whole percent by node. A node whose value is not a number is left out."""
    body = await _ask(source.url, query, await _token(client, source))
    try:
        samples = msgspec.json.decode(body, type=_Answer, strict=False).data.result
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise UnavailableError(f"cannot use the Prometheus query's result; {_WANTED}") from None
    percent: dict[str, int] = {}
    for sample in samples:
        node, share = sample.metric.instance, sample.value[1]
        if math.isnan(share):
            continue
        if node in percent or not node.isprintable() or abs(share - 0.5) > 0.5 + _OVERSHOOT:
            raise UnavailableError(f"the Prometheus query gave {share:g} for {node!r}; {_WANTED}")
        percent[node] = min(max(int(round(share * 100, 6)), 0), 100)
    return percent


async def _ask(url: str, query: str, token: str | None) -> bytes:
    shown = re.sub(r"//.*@", "//", url)
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_TIMEOUT_S)) as session,
            session.get(
                f"{url.rstrip('/')}/api/v1/query",
                params={"query": query},
                headers={"Authorization": f"Bearer {token}"} if token else None,
                ssl=_trust(),
                allow_redirects=False,
            ) as answer,
        ):
            if answer.status != 200:
                cure = _RIGHTS if answer.status in (401, 403) else "url and query"
                raise UnavailableError(
                    f"Prometheus at {shown} answered {answer.status}; check the policy's {cure}"
                )
            body = bytearray()
            async for chunk in answer.content.iter_any():
                body += chunk
                if len(body) > _MAX_BYTES:
                    raise UnavailableError(f"the Prometheus query gave over 32 MiB; {_WANTED}")
            return bytes(body)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise UnavailableError(
            f"cannot reach Prometheus at {shown} ({type(error).__name__}); "
            "check the policy's url, its certificate and the network"
        ) from None


async def _token(client: KubeClient, source: PrometheusSource) -> str | None:
    if source.token_secret is None:
        # Only ever the pod's own token, and only over TLS: a kubeconfig's is somebody's login.
        own = credentials.SERVICE_ACCOUNT / "token"
        wanted = client.in_cluster and source.url.startswith("https://")
        return own.read_text().strip() if wanted else None
    namespace, name = map(segment, source.token_secret)
    response = await client.request("GET", f"/api/v1/namespaces/{namespace}/secrets/{name}")
    if response.status != 404:
        response.require(f"get the Secret {namespace}/{name}")
    if encoded := response.json().get("data", {}).get(TOKEN_KEY):
        return base64.b64decode(encoded).decode(errors="replace").strip()
    raise UnavailableError(f"there is no {TOKEN_KEY} in a Secret {namespace}/{name}; create it")


@cache
def _trust() -> ssl.SSLContext:
    """The system's authorities, the cluster's, and the one that signs OpenShift's services."""
    context = ssl.create_default_context()
    trust_as_go_does(context)
    for authority in credentials.SERVICE_ACCOUNT.glob("*ca.crt"):
        context.load_verify_locations(authority)
    return context
