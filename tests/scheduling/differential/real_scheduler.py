"""Has kube-scheduler place one pod at a time, and reads from its log how it chose."""

import re
from collections import defaultdict
from typing import NamedTuple

from roost.domain.facts import REQUIRED_KINDS
from roost.sandbox.processes import wait_until
from roost.scheduling.cluster import Cluster
from tests.support.facts import fact_from_manifest

_FIELD = re.compile(r'(\w+)=(?:"((?:[^"\\]|\\.)*)"|(\S+))')
_SCORED = '"Plugin scored node for pod"'
_BOUND = '"Successfully bound pod to node"'
_FAILED = ('"Unable to schedule pod; no fit; waiting"', '"Error scheduling pod; retrying"')
_GATE = {"schedulingGates": [{"name": "example.com/wait"}]}


class Choice(NamedTuple):
    node: str | None
    scores: dict
    """By node and plugin. Empty if the pod had a nomination, one feasible node or none."""
    message: str


class RealScheduler:
    """Needs a control plane whose scheduler logs at verbosity 10."""

    def __init__(self, plane):
        self._plane, self._client = plane, plane.client
        self.version = tuple(map(int, plane.version.split(".")[:2]))
        self._read = 0

    def set_scene(self, manifests):
        """The scheduler starts after the scene is set, so none of its caches can lag behind."""
        self._plane.reset()
        self._plane.scheduler.stop()
        self._plane.add(manifests)
        self._plane.scheduler.log.write_bytes(b"")
        self._read = 0
        self._plane.scheduler.start()

    def add_node(self, manifest):
        """Returns once the scheduler knows the node."""
        self._client.create(manifest)
        self._await_line('"Added node', f'node="{manifest["metadata"]["name"]}"')

    def remove_placed(self, pod):
        """Returns once the scheduler knows that the pod is gone."""
        self._client.delete("Pod", pod.name, pod.namespace, gracePeriodSeconds=0)
        self._await_line('"Delete event for scheduled pod"', f'pod="{pod.namespace}/{pod.name}"')

    def facts(self):
        cluster = Cluster()
        cluster.version, cluster.listed = self.version, set(REQUIRED_KINDS)
        for kind in sorted(REQUIRED_KINDS):
            root = self._client.resource(kind).root
            header = {"kind": kind, "apiVersion": root.split("/", 2)[2]}
            for manifest in self._client.list(kind):
                cluster.put(fact_from_manifest(header | manifest))
        return cluster

    def submit(self, manifest, nominated=None, gated=False):
        """Create a pod, and give it as the API server stored it."""
        name, namespace = manifest["metadata"]["name"], manifest["metadata"]["namespace"]
        for owner in manifest["metadata"].get("ownerReferences", ()):
            stored = self._client.get(owner["kind"], owner["name"], namespace)
            owner["uid"] = stored["metadata"]["uid"]
        if nominated:
            manifest["spec"] |= _GATE
        stored = self._client.create(manifest)
        if nominated:
            stored = self._client.set_status(
                "Pod", name, {"nominatedNodeName": nominated}, namespace
            )
            if not gated:
                self._client.patch("Pod", name, {"spec": dict.fromkeys(_GATE)}, namespace)
        return fact_from_manifest(stored)

    def choice(self, pod):
        """Wait for the outcome. A pod that fits nowhere is deleted, or it might land later."""
        scores = defaultdict(dict)

        def outcome():
            for line in self._new_lines():
                if f'pod="{pod.namespace}/{pod.name}"' not in line:
                    continue
                fields = {key: quoted or bare for key, quoted, bare in _FIELD.findall(line)}
                if _SCORED in line:
                    scores[fields["node"]][fields["plugin"]] = int(fields["score"])
                elif _BOUND in line or any(message in line for message in _FAILED):
                    return Choice(fields.get("node"), dict(scores), line)
            return None

        choice = wait_until(outcome, f"the scheduler to try {pod.name}")
        if choice.node is None:
            self._client.delete("Pod", pod.name, pod.namespace)
        return choice

    def _await_line(self, message, subject):
        wait_until(
            lambda: any(message in line and subject in line for line in self._new_lines()),
            f"the scheduler to log {message} {subject}",
        )

    def _new_lines(self):
        with self._plane.scheduler.log.open("rb") as log:
            log.seek(self._read)
            whole_lines = log.read().rpartition(b"\n")[0]
        self._read += len(whole_lines)
        return whole_lines.decode(errors="replace").splitlines()


def modelled_scores(cluster, placement):
    """In the form of `Choice.scores`."""
    return {
        cluster.nodes.names[row]: {name: int(each[row]) for name, each in placement.scores.items()}
        for row in placement.fits.nonzero()[0]
    }
