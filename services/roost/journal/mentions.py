"""Which journal entries concern a move or whole nodes, and what each meant for them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable

from roost.domain.blockers import Remedy
from roost.domain.events import Deleted, ExecutorStatus, ListEnded, Upserted
from roost.domain.facts import REQUIRED_KINDS, Fact, Node, PodDisruptionBudget, kind_of
from roost.domain.moves import Move, MoveState
from roost.domain.operations import Mention, Subject
from roost.domain.owners import Owner
from roost.domain.pods import Pod
from roost.domain.selectors import selects
from roost.journal.entries import Change, Configured, Entry, Resumed

_SUBJECTS: dict[Remedy | None, tuple[Subject, ...]] = {
    Remedy.BUDGET: (Subject.BUDGET,),
    Remedy.MOVES: (Subject.WORKLOAD,),
    Remedy.POD: (Subject.POD,),
    Remedy.WORKLOAD: (Subject.WORKLOAD, Subject.POD),
    Remedy.NODE: (Subject.DESTINATION,),
    Remedy.ROOM: (Subject.DESTINATION,),
    Remedy.MODE: (Subject.MODE, Subject.POLICY),
    Remedy.POLICY: (Subject.POLICY,),
}


def mentions(
    move: Move, entries: Collection[tuple[int, Entry]], known: Iterable[Pod] = ()
) -> list[Mention]:
    """`known` are pods that the entries may not show: the move's own, and those they delete."""
    return _MoveReader(move, entries, known).read()


def node_mentions(
    nodes: Iterable[str],
    seats: Iterable[str],
    entries: Collection[tuple[int, Entry]],
    known: Iterable[Pod],
) -> list[Mention]:
    """`seats` are the UIDs of the Pending pods that room is made for."""
    return _NodesReader(nodes, seats, entries, known).read()


def move_ended(seq: int, at: float, move: str, end: MoveState) -> Mention:
    return Mention(seq, at, Subject.WORKLOAD, f"the workload's previous move, {move}, ended {end}")


def decisive_last(found: Iterable[Mention], remedy: Remedy | None) -> list[Mention]:
    """In a busy cluster several entries are new, and what had held the pod tells which mattered."""
    return sorted(found, key=lambda each: (each.about in _SUBJECTS.get(remedy, ()), each.seq))


class _Reader(ABC):
    """Says in words what an entry means for one operation, or nothing if it does not concern it."""

    def __init__(self, entries: Collection[tuple[int, Entry]], known: Iterable[Pod]) -> None:
        self._entries, changes = entries, [entry.change for _, entry in entries]
        facts = (change.fact for change in changes if isinstance(change, Upserted))
        self._pods = {fact.uid: fact for fact in (*known, *facts) if isinstance(fact, Pod)}
        lists = [c for c in changes if isinstance(c, ListEnded) and c.kind in REQUIRED_KINDS]
        self._last_list = lists[-1] if lists else None

    def read(self) -> list[Mention]:
        return [
            Mention(seq, entry.at, *said)
            for seq, entry in self._entries
            if (said := self._describe(entry.change))
        ]

    @abstractmethod
    def _side(self, node: str | None) -> Subject | None: ...

    @abstractmethod
    def _role(self, pod: Pod) -> Subject | None: ...

    def _describe(self, change: Change) -> tuple[Subject, str] | None:
        match change:
            case Upserted():
                return self._fact(change.fact)
            case Deleted(kind="Pod") if change.key in self._pods:
                return self._pod(self._pods[change.key], "is gone")
            case Configured():
                mode = "with" if change.settings.apply else "without"
                return Subject.POLICY, f"the policy and options were set, {mode} --apply"
            case ExecutorStatus():
                paused = change.paused or change.pauses.standing
                mode = "paused" if paused else "applying" if change.apply else "in a dry run"
                return Subject.MODE, f"the executor reported that it is {mode}"
            case Resumed():
                return Subject.MODE, f"{change.by} resumed the cluster"
            case ListEnded() if change is self._last_list:
                return Subject.CLUSTER, "the watcher finished a full list of the cluster"
        return None

    def _fact(self, fact: Fact) -> tuple[Subject, str] | None:
        match fact:
            case Node() if side := self._side(fact.name):
                return side, f"node {fact.name} is {_node_condition(fact)}"
            case Pod():
                return self._pod(fact, f"is {_pod_condition(fact)}")
        return None

    def _pod(self, pod: Pod, condition: str) -> tuple[Subject, str] | None:
        about = self._role(pod) or self._side(pod.node)
        place = f" on {pod.node}" if pod.node else ""
        return (about, f"pod {pod.namespace}/{pod.name}{place} {condition}") if about else None


class _NodesReader(_Reader):
    def __init__(
        self,
        nodes: Iterable[str],
        seats: Iterable[str],
        entries: Collection[tuple[int, Entry]],
        known: Iterable[Pod],
    ) -> None:
        super().__init__(entries, known)
        self._nodes, self._seats = set(nodes), set(seats)

    def _side(self, node: str | None) -> Subject | None:
        return Subject.SOURCE if node in self._nodes else None

    def _role(self, pod: Pod) -> Subject | None:
        return Subject.POD if pod.uid in self._seats else None


class _MoveReader(_Reader):
    def __init__(
        self, move: Move, entries: Collection[tuple[int, Entry]], known: Iterable[Pod]
    ) -> None:
        super().__init__(entries, known)
        self._move, self._command = move, move.command

    def _fact(self, fact: Fact) -> tuple[Subject, str] | None:
        match fact:
            case Owner() if self._owns(fact):
                rollout = ", rolling out" if fact.rolling_out else ""
                name = f"{kind_of(fact)} {fact.namespace}/{fact.name}"
                return Subject.WORKLOAD, f"{name} wants {fact.desired} replicas{rollout}"
            case PodDisruptionBudget() if self._guards(fact):
                return Subject.BUDGET, f"PodDisruptionBudget {fact.key} allows {fact.allowed}"
        return super()._fact(fact)

    def _role(self, pod: Pod) -> Subject | None:
        if pod.uid == self._command.pod_uid:
            return Subject.POD
        sibling = self._move.controller and pod.controller == self._move.controller
        return Subject.WORKLOAD if sibling else None

    def _side(self, node: str | None) -> Subject | None:
        sides = {
            self._command.to_node: Subject.DESTINATION,
            self._command.from_node: Subject.SOURCE,
        }
        return None if node is None else sides.get(node)

    def _owns(self, owner: Owner) -> bool:
        controller = self._move.controller
        return f"{owner.namespace}/{owner.kind}/{owner.name}" == self._move.workload or (
            controller is not None and controller.uid == owner.uid
        )

    def _guards(self, budget: PodDisruptionBudget) -> bool:
        pod = self._pods.get(self._command.pod_uid)
        return budget.namespace == self._command.namespace and (
            pod is None or selects(budget.selector, pod.shape.labels)
        )


def _node_condition(node: Node) -> str:
    words = ["Ready" if node.ready else "not Ready"]
    if node.cordoned:
        words.append("cordoned")
    return ", ".join(words + [f"tainted {taint}" for taint in node.taints])


def _pod_condition(pod: Pod) -> str:
    if pod.terminating:
        return "terminating"
    if pod.released:
        return "released"
    return "Ready" if pod.health.ready else f"{pod.health.phase}, not Ready"
