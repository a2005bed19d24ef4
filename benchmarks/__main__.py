"""`python -m benchmarks [NAME...]`: run them all, or the named ones."""

import compileall
import json
import os
import subprocess
from pathlib import Path
from typing import Annotated

import typer

import roost
from benchmarks import (
    chart,
    fleet,
    idle,
    ingest,
    memory,
    night,
    openb,
    plan,
    production,
    reaction,
    replay,
    restart,
    rolling,
    rounds,
    scaling,
    scenes,
    surge,
    upkeep,
    zone,
)
from benchmarks.cases import BASELINE, CASES, TODAY, Build, baseline, cases_of
from benchmarks.lab import Lab
from benchmarks.profiles import Profiler
from benchmarks.running import Group, Running
from benchmarks.synthetic import POOLS
from benchmarks.targets import verdicts
from roost.domain.errors import RoostError
from roost.runtime.terminal import fail, note, print_table

# The benchmarks of a group share servers.
GROUPS: list[Group] = [
    {"plan": plan.run, "zone": zone.run, "scaling": scaling.run},
    {"medium": plan.run_medium},
    {"rounds": rounds.run, "strategies": rounds.run_strategies},
    {"scenes": scenes.run},
    {"surge": surge.run},
    {"production": production.run},
    {"openb": openb.run, "night": night.run, "rolling": rolling.run},
]
# These run once for each case. Order matters: idle needs a cluster that has not just changed.
CASE_GROUPS: list[Group] = [
    {
        "idle": idle.run,
        "churn": upkeep.run_churn,
        "disk": upkeep.run_disk,
        "reaction": reaction.run,
        "restart": restart.run,
    },
    {"tenth": upkeep.run_tenth},
    {"ingest": ingest.run, "replay": replay.run},
    {"fleet": fleet.run},
]
SERVICES = [*(name for group in CASE_GROUPS for name in group), "memory"]
NAMES = [*(name for group in GROUPS for name in group), *SERVICES]
_ALL_SERVICES = "services"
_NAMES_HELP = f"Of {', '.join(NAMES)}; `{_ALL_SERVICES}` stands for those from idle on."

Options = dict[str, tuple[str, ...]]


def main(
    names: Annotated[list[str] | None, typer.Argument(help=_NAMES_HELP)] = None,
    descheduler: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, resolve_path=True, help="Its binary."),
    ] = None,
    old: Annotated[
        Path | None,
        typer.Option(
            "--baseline",
            exists=True,
            resolve_path=True,
            help=f"A checkout of commit {BASELINE}, or its `roost`.",
        ),
    ] = None,
    etcd: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, resolve_path=True, help="For the services."),
    ] = None,
    case: Annotated[list[str] | None, typer.Option(help=f"Only of {', '.join(CASES)}.")] = None,
    profile: Annotated[
        list[str] | None, typer.Option(help="Run py-spy on this command, such as rebalancer.")
    ] = None,
    verify: Annotated[bool, typer.Option(help="Recompute the services' rounds.")] = True,
    nodes: Annotated[int, typer.Option(min=POOLS, help="The full size.")] = 5000,
    clusters: Annotated[int, typer.Option(min=1, help="Of `fleet`.")] = Lab.clusters,
    trials: Annotated[int, typer.Option(min=1, help="Of `reaction`.")] = Lab.trials,
    seconds: Annotated[float, typer.Option(min=5, help="That CPU is metered.")] = Lab.watch_s,
    memory_seconds: Annotated[float, typer.Option(min=15, help="Of `memory`.")] = Lab.churn_s,
    policy: Annotated[str, typer.Option(help="For `production` and `night`.")] = Lab.policy,
    seed: Annotated[int, typer.Option(help="Of the generated clusters.")] = Lab.seed,
    trace: Annotated[
        Path | None,
        typer.Option("--openb", exists=True, file_okay=False, help="The folder of its CSV files."),
    ] = None,
    out: Annotated[Path, typer.Option(help="Where results go.")] = Path("build/bench"),
) -> None:
    """Measure roost. Exits with 1 for a wrong answer; a missed target is only reported."""
    chosen = _chosen(names, nodes)
    # An installed program has its bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(Path(roost.__file__).parent, quiet=1)
    build = _checked_baseline(old) if old else None
    cases = {each.name: each for each in cases_of(build, verify=verify)}
    if unknown := sorted(set(case or ()) - set(cases)):
        needs = "it needs --baseline" if unknown[0] in CASES else f"choose from {', '.join(CASES)}"
        raise typer.BadParameter(f"no case {unknown[0]!r}; {needs}")
    out.mkdir(parents=True, exist_ok=True)
    if Path(policy).exists():
        policy = str(Path(policy).resolve())
    lab = Lab(nodes, descheduler, policy, seed, trace, memory_seconds, trials, seconds, clusters)
    lab.etcd, lab.profiler = etcd, Profiler(profile or (), out / "profiles")
    options = {"roost": TODAY.options} | ({BASELINE: build.options} if build else {})
    options["replay"] = ("--verify",) if verify else ()
    running = Running(lab, chosen, lambda: _save(running, options, out))
    for group in GROUPS:
        running.once(group)
    wanted = [each for name, each in cases.items() if name in (case or cases)]
    for group in CASE_GROUPS:
        running.in_each_case(group, wanted)
    running.side_by_side("memory", memory.run, wanted)
    _save(running, options, out)
    _show(running, options if chosen & set(SERVICES) else {})
    note(f"The figures and the chart are in {out}.")
    if running.failures:
        raise typer.Exit(1)


