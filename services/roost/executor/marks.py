"""Marking nodes and lifting the marks. Each write can be repeated, so none needs the ledger."""

import math
from collections.abc import AsyncIterator, Callable, Iterable
from functools import partial

from roost.domain.commands import Mark, Unmark
from roost.domain.drains import DrainReport, DrainState, order_text, read_order
from roost.domain.errors import ForbiddenError
from roost.domain.events import Outcome, Result
from roost.domain.facts import Node
from roost.domain.marks import (
    PASSING_MARKS,
    Marking,
    NodeMark,
    bears,
    marked,
    must_leave,
    stamp_on,
    unmarked,
    why_kept,
)
from roost.domain.reasons import Reason
from roost.executor.answers import Answer
from roost.executor.execution import EXPIRED, outcome_of
from roost.executor.port import ClusterPort


class ChangingNodes:
    """What it has changed before a refusal stays so. The hub undoes that."""

    def __init__(self, command: Mark | Unmark, port: ClusterPort) -> None:
        self._command, self._port = command, port
        self._left = list(command.marking.nodes)
        self._objection = ""

    async def attempt(self) -> Outcome:
        try:
            answer = await self._change_all()
        except ForbiddenError as error:
            answer = Answer(Result.REFUSED, Reason.FORBIDDEN, str(error))
        return outcome_of(self._command, answer, self._port.now())

    async def _change_all(self) -> Answer:
        command, port = self._command, self._port
        if isinstance(command, Mark) and (paused := await port.read_pause()) is not None:
            return Answer(Result.REFUSED, Reason.PAUSED, paused)
        if _says_done(command) and (straggler := await self._straggler()):
            return Answer(Result.SUPERSEDED, detail=straggler)
        while self._left:
            if port.now() >= command.expires_at:
                return EXPIRED
            await port.change_node(self._left[0], self._changed)
            if self._objection:
                return Answer(Result.SUPERSEDED, detail=self._objection)
            del self._left[0]
        return Answer(Result.MARKED if isinstance(command, Mark) else Result.UNMARKED)

    async def _straggler(self) -> str:
        """The hub may have seen a cordon before it saw a pod that was bound just ahead of it."""
        selector = read_order(self._command.marking.order).pod_selector
        for name in self._left:
            for pod in await self._port.read_residents(name):
                if must_leave(pod, selector):
                    return f"{pod.namespace}/{pod.name} has come to {name}"
        return ""

    def _changed(self, node: Node) -> Node:
        command = self._command
        self._objection = _objection(node, command)
        if self._objection:
            return node
        if isinstance(command, Unmark):
            return unmarked(node, command.marking, command.report)
        return marked(node, command.marking, command.until)


def _says_done(command: Mark | Unmark) -> bool:
    report = command.report if isinstance(command, Unmark) else None
    return report is not None and report.state is DrainState.DONE


def _objection(node: Node, command: Mark | Unmark) -> str:
    marking = command.marking
    if isinstance(command, Unmark):
        reopened = _says_done(command) and bears(node, marking) and not node.cordoned
        return f"its mark on {node.name} was lifted" if reopened else ""
    if marking.mark is NodeMark.DRAINING and order_text(node) != marking.order:
        return f"the order on {node.name} was withdrawn"
    if (stamp := stamp_on(node, marking.mark)) and stamp.until > command.until:
        return f"{node.name} bears the mark of a later operation"
    why = why_kept(node) if marking.mark is NodeMark.EMPTIED else None
    return f"{node.name} {why}" if why else ""


def lift_overdue(nodes: Iterable[Node], port: ClusterPort) -> AsyncIterator[str]:
    """From what the nodes say alone, so also with the hub down. Gives each that it changed."""
    return _change(nodes, port, partial(_without_overdue, now=port.now()))


def lift_all(nodes: Iterable[Node], port: ClusterPort) -> AsyncIterator[str]:
    def bare(node: Node) -> Node:
        return unmarked(_without_overdue(node, math.inf), Marking(NodeMark.EMPTIED, (), ""))

    return _change(nodes, port, bare)


async def _change(
    nodes: Iterable[Node], port: ClusterPort, change: Callable[[Node], Node]
) -> AsyncIterator[str]:
    for node in nodes:
        if change(node) != node and await port.change_node(node.name, change):
            yield node.name


def _without_overdue(node: Node, now: float) -> Node:
    for mark in PASSING_MARKS:
        if (stamp := stamp_on(node, mark)) and now >= stamp.until:
            marking = stamp.marking_of(node, mark)
            why = "it was given up without the rebalancer"
            node = unmarked(node, marking, DrainReport(DrainState.FAILED, why, stamp.operation))
    return node
