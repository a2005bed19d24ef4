"""One tenure over one cluster: read, store, decide, store, send. Any failure ends it."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import NamedTuple, TypeVar

import msgspec
import structlog

from roost.bus.ports import Batch, HubBus, Position, Undecodable
from roost.domain.commands import Resync
from roost.domain.errors import UnavailableError
from roost.domain.facts import KubeDescheduler
from roost.domain.openshift import own_descheduler
from roost.journal.entries import Declined, Entry, Paused, Resumed, Round
from roost.rebalancer import metrics
from roost.rebalancer.core import Core
from roost.rebalancer.options import RebalancerOptions
from roost.rebalancer.progress import Progress
from roost.rebalancer.reporter import Reporter
from roost.rebalancer.reporting import move_notices
from roost.rebalancer.turns import Turns
from roost.runtime.retry import Outage
from roost.store import outbox
from roost.store.history import Loaded, pack_state
from roost.store.ownership import Append, Commit, Ownership, RoundRefusedError, SetAside
from roost.store.requests import Action, Request

TICK_S = 1.0
_SEND_WITHIN_S = 2
_QUOTED = re.compile(r"""['"].*?(?= - at `|$)""", re.DOTALL)
"""A decoder's error may quote the message, which could hold anything."""

log = structlog.get_logger()

T = TypeVar("T")


@dataclass
class Shared:
    """What all of a rebalancer's workers have in common."""

    bus: HubBus
    options: RebalancerOptions
    latest_request: int = 0
    turns: Turns = field(default_factory=Turns)


class Received(NamedTuple):
    """A batch, and its entries: part of the state already, but not yet stored."""

    batch: Batch | None
    entries: list[Entry]


class Worker:
    def __init__(
        self, shared: Shared, ownership: Ownership, loaded: Loaded, thread: Executor
    ) -> None:
        self._shared, self._options = shared, shared.options
        self._ownership, self._cluster = ownership, ownership.cluster
        self._thread = thread
        self._bookmark = ownership.bookmark
        progress = msgspec.json.decode(self._bookmark.progress or "{}", type=Progress)
        self._core = Core(loaded.state, loaded.head.at, progress, last_seq=loaded.head.seq)
        receivers = [receiver.name for receiver in self._options.receivers]
        self._reporter = Reporter(self._cluster, self._core, receivers)
        self._snapshot = loaded.snapshot
        self._bus_outage = Outage(f"bus for {self._cluster}")
        self._requests_seen: int | None = None
        self._lag = 0
        self._unsent = True
        self._starved = False
        self._rest_until = 0.0
        self._changed: float | None = None

    async def step(self) -> None:
        received = await self._next_batch()
        async with self._shared.turns.to_ingest(len(received.entries)):
            until = time.monotonic() + TICK_S
            while received.batch and received.batch.lag and time.monotonic() < until:
                received = await self._store_and_read_on(received)
            await self._store(*await self._gather(received))
        await self._decide()
        await self._send()
        await self._keep_snapshot()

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
        asked = time.monotonic()
        batch = await self._read(asked)
        return Received(batch, await self._receive(batch, time.monotonic(), asked) if batch else [])

    async def _read(self, now: float) -> Batch | None:
        """None while the bus is down. The state stays good, and the status is still reported."""
        epoch, offset = self._bookmark.bus_epoch, self._bookmark.bus_offset
        position = None if epoch is None or offset is None else Position(epoch, offset)
        wait_s = min(TICK_S, max(self._core.round_due_in(now), self._rest_until - now))
        if self._core.catching_up(now):
            wait_s = 0
        try:
            batch = await self._shared.bus.read(self._cluster, position, wait_s)
        except UnavailableError as error:
            await self._bus_outage.failed(error)
            return None
        self._bus_outage.over()
        return batch

    async def _gather(self, received: Received) -> tuple[list[Entry], Commit]:
        """The batch's commit, with all else that is due."""
        core, now = self._core, time.monotonic()
        batch, entries = received
        entries += await self._take_requests(now)
        entries += core.configure(self._options.configure(self._cluster, self._resource()), now)
        if entries and self._changed is None:
            self._changed = now
        commit = await self._prepare(entries)
        commit.commands = core.commands(now)
        commit.undecodable = _set_aside(batch)
        commit.notices = self._reporter.breaker(commit.append.head)
        commit.report = self._reporter.report(self._lag, now)
        commit.bookmark = self._bookmark = self._bookmark._replace(
            progress=msgspec.json.encode(core.progress).decode(),
            uid=core.progress.uid,
            retired=core.progress.retired,
        )
        return entries, commit

    async def _store(self, entries: Sequence[Entry], commit: Commit) -> None:
        moved = commit.bookmark != self._ownership.bookmark
        if moved or entries or commit.commands or commit.report:
            await self._commit(commit)
            self._reporter.stored(entries, commit)

    async def _receive(self, batch: Batch, now: float, asked: float) -> list[Entry]:
        self._lag = batch.lag
        self._bookmark = self._bookmark._replace(
            bus_epoch=batch.position.epoch, bus_offset=batch.position.offset
        )
        messages = [record.message for record in batch.records]
        receive = partial(
            self._core.receive, messages, now, lag=batch.lag, lost=batch.lost, asked=asked
        )
        return await self._compute(receive) if messages else receive()

    def _resource(self) -> KubeDescheduler | None:
        return own_descheduler(self._core.state.cluster.of(KubeDescheduler).values())

    async def _take_requests(self, now: float) -> list[Entry]:
        """Requests wait until the cluster has said what time it is."""
        if self._requests_seen == self._shared.latest_request or not self._core.time(now):
            return []
        self._requests_seen = self._shared.latest_request
        entries = []
        for request in await self._ownership.requests():
            entries += await self._compute(partial(_obey, self._core, request, now))
            self._bookmark = self._bookmark._replace(last_request=request.id)
        return entries

    async def _decide(self) -> None:
        core, now = self._core, time.monotonic()
        if now < self._rest_until or (core.round_due_in(now) and not self._starved):
            return
        slots = await self._fleet_slots()
        if self._starved and slots:
            core.review()
        if core.round_due_in(now):
            return
        entry, cost_s = await self._compute(partial(_timed, partial(core.plan, now, slots)))
        metrics.ROUND.observe(cost_s)
        self._rest_until = self._shared.turns.rest_until(cost_s, time.monotonic())
        changed, self._changed = self._changed, None
        opened = 0
        if entry and isinstance(entry.change, Round):
            opened = len(entry.change.opened)
            if await self._store_round(entry, entry.change) and opened:
                await self._send()
                metrics.REACTION.observe(time.monotonic() - (changed or now))
        # Another cluster's move can end without any event here, so free slots are polled for.
        self._starved = slots is not None and opened >= slots and bool(core.state.book.held)

    async def _fleet_slots(self) -> int | None:
        cap = self._options.fleet_max_in_flight
        return None if cap is None else await self._ownership.fleet_slots(cap, time.time())

    async def _store_round(self, entry: Entry, round_: Round) -> bool:
        core = self._core
        notices = move_notices(self._cluster, core.state.book, entry.at, round_)
        commit = await self._prepare([entry])
        commit.commands = list(map(core.addressed, round_.commands))
        commit.notices = self._reporter.addressed(notices)
        commit.fleet_cap = self._options.fleet_max_in_flight
        try:
            await self._commit(commit)
        except RoundRefusedError:
            self._requests_seen = None
            core.review()
            return False
        await self._compute(partial(core.accept, entry, time.monotonic()))
        self._reporter.round_stored(notices)
        return True

    async def _send(self) -> None:
        if not self._unsent:
            return
        fenced = time.monotonic()
        waiting = await self._ownership.unsent()
        now = time.monotonic()
        if now - fenced > _SEND_WITHIN_S:
            return  # This process stalled, so the proof that it is the owner is too old.
        if messages := self._core.sendable(waiting.values(), now):
            try:
                await self._shared.bus.send(self._cluster, messages)
            except UnavailableError as error:
                await self._bus_outage.failed(error)
                return
            resyncs = sum(isinstance(message.command, Resync) for message in messages)
            metrics.RESYNCS.labels(self._cluster).inc(resyncs)
        if waiting:
            await outbox.done(self._ownership.database, list(waiting))
        self._unsent = False

    async def _keep_snapshot(self) -> None:
        """A large cluster's snapshot costs more, so it waits for more entries."""
        head, state, options = self._ownership.head, self._core.state, self._options
        entries = head.seq - self._snapshot.seq
        many = entries >= max(options.snapshot_entries, len(state.cluster.pods))
        old = entries and head.at - self._snapshot.at >= min(
            options.snapshot_s, options.retention_s
        )
        settled = state.complete or self._core.progress.retired
        if (many or old) and (settled or entries > 10 * options.snapshot_entries):
            packed = await self._compute(partial(pack_state, state))
            await self._ownership.save_snapshot(head, packed)
            self._snapshot = head

    async def _prepare(self, entries: Sequence[Entry]) -> Commit:
        append = partial(Append, self._cluster, self._ownership.head, entries)
        return Commit(await self._compute(append) if entries else append(), self._bookmark)

    async def _commit(self, commit: Commit) -> None:
        await self._ownership.commit(commit, time.time())
        metrics.ENTRIES.labels(self._cluster).inc(len(commit.append.rows))
        self._unsent |= bool(commit.commands)

    async def _compute(self, work: Callable[[], T]) -> T:
        """Off the event loop, which must keep the bus's heartbeats going."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)


def _obey(core: Core, request: Request, now: float) -> list[Entry]:
    _, action, author, reason = request
    match action:
        case Action.RETIRE:
            return core.retire(f"retired by {author}: {reason}".rstrip(": "), now)
        case Action.PAUSE:
            return core.operate(Paused(author, reason), now)
        case Action.RESUME:
            return core.operate(Resumed(author, reason), now)
        case _:
            return core.operate(Declined(action, author), now)


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    started = time.thread_time()
    return work(), time.thread_time() - started


def _set_aside(batch: Batch | None) -> list[SetAside]:
    return [
        SetAside(sha256(record.message.raw).hexdigest(), _QUOTED.sub("a value", record.message.why))
        for record in (batch.records if batch else ())
        if isinstance(record.message, Undecodable)
    ]