def _chosen(names: list[str] | None, nodes: int) -> set[str]:
    chosen = set(names or NAMES)
    if _ALL_SERVICES in chosen:
        chosen = chosen - {_ALL_SERVICES} | set(SERVICES)
    if unknown := sorted(chosen - set(NAMES)):
        every = ", ".join([*NAMES, _ALL_SERVICES])
        raise typer.BadParameter(f"no benchmark {unknown[0]!r}; choose from {every}")
    if nodes < 10 * POOLS and (shrinking := chosen & {"scaling", "medium", "rounds", "strategies"}):
        raise typer.BadParameter(f"{min(shrinking)} needs --nodes of at least {10 * POOLS}")
    return chosen


def _checked_baseline(path: Path) -> Build:
    try:
        build = baseline(path)
        said = subprocess.run([*build.roost, "--version"], capture_output=True, text=True)
    except (RoostError, OSError) as error:
        raise typer.BadParameter(str(error)) from None
    if (version := (said.stdout + said.stderr).strip()) != "roost 0.1.0":
        raise typer.BadParameter(f"{path} is not {BASELINE}: --version says {version[-200:]!r}")
    return build


def _show(running: Running, options: Options) -> None:
    print_table(
        ["work", "target", "reached", "met", BASELINE],
        (
            (
                v.work,
                v.target,
                f"{v.reached:,.3f}",
                "yes" if v.met else "NO",
                "" if v.baseline is None else f"{v.baseline:,.3f}",
            )
            for v in verdicts(running.results)
        ),
    )
    for name, given in options.items():
        note(f"{name} ran with {' '.join(given) or 'no --verify'}")
    for label, why in running.beyond_baseline.items():
        note(f"No figure for {label}: {why}")
    for label, why in running.failures.items():
        fail(f"{label}: {why}")


def _save(running: Running, options: Options, out: Path) -> None:
    report = {
        "figures": running.results,
        "targets": [verdict._asdict() for verdict in verdicts(running.results)],
        "options": options,
        "failures": running.failures,
        "beyond_baseline": running.beyond_baseline,
    }
    (out / "results.json").write_text(json.dumps(report, indent=2) + "\n")
    (out / "chart.svg").write_text(chart.draw(running.results))


if __name__ == "__main__":
    typer.run(main)
