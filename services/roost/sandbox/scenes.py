"""Putting a described cluster in place, and taking it away again."""

from collections.abc import Iterable, Sequence
from copy import deepcopy

import msgspec

from roost.sandbox.client import Client
from roost.sandbox.etcd import Etcd
from roost.sandbox.manifests import Json, resource, workload
from roost.sandbox.processes import wait_until

# From the top owner down. Their controllers adopt the orphans that match their selector.
_OWNERS = ("Deployment", "StatefulSet", "Job", "ReplicaSet")
_CONTROLLED = {*_OWNERS, "PodDisruptionBudget", "PersistentVolume", "PersistentVolumeClaim"}
_FOLDERS = {"Node": "minions", "Service": "services/specs"}
_BOUND = "pv.kubernetes.io/bind-completed"
_PROBE = "sandbox-probe"
# The API server keeps these up itself, some of them only after it has reported ready.
_SERVER_OWNED = tuple(
    f"/registry/{folder}/"
    for folder in (
        "apiregistration.k8s.io",
        "configmaps/kube-system/extension-apiserver-authentication",
        "flowschemas",
        "prioritylevelconfigurations",
        "ranges",
    )
)


class Stage:
    """Adds objects to a control plane and wipes it back to how it was when this was made."""

    def __init__(self, client: Client, etcd: Etcd) -> None:
        self._client = client
        self._etcd = etcd
        self._real_uids: dict[str, str] = {}
        self._original_keys = etcd.keys("/registry/")
        self._original_namespaces = etcd.read("/registry/namespaces/")

    def add(self, manifests: Sequence[Json], controllers: bool) -> None:
        manifests = deepcopy(manifests)
        if not controllers:
            for manifest in manifests:
                self._create(manifest, controllers)
            return
        # A controller hears of each kind apart. One that hears of an owner before it has heard of
        # what that owner is to adopt makes its own. So go from the pods up, a kind at a time.
        for manifest in manifests:
            if manifest["kind"] == "Namespace":
                self._create(manifest, controllers)
        orphans, claims = self._orphan(manifests), _unbind(manifests)
        for manifest in manifests:
            if manifest["kind"] not in ("Namespace", *_OWNERS):
                self._create(manifest, controllers)
        for claim in claims:
            self._await_binding(claim["name"], claim["namespace"])
        if "Pod" in orphans:
            self._catch_up_on_pods()
        for kind in reversed(_OWNERS):
            owners = [each for each in manifests if each["kind"] == kind]
            for owner in owners:
                self._create(owner, controllers)
            for owner in owners:
                self._await_controller(owner)

    def load(self, manifests: Iterable[Json]) -> None:
        self._etcd.write((self._key(each), msgspec.json.encode(each)) for each in manifests)

    def wipe(self, controllers: bool) -> None:
        if controllers:
            for kind in _OWNERS:
                self._retire(kind)
        wait_until(self._sweep, "the control plane to empty")
        namespaces = self._etcd.read("/registry/namespaces/")
        self._etcd.write(self._original_namespaces.items() - namespaces.items())
        self._real_uids.clear()
        self._client.forget_kinds()

    def _orphan(self, manifests: Sequence[Json]) -> set[str]:
        """Cut the links that controllers will make again. Gives the kinds that had any."""
        owners = {
            each["metadata"].get("uid"): each for each in manifests if each["kind"] in _OWNERS
        }
        revisions: dict[str, str] = {}
        kinds = set()
        for manifest in manifests:
            metadata = manifest["metadata"]
            uid = metadata.get("ownerReferences", [{"uid": ""}])[0]["uid"]
            if uid not in owners:
                continue
            del metadata["ownerReferences"]
            kinds.add(manifest["kind"])
            if owners[uid]["kind"] == "StatefulSet":
                revisions[uid] = revisions.get(uid) or self._revision_of(owners[uid])
                metadata["labels"]["controller-revision-hash"] = revisions[uid]
        return kinds

    def _revision_of(self, stateful_set: Json) -> str:
        """Ask the controller how it hashes this template; it would replace pods with another."""
        empty = self._client.create(stateful_set | {"spec": stateful_set["spec"] | {"replicas": 0}})
        revision: str = self._await_controller(empty)["status"]["updateRevision"]
        namespace = empty["metadata"]["namespace"]
        self._client.delete("StatefulSet", empty["metadata"]["name"], namespace)
        self._catch_up("StatefulSet")
        self._client.delete("ControllerRevision", revision, namespace)
        return revision

    def _create(self, manifest: Json, controllers: bool) -> None:
        kind, metadata = manifest["kind"], manifest["metadata"]
        name, namespace = metadata["name"], metadata.get("namespace", "default")
        for owner in metadata.get("ownerReferences", ()):
            owner["uid"] = self._real_uids.get(owner["uid"], owner["uid"])
        created = self._client.create(manifest)
        self._real_uids[metadata.get("uid")] = created["metadata"]["uid"]
        status = manifest.get("status")
        if status and kind != "Node" and not (controllers and kind in _CONTROLLED):
            self._client.set_status(kind, name, status, namespace)
        if "deletionTimestamp" in metadata:
            self._client.delete(kind, name, namespace)

    def _await_controller(self, owner: Json) -> Json:
        kind, metadata = owner["kind"], owner["metadata"]

        def seen() -> Json | None:
            now = self._client.get(kind, metadata["name"], metadata.get("namespace", "default"))
            return now if any(now["status"].values()) else None

        return wait_until(seen, f"the controller of {kind} {metadata['name']}")

    def _await_binding(self, claim: str, namespace: str) -> None:
        def bound() -> bool:
            found = self._client.get("PersistentVolumeClaim", claim, namespace)
            return bool(found["status"]["phase"] == "Bound")

        wait_until(bound, f"claim {claim} to be bound")

    def _retire(self, kind: str) -> None:
        """Remove a kind of owner so that its controller does not refill what is wiped next."""
        if keys := self._etcd.keys(f"/registry/{self._client.resource(kind).plural}/"):
            self._etcd.delete(keys)
            self._catch_up(kind)

    def _catch_up(self, kind: str) -> None:
        """A controller that has seen a new, idle object has seen every change before it."""
        probe = workload(kind, _PROBE, 0, namespace="kube-system")
        if kind == "Deployment":
            probe["spec"]["paused"] = True
        if kind == "Job":
            probe["apiVersion"] = "batch/v1"
            probe["spec"] |= {"suspend": True, "manualSelector": True}
            probe["spec"]["template"]["spec"]["restartPolicy"] = "Never"
            del probe["spec"]["replicas"], probe["status"]
        self._await_controller(self._client.create(probe))
        self._etcd.delete([self._key(probe)])

    def _catch_up_on_pods(self) -> None:
        """The controllers share one stream of pods. An empty ReplicaSet deletes any it hears of."""
        owner = workload("ReplicaSet", _PROBE, 0, namespace="kube-system", schedulerName="none")
        template = owner["spec"]["template"]
        pod = resource("v1", "Pod", _PROBE, "kube-system", **template["metadata"])
        self._client.create(owner)
        self._client.create(pod | {"spec": template["spec"]})
        wait_until(
            lambda: not self._etcd.keys(self._key(pod)), "the controllers to hear of the pods"
        )
        self._etcd.delete([self._key(owner)])

    def _sweep(self) -> bool:
        added = self._etcd.keys("/registry/") - self._original_keys
        doomed = [key for key in added if not f"{key}/".startswith(_SERVER_OWNED)]
        self._etcd.delete(doomed)
        return not doomed

    def _key(self, manifest: Json) -> str:
        kind, metadata = manifest["kind"], manifest["metadata"]
        folder = _FOLDERS.get(kind) or self._client.resource(kind).plural
        return "/".join(
            filter(None, ("/registry", folder, metadata.get("namespace"), metadata["name"]))
        )


def _unbind(manifests: Sequence[Json]) -> list[Json]:
    """Leave binding to the controller, which calls a claim lost if its volume lacks its UID.

    Gives the metadata of the claims that it will bind.
    """
    volumes = {each["metadata"]["name"] for each in manifests if each["kind"] == "PersistentVolume"}
    claims = [
        each["metadata"]
        for each in manifests
        if each["kind"] == "PersistentVolumeClaim" and each["spec"].get("volumeName") in volumes
    ]
    return [claim for claim in claims if claim.get("annotations", {}).pop(_BOUND, None)]
