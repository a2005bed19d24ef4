"""What set off a move.

A round records its decisions and not their cause, so the cause is inferred from the entries that
came before it, and the answer says how far that goes.
"""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import msgspec

from roost.domain.durations import format_duration
from roost.domain.events import Deleted, ExecutorStatus, ListEnded, Upserted
from roost.domain.facts import REQUIRED_KINDS, Fact, Node, PodDisruptionBudget, kind_of
from roost.domain.moves import Hold, Move
from roost.domain.owners import Owner
from roost.domain.pods import Pod
from roost.domain.reasons import Reason
from roost.domain.selectors import selects
from roost.journal.entries import Change, Configured, Entry, Resumed
from roost.store.queries import MoveView, moment

RECENT_S = 5
"""The rebalancer decides at once, so an entry older than this did not set off the round."""
_SHOWN = 8
_ENDED_BY_TIME = frozenset(
    {Reason.SETTLING, Reason.BACK_OFF, Reason.RATE, Reason.WINDOW, Reason.BREAKER}
)


class Cause(StrEnum):
    EVENT = "event"
    TIME = "time"
    UNKNOWN = "unknown"


class Subject(StrEnum):
    DESTINATION = "destination"
    SOURCE = "source"
    POD = "pod"
    WORKLOAD = "workload"
    BUDGET = "pdb"
    POLICY = "policy"
    MODE = "mode"
    CLUSTER = "cluster"


# In a busy cluster several entries are recent, and the hold tells which of them mattered.
_LIFTED_BY: dict[str, tuple[Subject, ...]] = {
    Reason.BUDGET: (Subject.BUDGET,),
    Reason.OVERLAPPING_BUDGETS: (Subject.BUDGET,),
    Reason.WAITING: (Subject.WORKLOAD,),
    Reason.ROLLOUT: (Subject.WORKLOAD,),
    Reason.SCALING: (Subject.WORKLOAD,),
    Reason.UNREADY: (Subject.WORKLOAD, Subject.POD),
    Reason.NO_ROOM: (Subject.DESTINATION,),
    Reason.PAUSED: (Subject.MODE,),
    Reason.DRY_RUN: (Subject.MODE, Subject.POLICY),
    Reason.POLICY: (Subject.POLICY,),
}


class Happening(msgspec.Struct, frozen=True):
    """A journal entry that concerns a move."""

    seq: int
    at: datetime
    about: Subject
    what: str


class EarlierHold(msgspec.Struct, frozen=True):
    seq: int
    at: datetime
    reason: str
    detail: str


class Trigger(msgspec.Struct, frozen=True):
    """Inferred from the entries before the round. `events` has the latest, oldest first."""

    cause: Cause
    summary: str
    held_before: EarlierHold | None
    events: list[Happening]


class Evidence(NamedTuple):
    entries: Sequence[tuple[int, Entry]]
    """From before the round, by `seq`."""
    hold: tuple[int, float, Hold] | None
    """The hold that the round lifted."""
    previous: tuple[int, MoveView] | None
    """The workload's move before this one."""


def infer_trigger(move: Move, evidence: Evidence) -> Trigger:
    reader = _Reader(move, [entry.change for _, entry in evidence.entries])
    events = [
        Happening(seq, moment(entry.at), *said)
        for seq, entry in evidence.entries
        if (said := reader.describe(entry.change))
    ]
    if evidence.previous and (ended_at := evidence.previous[1].ended_at):
        seq, previous = evidence.previous
        what = f"the workload's previous move, {previous.id}, ended {previous.state}"
        events.append(Happening(seq, ended_at, Subject.WORKLOAD, what))
    events.sort(key=lambda event: event.seq)
    held = None
    if evidence.hold:
        seq, at, hold = evidence.hold
        held = EarlierHold(seq, moment(at), hold.reason, hold.detail)
    return Trigger(*_conclude(move, evidence, events, held), held, _latest(events))


