"""The CPU and memory of the three services while nothing in the cluster changes."""

import time

from benchmarks.lab import Lab
from benchmarks.measure import Figures, cpu_seconds, expect, resident_mib
from benchmarks.split import deployed

_CALM_DOWN_S = 10
_WATCH_S = 60


def run(lab: Lab) -> Figures:
    split = lab.shared(deployed)
    time.sleep(_CALM_DOWN_S)
    entries = split.hub.metric("roost_journal_entries_total")
    pids = split.pids()
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    time.sleep(_WATCH_S)
    cores = {f"{name}_cores": (cpu_seconds(pids[name]) - before[name]) / _WATCH_S for name in pids}
    expect("a fresh picture", split.hub.metric("roost_cluster_fresh"), 1)
    expect("journal entries", split.hub.metric("roost_journal_entries_total"), entries)
    memory = {f"{name}_mib": resident_mib(pid) for name, pid in pids.items()}
    return {"cores": sum(cores.values())} | cores | memory
