"""A proxy for SOCKS5 and for HTTP's CONNECT. Whatever it is asked for, it dials one local port."""

import asyncio
import socket
from base64 import b64encode
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field


@dataclass
class Proxy:
    target_port: int
    address: str = ""
    login: str = ""
    """USER:PASSWORD, if it demands them."""
    asked: list[str] = field(default_factory=list)
    """The host of each tunnel."""

    async def serve(self, reader, writer):
        with suppress(OSError, EOFError):
            first = await reader.readexactly(1)
            if host := await (self._socks if first == b"\5" else self._connect)(reader, writer):
                self.asked.append(host)
                far_reader, far = await asyncio.open_connection("127.0.0.1", self.target_port)
                await asyncio.gather(_copy(reader, far), _copy(far_reader, writer))
        writer.close()

    async def _connect(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if self.login and b"Basic " + b64encode(self.login.encode()) not in head:
            writer.write(b"HTTP/1.1 407 Login\r\nContent-Length: 0\r\n\r\n")
            return None
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return head.split()[1].decode().rpartition(":")[0]

    async def _socks(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await counted()
        writer.write(b"\5\2" if self.login else b"\5\0")
        if self.login:
            await reader.readexactly(1)
            right = await counted() + b":" + await counted() == self.login.encode()
            writer.write(b"\1\0" if right else b"\1\1")
            if not right:
                return None
        by_name = (await reader.readexactly(4))[3] == 3
        host = (await counted()).decode() if by_name else socket.inet_ntoa(await reader.read(4))
        await reader.readexactly(2)
        writer.write(b"\5\0\0\1" + bytes(6))
        return host


async def _copy(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
    finally:
        writer.close()


@asynccontextmanager
async def serve_proxy(target_port, tls=None):
    proxy = Proxy(target_port)
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0, ssl=tls)
    proxy.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
    try:
        yield proxy
    finally:
        server.close()