def _conclude(
    move: Move, evidence: Evidence, events: list[Happening], held: EarlierHold | None
) -> tuple[Cause, str]:
    if not evidence.entries:
        return Cause.UNKNOWN, "the entries before this move are no longer in the journal"
    recent = move.opened_at - RECENT_S
    # The planner had seen whatever came before the hold, and had still held the pod.
    fresh = [e for e in events if e.at.timestamp() >= recent and (not held or e.seq > held.seq)]
    overruled = any(event.about in (Subject.POLICY, Subject.MODE) for event in fresh)
    if held and held.reason in _ENDED_BY_TIME and not overruled:
        waited = format_duration(round(move.opened_at - held.at.timestamp(), 1))
        return Cause.TIME, f"time passed: the pod had been held {waited} as {held.reason}"
    if fresh:
        likely = _LIFTED_BY.get(held.reason, ()) if held else ()
        return Cause.EVENT, ([e for e in fresh if e.about in likely] or fresh)[-1].what
    if evidence.entries[-1][1].at < recent:
        return Cause.TIME, f"time passed: nothing was journalled in the {RECENT_S}s before"
    return Cause.UNKNOWN, (
        f"no entry of the {RECENT_S}s before concerns this pod, its workload or its nodes; "
        "time passed, or a change elsewhere freed room or a limit"
    )


def _latest(events: list[Happening]) -> list[Happening]:
    """The last few, and the last about each subject, which busy siblings would crowd out."""
    last_of_subject = {event.about: event for event in events}
    return sorted({*events[-_SHOWN:], *last_of_subject.values()}, key=lambda event: event.seq)


class _Reader:
    """Says in words what an entry means for one move, or nothing if it does not concern it."""

    def __init__(self, move: Move, changes: Sequence[Change]) -> None:
        self._move, self._command = move, move.command
        facts = (change.fact for change in changes if isinstance(change, Upserted))
        self._pods = {fact.uid: fact for fact in facts if isinstance(fact, Pod)}
        lists = [c for c in changes if isinstance(c, ListEnded) and c.kind in REQUIRED_KINDS]
        self._last_list = lists[-1] if lists else None

    def describe(self, change: Change) -> tuple[Subject, str] | None:
        match change:
            case Upserted():
                return self._fact(change.fact)
            case Deleted(kind="Pod") if change.key in self._pods:
                return self._pod(self._pods[change.key], "is gone")
            case Configured():
                mode = "with" if change.settings.apply else "without"
                return Subject.POLICY, f"the policy and options were set, {mode} --apply"
            case ExecutorStatus():
                mode = "paused" if change.paused else "applying" if change.apply else "in a dry run"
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
            case Owner() if self._owns(fact):
                rollout = ", rolling out" if fact.rolling_out else ""
                name = f"{kind_of(fact)} {fact.namespace}/{fact.name}"
                return Subject.WORKLOAD, f"{name} wants {fact.desired} replicas{rollout}"
            case PodDisruptionBudget() if self._guards(fact):
                return Subject.BUDGET, f"PodDisruptionBudget {fact.key} allows {fact.allowed}"
        return None

    def _pod(self, pod: Pod, condition: str) -> tuple[Subject, str] | None:
        about = self._side(pod.node)
        if pod.uid == self._command.pod_uid:
            about = Subject.POD
        elif self._move.controller and pod.shape.controller == self._move.controller:
            about = Subject.WORKLOAD
        place = f" on {pod.node}" if pod.node else ""
        return (about, f"pod {pod.namespace}/{pod.name}{place} {condition}") if about else None

    def _side(self, node: str | None) -> Subject | None:
        sides = {
            self._command.to_node: Subject.DESTINATION,
            self._command.from_node: Subject.SOURCE,
        }
        return None if node is None else sides.get(node)

    def _owns(self, owner: Owner) -> bool:
        controller = self._move.controller
        return f"{owner.namespace}/{type(owner).__name__}/{owner.name}" == self._move.workload or (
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
    return "Ready" if pod.health.ready else f"{pod.health.phase}, not Ready"
