"""What a what-if finds."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import field
from msgspec.structs import replace

from roost.domain.scope import Scope
from roost.domain.value import Value


class Replacement(Value, frozen=True):
    """`pod` is the one that is lost or preempted. `to` is the likeliest node."""

    namespace: str
    pod: str
    source: str | None = field(name="from")
    to: str
    workload: str


class Affected(Value, frozen=True):
    """`node` is where it runs now, and null for a Pending pod."""

    namespace: str
    pod: str
    workload: str
    node: str | None
    why: str


class Stranded(Affected, frozen=True):
    in_every_order: bool
    """Of those that were tried. Otherwise another pod may be stranded in its stead."""
    curable: bool
    """The missing nodes would take it."""


class Prospect(StrEnum):
    STAYS_DOWN = "stays-down"
    UNSURE = "unsure"
    RETURNS = "returns"

    @property
    def rank(self) -> int:
        return list(Prospect).index(self)


class Outage(Value, frozen=True):
    workload: str
    pods: int
    prospect: Prospect
    preempted: bool
    """It outlives the loss, and then its last replica is preempted."""


class BrokenBudget(Value, frozen=True):
    namespace: str
    name: str
    needs: int
    had: int
    left: int
    """Its Ready pods without the lost and the preempted."""
    recovers: bool


class NodesLike(Value, frozen=True):
    count: int
    like: str
    description: str


class Answer(Value, frozen=True, kw_only=True, omit_defaults=False):
    value: str | None = None
    """The label's value, where each is lost in turn."""
    all_clear: bool = False
    summary: str = ""
    lost_nodes: list[str]
    absent_nodes: list[str]
    """Pods name them and the input lacks them. They count as lost."""
    added_nodes: list[str]
    down: list[str]
    outages: list[Outage]
    """The worst first, as are the budgets."""
    budgets: list[BrokenBudget]
    stranded: list[Stranded]
    missing_nodes: list[NodesLike] | None
    """What the worst order needs if they come after the loss, as an autoscaler's do. Null for a
    reader who is limited to namespaces."""
    standby_nodes: list[NodesLike] | None
    """They do if they are there before it, as those of `--with` are. Null if not worked out."""
    at_risk: list[Affected]
    """They fit in one order of arrival and not in another."""
    unpredictable: list[Affected]
    gone: list[Affected]
    """Nothing would recreate them."""
    preempted: list[Affected]
    until_removed: list[Affected]
    """They come back only once the lost nodes are deleted, not while those are unreachable."""
    interrupted: list[Affected]
    """Pods of Jobs, which lose their work."""
    pending: list[Affected]
    """They fit nowhere already."""
    seated: list[Replacement]
    """Those that fit nowhere already, and would now."""
    moves: list[Replacement]
    orders: int | None
    """How many orders of arrival were tried. It goes by all pods, so a limited reader has null."""
    unchecked: list[str]
    """Kinds of object that the answer rests on, and that the input lacks."""
    notes: list[str]


_LATE = "only once the nodes are deleted"
_OF_NAMESPACES = (
    *("stranded", "at_risk", "unpredictable", "gone", "preempted", "until_removed"),
    *("interrupted", "pending", "seated", "moves", "budgets"),
)
LISTS = (*_OF_NAMESPACES, "down", "outages", "lost_nodes", "absent_nodes", "added_nodes")
"""The fields that grow with the cluster."""


def within(answer: Answer, scope: Scope) -> Answer:
    """With the rows and counts of these namespaces alone."""
    if not scope.limited:
        return answer
    rows = {
        name: [row for row in getattr(answer, name) if scope.sees(row.namespace)]
        for name in _OF_NAMESPACES
    }
    down = [key for key in answer.down if scope.sees_workload(key)]
    outages = [each for each in answer.outages if scope.sees_workload(each.workload)]
    answer = replace(answer, missing_nodes=None, standby_nodes=None, orders=None)
    return concluded(replace(answer, **rows, down=down, outages=outages))


def concluded(answer: Answer) -> Answer:
    troubles, moves = list(_troubles(answer)), len(answer.moves)
    moved = f"{_so_many(moves, 'pod is', 'pods are')} replaced" if moves else "no pod has to move"
    unread = "PodDisruptionBudget" in answer.unchecked
    budgets = "the input has no budgets" if unread else "no budget breaks"
    said = "; ".join(troubles) or f"all clear: no workload goes down, {budgets}, and {moved}"
    said = f"{said[0].upper()}{said[1:]}."
    for rows, one, many in (
        (answer.until_removed, f"pod returns {_LATE}", f"pods return {_LATE}"),
        (answer.seated, "Pending pod finds room", "Pending pods find room"),
        (answer.pending, "pod is Pending already", "pods are Pending already"),
    ):
        said += f" {_so_many(len(rows), one, many)}." if rows else ""
    return replace(answer, all_clear=not troubles, summary=said)


def _troubles(answer: Answer) -> Iterator[str]:
    if "Pod" in answer.unchecked:
        yield "the input has no pods, so there is nothing to go by"
    missing = sum(each.count for each in answer.missing_nodes or ())
    for count, one, many in (
        (len(answer.absent_nodes), "node with pods is absent", "nodes with pods are absent"),
        (len(answer.outages), "workload goes down", "workloads go down"),
        (len(answer.budgets), "budget breaks", "budgets break"),
        (len(answer.stranded), "pod is stranded", "pods are stranded"),
        (len(answer.at_risk), "pod may be stranded", "pods may be stranded"),
        (missing, "node is missing", "nodes are missing"),
        (len(answer.preempted), "pod is preempted", "pods are preempted"),
        (len(answer.gone), "pod is gone for good", "pods are gone for good"),
        (len(answer.unpredictable), "pod cannot be predicted", "pods cannot be predicted"),
    ):
        if count:
            yield _so_many(count, one, many)


def _so_many(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
