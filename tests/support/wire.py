"""A TCP proxy on loopback that can be cut, and led to another server."""

import asyncio
import contextlib
import socket
import struct
import threading

from roost.sandbox.processes import LOOPBACK, free_port

BLACK_HOLE, RESET = "black hole", "reset"


class Wire:
    """Clients connect to `port`. New connections lead to whichever port `target` is by then.

    A black hole is the harshest kind: it acknowledges packets, which deceives keepalives, and the
    connections that it has touched stay silent after the cure, as behind a NAT that forgot them.
    """

    def __init__(self, target=None):
        self.target, self.port = target, free_port()
        self.address = f"{LOOPBACK}:{self.port}"
        self._cut, self._open, self._silent = None, set(), set()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._run(asyncio.start_server(self._carry, LOOPBACK, self.port))
        return self

    def __exit__(self, *_):
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @contextlib.contextmanager
    def cut(self, how):
        self._run(self._strike(how))
        try:
            yield
        finally:
            self._cut = None

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(30)

    async def _strike(self, how):
        self._cut = how
        for end in self._open:
            self._spoil(end)

    def _spoil(self, end):
        if self._cut == BLACK_HOLE:
            self._silent.add(end)
        elif self._cut == RESET and not end.is_closing():
            at_once = struct.pack("ii", 1, 0)
            end.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, at_once)
            end.transport.abort()

    async def _carry(self, from_client, to_client):
        self._open.add(to_client)
        if self._cut:
            return self._spoil(to_client)
        try:
            from_server, to_server = await asyncio.open_connection(LOOPBACK, self.target)
        except OSError:
            return to_client.close()
        self._open.add(to_server)
        self._spoil(to_server)
        await asyncio.gather(self._pump(from_client, to_server), self._pump(from_server, to_client))
        self._open -= {to_client, to_server} - self._silent
        return None

    async def _pump(self, source, sink):
        with contextlib.suppress(OSError):
            while data := await source.read(1 << 16):
                if sink not in self._silent:
                    sink.write(data)
                    await sink.drain()
        if sink not in self._silent:
            sink.close()

    async def _close(self):
        self._server.close()
        for end in self._open:
            end.transport.abort()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        await asyncio.gather(*others, return_exceptions=True)
