"""One tenure over one cluster: read, store, decide, store, send. Any failure ends it."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from roost.bus.ports import Batch, HubBus, Position, Undecodable
from roost.domain.errors import UnavailableError
from roost.domain.facts import KubeDescheduler
from roost.domain.openshift import own_descheduler
from roost.journal.entries import Declined, Entry, Round
from roost.rebalancer.allowance import Throttle
from roost.rebalancer.core import Core
from roost.rebalancer.host import Host
from roost.rebalancer.observer import Observer
from roost.rebalancer.options import RebalancerOptions
from roost.rebalancer.pausing import paused_by, resumed_by
from roost.rebalancer.troubles import without_quotes
from roost.rebalancer.turns import Turns
from roost.runtime.retry import Outage
from roost.store.chain import Head
from roost.store.decision_requests import decided_by
from roost.store.packing import pack_state
from roost.store.port import Action, Commit, Request, RoundRefusedError, SetAside, Tenure
from roost.store.reports import Note

TICK_S = 1.0
_SEND_WITHIN_S = 2
_SHORTEST_WAIT_S = 0.05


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


class Received(NamedTuple):
    """A batch, and its entries: part of the state already, but not yet stored."""

    batch: Batch | None
    entries: list[Entry]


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
        self.rest_until = 0.0
        """No round starts before this."""
        self._shared, self._options = shared, shared.options
        self._tenure, self._cluster = tenure, tenure.cluster
        self._observer, self._host = observer, host
        self._bookmark, self._snapshot = tenure.bookmark, snapshot
        self._bus_outage = Outage(f"bus for {self._cluster}", wait=host.back_off)
        self._requests_seen: int | None = None
        allowance = shared.options.allowance
        self._throttle = Throttle(allowance.rate if allowance else math.inf)
        self._lag = 0
        self._unsent = True
        self._starved = False
        self._changed: float | None = None

    async def step(self) -> None:
        received = await self._next_batch()
        async with self._shared.turns.to_ingest(len(received.entries)):
            until = self._host.now() + TICK_S
            while received.batch and received.batch.lag and self._may_read_on(until):
                received = await self._store_and_read_on(received)
            await self._store(*await self._gather(received))
        await self._decide()
        await self._send()
        await self._keep_snapshot()

    def _may_read_on(self, until: float) -> bool:
        now = self._host.now()
        return now < until and not self._throttle.wait_s(now)

    async def _store_and_read_on(self, received: Received) -> Received:
        """Behind the bus, the next batch is taken in while the database works on this one."""
        entries, commit = await self._gather(received)
        reading = asyncio.create_task(self._next_batch())
        try:
            await self._store(entries, commit)
            return await reading
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    async def _next_batch(self) -> Received:
        asked = self._host.now()
        batch = await self._read(asked)
        return Received(batch, await self._receive(batch, self._host.now(), asked) if batch else [])

    async def _read(self, now: float) -> Batch | None:
        """None while the bus is down or the rate is spent. The status is still reported."""
        if wait_s := self._throttle.wait_s(now):
            self.core.troubles.throttled(now)
            await self._host.back_off(min(wait_s + _SHORTEST_WAIT_S, TICK_S))
            return None
        epoch, offset = self._bookmark.bus_epoch, self._bookmark.bus_offset
        position = None if epoch is None or offset is None else Position(epoch, offset)
        wait_s = min(TICK_S, max(self._round_due_in(now), self.rest_until - now))
        if self.core.catching_up(now):
            wait_s = 0
        try:
            batch = await self._shared.bus.read(self._cluster, position, wait_s)
        except UnavailableError as error:
            await self._bus_outage.failed(error)
            return None
        self._bus_outage.over()
        return batch

    async def _gather(self, received: Received) -> tuple[list[Entry], Commit[Any]]:
        """The batch's commit, with all else that is due."""
        core, now = self.core, self._host.now()
        batch, entries = received
        entries += await self._take_requests(now)
        entries += core.configure(self._options.configure(self._cluster, self._resource()), now)
        if entries and self._changed is None:
            self._changed = now
        commit = await self._prepare(entries)
        commit.commands = core.commands(now)
        commit.undecodable = _set_aside(batch)
        self._observer.enclose(commit, self._lag, now, self._host.wall())
        commit.bookmark = self._bookmark = self._bookmark._replace(
            progress=msgspec.json.encode(core.progress).decode(),
            uid=core.progress.uid,
            retired=core.progress.retired,
        )
        return entries, commit

    async def _store(self, entries: Sequence[Entry], commit: Commit[Any]) -> None:
        moved = commit.bookmark != self._tenure.bookmark
        if moved or entries or commit.commands or commit.report:
            await self._commit(commit)
            if any(entry.sets_time_back for entry in entries):
                # A reading by time stops at an entry that is dated ahead, so it must start past it.
                self._shared.snapshots_due.add(self._cluster)
            self._observer.stored(entries, commit)

    async def _receive(self, batch: Batch, now: float, asked: float) -> list[Entry]:
        self._lag = batch.lag
        self._throttle.spend(len(batch.records), batch.size, now)
        self._bookmark = self._bookmark._replace(
            bus_epoch=batch.position.epoch, bus_offset=batch.position.offset
        )
        messages = [record.message for record in batch.records]
        receive = partial(
            self.core.receive, messages, now, lag=batch.lag, lost=batch.lost, asked=asked
        )
        return await self._host.compute(receive) if messages else receive()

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
        return entries

    async def _decide(self) -> None:
        core, now = self.core, self._host.now()
        if now < self.rest_until or (self._round_due_in(now) and not self._starved):
            return
        slots = await self._fleet_slots()
        if self._starved and slots:
            core.review()
        if self._round_due_in(now):
            return
        plan = partial(core.plan, now, slots)
        entry, cost_s = await self._host.compute(partial(self._host.timed, plan))
        self._observer.planned(cost_s)
        self.rest_until = self._shared.turns.rest_until(cost_s, self._host.now())
        changed, self._changed = self._changed, None
        opened = 0
        if entry and isinstance(entry.change, Round):
            opened = len(entry.change.opened)
            if await self._store_round(entry, entry.change) and opened:
                await self._send()
                self._observer.reacted(self._host.now() - (changed or now))
        # Another cluster's move can end without any event here, so free slots are polled for.
        self._starved = slots is not None and opened >= slots and bool(core.state.book.held)

    def _round_due_in(self, now: float) -> float:
        if self._options.awaits_executor and self.core.state.book.executor is None:
            return math.inf
        return self.core.round_due_in(now)

    async def _fleet_slots(self) -> int | None:
        cap = self._options.fleet_max_in_flight
        return None if cap is None else await self._tenure.fleet_slots(cap, self._host.wall())

    async def _store_round(self, entry: Entry, round_: Round) -> bool:
        core = self.core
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
        self._observer.round_stored(entry.at, round_)
        await self._host.compute(partial(core.accept, entry, self._host.now()))
        return True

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
                await self._bus_outage.failed(error)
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
            packed = await self._host.compute(partial(pack_state, state))
            await self._tenure.save_snapshot(head, packed)
            self._snapshot = head
        self._shared.snapshots_due.discard(self._cluster)

    async def _prepare(self, entries: Sequence[Entry]) -> Commit[Any]:
        append = partial(self._tenure.prepare, entries)
        return Commit(await self._host.compute(append) if entries else append(), self._bookmark)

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


def _set_aside(batch: Batch | None) -> list[SetAside]:
    return [
        SetAside(sha256(record.message.raw).hexdigest(), without_quotes(record.message.why))
        for record in (batch.records if batch else ())
        if isinstance(record.message, Undecodable)
    ]
