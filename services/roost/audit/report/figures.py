"""The parts of a report."""

from datetime import datetime

import msgspec


class Figures(msgspec.Struct, kw_only=True):
    """A move counts in the span in which it was opened, and as it stands now."""

    moves: int = 0
    landed: int = 0
    missed: int = 0
    stuck: int = 0
    called_off: int = 0
    """Refused, expired or superseded."""
    open: int = 0
    evicted: int = 0
    surged: int = 0
    """Evicted with the replacement Ready already."""
    downtime_moves: int = 0
    downtime_s: float = 0
    downtime_unended: int = 0
    """No replacement was seen Ready for so many of them, so `downtime_s` is a lower bound."""
    downtime_unknown: int = 0
    """Evictions by release 0.1.0, which did not record whether they meant downtime."""
    held: int = 0
    """Pods that came to be held in the span, or are held now."""
    held_now: int = 0


class NodeCounts(msgspec.Struct):
    freed: int = 0
    given_back: int = 0
    """Freed at some time, and needed again."""
    drained: int = 0


class ClusterFigures(Figures, kw_only=True):
    cluster: str
    recorded_since: datetime | None
    pruned: bool
    """Retention has dropped a part of the span."""
    nodes: NodeCounts | None
    """Null in a report on some namespaces."""


class NamespaceFigures(Figures, kw_only=True):
    cluster: str
    namespace: str
    commonest_hold: str | None


class StrategyFigures(msgspec.Struct):
    strategy: str
    moves: int
    landed: int


class Downtime(msgspec.Struct):
    cluster: str
    workload: str
    moves: int
    seconds: float
    unended: int
    advice: str


class CommonHold(msgspec.Struct):
    reason: str
    pods: int
    now: int
    workloads: int
    cure: str
    example: str


class Step(msgspec.Struct):
    """The moves that were opened from `at` on, for the report's `step_s`."""

    at: datetime
    landed: int = 0
    failed: int = 0
    """Missed or stuck."""
    other: int = 0


class Report(msgspec.Struct, kw_only=True):
    since: datetime
    until: datetime
    namespaces_shown: list[str] | None
    """Null for all."""
    summary: str
    notes: list[str]
    """Where the figures cover less than was asked for."""
    totals: Figures
    nodes: NodeCounts | None
    mean_wait_s: float | None
    """From an eviction to a Ready replacement, where that did not start first."""
    clusters: list[ClusterFigures]
    namespaces: list[NamespaceFigures]
    """The busiest first."""
    strategies: list[StrategyFigures]
    downtime: list[Downtime]
    """The longest first."""
    holds: list[CommonHold]
    step_s: int
    steps: list[Step]
