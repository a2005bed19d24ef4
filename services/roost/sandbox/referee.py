"""The judge of how much disruption a workload suffered, from the API server's own pod stream."""

from collections import Counter
from typing import Self

from roost.sandbox.client import Client
from roost.sandbox.manifests import Json
from roost.sandbox.processes import wait_until
from roost.sandbox.watch import Watch, is_ready

Workload = tuple[str, str]


class Referee:
    """Measures how far each workload's Ready pods fall below their highest count so far.

    A terminating pod is down. Scaling down counts too, so open the referee after doing that.
    """

    def __init__(self, client: Client) -> None:
        self._watch = Watch(client, "Pod", self._on_pod)
        self._watching = False
        self._up: dict[str, Workload] = {}
        self._ready: Counter[Workload] = Counter()
        self._peak: Counter[Workload] = Counter()
        self._most_down: dict[Workload, int] = {}

    def __enter__(self) -> Self:
        self._watch.__enter__()
        self._watching = True
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self._catch_up()
        finally:
            self._watching = False
            self._watch.__exit__()

    def most_down(self, workload: str | None = None, namespace: str = "default") -> int:
        """The most replicas ever down at once: of the named top owner, or of the worst hit."""
        self._catch_up()
        if workload is None:
            return max(self._most_down.values())
        return self._most_down[namespace, workload]

    def _catch_up(self) -> None:
        if self._watching:
            wait_until(self._watch.caught_up, "the referee to see the latest pods")

    def _on_pod(self, uid: str, pod: Json | None) -> None:
        was = self._up.pop(uid, None)
        if was:
            self._ready[was] -= 1
        if pod and is_ready(pod):
            workload = self._up[uid] = _workload(pod)
            self._ready[workload] += 1
            self._peak[workload] = max(self._peak[workload], self._ready[workload])
            self._most_down.setdefault(workload, 0)
        elif was:
            self._most_down[was] = max(self._most_down[was], self._peak[was] - self._ready[was])


def _workload(pod: Json) -> Workload:
    metadata = pod["metadata"]
    owner = metadata.get("ownerReferences", [metadata])[0]["name"]
    revision = metadata.get("labels", {}).get("pod-template-hash")
    return metadata["namespace"], owner.removesuffix(f"-{revision}")
