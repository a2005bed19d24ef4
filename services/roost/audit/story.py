"""The story of one move, from the journal alone."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypeVar

import msgspec

from roost.audit.miss import changes_before_miss
from roost.audit.operation_story import OperationStory, tell_operation
from roost.audit.timeline import Answer, Step, Undo, timeline_of
from roost.audit.trigger import Evidence, Happening, Trigger, trigger_of
from roost.domain.errors import InputError, NotFoundError
from roost.domain.moves import Candidate, Hold
from roost.domain.operations import Mention, Operation
from roost.domain.scope import EVERYTHING, Scope
from roost.journal import first_release
from roost.journal.entries import Configured, Round
from roost.store import queries
from roost.store.chain import Link, decode_entry
from roost.store.database import Database
from roost.store.history import read_extent, read_snapshot
from roost.store.queries import MoveView, RecordedMove, moment
from roost.store.queries_journal import Connection, latest_links
from roost.store.queries_operations import RecordedOperation, operations_by_id
from roost.store.queries_proposals import Signed

_READ_BACK = 2000
"""How many entries before a round are read in full."""
_SEARCH_BACK = 200_000
"""How many are searched for the pod, its nodes and its hold."""
MOST_MATCHES = 20

_Found = TypeVar("_Found", bound=RecordedMove | RecordedOperation)


class PolicyInForce(msgspec.Struct, frozen=True):
    """`seq` and `since` are null once the entry that set it has been pruned."""

    seq: int | None
    since: datetime | None
    strategies: list[str]
    configuration: dict[str, Any]


class Reasoning(msgspec.Struct, frozen=True):
    """`confidence` is the chance of a good landing. Scores are weighted."""

    round: int
    strategy: str
    profile: str
    why: str
    gain: float
    confidence: float
    landings: tuple[str, ...]
    candidates: tuple[Candidate, ...]


class SentCommand(msgspec.Struct, frozen=True):
    """The first. In a surge it is the release, which lasts until `surge_until` at the latest."""

    pod_uid: str
    expires_at: datetime
    steer: bool
    grace_s: int | None
    surge_until: datetime | None


class Arrival(msgspec.Struct, frozen=True):
    node: str
    replacement: str | None
    as_predicted: bool


class OperationView(msgspec.Struct, frozen=True):
    """`steps` names the type of each, and is empty once the entry that started it is pruned.

    With `whole_nodes` the move is one of its several, and it has a story of its own.
    """

    id: str
    goal: str
    steps: list[str]
    whole_nodes: bool


class Story(msgspec.Struct, frozen=True):
    """`undo` is null unless a surge was given up, and the journal still has its undo.

    `meanwhile` is what changed on the predicted node and the real one, if the move missed.
    """

    move: MoveView
    trigger: Trigger
    policy: PolicyInForce | None
    decision: Reasoning
    command: SentCommand
    outcome: Answer | None
    landing: Arrival | None
    operation: OperationView
    steps: list[Step]
    undo: Undo | None
    meanwhile: list[Happening]
    approval: Signed | None = None


async def story_of(
    database: Database, prefix: str, cluster: str | None, scope: Scope = EVERYTHING
) -> Story:
    async with database.read() as connection:
        if cluster is not None:
            await read_extent(connection, cluster)
        found = await queries.moves_by_id(connection, cluster, prefix, MOST_MATCHES, scope)
        return await tell(connection, _only(found, prefix, "move"))


async def operation_story_of(
    database: Database, prefix: str, cluster: str, scope: Scope = EVERYTHING
) -> OperationStory:
    async with database.read() as connection:
        await read_extent(connection, cluster)
        found = await operations_by_id(connection, cluster, prefix, MOST_MATCHES, scope)
        return await tell_operation(connection, _only(found, prefix, "operation"), scope)


async def told_by_id(
    connection: Connection, prefix: str, cluster: str | None
) -> Story | OperationStory:
    moves = await queries.moves_by_id(connection, cluster, prefix, MOST_MATCHES)
    operations = await operations_by_id(connection, cluster, prefix, MOST_MATCHES)
    both: list[RecordedMove | RecordedOperation] = [*moves, *operations]
    found = _only(both, prefix, "operation" if operations else "move")
    if isinstance(found, RecordedMove):
        return await tell(connection, found)
    return await tell_operation(connection, found)


def _only(found: Sequence[_Found], prefix: str, noun: str) -> _Found:
    found = [each for each in found if each.view.id == prefix] or found
    if not prefix or not found:
        raise NotFoundError(
            f"no {noun}'s id starts with {prefix[:80]!r}; `roost history` lists the moves and "
            "operations, and a pod is written NAMESPACE/POD"
        )
    if len(found) > 1:
        some = ", ".join(f"{each.view.id} in {each.view.cluster}" for each in found[:3])
        raise InputError(f"{prefix!r} matches several {noun}s, such as {some}; narrow it down")
    return found[0]


async def tell(connection: Connection, recorded: RecordedMove) -> Story:
    view, move, command = recorded.view, recorded.move, recorded.move.command
    landing = None
    if view.landed_on is not None:
        predicted = view.landed_on in (view.to, *move.landings)
        landing = Arrival(view.landed_on, view.replacement, predicted)
    operation = await _operation(connection, recorded)
    trigger = operation.origin.trigger if operation else None
    timeline = await timeline_of(connection, recorded)
    until = None if move.surge_until is None else moment(move.surge_until)
    return Story(
        move=view,
        approval=Signed.of(move.consent),
        operation=await _part_of(connection, recorded, operation),
        trigger=trigger_of(move, await _evidence(connection, recorded, trigger)),
        policy=await _policy(connection, view.cluster, recorded.round_seq),
        decision=Reasoning(
            round=recorded.round_seq,
            strategy=command.strategy,
            profile=command.profile,
            why=command.why,
            gain=move.gain,
            confidence=move.confidence,
            landings=move.landings,
            candidates=move.candidates,
        ),
        command=SentCommand(
            command.pod_uid, moment(command.expires_at), command.steer, command.grace_s, until
        ),
        outcome=timeline.answer,
        landing=landing,
        steps=timeline.steps,
        undo=timeline.undo,
        meanwhile=await changes_before_miss(connection, recorded),
    )


async def _part_of(
    connection: Connection, recorded: RecordedMove, own: Operation | None
) -> OperationView:
    view = recorded.view
    found = await operations_by_id(connection, view.cluster, view.operation, 1)
    whole = next((each.operation for each in found if each.view.id == view.operation), None)
    operation = whole or (None if recorded.move.parent else own)
    steps = [type(step).__name__ for step in operation.steps] if operation else []
    goal = operation.goal if operation else recorded.move.command.why
    return OperationView(view.operation, goal, steps, whole is not None)


async def _operation(connection: Connection, recorded: RecordedMove) -> Operation | None:
    move, seq = recorded.move, recorded.round_seq
    if not move.operation:
        return first_release.as_operation(move).operation
    far, mark = range(seq - _SEARCH_BACK, seq + 1), f'{{"id":"{move.operation}","goal"'
    links = await latest_links(
        connection, recorded.view.cluster, far, types=["Round"], containing=mark
    )
    change = decode_entry(links[0].entry).change if links else None
    started = change.started if isinstance(change, Round) else ()
    return next((each for each in started if each.id == move.operation), None)


async def _evidence(
    connection: Connection, recorded: RecordedMove, trigger: tuple[Mention, ...] | None
) -> Evidence:
    cluster, command, seq = recorded.view.cluster, recorded.move.command, recorded.round_seq
    far = range(seq - _SEARCH_BACK, seq)
    links = await latest_links(connection, cluster, far, limit=_READ_BACK)
    nodes = (node for node in (command.from_node, command.to_node) if node)
    marks = [f'"kind":"Pod","uid":"{command.pod_uid}"']
    for mark in marks + [f'"kind":"Node","name":"{node}"' for node in nodes]:
        links += await latest_links(
            connection, cluster, far, types=["Upserted"], containing=mark, is_subject=True
        )
    rounds = await latest_links(
        connection, cluster, far, types=["Round"], containing=f'"{command.pod_uid}"'
    )
    return Evidence(
        entries=[(link.seq, decode_entry(link.entry)) for link in sorted(set(links))],
        hold=_hold_in(rounds[0], command.pod_uid) if rounds else None,
        previous=await queries.previous_move(connection, recorded),
        recorded=trigger,
    )


def _hold_in(link: Link, uid: str) -> tuple[int, float, Hold] | None:
    change = decode_entry(link.entry).change
    holds = change.held if isinstance(change, Round) else ()
    return next(((link.seq, link.at, hold) for hold in holds if hold.uid == uid), None)


async def _policy(connection: Connection, cluster: str, before: int) -> PolicyInForce | None:
    for link in await latest_links(connection, cluster, range(before), types=["Configured"]):
        if isinstance(change := decode_entry(link.entry).change, Configured):
            return _in_force(change, link)
    state, taken = await read_snapshot(connection, cluster, before)
    return _in_force(state.book.configuration, None) if taken.seq else None


def _in_force(configured: Configured, link: Link | None) -> PolicyInForce:
    configuration = msgspec.to_builtins(configured)
    del configuration["type"]
    profiles = configured.policy.profiles
    return PolicyInForce(
        seq=link.seq if link else None,
        since=moment(link.at) if link else None,
        strategies=list(dict.fromkeys(rule.name for profile in profiles for rule in profile.rules)),
        configuration=configuration,
    )
