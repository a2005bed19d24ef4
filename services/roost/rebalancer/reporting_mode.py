"""What a cluster is set to do, and what keeps it from that."""

from collections.abc import Iterator
from typing import Any

from roost.domain.blockers import Cause
from roost.domain.commands import KeepPauses
from roost.domain.errors import InputError
from roost.domain.events import ExecutorStatus
from roost.domain.pauses import MAX_AUTHOR, MAX_REASON, Pause, in_words
from roost.domain.windows import any_open
from roost.planning.restraints import Restraints
from roost.rebalancer.core import Core
from roost.safety.clock import Clock
from roost.safety.mode import why_dry
from roost.store.pauses import IN_SWITCH, lapsed_note, said_by
from roost.store.reports import Level, Mode, Note


def known_executor(core: Core) -> ExecutorStatus | None:
    """One that has fallen silent, as in an outage, is still set up as it last said."""
    return core.state.book.executor or core.progress.lost_executor


def mode_fields(core: Core) -> dict[str, Any]:
    """Those of `Status`."""
    book, executor = core.state.book, known_executor(core)
    configured, pauses, switch = book.configuration, book.standing_pauses, _switch(executor)
    dry = why_dry(configured.settings, configured.policy, executor)
    unpaused = Mode.DRY_RUN if dry else Mode.APPLY
    if switch or configured.provenance.holds:
        unpaused = Mode.PAUSED
    kept = executor.pauses.ids if executor else ()
    words = in_words(pauses), switch and f"{in_words(switch)}{IN_SWITCH}"
    return {
        "mode": Mode.PAUSED if pauses else unpaused,
        "paused": "; ".join(each for each in words if each) or None,
        "pauses": pauses,
        "switch": switch,
        "kept": kept,
        "unkept_because": _why_unkept(core) if {p.id for p in pauses} - set(kept) else "",
        "unpaused": unpaused,
        # An executor may be heard at any moment, so its absence is no promise.
        "dry_because": dry.detail if dry and dry.cause is not Cause.NO_EXECUTOR else "",
    }


def mode_notes(core: Core, at: float) -> Iterator[Note]:
    book, executor = core.state.book, known_executor(core)
    configured = book.configuration
    if brake := Restraints(core.state, Clock(at)).brake:
        yield Note("braked", Level.BAD, f"braked: {brake.detail}, so nothing moves")
    if configured.settings.apply and book.executor is None:
        gone = "the executor has fallen silent" if executor else "no executor has been heard"
        level = Level.BAD if executor else Level.WARN
        yield Note("no-executor", level, f"{gone}, so nothing moves")
    elif configured.settings.apply and (
        dry := why_dry(configured.settings, configured.policy, executor)
    ):
        yield Note("dry-run", Level.INFO, f"a dry run, as {dry.detail}")
    if (lapsed := core.progress.lapsed_resume) and (book.paused or book.breaker.open):
        yield lapsed_note(lapsed.by, lapsed.at)
    if executor and set(executor.pauses.ids) & {lift.id for lift in book.pauses.lifted}:
        why = _why_unkept(core)
        text = f"the resume is not yet in the cluster{why and f', as {why}'}, so nothing moves"
        yield Note("resume-not-in-cluster", Level.WARN, text)
    windows = ("hub", configured.settings.windows), ("executor", executor and executor.windows)
    for whose, texts in windows:
        if texts and _is_closed(texts, at):
            text = f"outside the {whose}'s window, {'; '.join(texts)}, so nothing moves"
            yield Note("window-closed", Level.INFO, text)
            break


def _is_closed(texts: tuple[str, ...], at: float) -> bool:
    try:
        return not any_open(texts, at)
    except InputError:
        return True  # An executor may know a time zone that this machine does not.


def _switch(executor: ExecutorStatus | None) -> tuple[Pause, ...]:
    if executor is None or executor.paused is None:
        return ()
    by, why = said_by(executor.paused)
    return executor.switch or (Pause("", by[:MAX_AUTHOR], why[:MAX_REASON]),)


def _why_unkept(core: Core) -> str:
    """Empty while it is merely on its way."""
    executor = core.state.book.executor
    if executor is None:
        return "no executor is heard"
    if not executor.apply:
        return "the executor runs without --apply and writes nothing"
    if KeepPauses.__name__ not in executor.knows:
        return "the executor is too old to keep it"
    return executor.pauses_problem
