"""A cluster as its journal has it, at the end or at a past time, for verdicts."""

import asyncio
from collections.abc import Sequence

from roost.audit.walk import Walk
from roost.domain.errors import InputError
from roost.explain.picture import Picture
from roost.journal.entries import Desynced
from roost.store.chain import Head, Link
from roost.store.database import Database
from roost.store.history import load_state, read_extent
from roost.store.status import FRESH_S, list_clusters

_LISTING = "roost was waiting for a full list"


class IncompleteError(InputError):
    """The watcher had not yet listed the whole cluster."""


async def staleness(database: Database, cluster: str, wall: float) -> str | None:
    """Why roost is not deciding for it now."""
    views = await list_clusters(database, wall)
    return next((view.waiting for view in views if view.name == cluster), None)


async def latest_picture(database: Database, cluster: str, wall: float) -> Picture:
    loaded = await load_state(database, cluster)
    stale = await staleness(database, cluster, wall)
    return await picture_of(database, Walk(cluster, loaded.state, loaded.head), stale)


async def picture_of(database: Database, walk: Walk, stale: str | None) -> Picture:
    """As of the entry that the walk has reached, or else of the last complete list before."""
    if walk.state.complete:
        return Picture(walk.state, walk.head.at, stale)
    if not walk.state.cluster.nodes.size:
        raise _incomplete(walk.cluster)
    head, _ = await _last_complete(database, walk.cluster, walk.head)
    state = (await load_state(database, walk.cluster, seq=head.seq)).state
    state.book.paused = walk.state.book.paused
    return Picture(state, head.at, stale or _LISTING)


async def picture_at(database: Database, cluster: str, at: float, wall: float) -> Picture:
    loaded = await load_state(database, cluster, at=at)
    state, head = loaded.state, loaded.head
    silent = await _silent_since(database, cluster, head, at, wall)
    if not state.complete and not silent and state.cluster.nodes.size:
        last, backdated = await _last_complete(database, cluster, head)
        if backdated and head.at == last.at:
            state = (await load_state(database, cluster, seq=last.seq)).state
    if silent or not state.complete:
        return await picture_of(database, Walk(cluster, state, head), silent)
    problems = state.book.watcher.problems if state.book.watcher else {}
    return Picture(state, at, f"the watcher could not watch {min(problems)}" if problems else None)


async def _silent_since(
    database: Database, cluster: str, head: Head, at: float, wall: float
) -> str | None:
    """Heartbeats are not journalled, so only the latest is known."""
    async with database.read() as connection:
        if (await read_extent(connection, cluster)).head != head:
            return None
    [view] = (each for each in await list_clusters(database, wall) if each.name == cluster)
    heard = max(head.at, wall - (wall if view.heartbeat_age_s is None else view.heartbeat_age_s))
    return view.waiting if at > min(heard + FRESH_S, wall - 1) else None


async def _last_complete(database: Database, cluster: str, before: Head) -> tuple[Head, bool]:
    """The last entry with a complete picture, and whether a loss of messages shares its time.

    A hub that restarts does not know the cluster's time yet. It may date the loss by the entry
    before, and so by a moment at which roost went on deciding.
    """
    since, tried = before.at + 1e-3, None
    async with database.read() as connection:
        while (walk := await Walk.start(connection, cluster, since)).head != tried:
            tried, found = walk.head, None
            async for page in walk.pages(connection, seq=before.seq):
                found = await asyncio.to_thread(_last_in, walk, page) or found
            if found:
                return found
            since, before = tried.at, tried
    raise _incomplete(cluster)


def _incomplete(cluster: str) -> IncompleteError:
    return IncompleteError(
        f"the picture of {cluster} is incomplete: no complete picture was journalled by then, or "
        "the cluster is retired; wait for its watcher, or ask for a later time"
    )


def _last_in(walk: Walk, links: Sequence[Link]) -> tuple[Head, bool] | None:
    found = None
    for _, entry in walk.through(links):
        if walk.state.complete:
            found = walk.head, isinstance(entry.change, Desynced) and entry.at == walk.head.at
    return found
