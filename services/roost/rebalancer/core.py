"""One cluster's rebalancer without I/O: messages and the time in, entries and commands out.

`now` is the hub's monotonic clock. Entries that a method returns are already part of `state`,
so a caller that fails to store them must build a new core from what is stored. Only `plan`
leaves the state alone, until `accept`.
"""

import math
import sys
from collections.abc import Iterable, Sequence
from itertools import chain

from msgspec.structs import replace

from roost.bus.ports import Undecodable
from roost.domain.commands import Command, CommandMessage, KeepPauses, Resync, StepCommand
from roost.domain.durations import format_duration
from roost.domain.events import (
    MESSAGE_VERSION,
    EventMessage,
    ExecutorStatus,
    ListEnded,
    ListStarted,
    Outcome,
    WatcherStatus,
)
from roost.domain.facts import REQUIRED_KINDS
from roost.domain.operations import StepState
from roost.journal.decisions import Decided
from roost.journal.entries import (
    Change,
    Configured,
    Declined,
    Desynced,
    Entry,
    ExecutorLost,
    Lapsed,
    Paused,
    Resumed,
    Retired,
    Round,
)
from roost.journal.evolve import evolve, hastens_sweep
from roost.journal.reconfiguring import in_force
from roost.journal.state import State
from roost.planning.decide import decide
from roost.planning.haste import UNHURRIED, Haste, InterruptedRoundError
from roost.planning.search.memory import Memory
from roost.planning.triggers import News
from roost.rebalancer.freshness import LEAP_S, NEVER, ApiClock, Backlog, SetBack
from roost.rebalancer.intake import Intake, WatcherEvent
from roost.rebalancer.pausing import catch_up, due_in_cluster
from roost.rebalancer.pressing import is_pressing
from roost.rebalancer.progress import Progress
from roost.rebalancer.troubles import Troubles
from roost.safety.mode import unknown_to

MAX_BEHIND_S = 5
SILENCE_S = 20
"""A watcher or an executor that sends no heartbeat for this long is taken to be gone."""
RESEND_S = 5
LIST_PAUSE_S = 3
"""The longest pause between two kinds of one full list."""
FIRST_PATIENCE_S = 15
LONGEST_PATIENCE_S = 120
_TICK_S = 0.001
_CLOCK_SLACK_S = 30
_LATEST_TIME = 2**33
_REFUSAL_SHOWN_S = 60


