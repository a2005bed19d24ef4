"""Held pods as a list: from every pod's verdict, narrowed and paged like the rounds' own notes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from roost.domain.scope import EVERYTHING, Scope
from roost.domain.search import matches
from roost.explain.verdicts import Action, Verdict
from roost.store.queries_cluster import Held, HoldKey, HoldView


class HeldFilter(NamedTuple):
    namespace: str | None = None
    node: str | None = None
    search: str | None = None
    scope: Scope = EVERYTHING

    def among(self, verdicts: Iterable[Verdict], action: Action) -> Iterator[Verdict]:
        return (each for each in verdicts if each.action is action and self._takes(each))

    def _takes(self, v: Verdict) -> bool:
        if not self.scope.sees(v.namespace) or (self.namespace or v.namespace) != v.namespace:
            return False
        # A match in a sentence would tell what its veil hides.
        detail = None if self.scope.limited else v.detail
        return (self.node or v.node) == v.node and (
            not self.search
            or matches(self.search, v.name, v.workload, v.node, v.to, v.strategy, v.reason, detail)
        )


def page_of(
    cluster: str, held: list[Verdict], reason: str | None, limit: int, after: HoldKey | None
) -> Held:
    """`held` is in the order of names. The counts ignore `reason` and paging."""
    wanted = (v for v in held if reason in (None, v.reason) and (after is None or _key(v) > after))
    found = list(islice(wanted, limit + 1))
    key = _key(found[limit - 1]) if len(found) > limit else None
    return Held([hold_view(cluster, each) for each in found[:limit]], key, by_reason(held))


def by_reason(held: Iterable[Verdict]) -> dict[str, int]:
    return dict(sorted(Counter(each.reason or "" for each in held).items()))


def hold_view(cluster: str, verdict: Verdict) -> HoldView:
    return HoldView(
        cluster=cluster,
        namespace=verdict.namespace,
        pod=verdict.pod,
        node=verdict.node,
        workload=verdict.workload,
        strategy=verdict.strategy or "",
        reason=verdict.reason or "",
        detail=verdict.detail,
        to=verdict.to,
        blocker=verdict.blocker,
        downtime=verdict.downtime_advice is not None,
        surge=verdict.surge,
        would_move=verdict.would_move,
    )


def _key(verdict: Verdict) -> HoldKey:
    return HoldKey(verdict.namespace, verdict.pod, verdict.uid)
