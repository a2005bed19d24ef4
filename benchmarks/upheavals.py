"""What scatters a production-like cluster, played on a real control plane."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from benchmarks.census import KINDS, Census, Name, workload_of
from benchmarks.production_like import OPERATOR, Outage
from roost.sandbox.control_plane import ControlPlane
from roost.sandbox.manifests import HOSTNAME, Json
from roost.sandbox.processes import SandboxError, wait_until
from roost.sandbox.watch import Change, Watch, is_ready

_UPGRADED_AT_ONCE = 0.1
_SETTLING_S = 200
"""A Job replaces a lost pod after 10 s, and twice as late each time."""


class Estate(ControlPlane):
    """Holds a generated cluster, and stands in for its operator."""

    def __init__(self, manifests: list[Json]) -> None:
        super().__init__()
        self._manifests = manifests
        pods = [each for each in manifests if each["kind"] == "Pod"]
        self._replicas = Counter(map(workload_of, pods))
        self._jobs = Counter(workload_of(pod) for pod in pods if _controller(pod) == "Job")
        self._operated: dict[str, Json] = {}

    def census(self) -> Census:
        return Census(each | {"kind": kind} for kind in KINDS for each in self.client.list(kind))

    def settle(self, *, all_placed: bool, jobs: bool = True) -> None:
        """Until every replica exists, and is Ready or, if that may be, refused by the scheduler."""
        wanted = self._replicas if jobs else self._replicas - self._jobs

        def unsettled() -> list[Name]:
            there, well = Counter[Name](), Counter[Name]()
            for pod in self.pods():
                there[workload_of(pod)] += 1
                well[workload_of(pod)] += is_ready(pod) or (not all_placed and _is_refused(pod))
            return [name for name in wanted if not there[name] == well[name] == wanted[name]]

        try:
            wait_until(lambda: not unsettled(), "the cluster to settle", _SETTLING_S)
        except SandboxError as error:
            raise SandboxError(f"{error} These did not: {unsettled()}") from None

    def outage(self, outage: Outage) -> None:
        names = [node["metadata"]["name"] for node in self.client.list("Node") if outage.hits(node)]
        for name in names:
            self.node_down(name)
        self.delete(self.tenants(*names))
        self.settle(all_placed=False)
        for name in names:
            self.node_up(name)

    def rolling_upgrade(self) -> None:
        """A tenth of the nodes at a time. Like a forced upgrade, it overrides budgets."""
        names = [node["metadata"]["name"] for node in self.client.list("Node")]
        step = max(round(len(names) * _UPGRADED_AT_ONCE), 1)
        for batch in (names[start : start + step] for start in range(0, len(names), step)):
            for name in batch:
                self.client.patch("Node", name, {"spec": {"unschedulable": True}})
            self.delete(self.tenants(*batch))
            self.settle(all_placed=False, jobs=False)
            for name in batch:
                self.client.patch("Node", name, {"spec": {"unschedulable": None}})

    @contextmanager
    def replacing(self, node: Json) -> Iterator[None]:
        """A node like this one joins, with its DaemonSets' pods. Afterwards this one is deleted."""
        name = node["metadata"]["name"]
        new, labels = f"new-{name}", node["metadata"]["labels"]
        self.add(node | {"metadata": {"name": new, "labels": labels | {HOSTNAME: new}}})
        # The sandbox runs no DaemonSet controller, and nothing that collects a lost node's pods.
        daemons = [pod for pod in self._pods_on([name]) if _controller(pod) == "DaemonSet"]
        self.delete(daemons)
        for pod in daemons:
            self._make_anew(pod, new)
        yield
        self.client.delete("Node", name)

    def tenants(self, *nodes: str) -> list[Json]:
        """The pods that must leave these nodes."""
        return [pod for pod in self._pods_on(nodes) if _controller(pod) != "DaemonSet"]

    def occupied(self) -> set[str]:
        names = (node["metadata"]["name"] for node in self.client.list("Node"))
        return {pod["spec"]["nodeName"] for pod in self.tenants(*names)}

    def delete(self, pods: list[Json]) -> None:
        for pod in pods:
            name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
            self.client.delete("Pod", name, namespace, gracePeriodSeconds=0)

    def _pods_on(self, nodes: Collection[str]) -> list[Json]:
        return [pod for pod in self.pods() if pod["spec"].get("nodeName") in nodes]

    def _start(self, stack: ExitStack) -> None:
        super()._start(stack)
        self.add(self._manifests)
        stack.enter_context(Watch(self.client, "Pod", self._operate))
        self.settle(all_placed=True)

    def _operate(self, change: Change) -> None:
        """Like CloudNativePG or Strimzi, makes a pod anew under its name once it has gone."""
        if change.item and _controller(change.item) == OPERATOR[1]:
            self._operated[change.uid] = change.item
        elif not change.item and (old := self._operated.pop(change.uid, None)):
            self._make_anew(old, None)

    def _make_anew(self, old: Json, node: str | None) -> None:
        kept = ("name", "namespace", "labels", "ownerReferences")
        metadata = {key: old["metadata"][key] for key in kept}
        spec = old["spec"] | {"nodeName": node}
        self.client.create({"kind": "Pod", "metadata": metadata, "spec": spec})


UPHEAVALS: dict[str, Callable[[Estate], None]] = {
    "zone": partial(Estate.outage, outage=Outage.ZONE),
    "spot": partial(Estate.outage, outage=Outage.SPOT),
    "upgrade": Estate.rolling_upgrade,
}


def _controller(pod: Json) -> str | None:
    return next((owner["kind"] for owner in pod["metadata"].get("ownerReferences", ())), None)


def _is_refused(pod: Json) -> bool:
    return any(
        each.get("reason") == "Unschedulable" for each in pod["status"].get("conditions", ())
    )
