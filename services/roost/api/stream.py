"""Changes to moves as server-sent events, whose ids are positions in the journal."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator

import msgspec
from litestar.exceptions import TooManyRequestsException
from litestar.response import ServerSentEvent, ServerSentEventMessage

from roost.api.hub import Hub
from roost.domain.errors import UnavailableError
from roost.domain.scope import Scope
from roost.store.history import read_extent
from roost.store.queries import MoveView, move_changes

MAX_STREAMS = 100
_POLL_S = 0.5
_KEEP_ALIVE_S = 15
_RECONNECT_MS = 2000


async def open_stream(
    hub: Hub,
    cluster: str,
    after: int | None,
    follow: bool,
    scope: Scope,
    allowed: Callable[[], bool],
) -> ServerSentEvent:
    """`allowed` is asked as the stream runs, so that any change to a token ends its streams."""
    if hub.streams >= MAX_STREAMS:
        raise TooManyRequestsException(
            f"{MAX_STREAMS} streams are open already", headers={"Retry-After": "5"}
        )
    async with hub.database.read() as connection:
        base_seq, head = await read_extent(connection, cluster)
    kind = "ready"
    if after is None:
        after = head.seq
    elif not base_seq <= after <= head.seq:
        kind, after = "reset", head.seq

    async def events(position: int) -> AsyncIterator[ServerSentEventMessage]:
        hub.streams += 1
        try:
            yield ServerSentEventMessage("{}", kind, position, _RECONNECT_MS)
            spoke_at = time.monotonic()
            while allowed() and not hub.stopping:
                # A client that hangs up must not break off a query and lose its connection.
                reading = move_changes(hub.database, cluster, position, scope)
                changes = await asyncio.shield(reading)
                for message in _messages(scope.veil(changes)):
                    yield message
                if changes:
                    position = changes[-1][0]
                    continue
                if not follow:
                    return
                if time.monotonic() - spoke_at > _KEEP_ALIVE_S:
                    spoke_at = time.monotonic()
                    yield ServerSentEventMessage(None, comment="alive")
                await asyncio.sleep(_POLL_S)
        except UnavailableError:
            return  # The client reconnects, and then gets a 503 with the cause.
        finally:
            hub.streams -= 1

    return ServerSentEvent(events(after))


def _messages(changes: list[tuple[int, MoveView]]) -> Iterator[ServerSentEventMessage]:
    """Only the last move of an entry has its id, so resuming from half of them loses none."""
    last_of_entry = dict(changes)
    for seq, move in changes:
        position = seq if last_of_entry[seq] is move else None
        yield ServerSentEventMessage(msgspec.json.encode(move), "move", position)