class Core:
    def __init__(
        self,
        state: State,
        last_at: float = 0,
        progress: Progress | None = None,
        unread: frozenset[str] = frozenset(),
        last_seq: int = 0,
        most_bytes: int = sys.maxsize,
    ) -> None:
        """`last_at` and `last_seq` are of the journal's end. `unread` kinds are not waited for."""
        self.state = state
        self.progress = progress or Progress()
        self.heard = NEVER
        """The watcher's last heartbeat was sent no earlier than this."""
        self._last_at, self._last_seq = last_at, last_seq
        self._intake = Intake(state, unread, most_bytes)
        self._news = News(state)
        self._memory = Memory()
        self._backlog = Backlog()
        self._clock = ApiClock()
        self._set_back = SetBack()
        self.troubles = Troubles()
        self._entries: list[Entry] = []
        self._refused: tuple[str, float] | None = None
        self._sent: dict[str, float] = {}
        self._executor_heard = NEVER
        self._keeping: tuple[KeepPauses | None, float] = None, NEVER
        self._resync_why = "the picture is incomplete"
        self._resync_due = NEVER
        self._patience_s = FIRST_PATIENCE_S
        self._review_at: float | None = NEVER
        self._pressing_at: float | None = NEVER
        self.put_off = False
        """The last round left a search over whole nodes to a later one."""
        self.unswept = False
        """The last round came before `next_sweep`, so another is due then."""
        self.swept = False
        """The last round has had the turn. One that acts leaves the rest to the next."""
        self.next_sweep = NEVER
        if self.progress.listing:
            self._desync("the rebalancer restarted in the middle of a list")

    def receive(
        self,
        messages: Sequence[EventMessage | Undecodable],
        now: float,
        *,
        lag: int = 0,
        lost: str | None = None,
        asked: float | None = None,
    ) -> list[Entry]:
        """Take what one read of the bus gave, even nothing. The read began at `asked`."""
        if lost:
            self._backlog, self.heard = Backlog(), NEVER
            self._desync(lost)
        for message in messages:
            if isinstance(message, Undecodable) or not 0 < message.at < _LATEST_TIME:
                self.troubles.refused(message, now)
                self._desync("a message could not be decoded")
            elif not self._belongs(message, now):
                continue
            elif self._clock.believes(message.at, now):
                self._take(message, now)
            else:
                self._desync("a message was dated far ahead of the others")
        self._backlog.advance(len(messages), lag, now if asked is None else asked)
        executor_silent = self.time(now) - self.progress.executor_at > SILENCE_S
        if self.state.book.executor and executor_silent and self._stale(now) is None:
            self.progress.lost_executor = self.state.book.executor
            self._record([ExecutorLost()], self.time(now))
        if not self.progress.retired:
            self._record(catch_up(self.state.book), self.time(now))
        self.progress.listing = bool(self._intake.listing)
        return self._drain()

    def configure(self, configured: Configured, now: float) -> list[Entry]:
        configured = in_force(configured, self.state.book.configuration)
        if self._last_at and configured != self.state.book.configuration:
            # Just after a restart the cluster's time is not known, and must not be an older one.
            self._record([configured], max(self.time(now), self.progress.watcher_at))
        return self._drain()

    def operate(
        self, action: Paused | Resumed | Lapsed | Decided | Declined, now: float
    ) -> list[Entry]:
        if isinstance(action, Paused | Resumed | Lapsed):
            self.progress.lapsed_resume = action if isinstance(action, Lapsed) else None
        self._record([action], self.time(now))
        return self._drain()

    def retire(self, why: str, now: float) -> list[Entry]:
        """Forget the cluster and free its name. A watcher that starts later joins anew."""
        self._record([Desynced(why)], self.time(now))
        book = self.state.book
        retired = Retired(why, tuple(sorted(book.open)), tuple(sorted(book.held)))
        self._record(chain(self._intake.forget_all(), [ExecutorLost(), retired]))
        self.progress.retired, self.progress.watcher, self.progress.listing = True, None, False
        self.progress.lost_executor = None
        self._clock, self._refused, self.heard = ApiClock(), None, NEVER
        return self._drain()

    def time(self, now: float) -> float:
        """The API server's clock, held from going back. It is 0 until a first message."""
        return max(self._last_at, round(max(0.0, self._clock.at(now)), 3))

    def waiting(self, now: float) -> str | None:
        """Why nothing may be decided or evicted now."""
        if turned_away := self._intake.turned_away:
            return turned_away[min(turned_away)]
        if self.troubles.is_throttled(now) and self.catching_up(now):
            return "it sends more messages than --max-cluster-rate allows"
        if stale := self._stale(now):
            return stale
        if problems := self._intake.problems:
            kind = min(problems)
            return f"the watcher cannot watch {kind}: {problems[kind]}"
        if kinds := self._intake.unfinished:
            return f"waiting for a full list of {min(kinds)}"
        if (ahead_s := self._last_at - self._clock.at(now)) > _CLOCK_SLACK_S:
            return f"the cluster's clock went back by {ahead_s:.0f}s"
        return None

    def catching_up(self, now: float) -> bool:
        return now - self._backlog.read_up_to > MAX_BEHIND_S

    def refused_uid(self, now: float) -> str | None:
        if self._refused and now - self._refused[1] < _REFUSAL_SHOWN_S:
            return self._refused[0]
        return None

    def round_due_in(self, now: float, *, pressing: bool = False) -> float:
        """Seconds until `plan` has something to look at."""
        at = self._pressing_at if pressing else self._review_at
        due_in = math.inf if at is None else at - self.time(now)
        if self.unswept and not pressing:
            due_in = min(due_in, self.next_sweep - now)
        return math.inf if due_in == math.inf or self.waiting(now) else max(0, due_in)

    def review(self) -> None:
        """Make a round due, because something has changed."""
        self._review_at = self._pressing_at = NEVER

    def plan(
        self, now: float, fleet_slots: int | None = None, haste: Haste = UNHURRIED
    ) -> Entry | None:
        """A round to store and then `accept`. One that is not stored calls for `review`."""
        if self.round_due_in(now):
            return None
        at, self.unswept = self.time(now), now < self.next_sweep
        haste = haste._replace(unswept=self.unswept)
        try:
            decision = decide(self.state, at, fleet_slots, self._memory, haste)
        except InterruptedRoundError:
            self.put_off, self.swept, self._review_at = True, False, NEVER
            return None
        self.swept = not (self.unswept or decision.round.acts)
        self._pressing_at, self.put_off = decision.review_at, decision.round.hurried
        self._review_at = NEVER if self.put_off else decision.review_at
        round_ = self._news.attach(decision.round, at, decision.review_at)
        return None if round_.empty else Entry(at, round_)

    def accept(self, entry: Entry, now: float) -> None:
        """A round that acts must have been stored, with its commands."""
        assert isinstance(entry.change, Round)
        self._record([entry.change], entry.at)
        self._drain()
        self._sent.update((command.move, now) for command in entry.change.commands)

    def commands(self, now: float) -> list[CommandMessage]:
        """What is due: pauses, a Resync, and each command that has long had no outcome."""
        out = {o.command.move: o.command for o in self.state.book.operations.values() if o.command}
        self._sent = {name: sent for name, sent in self._sent.items() if name in out}
        due: list[Command] = []
        if (keep := due_in_cluster(self.state.book)) and self._may_send(keep, now):
            last, sent = self._keeping
            if keep != last or now - sent >= RESEND_S:
                self._keeping = keep, now
                due.append(keep)
        for name, command in sorted(out.items()):
            if now - self._sent.get(name, NEVER) >= RESEND_S and self._may_send(command, now):
                self._sent[name] = now
                due.append(command)
        if not self._intake.missing:
            self._patience_s, self._resync_due = FIRST_PATIENCE_S, NEVER
        elif now >= self._resync_due and self._may_send(Resync(self._resync_why), now):
            due.append(Resync(self._resync_why))
            self._resync_due = now + self._patience_s
            self._patience_s = min(self._patience_s * 2, LONGEST_PATIENCE_S)
        return [self.addressed(command) for command in due]

    def sendable(self, messages: Iterable[CommandMessage], now: float) -> list[CommandMessage]:
        """Those that still hold after their wait in the outbox. Others return when they do."""
        kept = []
        for message in messages:
            if self._may_send(message.command, now):
                kept.append(message)
            elif isinstance(message.command, StepCommand):
                self._sent.pop(message.command.move, None)
        return kept

    def addressed(self, command: Command) -> CommandMessage:
        return CommandMessage(MESSAGE_VERSION, self.progress.uid or "", command)

    def _may_send(self, command: Command, now: float) -> bool:
        if isinstance(command, Resync):
            return self._intake.needs_list and self._stale(now) is None
        book = self.state.book
        if isinstance(command, KeepPauses):
            # It needs no picture, but the executor that named it must be the one that acts now.
            heard = now - self._executor_heard <= SILENCE_S and not self.catching_up(now)
            return heard and command == due_in_cluster(book)
        sender = book.sender_of(command.move)
        return (
            sender is not None
            and sender.outcome is None
            and self.time(now) < command.expires_at
            and (book.idle is None or sender.state is StepState.UNDOING)
            and unknown_to(book.executor, type(command)) is None
            and self.waiting(now) is None
        )

    def _stale(self, now: float) -> str | None:
        if self.progress.retired:
            return "it is retired"
        if self.catching_up(now):
            return "catching up with the bus"
        if now - self.heard > SILENCE_S:
            return "no recent heartbeat from the watcher"
        return None

    def _belongs(self, message: EventMessage, now: float) -> bool:
        progress = self.progress
        same = message.cluster_uid == progress.uid
        if progress.retired:
            started = message.number == 1 and message.source not in progress.numbers
            if same and not (started and isinstance(message.event, WatcherEvent)):
                return False
        elif same:
            return True
        elif progress.uid is not None:
            self._refused = message.cluster_uid, now
            return False
        progress.uid, progress.retired = message.cluster_uid, False
        return True

    def _take(self, message: EventMessage, now: float) -> None:
        known = message.source in self.progress.numbers
        lead = self.progress.count(message.source, message.number)
        if lead <= 0:
            return
        event = message.event
        if isinstance(event, ExecutorStatus | Outcome):
            if lead > 1:
                self._sent.clear()
            self._executor_heard = now
            # Only the watcher sets the time, so an executor's leap must not date the journal.
            known = self._clock.at(now) > 0 and not self.catching_up(now)
            leapt = known and message.at > self._clock.at(now) + LEAP_S
            self._from_executor(event, self.time(now) if leapt else message.at)
        elif message.source == self.progress.watcher:
            if lead > 1:
                self._desync(f"{lead - 1} of the watcher's messages were lost", message.at)
            self._from_watcher(event, message.at, now)
        elif not known or self._has_fallen_silent(message.at, now):
            # Two watchers see a change at different moments, so their facts must not be mixed.
            # The newer counts, unless it falls silent while the older goes on.
            self.progress.watcher = message.source
            self._desync("another watcher took over", message.at)
            self._resync_due = now + FIRST_PATIENCE_S if message.number == 1 else NEVER
            self._from_watcher(event, message.at, now)

    def _has_fallen_silent(self, at: float, now: float) -> bool:
        """The watcher that counts, which may have dated its last message far ahead."""
        ahead = self.progress.watcher_at - at > LEAP_S and not self.catching_up(now)
        return at - self.progress.watcher_at > SILENCE_S or (ahead and now - self.heard > SILENCE_S)

    def _set_time_back(self, at: float) -> None:
        by_s = round(self._last_at - at, 3)
        self._last_at, self._clock, self._news = (
            min(self._last_at, at),
            ApiClock(),
            News(self.state),
        )
        self.progress.executor_at = min(self.progress.executor_at, at)
        if by_s > 0:
            why = self._resync_why = f"the cluster's clock was {format_duration(by_s)} ahead"
            self._intake.listing.clear()
            self._record([Desynced(why, by_s)], at)

    def _from_executor(self, event: ExecutorStatus | Outcome, at: float) -> None:
        book = self.state.book
        if isinstance(event, ExecutorStatus):
            self.progress.executor_at, self.progress.lost_executor = at, None
            news = event != book.executor
        else:
            if (event.evicted_at or 0) > at + _CLOCK_SLACK_S:
                # It would count against the rate until that date.
                event = replace(event, evicted_at=None)
            sender = book.sender_of(event.move)
            news = sender is None or sender.outcome != event
        if news:
            self._record([event], at)

    def _from_watcher(self, event: WatcherEvent, at: float, now: float) -> None:
        if isinstance(event, WatcherStatus) and self._set_back.is_confirmed(
            at, self.time(now), now, live=not self.catching_up(now)
        ):
            self._set_time_back(at)
        if at != self.progress.watcher_at or isinstance(event, WatcherStatus):
            self._clock.observe(at, now, live=not self.catching_up(now))
            self.progress.watcher_at = at
        if isinstance(event, WatcherStatus):
            delay_s = self._clock.at(now) - at
            self.heard = min(self._backlog.read_up_to, now - delay_s)
        elif isinstance(event, ListStarted | ListEnded) and event.kind in REQUIRED_KINDS:
            self._resync_due = max(self._resync_due, now + LIST_PAUSE_S)
        self._record(self._intake.changes(event), at)

    def _desync(self, why: str, at: float = 0) -> None:
        self._resync_why = why
        self._sent.clear()
        # With no time of its own, it comes just after the last moment that roost was sure of.
        heard_at = max(self._last_at, self.progress.watcher_at)
        at = at or (heard_at and round(heard_at + _TICK_S, 3))
        self._record(self._intake.distrust(why, was_listing=self.progress.listing), at)
        self.progress.listing = False

    def _record(self, changes: Iterable[Change], at: float = 0) -> None:
        for change in changes:
            self._last_at = max(self._last_at, at)
            entry = Entry(self._last_at, change)
            self._last_seq += 1
            self._news.note(self._last_seq, entry)
            if self._pressing_at != NEVER and is_pressing(change, self.state):
                self._pressing_at = NEVER
            if hastens_sweep(change):
                self.next_sweep = NEVER
            evolve(self.state, entry)
            self._entries.append(entry)
            self._review_at = NEVER

    def _drain(self) -> list[Entry]:
        entries, self._entries = self._entries, []
        return entries
