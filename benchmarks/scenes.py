"""A dozen preferred nodes return at once, while either tool runs beside the real scheduler."""

import time
from collections.abc import Callable

from benchmarks.lab import PATIENCE_S, POLICY, Lab
from benchmarks.measure import Figures, expect, named
from roost.sandbox.control_plane import ControlPlane
from roost.sandbox.processes import Process, wait_until
from roost.sandbox.services import is_ready, start_service
from tests.support.scenes import SCENES

_WATCH_S = 40
_DESCHEDULER_INTERVAL_S = 5


def run(lab: Lab) -> Figures:
    can_go_home = sum(scene.goes_home for scene in SCENES)
    roost = _play(_start_roost)
    expect("pods that roost brought home", roost["home"], can_go_home)
    figures = {"can_go_home": can_go_home} | named("roost", roost)
    if lab.descheduler:
        figures |= named("descheduler", _play(lambda plane: _start_descheduler(lab, plane)))
    return figures


def _start_roost(plane: ControlPlane) -> Process:
    where = f"--kubeconfig={plane.kubeconfig}", f"--data-dir={plane.folder / 'data'}"
    how = f"--policy={POLICY}", "--apply", "--settle=0", "--rate=1000/m"
    process, url = start_service(plane.supervisor, "run", *where, *how)
    wait_until(lambda: is_ready(url), "roost", PATIENCE_S)
    return process


def _start_descheduler(lab: Lab, plane: ControlPlane) -> Process:
    command = lab.descheduler_command(plane, f"--descheduling-interval={_DESCHEDULER_INTERVAL_S}s")
    process = plane.supervisor.start("descheduler", command)
    wait_until(
        lambda: "totalEvicted" in process.log.read_text(), "descheduler's first pass", PATIENCE_S
    )
    return process


def _play(start: Callable[[ControlPlane], Process]) -> Figures:
    homes = {scene.name: f"{scene.name}-home" for scene in SCENES}
    with ControlPlane() as plane:
        plane.kubelet.ready_seconds = plane.kubelet.delete_seconds = 1
        plane.add(*(scene.objects for scene in SCENES))
        for home in homes.values():
            plane.node_down(home)
        tool = start(plane)
        with plane.referee() as referee:
            # Half an interval is the mean wait for descheduler's next pass.
            time.sleep(_DESCHEDULER_INTERVAL_S / 2)
            returned = time.time()
            for home in homes.values():
                plane.node_up(home)
            time.sleep(_WATCH_S)
            tool.ensure_running()
            tool.stop()
            for scene in SCENES:
                plane.wait_ready(scene.name, scene.replicas)
            down = [(referee.most_down(scene.name), scene.replicas) for scene in SCENES]
        evictions = plane.audit.evictions()
        at_home = sum(plane.placement(app).count(home) for app, home in homes.items())
    return {
        "home": at_home,
        "evictions": len(evictions),
        "wasted": len(evictions) - at_home,
        "most_down": max(down)[0],
        "workloads_all_down": sum(most == replicas > 1 for most, replicas in down),
        "first_eviction_s": min(each.time for each in evictions).timestamp() - returned,
    }
