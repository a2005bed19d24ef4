"""The judge of how much disruption a workload suffered, from the API server's own streams."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from typing import NamedTuple, Self

from roost.sandbox.client import Client
from roost.sandbox.etcd import Etcd
from roost.sandbox.manifests import Json
from roost.sandbox.processes import wait_until
from roost.sandbox.watch import Change, GaplessWatch, is_ready

Workload = tuple[str, str]
_SCALED = ("Deployment", "StatefulSet", "ReplicaSet")


class _Readiness(NamedTuple):
    revision: int
    uid: str
    ready: bool


class _Scale(NamedTuple):
    revision: int
    workload: Workload
    replicas: int


@dataclass
class _Tally:
    ready: set[str] = field(default_factory=set)
    wanted: float = inf
    due: int = 0
    most_down: int = 0

    def judge(self) -> None:
        self.due = int(min(max(self.due, len(self.ready)), self.wanted))
        self.most_down = max(self.most_down, self.due - len(self.ready))


class Referee:
    """Measures how far each workload's Ready pods fall below what it has had and still asks for.

    A terminating pod is down. Scaling is no downtime, and nor is a surplus pod that goes.
    """

    def __init__(self, client: Client, etcd: Etcd) -> None:
        self._pods = GaplessWatch(client, etcd, "Pod", self._on_pod)
        self._owners = [GaplessWatch(client, etcd, kind, self._on_owner) for kind in _SCALED]
        self._watching: ExitStack | None = None
        self._readiness: list[_Readiness] = []
        self._scales: list[_Scale] = []
        self._workload_of: dict[str, Workload] = {}
        self._owned: set[str] = set()
        self._tallies: dict[Workload, _Tally] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for watch in (*self._owners, self._pods):
                stack.enter_context(watch)
            self._watching = stack.pop_all()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        assert self._watching
        with self._watching:
            if failure is None:
                self._catch_up()
        self._watching = None

    def most_down(self, workload: str | None = None, namespace: str = "default") -> int:
        """The most replicas ever down at once: of the named top owner, or of the worst hit."""
        if self._watching:
            self._catch_up()
        if workload is None:
            return max(tally.most_down for tally in self._tallies.values())
        return self._tallies[namespace, workload].most_down

    def _catch_up(self) -> None:
        wait_until(self._pods.caught_up, "the referee to see the latest pods")
        # A pod's change can be judged only once every change of scale before it is known.
        readiness = list(self._readiness)
        for watch in self._owners:
            wait_until(watch.caught_up, "the referee to see the latest owners")
        self._tallies = self._tally([*self._scales, *readiness])

    def _tally(self, history: list[_Scale | _Readiness]) -> dict[Workload, _Tally]:
        tallies: dict[Workload, _Tally] = defaultdict(_Tally)
        history.sort(key=lambda change: change.revision)
        for _, at_once in groupby(history, lambda change: change.revision):
            touched = []
            for change in at_once:
                if isinstance(change, _Scale):
                    tally = tallies[change.workload]
                    tally.wanted = change.replicas
                else:
                    tally = tallies[self._workload_of[change.uid]]
                    (tally.ready.add if change.ready else tally.ready.discard)(change.uid)
                touched.append(tally)
            for tally in touched:
                tally.judge()
        return {workload: tallies[workload] for workload in list(self._workload_of.values())}

    def _on_pod(self, change: Change) -> None:
        revision, uid, pod = change
        # A pod counts for its first owner, also before it is adopted and after it is released.
        if pod and uid not in self._owned:
            self._workload_of[uid] = _workload(pod)
            if pod["metadata"].get("ownerReferences"):
                self._owned.add(uid)
        if uid in self._workload_of:
            self._readiness.append(_Readiness(revision, uid, bool(pod and is_ready(pod))))

    def _on_owner(self, change: Change) -> None:
        if owner := change.item:
            workload = owner["metadata"]["namespace"], owner["metadata"]["name"]
            self._scales.append(_Scale(change.revision, workload, owner["spec"]["replicas"]))


def _workload(pod: Json) -> Workload:
    metadata = pod["metadata"]
    owner = (metadata.get("ownerReferences") or [metadata])[0]["name"]
    revision = metadata.get("labels", {}).get("pod-template-hash")
    return metadata["namespace"], owner.removesuffix(f"-{revision}")
