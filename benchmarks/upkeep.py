"""What steady churn costs in CPU and on disk, at full size and at a tenth of it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.disk import Written
from benchmarks.lab import Lab
from benchmarks.measure import Figures, named
from benchmarks.split import Split, SteadyPlane, deployed, deployed_on
from benchmarks.steady import Steady
from benchmarks.synthetic import POOLS


class Churned(NamedTuple):
    cost: Figures
    written: Written


def run_churn(lab: Lab) -> Figures:
    return lab.of_case(_churned).cost


def run_disk(lab: Lab) -> Figures:
    first_list, churn = lab.of_case(deployed).first_list, lab.of_case(_churned).written
    return named("list", first_list.an_entry()) | named("churn", churn.an_entry())


def run_tenth(lab: Lab) -> Figures:
    with deployed_on(lab.shared(_small_plane), lab) as split:
        return _churn(lab, split).cost


def _small_plane(lab: Lab) -> SteadyPlane:
    return SteadyPlane(Steady(max(lab.nodes // 10, POOLS), held=lab.case.held))


@contextmanager
def _churned(lab: Lab) -> Iterator[Churned]:
    yield _churn(lab, lab.of_case(deployed))


def _churn(lab: Lab, split: Split) -> Churned:
    hub = split.hub
    with split.churning() as rate:
        time.sleep(lab.watch_s / 6)
        before = hub.written()
        with lab.profiler.window(), split.metered() as cores:
            time.sleep(lab.watch_s)
        written = hub.written().since(before)
    # A hub that falls behind would look cheap, so its own rate stands beside the cluster's.
    size = {"nodes": split.plane.cluster.nodes, "entries_a_second": written.entries / lab.watch_s}
    return Churned(size | rate | cores, written)
