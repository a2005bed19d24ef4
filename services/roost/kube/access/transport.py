"""Connections to one server: its trust, the client's certificate, and the proxy between."""

import ssl
from dataclasses import dataclass
from typing import Any

import aiohttp
import aiohttp_socks
from yarl import URL

from roost.domain.errors import InputError
from roost.runtime.tls import load_identity, trust_as_go_does

_SOCKS_ERRORS = (
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyTimeoutError,
)
NETWORK_ERRORS = (aiohttp.ClientError, OSError, EOFError, ValueError, *_SOCKS_ERRORS)

_SOCKS_PORT = 1080
_READ_BUFFER = 2**21


@dataclass(frozen=True, repr=False)
class Route:
    server: str
    authority: bytes = b""
    """Without one, the system's authorities."""
    insecure: bool = False
    server_name: str = ""
    certificate: bytes = b""
    key: bytes = b""
    proxy: URL | None = None


class _NamedContext(ssl.SSLContext):
    """aiohttp-socks does not pass on a request's `server_hostname`."""

    server_name = ""

    def wrap_bio(self, *arguments: Any, **options: Any) -> ssl.SSLObject:
        if self.server_name:
            options["server_hostname"] = self.server_name
        return super().wrap_bio(*arguments, **options)


class Transport:
    def __init__(self, route: Route) -> None:
        self._proxy = proxy = route.proxy
        self._options: dict[str, Any] = {}
        tls = _tls(route)
        if proxy is not None and proxy.scheme.startswith("socks"):
            tls.server_name = route.server_name
            connector: aiohttp.TCPConnector = aiohttp_socks.ProxyConnector(
                str(proxy.host),
                proxy.port or _SOCKS_PORT,
                username=proxy.user,
                password=proxy.password,
                rdns=True,
                ssl=tls,
            )
        else:
            connector = aiohttp.TCPConnector(ssl=tls)
            self._options = {"proxy": proxy, "server_hostname": route.server_name or None}
        self._session = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), read_bufsize=_READ_BUFFER
        )

    async def request(self, method: str, url: str, **options: Any) -> aiohttp.ClientResponse:
        return await self._session.request(method, url, **options, **self._options)

    async def close(self) -> None:
        await self._session.close()

    def cause(self, error: Exception) -> str:
        """One of `NETWORK_ERRORS` in a few words. Their own text may quote a password."""
        if self._proxy is None:
            return _cause(error)
        return f"{_cause(error)}, by way of the proxy {self._proxy.with_user(None)}"


def tls_failure(error: Exception) -> ssl.SSLError | None:
    return next((it for it in (error.__cause__, error) if isinstance(it, ssl.SSLError)), None)


def _cause(error: Exception) -> str:
    if failure := tls_failure(error):
        return f"TLS failed: {failure}"
    match error:
        case TimeoutError() | aiohttp_socks.ProxyTimeoutError():
            return "no answer in time"
        case aiohttp.ClientHttpProxyError():
            return f"refused with {error.status}"
        case aiohttp_socks.ProxyError():
            return f"refused: {error}"
        case aiohttp.ClientConnectorDNSError():
            return "unknown host"
        case aiohttp.ClientConnectorError() | aiohttp_socks.ProxyConnectionError():
            return "no connection"
        case ValueError():
            return "the address or the token is malformed"
    return "the connection broke"


def _tls(route: Route) -> _NamedContext:
    context = _NamedContext(ssl.PROTOCOL_TLS_CLIENT)
    trust_as_go_does(context)
    try:
        if route.insecure:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif route.authority:
            # Bundles have comments in any language, and `ssl` takes only ASCII.
            context.load_verify_locations(cadata=route.authority.decode("ascii", "ignore"))
        else:
            context.load_default_certs()
        if route.certificate:
            load_identity(context, route.certificate, route.key)
    except (OSError, ValueError):
        raise InputError(
            "a certificate or key in the kubeconfig is not valid (bad PEM, another certificate's "
            "key, or a key with a password); fetch the kubeconfig again"
        ) from None
    return context
