"""The marks that keep new pods off a node. Each can be lifted from what the node itself says."""

from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from roost.domain import markers
from roost.domain.controllers import is_tied
from roost.domain.drains import DrainReport, DrainState, order_text
from roost.domain.facts import Node
from roost.domain.pods import Pod
from roost.domain.selectors import PREFER_NO_SCHEDULE, Selector, Taint, selects
from roost.domain.value import Value

_OWN_CORDON = "cordon"


class NodeMark(StrEnum):
    """The value is the key of its label, its taint, or both."""

    DRAINING = "roost.dev/draining"
    """A label beside a cordon."""
    EMPTIED = "roost.dev/emptied"
    """A soft taint, which outlasts its operation."""
    MAKING_ROOM = "roost.dev/making-room"
    """A soft taint and a label."""


PASSING_MARKS = NodeMark.DRAINING, NodeMark.MAKING_ROOM
"""They have a label, and end with their operation or at its deadline."""


class Marking(Value, frozen=True):
    mark: NodeMark
    nodes: tuple[str, ...]
    operation: str
    """A mark that another operation has set is not lifted."""
    order: str = ""
    """The text of the drain's annotation."""


class Stamp(NamedTuple):
    """The value of a mark's label."""

    operation: str
    until: int
    order_digest: str = ""
    own_cordon: bool = False

    def marking_of(self, node: Node, mark: NodeMark) -> Marking:
        """With the node's order, unless that has been written since."""
        text = order_text(node)
        order = text if _digest(text) == self.order_digest else ""
        return Marking(mark, (node.name,), self.operation, order)


def _digest(order: str) -> str:
    return blake2b(order.encode(), digest_size=4).hexdigest()


def stamp_on(node: Node, mark: NodeMark) -> Stamp | None:
    if (text := node.labels.get(mark)) is None:
        return None
    operation, until, order, cordon, *_ = *text.split("."), "", "", ""
    return Stamp(operation, int(until) if until.isdecimal() else 0, order, cordon == _OWN_CORDON)


def is_emptied(node: Node) -> bool:
    return any(taint.key == NodeMark.EMPTIED for taint in node.taints)


def bears(node: Node, marking: Marking) -> bool:
    """Some of the mark is there. With `is_whole`, all of it."""
    if marking.mark is NodeMark.EMPTIED:
        return is_emptied(node)
    stamp = stamp_on(node, marking.mark)
    return stamp is not None and stamp.operation == marking.operation


def is_whole(node: Node, marking: Marking) -> bool:
    drains = marking.mark is NodeMark.DRAINING
    keeps_off = node.cordoned if drains else any(t.key == marking.mark for t in node.taints)
    return keeps_off and bears(node, marking)


def must_leave(pod: Pod, selector: Selector) -> bool:
    """It keeps its node from being empty, also while it terminates."""
    return not (pod.finished or is_tied(pod)) and selects(selector, pod.shape.labels)


def why_kept(node: Node) -> str | None:
    """Why its owners do not want it freed."""
    for key in (markers.SCALE_DOWN_DISABLED, markers.DO_NOT_DISRUPT, markers.HOLD):
        if node.annotations.get(key, "false").strip().lower() != "false":
            return f"has the annotation {key}"
    return None if markers.CONTROL_PLANE_LABELS.isdisjoint(node.labels) else "is a control plane"


def marked(node: Node, marking: Marking, until: float = 0) -> Node:
    mark, stamp = marking.mark, f"{marking.operation}.{int(until)}"
    if mark is NodeMark.DRAINING:
        before = stamp_on(node, mark)
        stamp += f".{_digest(marking.order)}"
        if not node.cordoned or (before and before.own_cordon):
            stamp += f".{_OWN_CORDON}"
        node = _reporting(node, DrainReport(DrainState.DRAINING, operation=marking.operation))
        return replace(node, cordoned=True, labels=node.labels | {mark.value: stamp})
    if mark in PASSING_MARKS:
        node = replace(node, labels=node.labels | {mark.value: stamp})
    if any(taint.key == mark for taint in node.taints):
        return node
    return replace(node, taints=(*node.taints, Taint(key=mark.value, effect=PREFER_NO_SCHEDULE)))


def unmarked(node: Node, marking: Marking, report: DrainReport | None = None) -> Node:
    """A drain that is `DONE` leaves its cordon. One that is done or has failed takes its order."""
    mark, stamp = marking.mark, stamp_on(node, marking.mark)
    ordered = order_text(node) == marking.order
    if report and report.state is DrainState.BLOCKED:
        return _reporting(node, report) if ordered and stamp is None else node
    if not bears(node, marking):
        return node
    node = replace(
        node,
        labels=_without(node.labels, mark),
        taints=tuple(taint for taint in node.taints if taint.key != mark),
    )
    if mark is not NodeMark.DRAINING:
        return node
    if order_text(node) and not ordered:
        report = None  # It would be taken for the answer to that later order.
    if stamp and stamp.own_cordon and not (report and report.state is DrainState.DONE):
        node = replace(node, cordoned=False)
    if report is None:
        return replace(node, annotations=_without(node.annotations, markers.DRAIN_STATUS))
    return _reporting(replace(node, annotations=_without(node.annotations, markers.DRAIN)), report)


def _reporting(node: Node, report: DrainReport) -> Node:
    text = msgspec.json.encode(report.about(node.name), order="deterministic").decode()
    return replace(node, annotations=node.annotations | {markers.DRAIN_STATUS: text})


def _without(mapping: dict[str, str], key: str) -> dict[str, str]:
    return {name: value for name, value in mapping.items() if name != key}
