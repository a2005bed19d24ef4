"""The targets, each worked out from the figures of one run."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.cases import BASELINE
from benchmarks.measure import Figures

Results = dict[str, Figures]


class Target(NamedTuple):
    """Bounds one figure, or the ratio of two. Figures are named `benchmark.figure`.

    With `{}` in a figure's name, there is a verdict for the settled and for the held cluster.
    """

    work: str
    figure: str
    over: str | None
    least: float = 0
    most: float = float("inf")

    @property
    def bound(self) -> str:
        return f"at least {round(self.least, 2):,}" if self.least else f"at most {self.most:,}"


class Verdict(NamedTuple):
    work: str
    target: str
    reached: float
    met: bool
    baseline: float | None = None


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


SERVICES = [
    Target("Reaction at p99, seconds", "reaction.{}_p99_s", None, most=0.25),
    Target("Rebalancer under churn, cores", "churn.{}_rebalancer_cores", None, most=0.1),
    Target("The same amid reactions, cores", "reaction.{}_rebalancer_cores", None, most=0.1),
    Target("Fleet, cores", "fleet.{}_cores", None, most=0.25),
    Target("Fleet, p95 to a proposal, seconds", "fleet.{}_proposal_p95_s", None, most=1),
    Target("Ingest, events a second", "ingest.{}_rate", None, least=15_000),
    Target("Bytes an entry, churn", "disk.{}_churn_journal_bytes", None, most=400),
    Target("Bytes an entry, first list", "disk.{}_list_journal_bytes", None, most=400),
    Target("Three idle services, cores", "idle.{}_cores", None, most=0.01),
    Target("Warm memory, most over least", "memory.{}_most_mib", "memory.{}_least_mib", most=1.05),
    Target(
        "Tenfold cluster, rebalancer's CPU",
        "churn.{}_rebalancer_cores",
        "tenth.{}_rebalancer_cores",
        most=2,
    ),
    Target("Tenfold cluster, all three's CPU", "churn.{}_cores", "tenth.{}_cores", most=2),
]

TARGETS = [
    *SERVICES,
    # On a machine that cannot make the churn, or under a hub that lags, the figures flatter.
    *(
        Target(f"{name}: {what} a second", f"{name}.{{}}_{what}_a_second", None, least=190)
        for name, what in (("churn", "entries"), ("tenth", "entries"), ("reaction", "changes"))
    ),
    _gain("Cold plan: descheduler's time over roost's", "plan", "wall_s", 10),
    _gain("Cold plan: its CPU over roost's", "plan", "cpu_s", 20),
    _gain("Cold plan: its memory over roost's", "plan", "peak_mib", 8),
    _gain("Medium cluster: its time over roost's", "medium", "wall_s", 4),
    _gain("Medium cluster: its memory over roost's", "medium", "peak_mib", 4),
    *_growth("Ten times the cluster", "plan.roost", "small"),
    *_growth("The same with every strategy", "scaling.constrained", "small_constrained"),
    Target("A zone returns: CPU over settled", "zone.cpu_s", "plan.roost_cpu_s", most=2),
    Target("descheduler's pass over p99", "plan.descheduler_wall_s", "reaction.{}_p99_s", 100),
    Target("Ingest over the bare loop", "ingest.{}_rate", "ingest.{}_bare_rate", least=1 / 3),
    Target("Restart over a bare cold list", "restart.{}_wall_s", "plan.bare_wall_s", most=1),
    Target("Replay over ingest", "replay.{}_rate", "ingest.{}_rate", least=5),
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
]


def reached(results: Results, target: Target, case: str) -> float | None:
    """None unless the run has the figures."""

    def figure(name: str) -> float | None:
        benchmark, _, key = name.format(case).partition(".")
        return results.get(benchmark, {}).get(key)

    above, below = figure(target.figure), figure(target.over) if target.over else 1
    return None if above is None or not below else above / below


def verdicts(results: Results) -> Iterator[Verdict]:
    """For the targets whose figures the run has."""
    for target in TARGETS:
        for case in ("settled", "held") if "{}" in target.figure + (target.over or "") else ("",):
            if (value := reached(results, target, case)) is not None:
                old = reached(results, target, f"{BASELINE}_{case}") if case else None
                work = f"{target.work}: {case}" if case else target.work
                met = target.least <= value <= target.most
                yield Verdict(work, target.bound, value, met, old)
