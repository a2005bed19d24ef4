"""What set off an operation: as it was recorded, or for a move inferred from the entries before."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import msgspec

from roost.domain import blockers
from roost.domain.durations import format_duration
from roost.domain.moves import Hold, Move
from roost.domain.operations import Mention, Subject
from roost.journal.entries import Entry
from roost.journal.mentions import decisive_last, mentions, move_ended
from roost.store.queries import MoveView, moment

RECENT_S = 5
"""The rebalancer decides at once, so an entry older than this did not set off the round."""
_SHOWN = 8
_REMEDIES: dict[str, blockers.Remedy] = {
    cause.reason: cause.remedy for cause in reversed(blockers.Cause)
}
"""A guess, for a hold that recorded no blocker."""


class Cause(StrEnum):
    EVENT = "event"
    TIME = "time"
    UNKNOWN = "unknown"


class Happening(msgspec.Struct, frozen=True):
    """A journal entry that concerns a move or an operation."""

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
    """`events` has the latest entries that concern the move, oldest first."""

    cause: Cause
    summary: str
    held_before: EarlierHold | None
    events: list[Happening]
    recorded: bool
    """False where `cause` and `summary` are inferred."""


class Evidence(NamedTuple):
    entries: Sequence[tuple[int, Entry]]
    """From before the round, by `seq`."""
    hold: tuple[int, float, Hold] | None
    """The hold that the round lifted."""
    previous: tuple[int, MoveView] | None
    """The workload's move before this one."""
    recorded: tuple[Mention, ...] | None


def trigger_of(move: Move, evidence: Evidence) -> Trigger:
    found, recorded, held = mentions(move, evidence.entries), evidence.recorded, None
    if evidence.previous and (ended_at := evidence.previous[1].ended_at):
        seq, previous = evidence.previous
        found.append(move_ended(seq, ended_at.timestamp(), previous.id, previous.state))
    if evidence.hold:
        seq, at, hold = evidence.hold
        held = EarlierHold(seq, moment(at), hold.reason, hold.detail)
    if recorded is None:
        cause, summary = _inferred(move, evidence, found, held)
    else:
        cause, summary = (Cause.EVENT, recorded[-1].what) if recorded else _waited(move, held)
    events = _events([*_latest(found), *(recorded or ())])
    return Trigger(cause, summary, held, events, recorded is not None)


def recorded_trigger(recorded: tuple[Mention, ...] | None) -> Trigger:
    """Of an operation on whole nodes, which any change in the cluster may set off."""
    if recorded is None:
        summary = "none was recorded: the rebalancer had just taken the cluster"
        return Trigger(Cause.UNKNOWN, summary, None, [], False)
    cause, summary = (Cause.EVENT, recorded[-1].what) if recorded else (Cause.TIME, "time passed")
    return Trigger(cause, summary, None, _events(recorded), True)


def _events(found: Sequence[Mention]) -> list[Happening]:
    shown = {each.seq: each for each in found}
    return [Happening(m.seq, moment(m.at), m.about, m.what) for _, m in sorted(shown.items())]


def _waited(move: Move, held: EarlierHold | None) -> tuple[Cause, str]:
    if held is None:
        return Cause.TIME, "time passed"
    waited = format_duration(round(move.opened_at - held.at.timestamp(), 1))
    return Cause.TIME, f"time passed: the pod had been held {waited} as {held.reason}"


def _inferred(
    move: Move, evidence: Evidence, found: list[Mention], held: EarlierHold | None
) -> tuple[Cause, str]:
    if not evidence.entries:
        return Cause.UNKNOWN, "the entries before this move are no longer in the journal"
    recent, remedy = move.opened_at - RECENT_S, _REMEDIES.get(held.reason) if held else None
    # The planner had seen whatever came before the hold, and had still held the pod.
    fresh = [each for each in found if each.at >= recent and (not held or each.seq > held.seq)]
    overruled = any(each.about in (Subject.POLICY, Subject.MODE) for each in fresh)
    if remedy is blockers.Remedy.TIME and not overruled:
        return _waited(move, held)
    if fresh:
        return Cause.EVENT, decisive_last(fresh, remedy)[-1].what
    if evidence.entries[-1][1].at < recent:
        return Cause.TIME, f"time passed: nothing was journalled in the {RECENT_S}s before"
    return Cause.UNKNOWN, (
        f"no entry of the {RECENT_S}s before concerns this pod, its workload or its nodes; "
        "time passed, or a change elsewhere freed room or a limit"
    )


def _latest(found: list[Mention]) -> list[Mention]:
    """The last few, and the last about each subject, which busy siblings would crowd out."""
    in_order = sorted(found, key=lambda each: each.seq)
    return [*in_order[-_SHOWN:], *{each.about: each for each in in_order}.values()]
