"""An order on its nodes."""

import secrets
from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from roost.domain import markers
from roost.domain.drains import LONGEST_ORDER, MOST_NODES, DrainOrder, order_text, read_order
from roost.domain.errors import InputError
from roost.domain.facts import Node
from roost.domain.marks import Marking, NodeMark, stamp_on, unmarked
from roost.domain.selectors import Selector, selects

_ANNOTATIONS = markers.DRAIN, markers.DRAIN_STATUS


def chosen(
    nodes: Mapping[str, Node], names: Sequence[str], selector: Selector | None
) -> list[Node]:
    """The named ones, and those that `selector` selects. `node/NAME` is as kubectl prints it."""
    wanted = {name.removeprefix("node/").removeprefix("nodes/") for name in names}
    if missing := sorted(wanted - nodes.keys()):
        raise InputError(f"there is no node named {missing[0][:260]!r}; see `kubectl get nodes`")
    selected = {name for name, node in nodes.items() if selects(selector, node.labels)}
    if selector is not None and not selected:
        raise InputError("--selector selects no node")
    if len(wanted := wanted | selected) > MOST_NODES:
        raise InputError(f"a drain takes at most {MOST_NODES} nodes, and these are {len(wanted):,}")
    return [nodes[name] for name in sorted(wanted)]


def marking_for(nodes: Sequence[Node], order: DrainOrder) -> Marking:
    """The same order is taken up where it stands, as after a lost connection."""
    order = replace(order, nodes=len(nodes))
    texts = {order_text(node) for node in nodes}
    if len(texts) > 1 or not _is_like(text := texts.pop(), order):
        text = msgspec.json.encode(replace(order, id=secrets.token_hex(4))).decode()
    if len(text) > LONGEST_ORDER:
        raise InputError("--pod-selector and --controller are too long for a node's annotation")
    for node in nodes:
        if order_text(node) not in ("", text) and stamp_on(node, NodeMark.DRAINING):
            raise InputError(
                f"{node.name} is being drained by another order; wait for that, or withdraw it "
                f"with `kubectl annotate node {node.name} {markers.DRAIN}-`"
            )
    return Marking(NodeMark.DRAINING, tuple(node.name for node in nodes), "", text)


def _is_like(text: str, order: DrainOrder) -> bool:
    try:
        return replace(read_order(text), id="") == order
    except InputError:
        return False


def ordered(node: Node, text: str) -> Node:
    """An earlier answer goes in the same write, so that it is not taken for this order's."""
    if stamp_on(node, NodeMark.DRAINING) and order_text(node) == text:
        return node
    return replace(node, annotations=_others(node) | {markers.DRAIN: text})


def withdrawn(node: Node, text: str) -> Node:
    return replace(node, annotations=_others(node)) if order_text(node) == text else node


def tidied(node: Node, text: str) -> Node:
    """Without the order, its answer, and a cordon that the drain did not get to lift."""
    if order_text(node) not in ("", text):
        return node
    if stamp := stamp_on(node, NodeMark.DRAINING):
        node = unmarked(node, Marking(NodeMark.DRAINING, (node.name,), stamp.operation))
    return replace(node, annotations=_others(node))


def _others(node: Node) -> dict[str, str]:
    return {key: text for key, text in node.annotations.items() if key not in _ANNOTATIONS}
