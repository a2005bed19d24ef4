"""The stand-in for every node's kubelet: the only part of the sandbox that is not real."""

import threading
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from ipaddress import IPv4Address
from typing import Self

import urllib3

from roost.sandbox.client import ApiError, Client
from roost.sandbox.manifests import Json, condition
from roost.sandbox.watch import Change, Watch, is_ready

NEVER_READY = "sandbox.roost/never-ready"
DEFAULT_DELAY_SECONDS = 0.1
_TICK_SECONDS = 0.02
_FIRST_ADDRESS = IPv4Address("10.128.0.0")


def timestamp() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


class Kubelet:
    """Starts bound pods and finishes deletions, except on nodes that are down.

    A pod annotated with NEVER_READY runs but does not become Ready, and neither does any that
    starts while `never_ready` is set. The settings can be changed at any time.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._ready_nodes: dict[str, tuple[str, bool]] = {}
        self._waiting: dict[str, tuple[float, Json]] = {}
        self._changed = threading.Condition()
        self._closed = False
        self.reset()

    def reset(self) -> None:
        self.ready_seconds = DEFAULT_DELAY_SECONDS
        self.delete_seconds = DEFAULT_DELAY_SECONDS
        self.never_ready = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(Watch(self._client, "Node", self._on_node))
            bound = Watch(self._client, "Pod", self._on_pod, fieldSelector="spec.nodeName!=")
            stack.enter_context(bound)
            self._watches = stack.pop_all()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._worker.join()
        self._watches.close()

    def _on_node(self, change: Change) -> None:
        _, uid, node = change
        with self._changed:
            if node is None:
                self._ready_nodes.pop(uid, None)
            else:
                self._ready_nodes[uid] = (node["metadata"]["name"], is_ready(node))

    def _on_pod(self, change: Change) -> None:
        _, uid, pod = change
        with self._changed:
            since, before = self._waiting.pop(uid, (0, None))
            if pod is None or not _needs_kubelet(pod):
                return
            same_wait = before is not None and _ending(before) == _ending(pod)
            self._waiting[uid] = (since if same_wait else time.monotonic(), pod)
            self._changed.notify()

    def _work(self) -> None:
        while not self._closed:
            for pod in self._due():
                # A pod that changed meanwhile, or a failed call, is tried again on the next tick.
                with suppress(ApiError, urllib3.exceptions.HTTPError):
                    self._act(pod)
            time.sleep(_TICK_SECONDS)

    def _due(self) -> list[Json]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            ready, now = dict(self._ready_nodes.values()), time.monotonic()
            return [
                pod
                for since, pod in self._waiting.values()
                if now - since >= (self.delete_seconds if _ending(pod) else self.ready_seconds)
                # Kubernetes itself clears away the pods of a node that no longer exists.
                and ready.get(pod["spec"]["nodeName"], _ending(pod))
            ]

    def _act(self, pod: Json) -> None:
        metadata = pod["metadata"]
        name, namespace = metadata["name"], metadata["namespace"]
        if _ending(pod):
            same_pod = {"uid": metadata["uid"]}
            self._client.delete(
                "Pod", name, namespace, gracePeriodSeconds=0, preconditions=same_pod
            )
            return
        ready = not self.never_ready and NEVER_READY not in metadata.get("annotations", {})
        unchanged = {"resourceVersion": metadata["resourceVersion"]}
        change = {"metadata": unchanged, "status": _running(pod, ready)}
        self._client.patch("Pod", name, change, namespace, "status")


def _ending(pod: Json) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def _needs_kubelet(pod: Json) -> bool:
    if _ending(pod):
        return bool(pod["metadata"].get("deletionGracePeriodSeconds"))
    return pod["status"].get("phase") == "Pending" and "startTime" not in pod["status"]


def _running(pod: Json, ready: bool) -> Json:
    now = timestamp()
    shared = {"imageID": "", "ready": ready, "restartCount": 0}
    return {
        "phase": "Running",
        "startTime": now,
        # An endpoint needs an address, and a revision belongs to one pod.
        "podIP": str(_FIRST_ADDRESS + int(pod["metadata"]["resourceVersion"])),
        "conditions": [
            condition("PodScheduled", "True", now),
            condition("ContainersReady", str(ready), now),
            condition("Ready", str(ready), now),
        ],
        "containerStatuses": [
            {"name": each["name"], "image": each["image"], "state": {"running": {"startedAt": now}}}
            | shared
            for each in pod["spec"]["containers"]
        ],
    }
