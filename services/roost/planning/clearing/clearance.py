"""What a search over whole nodes finds."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from roost.domain.blockers import Blocker
from roost.domain.facts import Node
from roost.domain.marks import Marking, NodeMark, marked, unmarked
from roost.domain.moves import Hold
from roost.domain.operations import StepState, VacateNodes
from roost.domain.pods import Pod
from roost.journal.state import State
from roost.journal.whole_nodes import vacating
from roost.planning.aftermath import UNDO_WINDOW_S
from roost.planning.rehearsal import Rehearsal
from roost.planning.strategies.base import Strategy
from roost.planning.strategies.usage import can_relocate
from roost.planning.trial import Trial
from roost.planning.wishes import Choice, Wish
from roost.safety.owners import workload_of
from roost.scheduling.cluster import Cluster


@dataclass
class Clearance:
    strategy: Strategy
    marking: Marking
    goal: str
    subject: str
    choices: list[Choice]
    why: str
    """Of each move."""
    seats: list[Pod] = field(default_factory=list)
    """Pending pods that are alike. The room is for the first."""
    homecoming: Choice | None = None
    """The move that the room is for."""
    needs: tuple[str, ...] = ()
    """Emptied nodes whose marks must be lifted before it can begin."""


@dataclass
class Finding:
    clearance: Clearance | None = None
    holds: list[Hold] = field(default_factory=list)
    pins: dict[str, tuple[Pod | None, Blocker]] = field(default_factory=dict)
    """By node, why it is not emptied, and the pod that this is about."""
    skip: int = 0
    """The search ran out of effort after this many."""


def wishes_for(cluster: Cluster, pods: Iterable[Pod], strategy: Strategy, why: str) -> list[Wish]:
    return [Wish(pod, workload_of(cluster, pod), strategy, why) for pod in pods]


def movable_on(cluster: Cluster, node: str) -> list[Pod]:
    """A released pod is on its way already."""
    return [pod for pod in cluster.pods_on(node) if can_relocate(pod) and not pod.released]


def put_marks(cluster: Cluster, trial: Trial, marking: Marking) -> None:
    for node in filter(None, map(cluster.of(Node).get, marking.nodes)):
        trial.put(marked(node, marking))


def give_back(cluster: Cluster, trial: Trial, nodes: tuple[str, ...]) -> None:
    for name in nodes:
        trial.put(unmarked(cluster.of(Node)[name], Marking(NodeMark.EMPTIED, nodes, "")))


@contextmanager
def trying(cluster: Cluster, marking: Marking) -> Iterator[Trial]:
    with Trial(cluster) as trial:
        put_marks(cluster, trial, marking)
        yield trial


def under_way(state: State) -> list[VacateNodes]:
    """Of the open operations that are not being undone."""
    going = (each for each in state.book.operations.values() if each.state is not StepState.UNDOING)
    return [step for each in going if (step := vacating(each.operation))]


def lately_moved(pod: Pod, rehearsal: Rehearsal) -> bool:
    """The book keeps only a workload's last landing, so any of its young pods may have moved."""
    state, until = rehearsal.state, pod.created + UNDO_WINDOW_S
    if rehearsal.clock.now >= until or workload_of(state.cluster, pod) not in state.book.landings:
        return False
    return not rehearsal.clock.reached(until)


def just_started(pod: Pod, rehearsal: Rehearsal) -> bool:
    """It may be where a move has just put it, and no pod is moved twice for another's sake."""
    bookings, clock = rehearsal.bookings, rehearsal.clock
    settle_s = rehearsal.state.book.configuration.settings.settle_s
    booked = pod.uid in bookings.pending or pod.uid in bookings.replacements
    return booked or not clock.reached(pod.created + max(settle_s, 1))
