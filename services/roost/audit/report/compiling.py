"""Adding a report up from the tables and the journal, all as they were at one moment."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from roost.audit.report.figures import (
    ClusterFigures,
    Downtime,
    Figures,
    NamespaceFigures,
    NodeCounts,
    Report,
    Step,
    StrategyFigures,
)
from roost.audit.report.holds import HoldTally
from roost.audit.report.words import summary_of
from roost.audit.times import Span
from roost.domain.durations import format_moment
from roost.domain.marks import NodeMark
from roost.domain.moves import MoveState
from roost.domain.operations import Operation
from roost.domain.scope import Scope
from roost.journal.whole_nodes import marking_of, vacating
from roost.runtime.terminal import counted
from roost.store import queries_report as queries
from roost.store.database import Database
from roost.store.queries import moment
from roost.store.queries_journal import Connection
from roost.store.queries_report import Reach, Wanted

_MOST_STEPS = 60
_NAMED = 3
_HOUR, _DAY = 3600, 86400
_STEPS_S = (60, 300, 900, _HOUR, 3 * _HOUR, 6 * _HOUR, _DAY, 7 * _DAY)
_ENDS = {MoveState.LANDED: "landed", MoveState.MISSED: "missed", MoveState.STUCK: "stuck"}
_CHARTED = {"landed": "landed", "missed": "failed", "stuck": "failed"}

_Sums = dict[str, Any]
"""Some fields of `Figures`."""


async def compile_report(
    database: Database, clusters: Sequence[str], scope: Scope, span: Span, now: float
) -> Report:
    """Nodes belong to no namespace, so a limited `scope` leaves them out."""
    async with database.read() as connection:
        reaches = {name: await queries.read_reach(connection, name) for name in clusters}
        sheet = _Sheet(reaches, scope, span, now)
        for name in clusters:
            await sheet.read(connection, Wanted(name, scope, sheet.since, span.until))
    return sheet.report()


class _Sheet:
    def __init__(self, reaches: dict[str, Reach], scope: Scope, span: Span, now: float) -> None:
        self._reaches, self._scope = reaches, scope
        # A cluster's clock may be ahead of this one.
        latest = max([now, *(reach.last_at for reach in reaches.values())])
        self._until = latest if span.until is None else min(span.until, latest)
        self.since = span.since or 0
        firsts = [reach.first_at for reach in reaches.values() if reach.first_at is not None]
        self._start = min(max(self.since, min(firsts, default=self.since)), self._until)
        self._step_s = _step_for(self._until - self._start)
        self._steps: dict[int, Counter[str]] = defaultdict(Counter)
        self._sums: dict[tuple[str, str], _Sums] = defaultdict(Counter)
        self._strategies: dict[str, Counter[str]] = defaultdict(Counter)
        self._nodes: dict[str, NodeCounts] = {}
        self._downtime: list[Downtime] = []
        self._holds = HoldTally()
        self._waits, self._waited_s = 0, 0.0
        self._unsearched: dict[str, float] = {}

    async def read(self, connection: Connection, wanted: Wanted) -> None:
        name, reach = wanted.cluster, self._reaches[wanted.cluster]
        await self._read_moves(connection, wanted)
        for row in await queries.sum_downtime(connection, wanted, reach.last_at):
            seconds, sums = round(row.seconds, 3), self._sums[name, row.namespace]
            sums.update(downtime_moves=row.moves, downtime_s=seconds, downtime_unended=row.unended)
            self._downtime.append(
                Downtime(name, row.workload, row.moves, seconds, row.unended, row.advice)
            )
        if not self._scope.limited:
            self._nodes[name] = _node_counts(await queries.done_operations(connection, wanted))
        if wanted.until is None or wanted.until >= reach.last_at:
            await self._holds.read_current(connection, wanted)
        seqs = await queries.seqs_during(connection, wanted, reach.seqs)
        if cut := await self._holds.read_rounds(connection, wanted, seqs, len(self._reaches)):
            self._unsearched[name] = cut

    async def _read_moves(self, connection: Connection, wanted: Wanted) -> None:
        for row in await queries.count_moves(connection, wanted):
            ends = {"moves": row.moves, _end_of(row.state): row.moves}
            ways = {"evicted": row.evicted, "surged": row.surged, "downtime_unknown": row.unmarked}
            self._sums[wanted.cluster, row.namespace].update(ends | ways)
            self._strategies[row.strategy].update(ends)
            self._waits, self._waited_s = self._waits + row.waits, self._waited_s + row.waited_s
        for row in await queries.count_by_time(connection, wanted, self._step_s):
            self._steps[int(row.step)][_CHARTED.get(_end_of(row.state), "other")] += row.moves

    def _is_pruned(self, reach: Reach) -> bool:
        return reach.pruned and (reach.first_at or 0) > self.since

    def _notes(self, totals: Figures) -> Iterator[str]:
        firsts = {name: r.first_at for name, r in self._reaches.items() if r.first_at is not None}
        if not firsts:
            yield "Nothing has been recorded yet."
        if pruned := {n: at for n, at in firsts.items() if self._is_pruned(self._reaches[n])}:
            yield (
                f"Retention cuts the span: the record begins at {_for_each(pruned)}. "
                "Raise --retention to keep more."
            )
        lasts = {name: self._reaches[name].last_at for name in firsts}
        if over := {name: at for name, at in lasts.items() if at < self.since}:
            yield f"The record ends before the span, at {_for_each(over)}."
        if late := {n: at for n, at in firsts.items() if at > self._until and n not in pruned}:
            yield f"The record begins after the span, at {_for_each(late)}."
        if self._unsearched:
            yield (
                "The journal is too long to search for every hold. One that has ended counts only "
                f"if it began after {_for_each(self._unsearched)}. To see others, ask for one "
                "cluster or an earlier --until."
            )
        if unknown := totals.downtime_unknown:
            yield (
                f"Release 0.1.0 made {counted(unknown, 'eviction')}, and did not record which took "
                "a workload's last Ready replica. Their downtime is not counted."
            )

    def report(self) -> Report:
        for place, uids in self._holds.pods.items():
            self._sums[place].update(held=len(uids), held_now=self._holds.now[place])
        totals, nodes = Figures(**_added(self._sums.values())), self._all_nodes()
        strategies = (
            StrategyFigures(s, n["moves"], n["landed"]) for s, n in self._strategies.items()
        )
        return Report(
            since=moment(min(self.since, self._until)),
            until=moment(self._until),
            namespaces_shown=None
            if self._scope.namespaces is None
            else list(self._scope.namespaces),
            summary=summary_of(totals, nodes, all_holds=not self._unsearched),
            notes=list(self._notes(totals)),
            totals=totals,
            nodes=nodes,
            mean_wait_s=round(self._waited_s / self._waits, 3) if self._waits else None,
            clusters=[self._cluster(name, reach) for name, reach in self._reaches.items()],
            namespaces=sorted(map(self._namespace, self._sums), key=_busiest_first),
            strategies=sorted(strategies, key=lambda each: (-each.moves, each.strategy)),
            downtime=sorted(self._downtime, key=lambda d: (-d.seconds, d.cluster, d.workload)),
            holds=self._holds.commonest(),
            step_s=self._step_s,
            steps=self._every_step(),
        )

    def _cluster(self, name: str, reach: Reach) -> ClusterFigures:
        return ClusterFigures(
            **_added(sums for (cluster, _), sums in self._sums.items() if cluster == name),
            cluster=name,
            recorded_since=None if reach.first_at is None else moment(reach.first_at),
            pruned=self._is_pruned(reach),
            nodes=self._nodes.get(name),
        )

    def _namespace(self, place: tuple[str, str]) -> NamespaceFigures:
        reasons = self._holds.reasons[place]
        commonest = min(reasons, key=lambda reason: (-reasons[reason], reason), default=None)
        return NamespaceFigures(
            **_added([self._sums[place]]),
            cluster=place[0],
            namespace=place[1],
            commonest_hold=commonest,
        )

    def _all_nodes(self) -> NodeCounts | None:
        if self._scope.limited:
            return None
        counts = self._nodes.values()
        return NodeCounts(
            *(sum(getattr(c, f) for c in counts) for f in NodeCounts.__struct_fields__)
        )

    def _every_step(self) -> list[Step]:
        """A few moves outlive the pruned journal, with their operation. They join the first."""
        first, last = (int(at // self._step_s) for at in (self._start, self._until))
        steps: dict[int, Counter[str]] = {step: Counter() for step in range(first, last + 1)}
        for step, counts in self._steps.items():
            steps[min(max(step, first), last)].update(counts)
        return [Step(moment(step * self._step_s), **counts) for step, counts in steps.items()]


def _for_each(times: dict[str, float]) -> str:
    """The latest first, as those cut the most."""
    names = sorted(times, key=lambda name: -times[name])
    said = ", ".join(f"{format_moment(times[name])} for {name}" for name in names[:_NAMED])
    more = len(names) - _NAMED
    return f"{said}, and earlier for {counted(more, 'more cluster')}" if more > 0 else said


def _step_for(length_s: float) -> int:
    weeks = int(length_s // (_MOST_STEPS * _STEPS_S[-1])) + 1
    return next((s for s in _STEPS_S if length_s <= s * _MOST_STEPS), weeks * _STEPS_S[-1])


def _end_of(state: str) -> str:
    return _ENDS.get(MoveState(state), "called_off" if MoveState(state).ends else "open")


def _added(parts: Iterable[_Sums]) -> _Sums:
    total: _Sums = Counter()
    for part in parts:
        total.update(part)
    return {name: round(amount, 3) for name, amount in total.items()}


def _busiest_first(row: NamespaceFigures) -> tuple[int, int, str, str]:
    return -row.moves, -row.held, row.cluster, row.namespace


def _node_counts(done: Iterable[Operation]) -> NodeCounts:
    counts: Counter[tuple[NodeMark, bool]] = Counter()
    for operation in done:
        if marking := marking_of(operation):
            counts[marking.mark, vacating(operation) is not None] += len(marking.nodes)
    freed, lifted = counts[NodeMark.EMPTIED, True], counts[NodeMark.EMPTIED, False]
    return NodeCounts(freed, lifted, counts[NodeMark.DRAINING, True])
