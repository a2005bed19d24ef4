"""The watcher, the executor and the rebalancer as processes, on a loaded control plane."""

import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from benchmarks.churn import Change, Churn, Generations
from benchmarks.hub import APPLY, CLUSTER, Hub
from benchmarks.lab import Lab, LoadedPlane
from benchmarks.measure import Figures, cpu_seconds, expect
from benchmarks.steady import Steady
from roost.sandbox.manifests import Json
from roost.sandbox.processes import LOOPBACK, free_port
from roost.sandbox.services import is_ready, start_service
from tests.support import manifests as m

_WRITERS = 5


class SteadyPlane(LoadedPlane):
    """Serves every case in turn, so it remembers which pods the churn has replaced."""

    cluster: Steady

    def __init__(self, cluster: Steady, etcd: Path | None = None) -> None:
        super().__init__(cluster, etcd)
        self.generations = Generations()

    def hold(self, held: bool) -> None:
        if held == self.cluster.held:
            return
        before, self.cluster = self.cluster, Steady(self.cluster.nodes, held=held)
        pods = Churn(self.cluster, self.generations)
        self.load_warm(self.cluster.surroundings())
        self.load_warm(
            pods.pod(workload, replica)
            for workload, old in zip(self.cluster.workloads, before.workloads, strict=True)
            if workload.placement != old.placement
            for replica in range(len(workload.placement))
        )

    def write(self, manifests: Iterable[Json]) -> None:
        """A revision each, or a watch that resumes in the middle of one would miss some."""
        for manifest in manifests:
            self.load([manifest])

    def remove(self, manifests: list[Json]) -> None:
        self.etcd.delete(map(_key, manifests))


class Split:
    def __init__(self, plane: SteadyPlane, hub: Hub) -> None:
        """Returns once every misplaced pod is held for its true reason."""
        self.plane, self.hub = plane, hub
        self._churn = Churn(plane.cluster, plane.generations)
        # The last case's executor has left its Lease and its ledger behind.
        home = f"roost-{secrets.token_hex(4)}"
        plane.load_warm([m.namespace(home)])
        plane.audit.clear()
        empty, started, build = hub.written(), time.monotonic(), hub.build
        edge = hub.bus, f"--cluster={CLUSTER}", f"--kubeconfig={plane.kubeconfig}"
        steer = "--steer", f"--steer-url=https://{LOOPBACK}:{free_port()}"
        acting = f"--namespace={home}", *APPLY, *steer, *build.surge
        self._watcher, _ = start_service(hub.supervisor, "watcher", *edge, roost=build.roost)
        self._executor, url = start_service(
            hub.supervisor, "executor", *edge, *acting, roost=build.roost
        )
        hub.start_rebalancer(*APPLY)
        hub.wait_fresh()
        self.cold_start_s = time.monotonic() - started
        hub.wait(lambda: self._executor.ensure_running() or is_ready(url), "the executor")
        hub.wait_held({CLUSTER: plane.cluster})
        self.all_held_s = time.monotonic() - started
        self.first_list = hub.written().since(empty)

    def pids(self) -> dict[str, int]:
        services = {"watcher": self._watcher, "executor": self._executor}
        return {name: p.pid for name, p in (services | {"rebalancer": self.hub.rebalancer}).items()}

    @contextmanager
    def metered(self) -> Iterator[Figures]:
        """The cores of each service, filled in at the end."""
        figures, pids, started = Figures(), self.pids(), time.monotonic()
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        yield figures
        seconds = time.monotonic() - started
        cores = {f"{n}_cores": (cpu_seconds(pid) - before[n]) / seconds for n, pid in pids.items()}
        figures |= cores | {"cores": sum(cores.values())}

    @contextmanager
    def churning(self) -> Iterator[Figures]:
        """The rate that was reached is filled in at the end, when the hub's answer is checked."""
        stop, figures, started = threading.Event(), Figures(), time.monotonic()
        with ThreadPoolExecutor(1) as thread:
            writing = thread.submit(self._write_changes, stop)
            try:
                yield figures
            finally:
                stop.set()
        figures["changes_a_second"] = writing.result() / (time.monotonic() - started)
        self.hub.wait_placed(CLUSTER, self._churn.nodes_by_uid())
        self.hub.wait_held({CLUSTER: self.plane.cluster})
        self.hub.check_undisturbed()

    def _write_changes(self, stop: threading.Event) -> int:
        def write(change: Change) -> None:
            (self.plane.remove if change.gone else self.plane.write)([change.pod])

        written = 0
        with ThreadPoolExecutor(_WRITERS) as writers:
            for batch in self._churn.paced():
                if ending := stop.is_set():
                    batch += self._churn.rest()
                # The changes of one stage are to different pods, so their order is free.
                for _, stage in groupby(batch, lambda change: change.stage):
                    written += len(list(writers.map(write, stage)))
                if ending:
                    break
        return written


@contextmanager
def deployed_on(plane: SteadyPlane, lab: Lab) -> Iterator[Split]:
    plane.hold(lab.case.held)
    with Hub(lab.case) as hub:
        yield Split(plane, hub)
        others = [call for call in plane.audit.eviction_calls() if "service-" in call.pod]
        expect("evictions of settled or held pods", others, [])
        hub.verify()


@contextmanager
def deployed(lab: Lab) -> Iterator[Split]:
    with deployed_on(lab.shared(_full_size_plane), lab) as split:
        yield split


def _full_size_plane(lab: Lab) -> SteadyPlane:
    return SteadyPlane(Steady(lab.nodes, held=lab.case.held), lab.etcd)


def _key(manifest: Json) -> str:
    folder = "minions" if manifest["kind"] == "Node" else f"{manifest['kind'].lower()}s"
    metadata = manifest["metadata"]
    return "/".join(
        filter(None, ("/registry", folder, metadata.get("namespace"), metadata["name"]))
    )
