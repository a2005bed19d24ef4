"""`roost report`."""

import sys
import time
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from roost.audit.report.figures import Figures, Report
from roost.audit.report.span import DEFAULT_SINCE, report_span
from roost.audit.report.words import at_least, downtime_of, lasting
from roost.audit.times import format_time
from roost.cli.db import DatabaseOptions
from roost.cli.options import (
    OnlyCluster,
    OnlyNamespace,
    Top,
    Until,
    option,
    with_groups,
)
from roost.domain.scope import Scope
from roost.runtime.terminal import print_json, print_top, progress, say

if TYPE_CHECKING:
    from roost.store.database import Database

_COUNTS = ["moves", "landed", "missed", "stuck", "downtime", "held"]


class Form(StrEnum):
    TABLE = "table"
    JSON = "json"
    HTML = "html"


@with_groups
def command(
    where: DatabaseOptions,
    since: Annotated[
        str | None,
        option(
            "--since", f"RFC 3339, a date or an age. Defaults to {DEFAULT_SINCE} before --until."
        ),
    ] = None,
    until: Until = None,
    cluster: OnlyCluster = None,
    namespace: OnlyNamespace = None,
    top: Top = 20,
    output: Annotated[
        Form, option("--output", "The output's format.", "-o", case_sensitive=False)
    ] = Form.TABLE,
) -> None:
    """Add up moves, downtime, nodes freed, and the commonest holds with their cures."""
    from roost.audit.report.compiling import compile_report
    from roost.audit.report.page import render
    from roost.store.queries import cluster_names

    now = time.time()
    span, scope = report_span(since, until, now, "--"), Scope((namespace,) if namespace else None)

    async def read(database: "Database") -> Report:
        names = await cluster_names(database, cluster)
        return await compile_report(database, names, scope, span, now)

    with progress("Adding up"):
        report = where.run(read)
    if output is Form.JSON:
        print_json(report)
    elif output is Form.HTML:
        sys.stdout.buffer.write(render(report).encode())
    else:
        _print(report, top)


def _print(report: Report, top: int) -> None:
    only = f", in {', '.join(report.namespaces_shown)}" if report.namespaces_shown else ""
    say(f"From {format_time(report.since)} to {format_time(report.until)}{only}:")
    say(report.summary, "bold")
    if report.mean_wait_s is not None:
        wait = lasting(report.mean_wait_s)
        say(f"Without a surge, a replacement was Ready after {wait} on average.")
    # They qualify the figures, so they go wherever those are piped.
    for note in report.notes:
        say(note, "yellow")
    for title, headers, rows in _tables(report):
        print_top(title, headers, rows, top)


def _tables(report: Report) -> list[tuple[str, list[str], Iterable[Sequence[object]]]]:
    return [
        (
            "Clusters",
            ["cluster", *_COUNTS, "nodes freed"],
            ((c.cluster, *_counts(c), c.nodes and c.nodes.freed) for c in report.clusters),
        ),
        (
            "Namespaces",
            ["cluster", "namespace", *_COUNTS, "mostly held for"],
            ((n.cluster, n.namespace, *_counts(n), n.commonest_hold) for n in report.namespaces),
        ),
        (
            "Strategies",
            ["strategy", "moves", "landed"],
            ((s.strategy, s.moves, s.landed) for s in report.strategies),
        ),
        (
            "Workloads with downtime",
            ["cluster", "workload", "moves", "down for", "to avoid it"],
            (
                (d.cluster, d.workload, d.moves, at_least(d.seconds, d.unended), d.advice)
                for d in report.downtime
            ),
        ),
        (
            "Commonest holds",
            ["reason", "pods", "now", "workloads", "cure"],
            (
                (h.reason, h.pods, h.now, h.workloads, f"{h.cure} As in {h.example}")
                for h in report.holds
            ),
        ),
    ]


def _counts(row: Figures) -> tuple[object, ...]:
    return row.moves, row.landed, row.missed, row.stuck, downtime_of(row), row.held
