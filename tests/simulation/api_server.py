"""The model cluster's objects, its disruption controller and its Eviction API."""

import msgspec
from msgspec.structs import replace

from roost.domain.facts import KINDS, PodDisruptionBudget, kind_of
from roost.domain.pods import Pod
from roost.domain.selectors import equality_selector
from roost.executor.ledger import Ledger
from tests.simulation.world import Fault

DISRUPTED_S = 120


def _status(code, message, *causes):
    details = {"causes": [{"reason": cause} for cause in causes]}
    return code, msgspec.json.encode({"message": message, "details": details})


class ApiServer:
    def __init__(self, world, scenario):
        self._world = world
        self.budgets = scenario.budgets
        self.objects = {kind: {} for kind in KINDS}
        self.pods, self.nodes = self.objects["Pod"], self.objects["Node"]
        self.observers = []
        """Each is called with the old and the new object, of which one may be None."""
        self.ledger, self.ledger_version = msgspec.json.encode(Ledger()), 0
        self.paused = None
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

    def evict(self, namespace, name, uid, witness):
        """The HTTP status and body. `witness` sees the pod just before it is deleted."""
        pod = self.pod_named(namespace, name)
        if pod is None:
            return _status(404, "not found")
        if pod.health.phase == "Running" and not pod.terminating and (no := self._debit(pod)):
            return no
        if pod.uid != uid:
            return _status(409, "the UID in the precondition does not match")
        witness(pod)
        self.delete(pod)
        return _status(201, "")

    def _debit(self, pod):
        budgets = self.budgets_of(self.workload_of(pod))
        if len(budgets) > 1:
            return _status(500, "This pod has more than one PodDisruptionBudget")
        for budget in budgets:
            status = self.status_of(budget)
            if not pod.health.ready and status.healthy >= status.desired_healthy > 0:
                return None
            if status.allowed < 1:
                return _status(429, "it would violate the budget", "DisruptionBudget")
            budget.disrupted[pod.name] = self._world.now
            self.put(replace(status, allowed=status.allowed - 1))
            self._world.after(DISRUPTED_S + 1, self.sync_budget, budget)
        return None

    def _changed(self, old, new):
        if isinstance(pod := new or old, Pod):
            workload = self.workload_of(pod)
            if new:
                workload.pods[pod.uid] = pod
            else:
                del workload.pods[pod.uid]
            self.review_budgets(workload)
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
        desired = budget.desired_healthy
        selector, allowed = equality_selector(budget.labels), max(0, healthy - desired)
        self.put(
            PodDisruptionBudget(budget.namespace, budget.name, selector, allowed, healthy, desired)
        )
