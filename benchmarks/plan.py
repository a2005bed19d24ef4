"""A settled cluster, from a cold start to one finished pass: the bare loop, roost, descheduler."""

import json
import sys
from pathlib import Path

import msgspec

from benchmarks.lab import POLICY, Lab, LoadedPlane
from benchmarks.measure import Figures, expect, named, run_measured
from benchmarks.synthetic import Synthetic
from roost.sandbox.manifests import Json
from roost.sandbox.services import ROOST

MEDIUM = 0.4
"""Of the full size: 2,000 nodes of 5,000."""


def run(lab: Lab) -> Figures:
    return _side_by_side(lab, lab.plane())


def run_medium(lab: Lab) -> Figures:
    with LoadedPlane(Synthetic(round(lab.nodes * MEDIUM))) as plane:
        return _side_by_side(lab, plane)


def roost_plan(plane: LoadedPlane, *options: str) -> tuple[Json, Figures]:
    command = [*ROOST, "plan", f"--kubeconfig={plane.kubeconfig}", "--output=json", *options]
    done = run_measured(plane.supervisor, command)
    return json.loads(done.output), done.cost


def settled_plan(plane: LoadedPlane) -> Figures:
    planned, cost = roost_plan(plane, f"--policy={POLICY}")
    expect("the plan", planned["moves"] + planned["held"] + planned["unchecked"], [])
    return cost


def _side_by_side(lab: Lab, plane: LoadedPlane) -> Figures:
    cluster = plane.cluster
    pod = plane.client.list("Pod", limit="1")[0]
    figures = {"nodes": cluster.nodes, "pod_bytes": len(msgspec.json.encode(pod))}
    loop = Path(__file__).with_name("bare_list.py")
    bare = run_measured(plane.supervisor, [sys.executable, "-I", loop, plane.kubeconfig])
    expect("nodes and pods", bare.output.strip(), f"{cluster.nodes} {cluster.pods}")
    figures |= named("bare", bare.cost) | named("roost", settled_plan(plane))
    if lab.descheduler:
        peer = run_measured(plane.supervisor, lab.descheduler_command(plane))
        expect("a finished pass", "totalEvicted=0" in peer.log, True)
        figures |= named("descheduler", peer.cost)
    expect("eviction calls", plane.audit.eviction_calls(), [])
    return figures
