"""What a round costs with a third of the pods misplaced, and how soon the first eviction comes."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.astray import CASES, ZONE_RETURNS, Astray, Way
from benchmarks.lab import CHART_POLICY, PATIENCE_S, Lab, LoadedPlane
from benchmarks.measure import Figures, expect, named, peak_mib, run_measured
from roost.sandbox.processes import Process, Supervisor, wait_until
from roost.sandbox.services import start_service

SMALL = 0.2
"""Of the full size: 1,000 nodes of 5,000."""


def run(lab: Lab) -> Figures:
    """A zone returns, under the plugins of descheduler's chart."""
    figures = Figures()
    for size, nodes in _sizes(lab).items():
        figures |= named(size, {"nodes": nodes} | one_round(nodes, ZONE_RETURNS, Way.FREE))
    return figures | cold_start(lab, _sizes(lab)["small"])


def run_strategies(lab: Lab) -> Figures:
    figures = Figures()
    for size, nodes in _sizes(lab).items():
        figures |= named(size, every_strategy(nodes))
    return figures


def every_strategy(nodes: int) -> Figures:
    rounds = {
        f"{name}_{way}": one_round(nodes, name, way)
        for name, case in CASES.items()
        if name != ZONE_RETURNS
        for way in case.ways
    }
    figures: Figures = {"nodes": nodes}
    for figure in ("cpu_s", "peak_mib"):
        each = {f"{name}_{figure}": cost[figure] for name, cost in rounds.items()}
        figures |= {f"best_{figure}": min(each.values()), f"worst_{figure}": max(each.values())}
        figures |= each
    return figures | {"cut_off": sum(cost.get("cut_off", 0) for cost in rounds.values())}


def one_round(nodes: int, case: str, way: Way) -> Figures:
    """The peak is that of the whole process: imports, state and round."""
    command = [sys.executable, "-m", "benchmarks.one_round", str(nodes), case, way]
    with Supervisor() as supervisor:
        done = run_measured(supervisor, command, cwd=Path(__file__).parents[1])
    figures: Figures = json.loads(done.output)
    if "cut_off" not in figures:
        expect(f"{case}, {way}: a move opens", figures["moves"] > 0, way is Way.FREE)
        if way is Way.OPTED_OUT:
            expect(f"{case}, {way}: pods are held", figures["held"] > 0, True)
    return figures | {"peak_mib": done.cost["peak_mib"]}


def cold_start(lab: Lab, nodes: int) -> Figures:
    def roost(plane: LoadedPlane) -> Process:
        where = f"--kubeconfig={plane.kubeconfig}", f"--data-dir={plane.folder / 'data'}"
        how = f"--policy={CHART_POLICY}", "--apply"
        return start_service(plane.supervisor, "run", *where, *how)[0]

    def descheduler(plane: LoadedPlane) -> Process:
        command = lab.descheduler_command(plane, "--descheduling-interval=5m", policy=CHART_POLICY)
        return plane.supervisor.start("descheduler", command)

    figures = named("roost", _to_first_eviction(nodes, roost))
    if lab.descheduler:
        figures |= named("descheduler", _to_first_eviction(nodes, descheduler))
    return figures


def _to_first_eviction(nodes: int, start: Callable[[LoadedPlane], Process]) -> Figures:
    with LoadedPlane(Astray(nodes)) as plane:
        started = time.time()
        tool = start(plane)

        def evicted() -> bool:
            tool.ensure_running()
            return bool(plane.audit.evictions())

        wait_until(evicted, "the first eviction", PATIENCE_S)
        peak = peak_mib(tool.pid)
        first = min(each.time for each in plane.audit.evictions())
    return {"first_eviction_s": first.timestamp() - started, "peak_mib": peak}


def _sizes(lab: Lab) -> dict[str, int]:
    return {"small": round(lab.nodes * SMALL), "full": lab.nodes}
