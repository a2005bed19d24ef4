"""A run's settings, and the costly servers that its benchmarks share."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.cases import PATIENCE_S, POLICIES, Case
from benchmarks.profiles import Profiler
from benchmarks.synthetic import Synthetic, Variant
from roost.domain.errors import RoostError
from roost.sandbox.client import ApiError
from roost.sandbox.control_plane import ControlPlane
from roost.sandbox.manifests import Json
from roost.sandbox.processes import LOOPBACK, Command, free_port, wait_until

POLICY = POLICIES / "preferred-affinity.yaml"
CHART_POLICY = POLICIES / "chart.yaml"
PLACEMENT_POLICY = POLICIES / "placement.yaml"
PACKING_POLICY = POLICIES / "packing.yaml"

T = TypeVar("T")


class LoadedPlane(ControlPlane):
    """etcd and the API server alone, holding a synthetic cluster."""

    def __init__(self, cluster: Synthetic, etcd: Path | None = None) -> None:
        super().__init__(controllers=False, kubelet=False, scheduler=False, etcd_program=etcd)
        self.cluster = cluster

    def become(self, variant: Variant) -> None:
        before, self.cluster = self.cluster, Synthetic(self.cluster.nodes, variant)
        self.load_warm(self.cluster.changes_from(before))

    def load_warm(self, manifests: Iterable[Json]) -> None:
        """Waits for the API server's cache, so that no tool pays for filling it."""
        last_of_kind: dict[str, Json] = {}

        def noted(manifest: Json) -> Json:
            last_of_kind[manifest["kind"]] = manifest["metadata"]
            return manifest

        self.load(map(noted, manifests))
        wait_until(
            lambda: all(self._cached(kind, metadata) for kind, metadata in last_of_kind.items()),
            "the API server's cache",
            PATIENCE_S,
        )

    def _cached(self, kind: str, metadata: Json) -> bool:
        name, namespace = metadata["name"], metadata.get("namespace")
        stored = self.client.request("GET", self.client.path(kind, name, namespace))
        only = f"metadata.name={name}"
        try:
            cached = self.client.list(kind, namespace, fieldSelector=only, resourceVersion="0")
        except ApiError:  # A cache that has fallen behind starts over, and refuses meanwhile.
            return False
        return [each["metadata"] for each in cached] == [stored["metadata"]]

    def _start(self, stack: ExitStack) -> None:
        super()._start(stack)
        self.load_warm(self.cluster.manifests())


class Shelf:
    """Starts each thing for the first that asks. One that did not start is not tried again."""

    def __init__(self) -> None:
        self._open: dict[object, Any] = {}
        self._stack = ExitStack()

    def get(self, start: Callable[["Lab"], AbstractContextManager[T]], lab: "Lab") -> T:
        if start not in self._open:
            try:
                self._open[start] = self._stack.enter_context(start(lab))
            except RoostError as error:
                self._open[start] = error
        found: T | RoostError = self._open[start]
        if isinstance(found, RoostError):
            raise found
        return found

    def close(self) -> None:
        self._open.clear()
        self._stack.close()

    def abandon(self) -> None:
        """Stops everything without the checks that end it."""
        self._open.clear()
        self._stack.__exit__(GeneratorExit, GeneratorExit(), None)


@dataclass
class Lab:
    nodes: int
    descheduler: Path | None = None
    policy: str = "recommended"
    """roost's, in `production` and `night`."""
    seed: int = 1
    openb: Path | None = None
    churn_s: float = 1800
    trials: int = 100
    watch_s: float = 60
    clusters: int = 100
    etcd: Path | None = None
    """Under the services' API server, in place of the sandbox's."""
    case: Case = field(default_factory=Case)
    profiler: Profiler = field(default_factory=Profiler)
    _shared: Shelf = field(default_factory=Shelf, init=False)
    _of_case: Shelf = field(default_factory=Shelf, init=False)

    def shared(self, start: Callable[["Lab"], AbstractContextManager[T]]) -> T:
        """Kept until `close`."""
        return self._shared.get(start, self)

    def of_case(self, start: Callable[["Lab"], AbstractContextManager[T]]) -> T:
        """Kept until `end_case`."""
        return self._of_case.get(start, self)

    def end_case(self) -> None:
        self._of_case.close()

    def plane(self, variant: Variant = Variant.SETTLED) -> LoadedPlane:
        plane = self.shared(_full_size_plane)
        plane.become(variant)
        return plane

    def descheduler_command(
        self, plane: ControlPlane, *options: str, policy: Path = POLICY
    ) -> Command:
        assert self.descheduler
        return [
            self.descheduler,
            f"--client-connection-kubeconfig={plane.kubeconfig}",
            "--client-connection-qps=2000",
            "--client-connection-burst=4000",
            f"--policy-config-file={policy}",
            f"--bind-address={LOOPBACK}",
            f"--secure-port={free_port()}",
            "--permit-address-sharing",
            "--v=1",
            *options,
        ]

    def close(self) -> None:
        self._of_case.abandon()
        self._shared.close()


def _full_size_plane(lab: Lab) -> LoadedPlane:
    return LoadedPlane(Synthetic(lab.nodes))
