"""From the start of a new rebalancer until it may decide again."""

import time

from benchmarks.hub import APPLY
from benchmarks.lab import Lab
from benchmarks.measure import Figures, cpu_seconds, expect
from benchmarks.split import deployed


def run(lab: Lab) -> Figures:
    split = lab.of_case(deployed)
    hub = split.hub
    hub.rebalancer.stop()
    snapshot = hub.number("SELECT max(seq) FROM snapshots")
    after_snapshot = hub.number("SELECT head_seq FROM clusters") - snapshot
    started = time.monotonic()
    hub.start_rebalancer(*APPLY)
    hub.wait_fresh()
    figures = {"wall_s": time.monotonic() - started, "cpu_s": cpu_seconds(hub.rebalancer.pid)}
    expect("full lists asked for", hub.metric("roost_resyncs_total"), 0)
    return figures | {
        "entries_in_snapshot": snapshot,
        "entries_after_snapshot": after_snapshot,
        "cold_start_s": split.cold_start_s,
        "all_held_s": split.all_held_s,
    }
