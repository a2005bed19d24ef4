"""A cordoned node takes only pods that tolerate the cordon."""

from collections.abc import Iterator

from roost.domain.selectors import NO_SCHEDULE, Taint, tolerates
from roost.scheduling.attempt import Attempt, Check

_CORDON = Taint("node.kubernetes.io/unschedulable", NO_SCHEDULE)


def checks(attempt: Attempt) -> Iterator[Check]:
    if not tolerates(attempt.shape.tolerations, _CORDON):
        uncordoned = attempt.nodes.where("uncordoned", lambda node: not node.cordoned)
        yield Check(uncordoned, "The node is cordoned")
