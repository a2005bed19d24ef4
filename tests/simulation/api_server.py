"""The model cluster's objects, its disruption controller and its Eviction API."""

from collections import Counter

import msgspec
from msgspec.structs import replace

from roost.domain.facts import KINDS, Node, PodDisruptionBudget, kind_of
from roost.domain.pods import Pod
from roost.domain.selectors import Taint, equality_selector
from roost.executor.ledger import Ledger
from roost.kube.decode.meta import Metadata
from tests.simulation.world import Fault

DISRUPTED_S = 120
_NODE_MAPS = "labels", "annotations"


def status(code, message, *causes):
    details = {"causes": [{"reason": cause} for cause in causes]}
    return code, msgspec.json.encode({"message": message, "details": details})


def reference(owner, **more):
    return {
        "apiVersion": "apps/v1",
        "kind": owner.kind,
        "name": owner.name,
        "uid": owner.uid,
    } | more


def merged(mapping, changes):
    return {key: value for key, value in (mapping | changes).items() if value is not None}


class ApiServer:
    def __init__(self, world, scenario):
        self._world = world
        self.budgets = scenario.budgets
        self.objects = {kind: {} for kind in KINDS}
        self.pods, self.nodes = self.objects["Pod"], self.objects["Node"]
        self.observers = []
        """Each is called with the old and the new object, of which one may be None."""
        self.ledger, self.ledger_version = Ledger(), 0
        self.ledger_observers, self.gate_watches = [], []
        self.roost_writes = False
        """While the observers are told of a node that roost has patched."""
        self.paused = None
        self.webhooks, self.webhook_down = [], False
        self._versions = Counter()
        self._patched = {}
        """The metadata of pods that have been patched, which says more than their facts."""
        self._workloads = {workload.name: workload for workload in scenario.workloads}
        self._stale_budgets = set()

    def put(self, fact):
        objects = self.objects[kind_of(fact)]
        old = objects.get(fact.key)
        if old != fact:
            objects[fact.key] = fact
            self._changed(old, fact)

    def remove(self, fact):
        self._changed(self.objects[kind_of(fact)].pop(fact.key), None)

    def create(self, pod, created):
        def admitted(pod):
            self.put(pod)
            created()

        serving = [each for each in self.webhooks if each.process.alive and not self.webhook_down]
        if serving:
            self._world.dice.choice(serving).admit(pod, admitted)
        else:
            admitted(pod)

    def metadata_of(self, pod):
        metadata = self._patched.get(pod.uid) or {
            "namespace": pod.namespace,
            "name": pod.name,
            "uid": pod.uid,
            "labels": pod.shape.labels,
            "annotations": pod.shape.annotations,
            "ownerReferences": [reference(pod.controller, controller=True)],
        }
        return metadata | {"resourceVersion": str(self._versions[pod.uid])}

    def meets(self, pod, conditions):
        held = {"uid": pod.uid, "resourceVersion": str(self._versions[pod.uid])}
        return all(conditions.get(key, value) == value for key, value in held.items())

    def patch(self, pod, changes):
        """A merge patch of its metadata. The real decoder says what fact that makes."""
        metadata = self.metadata_of(pod)
        for key, change in changes.items():
            metadata[key] = merged(metadata[key], change) if isinstance(change, dict) else change
        self._patched[pod.uid] = metadata
        self._versions[pod.uid] += 1
        read = msgspec.convert(metadata, Metadata)
        controller, others = read.owners()
        controller = None if read.released else controller
        shape = replace(pod.shape, labels=read.labels, controller=controller, other_owners=others)
        self.put(replace(pod, shape=shape, released=read.released))

    def node_manifest(self, name):
        """Only what the patches depend on."""
        node, version = self.nodes[name], str(self._versions[name])
        metadata = {"name": name, "labels": node.labels, "annotations": node.annotations}
        taints = [{"key": taint.key, "effect": taint.effect} for taint in node.taints]
        return {
            "metadata": metadata | {"resourceVersion": version},
            "spec": {"unschedulable": node.cordoned, "taints": taints},
        }

    def report_status(self, name):
        """A kubelet's write, which changes nothing that roost reads."""
        self._versions[name] += 1

    def patch_node(self, name, patch):
        node, metadata, spec = self.nodes[name], patch["metadata"], patch["spec"]
        if metadata.get("resourceVersion") not in (None, str(self._versions[name])):
            self._world.count("node conflict")
            return status(409, "the object has been modified")
        if "taints" in spec:
            node = replace(node, taints=tuple(Taint(**each) for each in spec["taints"]))
        changes = {key: merged(getattr(node, key), metadata[key]) for key in _NODE_MAPS}
        self.roost_writes = True
        self.put(replace(node, cordoned=bool(spec["unschedulable"]), **changes))
        self.roost_writes = False
        return status(200, "")

    def pods_on(self, name):
        return [pod for pod in self.pods.values() if pod.node == name]

    def references_of(self, pod):
        """The UID of each owner, and whether that is its controller."""
        if metadata := self._patched.get(pod.uid):
            return {ref["uid"]: "controller" in ref for ref in metadata["ownerReferences"]}
        return {pod.controller.uid: True}

    def owners_of(self, controller):
        owner = controller and self.objects[controller.kind].get(controller.uid)
        return (owner, *self.owners_of(owner.controller)) if owner else ()

    def swap_ledger(self, version, ledger):
        if version != str(self.ledger_version):
            self._world.count("ledger conflict")
            return None
        old, self.ledger, self.ledger_version = self.ledger, ledger, self.ledger_version + 1
        for observer in self.ledger_observers:
            observer(old, ledger)
        return str(self.ledger_version)

    def workload_of(self, pod):
        return self._workloads[pod.shape.labels["app"]]

    def budgets_of(self, workload):
        return [budget for budget in self.budgets if workload in budget.workloads]

    def status_of(self, budget):
        return self.objects["PodDisruptionBudget"][f"{budget.namespace}/{budget.name}"]

    def pod_named(self, namespace, name):
        named = (pod for pod in self.pods.values() if pod.name == name)
        return next((pod for pod in named if pod.namespace == namespace), None)

    def delete(self, pod):
        if pod.node is None or pod.finished:
            self.remove(pod)
        elif not pod.terminating:
            self.put(replace(pod, deleted=int(self._world.now) + self.workload_of(pod).grace_s))

    def evict(self, pod, conditions, witness):
        """The HTTP status and body. `witness` sees the pod just before it is deleted."""
        if pod.health.phase == "Running" and not pod.terminating and (no := self._debit(pod)):
            return no
        if not self.meets(pod, conditions):
            return status(409, "a precondition does not match")
        witness(pod)
        self.delete(pod)
        return status(201, "")

    def _debit(self, pod):
        budgets = self.budgets_of(self.workload_of(pod))
        if len(budgets) > 1:
            return status(500, "This pod has more than one PodDisruptionBudget")
        for budget in budgets:
            held = self.status_of(budget)
            if not pod.health.ready and held.healthy >= held.desired_healthy > 0:
                return None
            if held.allowed < 1:
                return status(429, "it would violate the budget", "DisruptionBudget")
            budget.disrupted[pod.name] = self._world.now
            self.put(replace(held, allowed=held.allowed - 1))
            self._world.after(DISRUPTED_S + 1, self.sync_budget, budget)
        return None

    def _changed(self, old, new):
        if isinstance(pod := new or old, Pod):
            workload = self.workload_of(pod)
            if new:
                workload.pods[pod.uid] = pod
            else:
                del workload.pods[pod.uid]
            self._versions[pod.uid] += 1
            self.review_budgets(workload)
            for watch in self.gate_watches if new and new.gates else ():
                watch(new)
        elif isinstance(new, Node):
            self._versions[new.name] += 1
        for observer in self.observers:
            observer(old, new)

    def review_budgets(self, workload):
        world = self._world
        for budget in self.budgets_of(workload):
            if budget not in self._stale_budgets:
                self._stale_budgets.add(budget)
                lags = world.strikes(Fault.BUDGET_LAGS, 0.5)
                world.after(world.between(3, 40) if lags else 0.05, self.sync_budget, budget)

    def sync_budget(self, budget):
        now = budget.synced_at = self._world.now
        self._stale_budgets.discard(budget)
        pods = [p for w in budget.workloads for p in w.pods.values() if not p.terminating]
        budget.disrupted = {
            name: at
            for name, at in budget.disrupted.items()
            if now < at + DISRUPTED_S and any(pod.name == name for pod in pods)
        }
        healthy = sum(pod.serving and pod.name not in budget.disrupted for pod in pods)
        expected, desired = self._expected(budget)
        allowed = max(0, healthy - desired) if expected else 0
        spec = {"min_available": budget.min_available, "max_unavailable": budget.max_unavailable}
        where = budget.namespace, budget.name, equality_selector(budget.labels)
        self.put(PodDisruptionBudget(*where, allowed, healthy, desired, expected=expected, **spec))

    def _expected(self, budget):
        """`maxUnavailable` goes by the scale of the pods' controllers, so not by a released pod."""
        if budget.min_available is not None:
            return sum(len(w.pods) for w in budget.workloads), budget.min_available
        expected = sum(
            w.replicas
            for w in budget.workloads
            if any(any(self.references_of(pod).values()) for pod in w.pods.values())
        )
        return expected, max(0, expected - budget.max_unavailable)
