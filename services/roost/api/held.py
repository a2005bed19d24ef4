"""The held pods that the API lists: by their verdicts, or as rounds noted them until those come."""

from collections import Counter
from datetime import datetime

import msgspec

from roost.api.hub import Hub
from roost.api.paging import write_cursor
from roost.audit.held import HeldFilter, by_reason, page_of
from roost.domain.reasons import Reason
from roost.domain.scope import Scope
from roost.explain.verdicts import Action
from roost.store.queries_cluster import HoldKey, HoldView, NodeView, list_held


class HeldPods(msgspec.Struct):
    """`would_move` is the part of `by_reason` that only the mode or the pace holds, and `spared`
    counts misplaced pods that need no move once the others are made.

    Unless `complete`, the list is what rounds have noted: a pod that they did not get to is
    `waiting`, and `would_move` is a lower bound. Unless `current`, the journal has gone on since
    `as_of`. `stale` says why roost is not deciding.
    """

    held: list[HoldView]
    next: str | None
    by_reason: dict[str, int]
    would_move: dict[str, int]
    spared: int
    complete: bool
    current: bool
    as_of: datetime | None
    stale: str | None


async def held_pods(
    hub: Hub,
    cluster: str,
    wanted: HeldFilter,
    reason: str | None,
    limit: int,
    after: HoldKey | None,
) -> HeldPods:
    count, current, stale = await hub.counts.latest(cluster)
    if count is None:
        page, key, tally = await list_held(
            hub.database, cluster, **wanted._asdict(), reason=reason, limit=limit, after=after
        )
        moves = {r: n for r, n in tally.items() if r in (Reason.DRY_RUN, Reason.PAUSED)}
        return HeldPods(page, write_cursor(key), tally, moves, 0, False, True, None, stale)
    held = list(wanted.among(count.verdicts, Action.HOLD))
    page, key, tally = page_of(cluster, held, reason, limit, after)
    moves = by_reason(each for each in held if each.would_move)
    spared = len(list(wanted.among(count.verdicts, Action.STAY)))
    cursor = write_cursor(key)
    return HeldPods(page, cursor, tally, moves, spared, True, current, count.as_of, stale)


async def with_held(hub: Hub, cluster: str, nodes: list[NodeView], scope: Scope) -> list[NodeView]:
    """So that a node's count is that of its list."""
    if (count := (await hub.counts.latest(cluster)).last) is None:
        return nodes
    held = Counter(each.node for each in HeldFilter(scope=scope).among(count.verdicts, Action.HOLD))
    return [msgspec.structs.replace(node, held=held[node.name]) for node in nodes]
