"""Addresses to listen on, in IPv4, IPv6 or both."""

import socket
from ipaddress import ip_address
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ssl import SSLContext

    from aiohttp.web import BaseRunner

EVERY_ADDRESS = "::"
"""Of both families, or of IPv4 alone where the kernel has no IPv6. So it is in Go."""


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def reachable(host: str) -> str:
    """A name by which others may find what listens there."""
    return socket.gethostname() if host in (EVERY_ADDRESS, "0.0.0.0") else host


def listen(host: str, port: int) -> socket.socket:
    if host != EVERY_ADDRESS:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        return socket.create_server(address, family=family)
    if socket.has_dualstack_ipv6():
        return socket.create_server((host, port), family=socket.AF_INET6, dualstack_ipv6=True)
    return socket.create_server(("0.0.0.0", port))


async def start_site(runner: "BaseRunner", host: str, port: int, tls: "SSLContext | None") -> None:
    from aiohttp import web

    if host == EVERY_ADDRESS:
        await web.SockSite(runner, listen(host, port), ssl_context=tls).start()
    else:
        await web.TCPSite(runner, host, port, ssl_context=tls).start()
