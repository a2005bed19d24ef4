"""The CPU and memory of the three services while nothing in the cluster changes."""

import time

from benchmarks.lab import Lab
from benchmarks.measure import Figures, expect, resident_mib
from benchmarks.split import deployed


def run(lab: Lab) -> Figures:
    split = lab.of_case(deployed)
    time.sleep(lab.watch_s / 6)
    entries = split.hub.written().entries
    with lab.profiler.window(), split.metered() as cores:
        time.sleep(lab.watch_s)
    expect("a fresh picture", split.hub.metric("roost_cluster_fresh"), 1)
    split.hub.check_undisturbed()
    cores["sweeping_rounds"] = split.hub.written().entries - entries
    return cores | {f"{name}_mib": resident_mib(pid) for name, pid in split.pids().items()}
