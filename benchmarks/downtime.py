"""How long each workload has no Ready replica, from every change of every pod."""

import time
from collections import defaultdict
from typing import Self

from benchmarks.census import Name, workload_of
from roost.sandbox.control_plane import ControlPlane
from roost.sandbox.processes import wait_until
from roost.sandbox.watch import Change, GaplessWatch, is_ready


class Downtime:
    """A terminating pod is not Ready, and a released one still counts for its workload."""

    def __init__(self, plane: ControlPlane) -> None:
        self._watch = GaplessWatch(plane.client, plane.etcd, "Pod", self._on_pod)
        self._workloads: dict[str, Name] = {}
        self._ready: dict[Name, set[str]] = defaultdict(set)
        self._dark_since: dict[Name, float] = {}
        self.seconds: dict[Name, float] = defaultdict(float)
        """Of each workload that was ever without one."""

    def __enter__(self) -> Self:
        self._watch.__enter__()
        return self

    def __exit__(self, *failure: object) -> None:
        try:
            wait_until(self._watch.caught_up, "the latest pods")
        finally:
            self._watch.__exit__(*failure)
        for workload, since in self._dark_since.items():
            self.seconds[workload] += time.monotonic() - since

    def _on_pod(self, change: Change) -> None:
        _, uid, pod = change
        if pod:
            self._workloads[uid] = workload_of(pod)
        ready = self._ready[workload := self._workloads[uid]]
        if pod and is_ready(pod):
            ready.add(uid)
            if (since := self._dark_since.pop(workload, None)) is not None:
                self.seconds[workload] += time.monotonic() - since
        elif uid in ready:
            ready.remove(uid)
            if not ready:
                self._dark_since[workload] = time.monotonic()
