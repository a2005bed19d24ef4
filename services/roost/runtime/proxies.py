"""HTTPS_PROXY, HTTP_PROXY and NO_PROXY, with the meaning that Go gives them."""

import os
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from yarl import URL

from roost.domain.errors import InputError

_SCHEMES = ("http", "https", "socks5", "socks5h")


def read_proxy(text: str, origin: str) -> URL:
    with suppress(ValueError):
        proxy = URL(text if "://" in text else f"http://{text}")
        if proxy.scheme in _SCHEMES and proxy.host:
            return proxy.with_path("")
    # The text is not repeated: it may hold a password.
    raise InputError(
        f"{origin} names no proxy that roost can use; write http://, https:// or socks5://, "
        "then HOST:PORT, and percent-encode a password"
    )


def proxy_from_environment(server: str) -> URL | None:
    url = URL(server)
    name = f"{url.scheme}_proxy".upper()
    text = _variable(name)
    if not text or url.host == "localhost" or is_exempt(server):
        return None
    address = _address(url.host or "")
    return None if address and address.is_loopback else read_proxy(text, name)


def is_exempt(server: str) -> bool:
    """Whether NO_PROXY covers it. Names are not resolved."""
    url = urlsplit(server)
    port = url.port or {"http": 80, "https": 443}.get(url.scheme)
    rules = (rule.strip() for rule in _variable("NO_PROXY").lower().split(","))
    return any(_covers(rule, url.hostname or "", port) for rule in rules if rule)


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


def _covers(rule: str, host: str, port: int | None) -> bool:
    if rule == "*":
        return True
    address = _address(host)
    with suppress(ValueError):
        network = ip_network(rule, strict=False)
        return address is not None and address in network
    name, colon, only_port = rule.rpartition(":")
    if not colon:
        name = rule
    elif only_port != str(port):
        return False
    if address is not None:
        return address == _address(name.strip("[]"))
    name = name.removeprefix("*") if name.startswith("*.") else name
    return host.endswith(name) if name.startswith(".") else f".{host}".endswith(f".{name}")
