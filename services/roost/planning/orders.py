"""Moves that a person has ordered. Each starts, waits its turn for a while, or is refused."""

from collections.abc import Iterator

from roost.domain.blockers import Blocker, Cause, Remedy
from roost.domain.commands import Evict
from roost.domain.orders import MoveOrder
from roost.domain.pods import Pod
from roost.journal.decisions import Answered
from roost.journal.state import Book, State
from roost.planning.operations import Conductor, rehearsing
from roost.planning.rehearsal import Rehearsal
from roost.planning.strategies.ordered import OrderedMove
from roost.planning.whole_nodes import is_brief
from roost.planning.wishes import Choice, Wish
from roost.policy.model import DEFAULT_POLICY
from roost.safety.clock import Clock
from roost.safety.mode import unknown_to
from roost.safety.owners import workload_of

_BRIEF = Cause.RATE_SPENT, Cause.NO_EXECUTOR, Cause.BUDGET_LAGS
_LATE = Cause.CANNOT_ORDER("the order reached a deciding rebalancer too late")


def open_orders(book: Book) -> list[MoveOrder]:
    """The oldest first."""
    return sorted(book.orders.values(), key=lambda order: (order.until, order.id))


def answer_orders(rehearsal: Rehearsal, conductor: Conductor) -> Iterator[Answered]:
    book, clock = rehearsal.state.book, rehearsal.clock
    idle = book.idle or unknown_to(book.executor, Evict)
    for order in open_orders(book):
        wish = _wish_of(order, rehearsal)
        if isinstance(wish, Blocker):
            yield Answered(order.id, wish)
            continue
        verdict = rehearsal.weigh(wish, order.to)
        if isinstance(verdict, Choice) or _is_worth_waiting(verdict):
            limit = rehearsal.pacing.blocker(wish.pod) if rehearsal.pacing else None
            verdict = idle or limit or verdict
        if clock.reached(order.until):
            yield Answered(order.id, verdict if isinstance(verdict, Blocker) else _LATE)
        elif isinstance(verdict, Choice):
            conductor.start_decided(rehearsal, verdict, order)
            yield Answered(order.id)
        elif _is_worth_waiting(verdict):
            conductor.holds[wish.pod.uid] = wish.held(verdict)
        else:
            yield Answered(order.id, verdict)


def weigh_order(order: MoveOrder, rehearsal: Rehearsal) -> Choice | Blocker:
    """Whatever the mode and the rate."""
    wish = _wish_of(order, rehearsal)
    return wish if isinstance(wish, Blocker) else rehearsal.weigh(wish, order.to)


def foresee(state: State, now: float, order: MoveOrder) -> Choice | Blocker:
    with rehearsing(state, Clock(now)) as rehearsal:
        return weigh_order(order, rehearsal)


def _is_worth_waiting(blocker: Blocker) -> bool:
    return is_brief(blocker) or blocker.cause in _BRIEF or blocker.cause.remedy is Remedy.MOVES


def _wish_of(order: MoveOrder, rehearsal: Rehearsal) -> Wish | Blocker:
    """Under the first profile whose protections let the pod go."""
    cluster, policy = rehearsal.state.cluster, rehearsal.state.book.configuration.policy
    pod = cluster.pods.get(order.pod_uid)
    if why := _senseless(order, pod, rehearsal):
        return Cause.CANNOT_ORDER(why)
    assert pod is not None
    why = f"{order.by} ordered it" + (f" ({order.why})" if order.why else "")
    wishes = [
        Wish(
            pod, workload_of(cluster, pod), OrderedMove(order, pod, each, rehearsal.penalties), why
        )
        for each in policy.profiles or DEFAULT_POLICY.profiles
    ]
    lasting = rehearsal.guard.lasting
    free = (w for w in wishes if not lasting(pod, w.waivers, w.strategy.profile.evictor))
    return next(free, wishes[0])


def _senseless(order: MoveOrder, pod: Pod | None, rehearsal: Rehearsal) -> str | None:
    nodes = rehearsal.state.cluster.nodes
    if pod is None or pod.terminating or pod.released:
        return "the pod is gone, or on its way"
    if pod.finished:
        return "the pod has finished"
    if nodes.row(pod.node) is None or pod.uid in rehearsal.bookings.pending:
        return "the pod is on no node"
    if order.to is not None and nodes.row(order.to) is None:
        return f"there is no node {order.to}"
    if order.to == pod.node:
        return f"the pod is on {order.to} already"
    return None if nodes.ready()[nodes.rows[pod.node or ""]] else _dead(pod)


def _dead(pod: Pod) -> str:
    return f"{pod.node} is not Ready, so the pod would never end"
