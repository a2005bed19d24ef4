"""Runs benchmarks group by group, and those of the services once for each case."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from benchmarks.cases import Case
from benchmarks.lab import Lab
from benchmarks.measure import Figures, named
from benchmarks.targets import Results
from roost.domain.errors import RoostError
from roost.runtime.terminal import fail, note

Group = dict[str, Callable[[Lab], Figures]]


class Running:
    """Saves as it goes. A benchmark that fails does not stop the others."""

    def __init__(self, lab: Lab, names: Collection[str], save: Callable[[], None]) -> None:
        self._lab, self._names, self._save = lab, names, save
        self.results: Results = {}
        self.failures: dict[str, str] = {}
        self.beyond_baseline: dict[str, str] = {}
        """What the baseline could not do, which fails no run."""

    def once(self, group: Group) -> None:
        with closing(self._lab):
            for name in filter(self._names.__contains__, group):
                with self._lab.profiler.during(name):
                    self._keep(name, self._attempt(name, partial(group[name], self._lab)))

    def in_each_case(self, group: Group, cases: list[Case]) -> None:
        with closing(self._lab):
            for case in cases:
                self._in_case(group, case)

    def side_by_side(
        self, name: str, run: Callable[[Lab, Case], Figures], cases: list[Case]
    ) -> None:
        """All cases at once, for a benchmark that times nothing."""

        def attempt(case: Case) -> Figures:
            found = self._attempt(f"{name}-{case.name}", partial(run, self._lab, case), case)
            return named(case.name, found)

        if name in self._names:
            with self._lab.profiler.during(name), ThreadPoolExecutor(len(cases)) as threads:
                for figures in threads.map(attempt, cases):
                    self._keep(name, figures)

    def _in_case(self, group: Group, case: Case) -> None:
        """The figures count once the case has ended, which is when its journal is verified."""
        lab, found = self._lab, Results()
        lab.case = case
        for name in filter(self._names.__contains__, group):
            with lab.profiler.during(label := f"{name}-{case.name}"):
                found[name] = self._attempt(label, partial(group[name], lab), case)
        try:
            lab.end_case()
        except RoostError as error:
            self._failed(f"verify-{case.name}", error, case)
        else:
            for name, figures in found.items():
                self._keep(name, named(case.name, figures))

    def _attempt(
        self, label: str, work: Callable[[], Figures], case: Case | None = None
    ) -> Figures:
        started = time.monotonic()
        try:
            figures = work()
        except RoostError as error:
            self._failed(label, error, case)
            return {}
        shown = ", ".join(f"{key} {value:.6g}" for key, value in figures.items())
        note(f"{label} took {time.monotonic() - started:.0f} s: {shown}")
        return figures

    def _failed(self, label: str, error: RoostError, case: Case | None) -> None:
        excused = case and case.is_baseline
        (self.beyond_baseline if excused else self.failures)[label] = str(error)
        (note if excused else fail)(f"{label}: {error}")

    def _keep(self, name: str, figures: Figures) -> None:
        if figures:
            self.results[name] = self.results.get(name, {}) | figures
            self._save()
