"""What `roost drain` says of a drain that is refused, or stops midway."""

from collections import Counter
from collections.abc import Collection

from roost.domain.blockers import Cause
from roost.domain.drains import DrainReport, InTheWay, read_order
from roost.domain.marks import Marking, must_leave
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.explain.cures import drain_cure
from roost.explain.shortfall import amounts_in_words
from roost.journal.state import State
from roost.runtime.terminal import counted, print_table, say

_OF_ROOM = "Insufficient ", "Too many pods"


def print_refusal(report: DrainReport) -> None:
    if not report.pods:
        return
    print_table(
        ["namespace", "pod", "node", "reason", "detail"],
        (
            (p.namespace, p.pod, p.node, p.reason, f"{p.detail}. {drain_cure(p.reason, p.cause)}")
            for p in report.pods
        ),
    )
    homeless = [pod for pod in report.pods if pod.reason == Reason.NO_ROOM]
    if homeless:
        say()
    if short := list(filter(_lacks_room, homeless)):
        total = sum((Counter(pod.requests) for pod in short), Counter[str]())
        say(f"Room is missing for {counted(len(short), 'pod')}: {amounts_in_words(total)}.")
    if barred := len(homeless) - len(short):
        say(
            f"More room on the same nodes would not help {counted(barred, 'pod')}. A node is "
            "missing that the selectors, affinity, spread, tolerations, ports and volumes allow."
        )


def _lacks_room(pod: InTheWay) -> bool:
    """A report may come from another release, and has only the scheduler's words."""
    return pod.cause != Cause.NODE_REFUSES and any(each in pod.detail for each in _OF_ROOM)


def print_staying(state: State, marking: Marking) -> None:
    selector = read_order(marking.order).pod_selector
    pods = (pod for node in marking.nodes for pod in state.cluster.pods_on(node))
    if staying := sum(must_leave(pod, ()) and not must_leave(pod, selector) for pod in pods):
        say(f"Not wholly emptied: --pod-selector leaves {counted(staying, 'pod')}.", "bold yellow")


def print_left(pods: Collection[Pod]) -> None:
    if pods:
        say(f"{counted(len(pods), 'pod')} left", "bold yellow")
        rows = sorted((p.namespace, p.name, p.node or "", _state(p)) for p in pods)
        print_table(["namespace", "pod", "node", "state"], rows)


def _state(pod: Pod) -> str:
    if pod.terminating:
        return "ending"
    return "released: `roost ungate` takes it back" if pod.released else "untouched"
