"""Simulated time and chance. Nothing else in the simulation has a clock or a source of either."""

import heapq
import itertools
import random
from collections import Counter
from enum import StrEnum

START = 1_800_000_000.0
DAY_S = 86400
HEARTBEAT_S = 5
_DOOM_S = 90
"""A message that is sent later than this no longer comes right after its step."""


class Fault(StrEnum):
    EVENT_LOST = "event lost"
    EVENT_LATE = "event late"
    EVENT_TWICE = "event twice"
    COMMAND_LOST = "command lost"
    COMMAND_LATE = "command late"
    COMMAND_TWICE = "command twice"
    BUS_OUTAGE = "bus outage"
    KIND_LAGS = "kinds out of order"
    WATCH_BREAKS = "watch breaks"
    WATCHER_CRASH = "watcher crash"
    HUB_CRASH = "hub crash"
    HUB_GONE = "hub gone for hours"
    HUB_STALL = "hub stall"
    DATABASE_ERROR = "database error"
    EXECUTOR_CRASH = "executor crash"
    EXECUTOR_STALL = "executor stall"
    EXECUTOR_STOPS = "executor stops cleanly"
    WEBHOOK_DOWN = "webhook down"
    TWO_EXECUTORS = "two executors"
    API_ERROR = "API error"
    THROTTLED = "write throttled"
    REQUEST_LOST = "write lost"
    ANSWER_LOST = "answer to a write lost"
    NODE_WRITTEN = "node written between read and patch"
    CLOCK_SKEW = "clock skew"
    BUDGET_LAGS = "budget status lags"
    WRONG_PLACEMENT = "wrong placement"
    NOMINATION_IGNORED = "nomination ignored"
    CONTROLLER_LAGS = "controller lags"
    SLOW_START = "slow start"
    NO_START = "not Ready in time"
    NODE_FLAP = "node flap"
    NODE_TAINT = "node tainted"
    NODE_LEAVES = "autoscaler marks node"
    CORDON = "node cordoned by another"
    UNCORDON = "node uncordoned by another"
    WITHDRAWAL = "order withdrawn"
    POD_DELETED = "pod deleted by another"
    POD_SICK = "pod crashes"
    ROLLOUT = "rollout"
    SCALE = "scale change"
    DELETION = "Deployment deleted"
    REPLICA_SET_DELETED = "ReplicaSet deleted"
    HUB_PAUSE = "hub pause"
    EDGE_PAUSE = "in-cluster pause"


class Violation(AssertionError):  # noqa: N818
    def __init__(self, rule, detail):
        super().__init__(f"{rule}: {detail}")
        self.rule = rule


def require(holds, rule, detail):
    if not holds:
        raise Violation(rule, detail)


class World:
    """`now` is the API server's clock, which is the true one."""

    def __init__(self, seed, trace=None):
        self.dice = random.Random(seed)
        self.crowded = seed % 4 == 3
        """Other clusters share the hub, so sweeps are rationed."""
        self.now = START
        self.tally = Counter()
        # Each seed has only some faults, because some hide others: a dead hub evicts nothing.
        share = self.dice.choice((0.15, 0.35, 0.6))
        self.faults = [fault for fault in Fault if self.dice.random() < share]
        self._trace = trace
        self._timers = []
        self._doomed = {}
        self._serial = itertools.count()

    def after(self, delay_s, action, *arguments):
        timer = [self.now + delay_s, next(self._serial), action, arguments]
        heapq.heappush(self._timers, timer)
        return timer

    def cancel(self, timer):
        timer[2] = None

    def next_at(self):
        while self._timers and self._timers[0][2] is None:
            heapq.heappop(self._timers)
        return self._timers[0][0] if self._timers else None

    def step(self):
        self.now, _, action, arguments = heapq.heappop(self._timers)
        action(*arguments)

    def strikes(self, fault, chance=1.0):
        if self.dice.random() >= chance or fault not in self.faults:
            return False
        self.count(fault)
        return True

    def lose_next(self, kind, counted_as):
        self._doomed[kind] = counted_as, self.now + _DOOM_S

    def loses(self, kind):
        """Whether this message is one that `lose_next` has asked for."""
        counted_as, until = self._doomed.pop(kind, (None, 0))
        if self.now > until:
            return False
        self.count(counted_as)
        self.await_heartbeat()
        return True

    def await_heartbeat(self):
        """Heartbeats never stop, and only a later one shows that a last message was lost."""
        self.after(2 * HEARTBEAT_S, self.note, "a heartbeat has followed")

    def between(self, low, high):
        return self.dice.uniform(low, high)

    def clock_error(self):
        """An edge reads the API server's clock from Date headers, which are good to a second."""
        return self.between(-0.5, 0.5) if self.strikes(Fault.CLOCK_SKEW) else 0.0

    def unique(self, prefix):
        return f"{prefix}-{next(self._serial)}"

    def count(self, what):
        self.tally[str(what)] += 1
        self.note(what)

    def note(self, *parts):
        if self._trace:
            self._trace(f"{self.now - START:10.3f}", *parts)
