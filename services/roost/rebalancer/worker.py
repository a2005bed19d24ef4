"""One tenure over one cluster: read, store, decide, store, send. Any failure ends it."""

import asyncio
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import Any, TypeVar

import msgspec

from roost.bus.ports import Batch, HubBus, Position, Undecodable
from roost.domain.commands import CommandMessage
from roost.domain.errors import UnavailableError
from roost.domain.events import Deleted, EventMessage, Outcome, Upserted
from roost.domain.facts import KubeDescheduler
from roost.domain.openshift import own_descheduler
from roost.journal.entries import Declined, Entry, Round
from roost.planning.haste import MANY_PODS, UNHURRIED, Haste
from roost.rebalancer.core import Core
from roost.rebalancer.feed import TICK_S, Feed
from roost.rebalancer.freshness import NEVER
from roost.rebalancer.host import Host
from roost.rebalancer.observer import Observer
from roost.rebalancer.options import RebalancerOptions
from roost.rebalancer.pausing import paused_by, resumed_by
from roost.rebalancer.pressing import is_pressing
from roost.rebalancer.troubles import without_quotes
from roost.rebalancer.turns import BULK_ENTRIES, Rest, Turns
from roost.store.chain import Head
from roost.store.decision_requests import decided_by
from roost.store.packing import pack_state
from roost.store.port import Action, Commit, Request, RoundRefusedError, SetAside, Tenure
from roost.store.reports import REPORT_EVERY_S, Note

_SEND_WITHIN_S = 2
_T = TypeVar("_T")
_FEW = 20
_LISTEN_S = 0.05
_MOST_READ_AHEAD = 2000
_LONGEST_PUT_OFF_S = 30
"""Then a search over whole nodes runs to its end, whatever is pressing."""


@dataclass
class Shared:
    """What all of a rebalancer's workers have in common."""

    bus: HubBus
    options: RebalancerOptions
    latest_request: int = 0
    turns: Turns = field(default_factory=Turns)
    snapshots_due: set[str] = field(default_factory=set)
    """Clusters whose journals need one now, to be cut at."""
    storage_notes: dict[str, tuple[Note, ...]] = field(default_factory=dict)


@dataclass
class _Unstored:
    """Its entries are a part of the state already."""

    entries: list[Entry] = field(default_factory=list)
    commands: list[CommandMessage] = field(default_factory=list)
    undecodable: list[SetAside] = field(default_factory=list)
    routine: bool = True
    """Nothing but facts and holds, which the bus and the next round would give again."""


