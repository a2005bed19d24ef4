"""Hard taints refuse a pod that does not tolerate them, and soft ones lower the score."""

from collections.abc import Iterator

from roost.domain.selectors import PREFER_NO_SCHEDULE, tolerates
from roost.scheduling.arrays import Ints, Mask
from roost.scheduling.attempt import MAX_SCORE, Attempt, Check
from roost.scheduling.nodes import HARD_EFFECTS


def checks(attempt: Attempt) -> Iterator[Check]:
    tolerations, nodes = attempt.shape.tolerations, attempt.nodes.facts

    def why(row: int) -> str:
        hard = (taint for taint in nodes[row].taints if taint.effect in HARD_EFFECTS)
        return "Untolerated taint " + ", ".join(
            str(taint) for taint in hard if not tolerates(tolerations, taint)
        )

    yield Check(~attempt.nodes.untolerated(tolerations), why)


def score(attempt: Attempt, scored: Mask) -> Ints:
    raw = attempt.nodes.untolerated_count(attempt.shape.tolerations, (PREFER_NO_SCHEDULE,))
    return MAX_SCORE - MAX_SCORE * raw // max(raw[scored].max(), 1)
