"""A tenth of the cluster beside the whole, also with every strategy on and many constraints."""

from benchmarks.lab import POLICIES, Lab, LoadedPlane
from benchmarks.measure import Figures, expect, named
from benchmarks.plan import roost_plan, settled_plan
from benchmarks.synthetic import REPLICAS, Synthetic, Variant

_EVERY_STRATEGY = (
    f"--policy={POLICIES / 'every-strategy.yaml'}",
    "--enable=RemovePodsViolatingPreferredPodAffinity",
)


def run(lab: Lab) -> Figures:
    with LoadedPlane(Synthetic(lab.nodes // 10)) as small:
        figures = named("small", settled_plan(small))
        small.become(Variant.CONSTRAINED)
        figures |= named("small_constrained", _constrained_plan(small))
    return figures | named("constrained", _constrained_plan(lab.plane(Variant.CONSTRAINED)))


def _constrained_plan(plane: LoadedPlane) -> Figures:
    planned, cost = roost_plan(plane, *_EVERY_STRATEGY)
    doubled_up = [
        workload.name
        for workload in plane.cluster.workloads
        if workload.constrained and len(set(workload.placement)) < REPLICAS
    ]
    moved = sorted(move["pod"].rpartition("-")[0] for move in planned["moves"])
    expect("workloads with one move each", moved, doubled_up)
    expect("held pods", planned["held"], [])
    return cost | {"moves": len(moved)}
