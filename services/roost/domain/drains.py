"""A drain is ordered and answered in a Node's annotations, so a kubeconfig is all that it takes."""

from enum import StrEnum

import msgspec

from roost.domain import markers
from roost.domain.blockers import Cause
from roost.domain.errors import InputError
from roost.domain.facts import Node
from roost.domain.quantities import Resources
from roost.domain.reasons import Reason
from roost.domain.selectors import Selector
from roost.domain.value import Value

DRAIN = "Drain"
"""It stands where a move names its strategy."""
MOST_NODES = 500
MOST_PODS = 3000
LONGEST_ORDER = 4096


class DrainOrder(Value, frozen=True, rename="camel", forbid_unknown_fields=True):
    """`true` is an order with every default. Nodes that bear the same text are one set."""

    id: str = ""
    nodes: int = 0
    """Nothing begins until this many bear it."""
    force: bool = False
    delete_emptydir_data: bool = False
    pod_selector: Selector = ()
    controllers: tuple[str, ...] = ()
    surge: bool = False
    """Refuse the drain if roost does not surge."""
    allow_downtime: bool = False


class DrainState(StrEnum):
    BLOCKED = "blocked"
    """Nothing was touched. The order stands, and begins when it can."""
    DRAINING = "draining"
    DONE = "done"
    FAILED = "failed"


class InTheWay(Value, frozen=True):
    node: str
    namespace: str
    pod: str
    reason: str
    cause: str
    detail: str
    requests: Resources = {}


class DrainReport(Value, frozen=True):
    state: DrainState
    detail: str = ""
    operation: str = ""
    pods: tuple[InTheWay, ...] = ()

    @property
    def is_brief(self) -> bool:
        """All that is in the way clears within minutes."""
        return bool(self.pods) and all(
            pod.reason == Reason.WAITING and pod.cause != Cause.STILL_ENDING for pod in self.pods
        )

    def about(self, node: str) -> "DrainReport":
        return msgspec.structs.replace(self, pods=tuple(p for p in self.pods if p.node == node))


def order_text(node: Node) -> str:
    """Empty if no drain is asked for."""
    text = node.annotations.get(markers.DRAIN, "").strip()
    return {"false": "", "true": "true"}.get(text.lower(), text)


def read_order(text: str) -> DrainOrder:
    if len(text) > LONGEST_ORDER:
        raise InputError(f"it is longer than {LONGEST_ORDER} characters")
    try:
        order = DrainOrder() if text == "true" else msgspec.json.decode(text, type=DrainOrder)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f'write "true", or an order in JSON ({str(error)[:120]})') from None
    if not 0 <= order.nodes <= MOST_NODES:
        raise InputError(f"nodes must be from 0 to {MOST_NODES}")
    # It would select no pod, and the node would be reported as drained with all of them on it.
    if wrong := next((each for each in order.pod_selector if not each.is_valid), None):
        raise InputError(
            f"{str(wrong)[:60]!r} in podSelector is not a requirement; write In or NotIn with "
            "values, Exists or DoesNotExist with none, or Gt or Lt with one integer"
        )
    return order


def report_on(node: Node) -> DrainReport | None:
    try:
        return msgspec.json.decode(node.annotations.get(markers.DRAIN_STATUS, ""), type=DrainReport)
    except (msgspec.DecodeError, RecursionError):
        return None
