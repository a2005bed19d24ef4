"""The Deployment, ReplicaSet and StatefulSet controllers. They share no logic with roost."""

from msgspec.structs import replace

from roost.domain.owners import Deployment, ReplicaSet, StatefulSet
from roost.domain.pods import OwnerRef, Pod, PodHealth

PENDING = PodHealth(phase="Pending", ready=False)
_REVISION = "controller-revision-hash"


def _reference(owner):
    return OwnerRef(type(owner).__name__, owner.name, owner.uid, "apps")


class Controllers:
    def __init__(self, world, api):
        self._world, self._api = world, api
        self._queued = set()
        self._shapes = {}
        api.observers.append(self._observe)

    def edit(self, workload, **spec):
        """What `kubectl scale` and `kubectl apply` do: the status follows later."""
        vars(workload).update(spec)
        stored = self._api.objects[workload.kind][workload.name]
        self._api.put(replace(stored, desired=workload.replicas, observed=False))
        self._api.review_budgets(workload)
        self._enqueue(workload)

    def _observe(self, old, new):
        if isinstance(pod := new or old, Pod):
            self._enqueue(self._api.workload_of(pod))

    def _enqueue(self, workload):
        if workload not in self._queued:
            self._queued.add(workload)
            self._world.after(self._world.between(0.01, 0.3), self.reconcile, workload)

    def reconcile(self, workload):
        self._queued.discard(workload)
        (self._deployment if workload.kind == "Deployment" else self._stateful_set)(workload)

    def _top(self, kind, w, rolling_out):
        spec = {"desired": w.replicas, "revision": str(w.revision), "rolling_out": rolling_out}
        owner = kind(w.name, w.template.namespace, w.name, **spec)
        self._api.put(owner)
        return owner

    def _deployment(self, w):
        """A rolling update with maxSurge 1 and maxUnavailable 0."""
        active = {revision: [] for revision in (*w.sets, w.revision)}
        for pod in w.pods.values():
            if pod.active:
                active[int(pod.shape.labels["pod-template-hash"])].append(pod)
        outdated = [revision for revision in active if revision != w.revision]
        needed = max(0, w.replicas - sum(pod.serving for pod in active[w.revision]))
        for revision in outdated:
            w.sets[revision] = min(w.sets[revision], needed)
            needed -= w.sets[revision]
        old = sum(w.sets[revision] for revision in outdated)
        w.sets[w.revision] = min(w.replicas, w.replicas + 1 - old)
        top = self._top(Deployment, w, any(active[revision] for revision in outdated))
        for revision, size in w.sets.items():
            name = f"{w.name}-{revision}"
            owner = ReplicaSet(
                name, top.namespace, name, _reference(top), desired=size, revision=str(revision)
            )
            self._api.put(owner)
            self._replica_set(w, owner, active[revision])

    def _replica_set(self, w, owner, pods):
        for _ in range(owner.desired - len(pods)):
            self._create(w, owner, self._world.unique(owner.name), "pod-template-hash")
        for pod in sorted(pods, key=lambda pod: not pod.serving)[owner.desired :]:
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
        self._api.put(Pod(uid, name, self._shapes[key], PENDING, created=now))
