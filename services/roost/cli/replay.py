"""`roost replay`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from roost.audit.times import Span, format_time
from roost.cli.db import DatabaseOptions
from roost.cli.options import Enable, Format, OnlyCluster, Output, option, parsed, with_groups
from roost.cli.recorded import Period, one_cluster
from roost.domain.durations import parse_duration
from roost.domain.errors import InputError, RoostError
from roost.runtime.terminal import note, print_json, print_table, progress, say

if TYPE_CHECKING:
    from roost.audit.comparison import ComparedPod, Comparison
    from roost.audit.replay import Replayed
    from roost.store.database import Database


@with_groups
def command(
    where: DatabaseOptions,
    period: Period,
    cluster: OnlyCluster = None,
    verify: Annotated[
        bool, option("--verify", "Also recompute every round and check every snapshot.")
    ] = False,
    policy: Annotated[
        str | None, option("--policy", "Show what this policy would have proposed.")
    ] = None,
    enable: Enable = None,
    every: Annotated[
        str, option("--every", "With --policy, how often to plan between recorded moves.")
    ] = "1m",
    output: Output = Format.TABLE,
) -> None:
    """Read the journal back: summarise it, verify it, or try another policy on it."""
    span = period.span()
    # A rebalancer's ROOST_POLICY must not turn a verification in its container into a comparison.
    if verify or not (policy or enable):
        if span != Span():
            raise InputError("--since and --until go with --policy, and not with --verify")
        if policy or enable:
            note("--verify goes by the recorded policy, so --policy and --enable are not used.")
        _replay(where, cluster, verify, output)
        return
    from roost.audit.comparison import compare
    from roost.runtime.policy_files import load_policy

    every_s = parsed("--every", parse_duration, every)

    async def compare_one(database: "Database") -> "Comparison":
        name = await one_cluster(database, cluster)
        other = load_policy(policy, enable, name)
        with progress(f"Replaying {name}"):
            return await compare(database, name, other, span, every_s)

    (print_json if output is Format.JSON else _print_comparison)(where.run(compare_one))


def _replay(where: DatabaseOptions, cluster: str | None, verify: bool, output: Format) -> None:
    from roost.audit.replay import replay
    from roost.store.queries import cluster_names

    async def replay_each(database: "Database") -> list["Replayed"]:
        names = await cluster_names(database, cluster)
        if not names:
            raise RoostError(f"the database {database.address} has no journal; start `roost run`")
        with progress("Replaying") as show:
            return [await replay(database, name, verify, show) for name in names]

    reports = where.run(replay_each)
    problems = [report.problem for report in reports if report.problem]
    if output is Format.JSON:
        print_json({"verified": verify and not problems, "clusters": reports})
    else:
        for report in reports:
            _print_report(report, verify)
    if problems:
        raise RoostError(problems[0])


def _print_report(report: "Replayed", verify: bool) -> None:
    if report.problem:
        say(f"{report.cluster}: FAILED: {report.problem}", "bold red")
        return
    say(f"{report.cluster}: {'verified' if verify else 'the chain is whole'}", "bold")
    when = ""
    if report.first_at and report.last_at:
        when = f" from {format_time(report.first_at)} to {format_time(report.last_at)}"
    start = f", after a snapshot of {report.pruned:,} earlier ones" if report.pruned else ""
    say(f"  entries    {report.entries:,}{when}{start}")
    say(f"  moves      {report.moves:,}{_counts(report.moves_by_end)}")
    recomputed = f", {report.rounds_recomputed:,} recomputed and equal" if verify else ""
    say(f"  rounds     {report.rounds:,}{recomputed}")
    for version, count in sorted(report.rounds_of_other_planners.items()):
        say(f"             {count:,} are from planner {version} and cannot be recomputed", "yellow")
    if verify:
        say(f"  snapshots  {report.snapshots_checked:,} checked")
    say(f"  head       {report.head}")


def _counts(counts: Mapping[str, int]) -> str:
    listed = ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
    return listed and f" ({listed})"


def _print_comparison(comparison: "Comparison") -> None:
    if comparison.pods:
        headers = ["time", "pod", "from", "verdict", "what happened", "the new policy"]
        print_table(headers, map(_compared_row, comparison.pods))
        say()
    say(
        f"{comparison.cluster}: {len(comparison.pods):,} pods{_counts(comparison.by_verdict)} in "
        f"{comparison.states_compared:,} recorded states. These are proposals: no recorded state "
        "shows what they would have changed."
    )


def _compared_row(pod: "ComparedPod") -> tuple[object, ...]:
    happened = proposed = f"held: {pod.held}" if pod.held else "left alone"
    if recorded := pod.recorded:
        happened = f"{_action(recorded.to)}, {recorded.state} ({recorded.id})"
    if proposal := pod.proposed:
        proposed = f"{_action(proposal.to)} ({proposal.strategy})"
    name = f"{pod.namespace}/{pod.pod}"
    return format_time(pod.at), name, pod.from_, pod.verdict, happened, proposed


def _action(to: str | None) -> str:
    return f"move to {to}" if to else "evict"