class Worker:
    """The only loop around `Core`: the service, `descheduler` and the simulation all run it."""

    def __init__(
        self,
        shared: Shared,
        tenure: Tenure[Any],
        core: Core,
        observer: Observer,
        host: Host,
        snapshot: Head,
    ) -> None:
        """`core` is as of the tenure's head, and `snapshot` is where the last was taken."""
        self.core = core
        self.planned_at = NEVER
        self._shared, self._options = shared, shared.options
        self._tenure, self._cluster = tenure, tenure.cluster
        self._observer, self._host = observer, host
        self._bookmark, self._snapshot = tenure.bookmark, snapshot
        self._requests_seen: int | None = None
        epoch, offset = self._bookmark.bus_epoch, self._bookmark.bus_offset
        position = None if epoch is None or offset is None else Position(epoch, offset)
        allowance, throttled = shared.options.allowance, core.troubles.throttled
        self._feed = Feed(shared.bus, self._cluster, position, allowance, host, throttled)
        self._rest, self._put_off_since = Rest(), math.inf
        self._unstored = _Unstored()
        self._stored_at, self._was_waiting = NEVER, core.waiting(host.now())
        self._lag, self._behind = 0, False
        self._unsent = True
        self._starved = False
        self._changed: float | None = None

    async def step(self) -> None:
        now = self._host.now()
        await self._read(min(TICK_S, self.next_round_in(now), self.next_commit_in(now)))
        async with self._shared.turns.to_ingest(len(self._unstored.entries)):
            until = self._host.now() + TICK_S
            while self._behind and self._host.now() < until and not self._feed.is_throttled():
                await self._store_and_read_on()
            await self._attend()
            if self.next_commit_in(self._host.now()) == 0:
                await self._flush()
        await self._decide()
        await self._send()
        await self._keep_snapshot()

    def next_round_in(self, now: float) -> float:
        if self._options.awaits_executor and self.core.state.book.executor is None:
            return math.inf
        pressing = max(self.core.round_due_in(now, pressing=True), self._rest.pressing - now)
        return min(pressing, max(self.core.round_due_in(now), self._rest.routine - now))

    def next_commit_in(self, now: float) -> float:
        """A commit costs as much as twenty entries, so routine ones are gathered."""
        unstored, waiting = self._unstored, self.core.waiting(now)
        urgent = not unstored.routine or unstored.commands or unstored.undecodable
        if urgent or waiting != self._was_waiting or len(unstored.entries) >= BULK_ENTRIES:
            return 0
        lingers = unstored.entries or self._observer.has_news()
        wait_s = self._shared.turns.linger_s if lingers else REPORT_EVERY_S
        return max(self._stored_at + wait_s - now, 0)

    async def _store_and_read_on(self) -> None:
        """Behind the bus, the next batch is taken in while the database works on this one."""
        await self._attend()
        entries, commit = await self._gather()
        reading = asyncio.create_task(self._read(0))
        try:
            await self._store(entries, commit)
            await reading
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    async def _read(self, wait_s: float) -> None:
        """With the bus down or the rate spent, the status is still reported."""
        read = await self._feed.next(0 if self.core.catching_up(self._host.now()) else wait_s)
        self._behind = bool(read and read.batch.lag)
        if read is None:
            return
        batch, now = read.batch, self._host.now()
        self._lag = batch.lag
        self._bookmark = self._bookmark._replace(
            bus_epoch=batch.position.epoch, bus_offset=batch.position.offset
        )
        messages = [record.message for record in batch.records]
        receive = partial(
            self.core.receive, messages, now, lag=batch.lag, lost=batch.lost, asked=read.asked
        )
        self._note(await self._compute(receive, len(messages)), now)
        self._unstored.undecodable += _set_aside(batch)

    async def _attend(self) -> None:
        """To all else that is due."""
        core, now = self.core, self._host.now()
        self._note(await self._take_requests(now), now)
        self._note(
            core.configure(self._options.configure(self._cluster, self._resource()), now), now
        )
        self._unstored.commands += core.commands(now)

    def _note(self, entries: list[Entry], now: float) -> None:
        self._unstored.entries += entries
        self._unstored.routine &= all(isinstance(e.change, Upserted | Deleted) for e in entries)
        if entries and self._changed is None:
            self._changed = now

    async def _gather(self) -> tuple[list[Entry], Commit[Any]]:
        core, now = self.core, self._host.now()
        unstored, self._unstored = self._unstored, _Unstored()
        self._stored_at, self._was_waiting = now, core.waiting(now)
        commit = await self._prepare(unstored.entries)
        commit.commands, commit.undecodable = unstored.commands, unstored.undecodable
        self._observer.enclose(commit, self._lag, now, self._host.wall())
        commit.bookmark = self._bookmark = self._bookmark._replace(
            progress=msgspec.json.encode(core.progress).decode(),
            uid=core.progress.uid,
            retired=core.progress.retired,
        )
        return unstored.entries, commit

    async def _flush(self) -> None:
        await self._store(*await self._gather())

    async def _store(self, entries: Sequence[Entry], commit: Commit[Any]) -> None:
        moved = commit.bookmark != self._tenure.bookmark
        if moved or entries or commit.commands or commit.report:
            await self._commit(commit)
            if any(entry.sets_time_back for entry in entries):
                # A reading by time stops at an entry that is dated ahead, so it must start past it.
                self._shared.snapshots_due.add(self._cluster)
            self._observer.stored(entries, commit)

    async def _compute(self, work: Callable[[], _T], size: int) -> _T:
        """A little work costs less than handing it to the thread would."""
        return work() if size < _FEW else await self._host.compute(work)

    def _resource(self) -> KubeDescheduler | None:
        return own_descheduler(self.core.state.cluster.of(KubeDescheduler).values())

    async def _take_requests(self, now: float) -> list[Entry]:
        """Requests wait until the cluster has said what time it is."""
        if self._requests_seen == self._shared.latest_request or not self.core.time(now):
            return []
        self._requests_seen = self._shared.latest_request
        entries = []
        for request in await self._tenure.requests():
            obey = partial(_obey, self.core, request, now, self._host.wall())
            entries += await self._host.compute(obey)
            self._bookmark = self._bookmark._replace(last_request=request.id)
            self._unstored.routine = False
        return entries

    async def _decide(self) -> None:
        core, now = self.core, self._host.now()
        if now < self._rest.pressing or (self.next_round_in(now) and not self._starved):
            return
        slots = await self._fleet_slots()
        if self._starved and slots:
            core.review()
        if self.next_round_in(now):
            return
        entry, cost_s = await self._plan(now, slots)
        self._observer.planned(cost_s)
        self._take_rest(cost_s)
        self.planned_at = now
        self._put_off_since = min(self._put_off_since, now) if core.put_off else math.inf
        changed, self._changed = self._changed, None
        opened = 0
        if entry and isinstance(entry.change, Round):
            opened = len(entry.change.opened)
            if not entry.change.acts:
                await self._note_holds(entry, entry.change)
            elif await self._store_round(entry, entry.change) and opened:
                await self._send()
                self._observer.reacted(self._host.now() - (changed or now))
        # Another cluster's move can end without any event here, so free slots are polled for.
        self._starved = slots is not None and opened >= slots and bool(core.state.book.held)

    def _take_rest(self, cost_s: float) -> None:
        turns, now, sweep_rest_s = self._shared.turns, self._host.now(), 0.0
        if self.core.swept:
            sweep_rest_s = turns.sweep_rest_s(self._cluster, cost_s, now)
            self.core.next_sweep = now + sweep_rest_s
        self._rest = turns.rest(self._rest, cost_s, now, sweep_rest_s)

    async def _plan(self, now: float, slots: int | None) -> tuple[Entry | None, float]:
        """A round that may search over whole nodes listens meanwhile for what is more pressing."""
        core, pressed = self.core, threading.Event()
        haste = Haste(not core.round_due_in(now, pressing=True), pressed.is_set)
        if now - self._put_off_since > _LONGEST_PUT_OFF_S:
            haste = UNHURRIED
        plan = partial(self._host.timed, partial(core.plan, now, slots, haste))
        if haste.hurried or haste is UNHURRIED or len(core.state.cluster.pods) <= MANY_PODS:
            return await self._host.compute(plan)
        planning = asyncio.ensure_future(self._host.compute(plan))
        try:
            await asyncio.wait([planning], timeout=_LISTEN_S)
            while not (planning.done() or self._presses(await self._feed.look_ahead(_LISTEN_S))):
                pass
        finally:
            pressed.set()
        return await planning

    def _presses(self, batch: Batch | None) -> bool:
        if batch is None or self._feed.records_ahead > _MOST_READ_AHEAD:
            return True
        messages = (record.message for record in batch.records)
        events = (each.event for each in messages if isinstance(each, EventMessage))
        changes = (each for each in events if isinstance(each, Upserted | Deleted | Outcome))
        asked = self._requests_seen != self._shared.latest_request
        return asked or any(is_pressing(change, self.core.state) for change in changes)

    async def _fleet_slots(self) -> int | None:
        cap = self._options.fleet_max_in_flight
        return None if cap is None else await self._tenure.fleet_slots(cap, self._host.wall())

    async def _note_holds(self, entry: Entry, round_: Round) -> None:
        """Nothing can refuse such a round, so it shares a commit. A dry run's move is shown now."""
        await self._accept(entry, round_)
        self._unstored.entries.append(entry)
        if is_pressing(round_, self.core.state) or any(hold.to for hold in round_.held):
            await self._flush()

    async def _store_round(self, entry: Entry, round_: Round) -> bool:
        core = self.core
        if self._unstored.entries or self._bookmark != self._tenure.bookmark:
            await self._flush()
        commit = await self._prepare([entry])
        commit.commands = list(map(core.addressed, round_.commands))
        commit.notices = self._observer.notices(entry.at, round_)
        commit.fleet_cap = self._options.fleet_max_in_flight
        try:
            await self._commit(commit)
        except RoundRefusedError:
            self._requests_seen = None
            core.review()
            return False
        self._observer.stored([entry], commit)
        await self._accept(entry, round_)
        return True

    async def _accept(self, entry: Entry, round_: Round) -> None:
        self._observer.accepted(entry.at, round_)
        await self._compute(partial(self.core.accept, entry, self._host.now()), len(round_.held))

    async def _send(self) -> None:
        if not self._unsent:
            return
        fenced = self._host.now()
        waiting = await self._tenure.unsent()
        now = self._host.now()
        if now - fenced > _SEND_WITHIN_S:
            return  # This process stalled, so the proof that it is the owner is too old.
        if messages := self.core.sendable(waiting.values(), now):
            try:
                await self._shared.bus.send(self._cluster, messages)
            except UnavailableError as error:
                await self._feed.outage.failed(error)
                return
            self._observer.sent(messages)
        if waiting:
            await self._tenure.sent(list(waiting))
        self._unsent = False

    async def _keep_snapshot(self) -> None:
        """A large cluster's snapshot costs more, so it waits for more entries."""
        head, state, options = self._tenure.head, self.core.state, self._options
        entries = head.seq - self._snapshot.seq
        many = entries >= max(options.snapshot_entries, len(state.cluster.pods))
        old = entries and head.at - self._snapshot.at >= min(
            options.snapshot_s, options.retention_s
        )
        settled = state.complete or self.core.progress.retired
        asked = entries and self._cluster in self._shared.snapshots_due
        if asked or ((many or old) and (settled or entries > 10 * options.snapshot_entries)):
            if self._unstored.entries:
                await self._flush()
            head = self._tenure.head
            packed = await self._host.compute(partial(pack_state, state))
            await self._tenure.save_snapshot(head, packed)
            self._snapshot = head
        self._shared.snapshots_due.discard(self._cluster)

    async def _prepare(self, entries: Sequence[Entry]) -> Commit[Any]:
        append = partial(self._tenure.prepare, entries)
        size = sum(len(e.change.held) if isinstance(e.change, Round) else 1 for e in entries)
        return Commit(await self._compute(append, size), self._bookmark)

    async def _commit(self, commit: Commit[Any]) -> None:
        await self._tenure.commit(commit, self._host.wall())
        self._unsent |= bool(commit.commands)


def _obey(core: Core, request: Request, now: float, wall: float) -> list[Entry]:
    action, author, reason = request.action, request.author, request.reason
    match action:
        case Action.RETIRE:
            return core.retire(f"retired by {author}: {reason}".rstrip(": "), now)
        case Action.PAUSE:
            return core.operate(paused_by(request), now)
        case Action.RESUME:
            return core.operate(resumed_by(request, core.state.book, wall), now)
        case _:
            decision = decided_by(request, core.time(now), wall)
            return core.operate(decision or Declined(action, author), now)


def _set_aside(batch: Batch) -> list[SetAside]:
    return [
        SetAside(sha256(record.message.raw).hexdigest(), without_quotes(record.message.why))
        for record in batch.records
        if isinstance(record.message, Undecodable)
    ]
