"""`python -m benchmarks [NAME...]`: run them all, or the named ones."""

import compileall
import json
import os
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

import roost
from benchmarks import (
    chart,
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
    zone,
)
from benchmarks.lab import Lab
from benchmarks.measure import Figures
from benchmarks.synthetic import POOLS
from benchmarks.targets import Results, verdicts
from roost.domain.errors import RoostError
from roost.runtime.terminal import fail, note, print_table

# The benchmarks of a group share servers. Order matters: reaction leaves the cluster changed.
GROUPS: list[dict[str, Callable[[Lab], Figures]]] = [
    {
        "plan": plan.run,
        "zone": zone.run,
        "scaling": scaling.run,
        "idle": idle.run,
        "reaction": reaction.run,
        "restart": restart.run,
    },
    {"medium": plan.run_medium},
    {"ingest": ingest.run, "replay": replay.run},
    {"rounds": rounds.run, "strategies": rounds.run_strategies},
    {"scenes": scenes.run},
    {"surge": surge.run},
    {"production": production.run},
    {"openb": openb.run, "night": night.run, "rolling": rolling.run},
    {"memory": memory.run},
]
NAMES = [name for group in GROUPS for name in group]


def main(
    names: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(NAMES)}.")] = None,
    descheduler: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, resolve_path=True, help="Its binary."),
    ] = None,
    nodes: Annotated[int, typer.Option(min=10 * POOLS, help="The full size.")] = 5000,
    policy: Annotated[str, typer.Option(help="For `production` and `night`.")] = Lab.policy,
    seed: Annotated[int, typer.Option(help="Of the generated clusters.")] = Lab.seed,
    trace: Annotated[
        Path | None,
        typer.Option("--openb", exists=True, file_okay=False, help="The folder of its CSV files."),
    ] = None,
    out: Annotated[Path, typer.Option(help="Where results go.")] = Path("build/bench"),
) -> None:
    """Measure roost. Exits with 1 for a wrong answer; a missed target is only reported."""
    if unknown := sorted(set(names or ()) - set(NAMES)):
        raise typer.BadParameter(f"no benchmark {unknown[0]!r}; choose from {', '.join(NAMES)}")
    # An installed program has its bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(Path(roost.__file__).parent, quiet=1)
    out.mkdir(parents=True, exist_ok=True)
    if Path(policy).exists():
        policy = str(Path(policy).resolve())
    results = run_all(Lab(nodes, descheduler, policy, seed, trace), names or NAMES, out)
    print_table(
        ["work", "target", "reached", "met"],
        (
            (v.work, v.target, f"{v.reached:,.3f}", "yes" if v.met else "NO")
            for v in verdicts(results)
        ),
    )
    note(f"The figures and the chart are in {out}.")
    if len(results) < len(set(names or NAMES)):
        raise typer.Exit(1)


def run_all(lab: Lab, names: list[str], out: Path) -> Results:
    """Saves after each benchmark. One that fails does not stop the others."""
    results: Results = {}
    for group in GROUPS:
        with closing(lab):
            for name in filter(names.__contains__, group):
                started = time.monotonic()
                try:
                    results[name] = group[name](lab)
                except RoostError as error:
                    fail(f"{name}: {error}")
                    continue
                shown = ", ".join(f"{key} {value:.6g}" for key, value in results[name].items())
                note(f"{name} took {time.monotonic() - started:.0f} s: {shown}")
                _save(results, out)
    return results


def _save(results: Results, out: Path) -> None:
    report = {"figures": results, "targets": [verdict._asdict() for verdict in verdicts(results)]}
    (out / "results.json").write_text(json.dumps(report, indent=2) + "\n")
    (out / "chart.svg").write_text(chart.draw(results))


if __name__ == "__main__":
    typer.run(main)
