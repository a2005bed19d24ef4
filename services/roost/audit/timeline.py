"""Each step of one move, with its time."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import msgspec

from roost.domain.commands import Evict, Release, Restore, StepCommand
from roost.domain.durations import format_moment
from roost.domain.events import Outcome, Result
from roost.domain.moves import Move, MoveState
from roost.journal.entries import Entry, Round, StepChange
from roost.journal.surge_steps import SurgeStep, surge_step
from roost.store.chain import decode_entry
from roost.store.queries import MoveView, RecordedMove, moment
from roost.store.queries_journal import Connection, latest_links

_SEARCH_ON = 200_000
"""How many entries after a surge's end are searched for its undo."""
_MOST_ROUNDS = 1000
_MOST_ANSWERS = 20


class Step(msgspec.Struct, frozen=True):
    """`step` is `command`, `outcome`, a state, or a step of a surge or on whole nodes."""

    at: datetime
    step: str
    detail: str


class Answer(msgspec.Struct, frozen=True):
    """The executor's last outcome, other than of an undo."""

    seq: int
    at: datetime
    result: Result
    reason: str
    detail: str


class Undo(StrEnum):
    UNDER_WAY = "under-way"
    TAKEN_BACK = "taken-back"
    NOT_RELEASED = "not-released"
    """The pod never was, or it had gone or been taken back by another part of roost."""


class Timeline(NamedTuple):
    steps: list[Step]
    answer: Answer | None
    undo: Undo | None


async def timeline_of(connection: Connection, recorded: RecordedMove) -> Timeline:
    """The move's own row gives its states, also once the entries have been pruned."""
    view, move = recorded.view, recorded.move
    reader = _Reader(move)
    for seq, entry in await _entries(connection, recorded):
        reader.read(seq, entry)
    opening = [Step(view.opened_at, "command", _first_order(move))]
    told = {step.step for step in reader.steps}
    pruned = [step for step in _states(view) if step.step not in told]
    steps = sorted([*opening, *reader.steps, *pruned], key=lambda step: step.at)
    return Timeline(steps, reader.answer, reader.undo)


async def _entries(connection: Connection, recorded: RecordedMove) -> list[tuple[int, Entry]]:
    """A plain move has one command. A surge has several, each with an id of its own."""
    cluster, first = recorded.view.cluster, recorded.round_seq
    if not recorded.view.surge:
        last = recorded.outcome_seq
        links = await latest_links(connection, cluster, range(last, last + 1)) if last else []
        return [(link.seq, decode_entry(link.entry)) for link in links]
    last = recorded.changed_seq + (0 if recorded.view.evicted_at else _SEARCH_ON)
    # The two differ for a move that is a later step of its operation.
    seqs, names = range(first, last + 1), {f'"{recorded.move.operation}"', f'"{recorded.move.id}"'}
    concerns = partial(_concerns, move=recorded.move)
    return await rounds_and_outcomes(connection, cluster, seqs, names, concerns)


async def rounds_and_outcomes(
    connection: Connection,
    cluster: str,
    seqs: range,
    names: Iterable[str],
    concerns: Callable[[StepChange], bool],
) -> list[tuple[int, Entry]]:
    """The rounds that contain one of the `names`, and the answers to some of their commands."""
    links = []
    for name in names:
        links += await latest_links(
            connection, cluster, seqs, types=["Round"], containing=name, limit=_MOST_ROUNDS
        )
    entries = {link.seq: decode_entry(link.entry) for link in sorted(links, reverse=True)}
    rounds = [entry.change for entry in entries.values() if isinstance(entry.change, Round)]
    sent = [s.command for round_ in rounds for s in round_.steps if s.command and concerns(s)]
    # An undo that keeps failing is sent again and again. Its last tries tell how it ended.
    for command in sent[:_MOST_ANSWERS] + sent[_MOST_ANSWERS:][-2:]:
        mark = f'"move":"{command.move}"'
        links = await latest_links(connection, cluster, seqs, types=["Outcome"], containing=mark)
        entries |= {link.seq: decode_entry(link.entry) for link in links}
    return sorted(entries.items())


def _concerns(change: StepChange, move: Move) -> bool:
    if (command := change.command) is None:
        return False
    if isinstance(command, Restore):
        return command.pod_uid == move.command.pod_uid
    return (command.eviction if isinstance(command, Release) else command).move == move.id


def outcome_step(at: datetime, outcome: Outcome) -> Step:
    said = ": ".join(filter(None, (outcome.result, outcome.reason, outcome.detail)))
    return Step(at, "outcome", said)


class _Reader:
    def __init__(self, move: Move) -> None:
        self._move = move
        self._command: StepCommand | None = move.command if move.surge_until is None else None
        self._outcome: Outcome | None = None
        self.steps: list[Step] = []
        self.answer: Answer | None = None
        self.undo: Undo | None = None

    def read(self, seq: int, entry: Entry) -> None:
        at, change = moment(entry.at), entry.change
        if isinstance(change, Round):
            self.steps += [Step(at, *said) for said in self._round(change)]
        elif isinstance(change, Outcome) and self._command and change.move == self._command.move:
            self._outcome = change
            self.steps.append(outcome_step(at, change))
            if not isinstance(self._command, Restore):
                self.answer = Answer(seq, at, change.result, change.reason, change.detail)

    def _round(self, round_: Round) -> Iterator[tuple[str, str]]:
        move = self._move
        for each in round_.transitions:
            if each.move == move.id:
                yield each.state, _state_detail(each.state, move.command.pod, each.detail)
        if self._command and (
            found := surge_step(round_, move.operation, self._command, self._outcome)
        ):
            yield found
            if found[0] is SurgeStep.UNDOING:
                self.undo = Undo.UNDER_WAY
            elif found[0] is SurgeStep.UNDONE:
                restored = self._outcome and self._outcome.result is Result.RESTORED
                self.undo = Undo.TAKEN_BACK if restored else Undo.NOT_RELEASED
        for change in round_.steps:
            if change.operation == move.operation:
                ours = _concerns(change, move)
                self._command, self._outcome = change.command if ours else None, None
                if isinstance(self._command, Evict):
                    yield "command", _order("evict", move, self._command.expires_at)


def _first_order(move: Move) -> str:
    verb = "evict" if move.surge_until is None else "release"
    order = _order(
        f"{verb} and steer" if move.command.steer else verb, move, move.command.expires_at
    )
    if move.surge_until is None:
        return order
    return f"{order}, until {format_moment(move.surge_until)} at the latest"


def _order(verb: str, move: Move, expires_at: float) -> str:
    return f"{verb} UID {move.command.pod_uid} before {format_moment(expires_at)}"


def _states(view: MoveView) -> Iterator[Step]:
    times = (MoveState.RELEASED, view.released_at), (MoveState.EVICTED, view.evicted_at)
    for state, at in (*times, (view.state, view.ended_at)):
        if at:
            yield Step(at, state, _state_detail(state, view.pod, view.detail))


def _state_detail(state: MoveState, pod: str, detail: str) -> str:
    if state is MoveState.RELEASED:
        return f"{pod} goes on serving while its ReplicaSet starts another"
    return f"roost counted {pod} as evicted" if state is MoveState.EVICTED else detail
