"""The full plan after a zone has returned and a pod for each node of the cluster can go home."""

from benchmarks.lab import POLICY, Lab
from benchmarks.measure import Figures, expect
from benchmarks.plan import roost_plan
from benchmarks.synthetic import Variant


def run(lab: Lab) -> Figures:
    plane = lab.plane(Variant.ZONE_RETURNED)
    cluster = plane.cluster
    planned, cost = roost_plan(plane, f"--policy={POLICY}")
    away = [
        (workload.pod_name(replica), workload.pool)
        for workload in cluster.workloads
        for replica, node in enumerate(workload.placement)
        if workload.pool not in (None, cluster.pool_of[node])
    ]
    expect("held pods", planned["held"], [])
    moved = sorted((move["pod"], cluster.pool_of[move["to"]]) for move in planned["moves"])
    expect("pods and the pools they go to", moved, away)
    return cost | {"moves": len(moved)}
