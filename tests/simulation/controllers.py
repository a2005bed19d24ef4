"""The workload controllers and the garbage collector. They share no logic with roost."""

from collections import Counter

from msgspec.structs import replace

from roost.domain.owners import Deployment, ReplicaSet, StatefulSet
from roost.domain.pods import OwnerRef, Pod, PodHealth
from roost.domain.selectors import equality_selector
from tests.simulation.api_server import reference
from tests.simulation.world import Fault

PENDING = PodHealth(phase="Pending", ready=False)
_HASH = "pod-template-hash"
_REVISION = "controller-revision-hash"


def _reference(owner):
    return OwnerRef(type(owner).__name__, owner.name, owner.uid, "apps")


class Controllers:
    def __init__(self, world, api):
        self._world, self._api = world, api
        self._queued = set()
        self._shapes = {}
        self._creating = Counter()
        self._set_uids = {}
        api.observers.append(self._observe)

    def edit(self, workload, **spec):
        """What `kubectl scale` and `kubectl apply` do: the status follows later."""
        vars(workload).update(spec)
        stored = self._api.objects[workload.kind][workload.name]
        self._api.put(replace(stored, desired=workload.replicas, observed=False))
        self._api.review_budgets(workload)
        self._enqueue(workload)

    def delete(self, workload):
        """In the background: the garbage collector sees to the rest."""
        workload.deleted, workload.replicas = True, 0
        self._api.remove(self._api.objects[workload.kind][workload.name])
        self._enqueue(workload)

    def delete_replica_set(self, workload):
        """Its Deployment makes another, of the same name."""
        name = f"{workload.name}-{workload.revision}"
        if uid := self._set_uids.pop(name, None):
            self._api.remove(self._api.objects["ReplicaSet"][uid])
            self._enqueue(workload)

    def _observe(self, old, new):
        if isinstance(pod := new or old, Pod):
            self._enqueue(self._api.workload_of(pod))

    def _enqueue(self, workload):
        if workload not in self._queued:
            self._queued.add(workload)
            longest_s = 8 if self._world.strikes(Fault.CONTROLLER_LAGS, 0.2) else 0.3
            self._world.after(self._world.between(0.01, longest_s), self.reconcile, workload)

    def reconcile(self, workload):
        self._queued.discard(workload)
        if self._creating[workload]:
            return
        if workload.kind == "StatefulSet":
            self._stateful_set(workload)
            return
        self._collect_garbage(workload)
        if not workload.deleted:
            self._deployment(workload)

    def _collect_garbage(self, w):
        sets, deployments = self._api.objects["ReplicaSet"], self._api.objects["Deployment"]
        for owner in [each for each in sets.values() if each.controller.uid not in deployments]:
            if owner.controller.uid == w.name:
                self._api.remove(owner)
        for pod in list(w.pods.values()):
            owners = self._api.references_of(pod)
            if owners and not any(uid in sets or uid in deployments for uid in owners):
                self._api.delete(pod)

    def _top(self, kind, w, rolling_out, **more):
        spec = {"desired": w.replicas, "revision": str(w.revision), "rolling_out": rolling_out}
        owner = kind(w.name, w.template.namespace, w.name, **spec, **more)
        self._api.put(owner)
        return owner

    def _deployment(self, w):
        """A rolling update with maxSurge 1 and maxUnavailable 0."""
        active = {revision: self._claim(w, revision) for revision in (*w.sets, w.revision)}
        outdated = [revision for revision in active if revision != w.revision]
        needed = max(0, w.replicas - sum(pod.serving for pod in active[w.revision]))
        for revision in outdated:
            w.sets[revision] = min(w.sets[revision], needed)
            needed -= w.sets[revision]
        old = sum(w.sets[revision] for revision in outdated)
        w.sets[w.revision] = min(w.replicas, w.replicas + 1 - old)
        rolling_out = any(active[revision] for revision in outdated)
        top = self._top(Deployment, w, rolling_out, surges=w.surges, min_ready_s=w.min_ready_s)
        for revision, size in w.sets.items():
            name = f"{w.name}-{revision}"
            if name not in self._set_uids:
                self._set_uids[name] = self._world.unique(name)
            owner = ReplicaSet(
                *(self._set_uids[name], top.namespace, name, _reference(top)),
                selector=equality_selector(w.template.labels | {_HASH: str(revision)}),
                desired=size,
                revision=str(revision),
                min_ready_s=w.min_ready_s,
            )
            self._api.put(owner)
            self._replica_set(w, owner, active[revision])

    def _claim(self, w, revision):
        """A ReplicaSet's pods. It lets go of those without its label, and adopts those with it."""
        api, own = self._api, []
        owner = api.objects["ReplicaSet"].get(self._set_uids.get(f"{w.name}-{revision}"))
        for pod in [pod for pod in w.pods.values() if pod.active and owner]:
            owners, labelled = api.references_of(pod), pod.shape.labels.get(_HASH) == str(revision)
            controls = owners.get(owner.uid, False)
            adopts = labelled and not any(owners.values())
            if adopts or (controls and not labelled):
                rest = [r for r in api.metadata_of(pod)["ownerReferences"] if r["uid"] != owner.uid]
                rest += [reference(owner, controller=True)] * adopts
                api.patch(pod, {"ownerReferences": rest})
            if adopts or (controls and labelled):
                own.append(api.pods[pod.uid])
        return own

    def _replica_set(self, w, owner, pods):
        """A surplus goes in this order: unbound, Pending, unready, crowded together, young."""
        for _ in range(owner.desired - len(pods)):
            self._create(w, owner, self._world.unique(owner.name), _HASH)
        nodes = [pod.node for pod in pods]

        def worth(pod):
            running = pod.node is not None, pod.health.phase == "Running", pod.serving
            return *running, -nodes.count(pod.node), -pod.created

        for pod in sorted(pods, key=worth, reverse=True)[owner.desired :]:
            self._api.delete(pod)

    def _stateful_set(self, w):
        """Parallel pod management. A name is used again only once its pod is gone."""
        pods = {pod.name: pod for pod in w.pods.values()}
        outdated = [p for p in pods.values() if p.shape.labels[_REVISION] != str(w.revision)]
        owner = self._top(StatefulSet, w, bool(outdated))
        names = [f"{w.name}-{ordinal}" for ordinal in range(w.replicas)]
        for name in names:
            if name not in pods:
                self._create(w, owner, name, _REVISION)
        unwanted = [pod for pod in pods.values() if pod.finished or pod.name not in names]
        if not unwanted and w.serving == w.replicas:
            unwanted = outdated[:1]
        for pod in unwanted:
            self._api.delete(pod)

    def _create(self, w, owner, name, revision_label):
        key = owner.uid, owner.revision
        if key not in self._shapes:
            labels = w.template.labels | {revision_label: owner.revision}
            self._shapes[key] = replace(w.template, labels=labels, controller=_reference(owner))
        uid, now = self._world.unique("uid"), int(self._world.now)
        self._creating[w] += 1
        pod = Pod(uid, name, self._shapes[key], PENDING, created=now)
        self._api.create(pod, lambda: self._creating.subtract([w]))
