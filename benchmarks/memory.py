"""The rebalancer's memory during half an hour of churn. Its events are synthetic."""

import time
from statistics import median

from benchmarks import churn
from benchmarks.hub import HEARTBEAT, Hub, feeding, full_list
from benchmarks.lab import PATIENCE_S, Lab
from benchmarks.measure import Figures, cpu_seconds, expect, resident_mib
from benchmarks.synthetic import Synthetic
from roost.sandbox.processes import wait_until

_PARTS = 6


def run(lab: Lab) -> Figures:
    cluster = Synthetic(lab.nodes)
    with Hub() as hub, feeding(hub) as feed:

        def beat_until_read() -> None:
            def read() -> bool:
                offset = hub.number("SELECT bus_offset FROM clusters")
                sent = feed.published
                feed.publish([HEARTBEAT])
                return offset >= sent - 2 and bool(hub.metric("roost_cluster_fresh"))

            wait_until(read, "the rebalancer to catch up", PATIENCE_S)

        feed.publish(full_list(cluster))
        hub.start_rebalancer()
        beat_until_read()
        pid, stream = hub.rebalancer.pid, churn.changes(cluster)
        samples: list[list[float]] = [[] for _ in range(_PARTS)]
        changes, cpu_before, started = 0, cpu_seconds(pid), time.monotonic()
        bytes_before = hub.number("SELECT pg_total_relation_size('journal')")
        for batch in churn.paced(stream):
            feed.publish([*(change.event() for change in batch), HEARTBEAT])
            changes += len(batch)
            part = int((time.monotonic() - started) / lab.churn_s * _PARTS)
            if part >= _PARTS:
                break
            samples[part].append(resident_mib(pid))
        cpu_s = cpu_seconds(pid) - cpu_before
        feed.publish(next(stream).event() for _ in range(-changes % churn.CYCLE))
        beat_until_read()
        expect(
            "ready pods", hub.number("SELECT count(*) FROM placements WHERE ready"), cluster.pods
        )
        expect("reloads of the cluster", hub.metric("roost_cluster_failures_total"), 0)
        grown = hub.number("SELECT pg_total_relation_size('journal')") - bytes_before
        return {
            "seconds": lab.churn_s,
            "changes": changes,
            "cores": cpu_s / lab.churn_s,
            "journal_bytes_a_change": grown / changes,
            "snapshots": hub.number("SELECT count(*) FROM snapshots"),
            "snapshot_bytes": hub.number("SELECT max(length(state)) FROM snapshots"),
            "peak_mib": max(map(max, samples)),
        } | {f"sixth_{n}_mib": median(part) for n, part in enumerate(samples, 1)}
