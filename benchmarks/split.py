"""The watcher, the executor and the rebalancer as processes, on the full-size cluster."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.hub import CLUSTER, Hub
from benchmarks.lab import PATIENCE_S, Lab, LoadedPlane
from roost.sandbox.processes import Process, wait_until
from roost.sandbox.services import is_ready, start_service

_EVICTING = ("--apply", "--rate=1000/m")
REBALANCER_OPTIONS = (*_EVICTING, "--settle=0")


class Split(NamedTuple):
    plane: LoadedPlane
    hub: Hub
    watcher: Process
    executor: Process
    cold_start_s: float
    """From starting the three to the rebalancer's first complete picture."""

    def pids(self) -> dict[str, int]:
        services = {"watcher": self.watcher, "executor": self.executor}
        return {name: p.pid for name, p in (services | {"rebalancer": self.hub.rebalancer}).items()}


@contextmanager
def deployed(lab: Lab) -> Iterator[Split]:
    plane = lab.plane()
    with Hub() as hub:
        edge = hub.bus, f"--cluster={CLUSTER}", f"--kubeconfig={plane.kubeconfig}"
        started = time.monotonic()
        watcher, _ = start_service(hub.supervisor, "watcher", *edge)
        executor, url = start_service(hub.supervisor, "executor", *edge, *_EVICTING)
        hub.start_rebalancer(*REBALANCER_OPTIONS)
        hub.wait_fresh()
        cold_start_s = time.monotonic() - started
        wait_until(lambda: is_ready(url), "the executor", PATIENCE_S)
        yield Split(plane, hub, watcher, executor, cold_start_s)
