"""Each listener answers in both families, and still starts on a kernel without IPv6."""

import errno
import socket
from contextlib import asynccontextmanager

import aiohttp
import pytest

from roost.api.server import serve_api
from roost.api.tokens import Tokens
from roost.cli.service import ServiceOptions
from roost.compat.https import Https, serve_https
from roost.domain.errors import InputError
from roost.runtime.health import Readiness, serve_health
from roost.sandbox.processes import free_port
from roost.store.address import SqliteAddress
from roost.store.schema import open_database

BOTH = ["127.0.0.1", "[::1]"]


@asynccontextmanager
async def health(listen, _):
    host, port = ServiceOptions(listen).host_and_port()
    async with serve_health(host, port, Readiness()) as port:
        yield f"http://{{}}:{port}"


@asynccontextmanager
async def api(listen, folder):
    host, port = ServiceOptions(listen).host_and_port()
    (folder / "tokens.yaml").write_text("tokens: []")
    tokens = Tokens(folder / "tokens.yaml")
    async with (
        open_database(SqliteAddress(folder / "roost.db"), migrate=True) as database,
        serve_api(database, host, port, tokens, Readiness()) as port,
    ):
        yield f"http://{{}}:{port}"


@asynccontextmanager
async def descheduler(listen, _):
    address, port = listen.removesuffix(":0").strip("[]") or "0.0.0.0", free_port()
    async with serve_https(Https(address, port), Readiness()):
        yield f"https://{{}}:{port}"


async def answering(url):
    hosts = []
    async with aiohttp.ClientSession() as session:
        for host in BOTH:
            try:
                async with session.get(f"{url.format(host)}/healthz", ssl=False) as answer:
                    assert answer.status == 200
                    hosts.append(host)
            except aiohttp.ClientConnectorError:
                pass
    return hosts


@pytest.mark.parametrize("server", [health, api, descheduler])
@pytest.mark.parametrize(("listen", "hosts"), [(":0", BOTH), ("[::1]:0", ["[::1]"])])
async def test_an_address_left_out_is_every_address(server, listen, hosts, tmp_path):
    async with server(listen, tmp_path) as url:
        assert await answering(url) == hosts


@pytest.fixture
def _no_ipv6(monkeypatch):
    class OnlyIPv4(socket.socket):
        def __init__(self, family=-1, *more, **named):
            if family == socket.AF_INET6:
                raise OSError(errno.EAFNOSUPPORT, "Address family not supported by protocol")
            super().__init__(family, *more, **named)

    monkeypatch.setattr(socket, "socket", OnlyIPv4)


@pytest.mark.parametrize("server", [health, api, descheduler])
@pytest.mark.usefixtures("_no_ipv6")
async def test_without_ipv6_every_address_is_that_of_ipv4(server, tmp_path):
    async with server(":0", tmp_path) as url:
        assert await answering(url) == ["127.0.0.1"]


@pytest.mark.usefixtures("_no_ipv6")
async def test_an_ipv6_address_that_cannot_be_had_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot listen on \[::1\]:0 \(Address family not"):
        async with api("[::1]:0", tmp_path):
            pass
