"""Storing a resume, bound to the pauses that stand at that moment."""

from collections.abc import Sequence
from typing import NamedTuple

from roost.domain.errors import InputError
from roost.domain.pauses import Resuming
from roost.store import requests
from roost.store.database import Database
from roost.store.pauses import PauseView
from roost.store.port import Action
from roost.store.status import list_clusters


class NoSuchPauseError(InputError):
    """It was lifted meanwhile, or never stood."""


class Resume(NamedTuple):
    request: int
    lifts: list[PauseView]
    leaves: list[PauseView]


async def submit_resume(
    database: Database,
    cluster: str | None,
    author: str,
    reason: str,
    wall: float,
    only: Sequence[str] | None = None,
) -> Resume:
    """`only` are the ids that the author saw. Without them it is for all that stand now."""
    views = await list_clusters(database, wall, cluster)
    pauses = list(dict.fromkeys(pause for view in views for pause in view.pauses))
    ids = {pause.id for pause in pauses if pause.id}
    if only is not None:
        if gone := sorted(set(only) - ids):
            standing = f"these do: {', '.join(sorted(ids))}" if ids else "none does"
            raise NoSuchPauseError(f"no pause {gone[0][:64]!r} stands at the hub; {standing}")
        ids = set(only)
    details = Resuming(tuple(sorted(ids)))
    if cluster is None:
        # A cluster may be joining at this moment.
        details = Resuming(tuple(sorted(ids | await requests.fleet_pauses(database))))
    number = await requests.submit(database, Action.RESUME, cluster, author, reason, wall, details)
    lifts = [pause for pause in pauses if pause.id in ids]
    return Resume(number, lifts, [pause for pause in pauses if pause.id not in ids])
