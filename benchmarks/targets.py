"""The targets, each worked out from the figures of one run."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.measure import Figures

Results = dict[str, Figures]


class Target(NamedTuple):
    """Bounds one figure, or the ratio of two. Figures are named `benchmark.figure`."""

    work: str
    figure: str
    over: str | None
    least: float = 0
    most: float = float("inf")


class Verdict(NamedTuple):
    work: str
    target: str
    reached: float
    met: bool


def _gain(work: str, benchmark: str, figure: str, least: float) -> Target:
    return Target(work, f"{benchmark}.descheduler_{figure}", f"{benchmark}.roost_{figure}", least)


def _growth(work: str, large: str, small: str) -> list[Target]:
    return [
        Target(f"{work}: {what}", f"{large}_{figure}", f"scaling.{small}_{figure}", most=12)
        for what, figure in (("CPU", "cpu_s"), ("memory", "peak_mib"))
    ]


def _rounds(work: str, figures: str) -> list[Target]:
    return [
        Target(f"{work} at {size} size, {unit}", f"{figures.format(size)}_{name}", None, most=most)
        for size, cpu_s, mib in (("small", 1, 250), ("full", 3, 500))
        for name, unit, most in (("cpu_s", "CPU seconds", cpu_s), ("peak_mib", "MiB", mib))
    ]


def _production(upheaval: str) -> list[Target]:
    return [
        Target(
            f"Production, {upheaval}: {what}", f"production.{upheaval}_roost_{name}", None, *bounds
        )
        for what, name, bounds in (
            ("moved, of those that can and should", "moved_share", (0.95,)),
            ("evicted twice", "evicted_twice", (0, 0)),
            ("misplaced and not listed", "unlisted", (0, 0)),
            ("held for an untrue reason", "untrue", (0, 0)),
        )
    ]


def _openb(case: str) -> list[Target]:
    name, said = f"openb.{case}", f"openb, {case.replace('_', ', ')}"
    return [
        Target(f"{said}: nodes over the bound", f"{name}_nodes", f"{name}_bound", most=1.05),
        *(
            Target(f"{said}: {what}", f"{name}_{figure}", None, most=most)
            for what, figure, most in (
                ("CPU seconds of the plan", "cpu_s", 60),
                ("MiB of the plan", "peak_mib", 500),
                ("pods left Pending", "room_unseated", 0),
                ("moves to seat a pod", "room_moves_each", 3),
            )
        ),
    ]


TARGETS = [
    _gain("Cold plan: descheduler's time over roost's", "plan", "wall_s", 10),
    _gain("Cold plan: its CPU over roost's", "plan", "cpu_s", 20),
    _gain("Cold plan: its memory over roost's", "plan", "peak_mib", 8),
    _gain("Medium cluster: its time over roost's", "medium", "wall_s", 4),
    _gain("Medium cluster: its memory over roost's", "medium", "peak_mib", 4),
    *_growth("Ten times the cluster", "plan.roost", "small"),
    *_growth("The same with every strategy", "scaling.constrained", "small_constrained"),
    Target("A zone returns: CPU over settled", "zone.cpu_s", "plan.roost_cpu_s", most=2),
    Target("descheduler's pass over p99", "plan.descheduler_wall_s", "reaction.p99_s", least=100),
    Target("Reaction at p99, in seconds", "reaction.p99_s", None, most=1),
    Target("Ingest over the bare loop", "ingest.rate", "ingest.bare_rate", least=1 / 3),
    Target("Ingest, in events a second", "ingest.rate", None, least=10_000),
    Target("Restart over a bare cold list", "restart.wall_s", "plan.bare_wall_s", most=1),
    Target("Replay over ingest", "replay.rate", "ingest.rate", least=5),
    Target("Idle, in cores", "idle.cores", None, most=0.02),
    *_rounds("A zone returns: a round", "rounds.{}"),
    *_rounds("The worst strategy's round", "strategies.{}_worst"),
    Target(
        "Cold start to an eviction: roost's time over descheduler's",
        "rounds.roost_first_eviction_s",
        "rounds.descheduler_first_eviction_s",
        most=3,
    ),
    _gain("Cold start to an eviction: its memory over roost's", "rounds", "peak_mib", 2),
    *(target for upheaval in ("zone", "spot", "upgrade") for target in _production(upheaval)),
    *(
        target
        for gpus in ("plain", "gpus")
        for way in ("steered", "unsteered")
        for target in _openb(f"{gpus}_{way}")
    ),
    Target("Churn: late memory over early", "memory.sixth_6_mib", "memory.sixth_1_mib", most=1.05),
]


def verdicts(results: Results) -> Iterator[Verdict]:
    """For the targets whose figures the run has."""
    known = {f"{b}.{name}": value for b in results for name, value in results[b].items()}
    for work, figure, over, least, most in TARGETS:
        if figure in known and (over is None or over in known):
            reached = known[figure] / (known[over] if over else 1)
            target = f"at least {round(least, 2):,}" if least else f"at most {most:,}"
            yield Verdict(work, target, reached, least <= reached <= most)
