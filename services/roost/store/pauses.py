"""A cluster's pauses as a reader sees them, with the requests that no rebalancer has taken yet."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

import msgspec

from roost.domain.pauses import Pause, Resuming, pause_id
from roost.domain.settings import Approval
from roost.store.port import RESUME_LAPSES_S, Action, Request
from roost.store.reports import Level, Mode, Note, Status

IN_SWITCH = " (the in-cluster switch)"
TAKEN_WITHIN_S = 5
"""A request that is younger is on its way, and no cause for a warning."""


class Kept(StrEnum):
    STORED = "stored"
    """No rebalancer has taken it yet. It stops new moves all the same."""
    AT_HUB = "at-hub"
    IN_CLUSTER = "in-cluster"


class PauseView(msgspec.Struct, frozen=True):
    """A resume at the hub lifts one by its `id`. The in-cluster switch has none."""

    id: str | None
    where: Literal["hub", "switch"]
    by: str
    why: str
    at: datetime | None
    kept: Kept


class StoredResume(msgspec.Struct, frozen=True):
    """No rebalancer has taken it yet. One that has not by `lapses_at` drops it."""

    by: str
    why: str
    at: datetime
    lapses_at: datetime
    lapsed: bool
    pauses: list[str]


def pauses_of(status: Status, pending: Sequence[Request]) -> list[PauseView]:
    standing, switch = status.pauses, status.switch
    if status.paused and not (standing or switch):
        # An earlier release wrote this status, in words alone.
        words = status.paused.removesuffix(IN_SWITCH)
        old = (Pause(pause_id(words), *said_by(words)),)
        standing, switch = (old, ()) if words == status.paused else ((), old)
    known = {pause.id for pause in standing}
    stored = [r.pause for r in pending if r.action is Action.PAUSE and r.pause.id not in known]
    return [
        *(_view(p, Kept.IN_CLUSTER if p.id in status.kept else Kept.AT_HUB) for p in standing),
        *(_view(pause, Kept.STORED) for pause in stored),
        *(PauseView(None, "switch", p.by, p.why, _time(p.at), Kept.IN_CLUSTER) for p in switch),
    ]


def said_by(words: str) -> tuple[str, str]:
    """Who and why, from the sentence that is all an earlier release gives."""
    if not words.startswith("paused by "):
        return "roost", words
    by, _, why = words.removeprefix("paused by ").partition(": ")
    return by, why


def resumes_of(
    pending: Sequence[Request], pauses: Sequence[PauseView], wall: float
) -> list[StoredResume]:
    def lifts(request: Request, pause: PauseView) -> bool:
        if request.details:
            return pause.id in msgspec.json.decode(request.details, type=Resuming).pauses
        return pause.at is None or pause.at.timestamp() <= request.wall

    return [
        StoredResume(
            request.author,
            request.reason,
            datetime.fromtimestamp(request.wall, UTC),
            datetime.fromtimestamp(request.wall + RESUME_LAPSES_S, UTC),
            request.lapsed(wall),
            [pause.id for pause in pauses if pause.id and lifts(request, pause)],
        )
        for request in pending
        if request.action is Action.RESUME
    ]


def describe(pause: PauseView) -> str:
    where = f"pause {pause.id} at the hub" if pause.id else "the in-cluster switch"
    since = f", since {clock(pause.at)}" if pause.at else ""
    return f"{Pause('', pause.by, pause.why)} ({where}{since})"


def clock(at: datetime) -> str:
    return at.strftime("%Y-%m-%d %H:%M:%S UTC")


def effect_of_resume(status: Status, pauses: Sequence[PauseView]) -> str:
    places = {pause.where for pause in pauses}
    if status.dry_because:
        return f"a resume would evict nothing, as {status.dry_because}"
    if status.unpaused is None and status.mode is not Mode.APPLY:
        return "whether a resume would evict is not known until a rebalancer reports"
    manual = any(each.effective == Approval.MANUAL for each in status.settings)
    what = "approved evictions" if manual else "evictions"
    if "switch" not in places:
        return f"a resume would let {what} start"
    if "hub" in places:
        return f"{what} would start once both the hub's pause and the switch are lifted"
    return f"{what} would start once the switch is lifted"


def pause_notes(
    status: Status, pauses: Sequence[PauseView], resumes: Sequence[StoredResume], wall: float
) -> Iterator[Note]:
    for resume in resumes:
        if resume.pauses or status.breaker_open or not resume.lapsed:
            yield _stored_resume(resume, status, pauses, wall)
    for pause in pauses:
        yield Note("paused", Level.WARN, describe(pause))
    unkept = {pause.kept for pause in pauses} - {Kept.IN_CLUSTER}
    if unkept:
        why = "no rebalancer has taken it" if Kept.STORED in unkept else status.unkept_because
        text = (
            f"the pause is not yet in the cluster{why and f', as {why}'}: "
            "another hub or a restored backup would lose it"
        )
        yield Note("pause-not-in-cluster", Level.WARN, text)
    if pauses:
        yield Note("after-resume", Level.INFO, effect_of_resume(status, pauses))
    if any(pause.where == "switch" for pause in pauses):
        text = "the hub cannot lift the in-cluster switch: run `roost resume --kubeconfig FILE`"
        yield Note("switch", Level.INFO, text)


def _stored_resume(
    resume: StoredResume, status: Status, pauses: Sequence[PauseView], wall: float
) -> Note:
    text = f"a resume by {resume.by} is stored since {clock(resume.at)}"
    if resume.lapsed:
        return lapsed_note(resume.by, resume.at.timestamp())
    if any(pause.id not in resume.pauses for pause in pauses):
        then = "another pause will still stand"
    elif not (resume.pauses or status.breaker_open):
        then = "it has nothing to lift"
    elif status.dry_because:
        then = "it will evict nothing in a dry run"
    else:
        then = f"evictions may start once one does, until {clock(resume.lapses_at)}; "
        then += "pause again to prevent that"
    late = wall - resume.at.timestamp() > TAKEN_WITHIN_S
    text += f", and no rebalancer has taken it: {then}"
    return Note("resume-stored", Level.WARN if late else Level.INFO, text)


def lapsed_note(by: str, at: float) -> Note:
    when = clock(datetime.fromtimestamp(at, UTC))
    text = (
        f"the resume by {by} of {when} has lapsed, as no rebalancer took it in "
        f"{RESUME_LAPSES_S // 60} minutes: resume again"
    )
    return Note("resume-lapsed", Level.WARN, text)


def _view(pause: Pause, kept: Kept) -> PauseView:
    return PauseView(pause.id, "hub", pause.by, pause.why, _time(pause.at), kept)


def _time(at: float) -> datetime | None:
    return datetime.fromtimestamp(at, UTC) if at else None
