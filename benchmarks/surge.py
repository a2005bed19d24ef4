"""The preferred nodes of 100 single replicas return, and each Service's endpoints are watched."""

import time
from collections.abc import Callable
from functools import partial

from benchmarks.lab import PATIENCE_S, POLICY, Lab
from benchmarks.measure import Figures, expect, named
from roost.sandbox.control_plane import ControlPlane
from roost.sandbox.processes import Process, wait_until
from roost.sandbox.services import start_service
from tests.support import manifests as m
from tests.support.endpoints import CONTROLLERS, Endpoints

APPS = [f"app{i}" for i in range(100)]
_NODES = 5
_STARTUP_S = 5


def run(lab: Lab) -> Figures:
    surged = _play(partial(_start_roost, "--surge"))
    for what, right in {"outages": 0, "evictions": len(APPS), "new_generations": 0}.items():
        expect(what, surged[what], right)
    figures = named("surge", surged) | named("evicting", _play(_start_roost))
    if lab.descheduler:
        figures |= named("descheduler", _play(partial(_start_descheduler, lab)))
    return figures


def _start_roost(*options: str, plane: ControlPlane) -> Process:
    where = f"--kubeconfig={plane.kubeconfig}", f"--data-dir={plane.folder / 'data'}"
    how = f"--policy={POLICY}", "--apply", "--settle=0", "--rate=1000/m"
    return start_service(plane.supervisor, "run", *where, *how, *options)[0]


def _start_descheduler(lab: Lab, plane: ControlPlane) -> Process:
    command = lab.descheduler_command(plane, "--descheduling-interval=5s")
    return plane.supervisor.start("descheduler", command)


def _play(start: Callable[..., Process]) -> Figures:
    with ControlPlane(more_controllers=CONTROLLERS) as plane, Endpoints(plane) as endpoints:
        homes = _set_scene(plane)
        endpoints.wait_ready(dict.fromkeys(APPS, 1))
        plane.kubelet.ready_seconds, plane.kubelet.delete_seconds = _STARTUP_S, 1
        for home in homes:
            plane.node_up(home)
        began, tool = time.monotonic(), start(plane=plane)
        wait_until(lambda: _all_home(plane), "every pod to come home", PATIENCE_S)
        took_s = time.monotonic() - began
        wait_until(lambda: all(endpoints.ready[app] for app in APPS), "the last endpoints")
        tool.stop()
        generations = [each["metadata"]["generation"] for each in plane.client.list("Deployment")]
        evictions = plane.audit.evictions()
    outages = [seconds for each in endpoints.outages.values() for seconds in each]
    return {
        "evictions": len(evictions),
        "new_generations": sum(generation > 1 for generation in generations),
        "outages": len(outages),
        "downtime_s": sum(outages),
        "longest_outage_s": max(outages, default=0),
        "took_s": took_s,
    }


def _set_scene(plane: ControlPlane) -> list[str]:
    homes = [f"home-{i}" for i in range(_NODES)]
    plane.add(m.node(f"away-{i}") for i in range(_NODES))
    plane.add(m.node(home, labels={"pool": "home"}, ready=False) for home in homes)
    for app in APPS:
        plane.client.create(m.deployment(app, affinity=m.prefers("pool", "home")))
        plane.client.create(m.service(app))
    return homes


def _all_home(plane: ControlPlane) -> bool:
    time.sleep(0.5)
    pods = plane.pods()
    return len(pods) == len(APPS) and all(
        pod["spec"].get("nodeName", "").startswith("home") and pod["status"]["phase"] == "Running"
        for pod in pods
    )
