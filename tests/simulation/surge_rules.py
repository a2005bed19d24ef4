"""The referee's rules for released and for gated pods."""

from collections import Counter

from roost.domain.pods import Pod
from roost.kube.gates import GATE_TIMEOUT_S
from tests.simulation.world import require

PROMPT_S = 30
"""For an edge that meets no fault to see that an undo is due, and to make it."""
_ROUNDED_S = 1
"""The API server gives times in whole seconds."""


def released_of(workload):
    return [pod for pod in workload.pods.values() if pod.released and pod.active]


class SurgeRules:
    def __init__(self, world, api):
        self._world, self._api = world, api
        self.executors, self.watcher = [], None
        self._steerable = Counter()
        self._commands = {}
        api.observers.append(self._observe)

    def ended(self, operation):
        if (command := self._commands.pop(operation, None)) is None:
            return
        pod = self._api.pods.get(command.pod_uid)
        left = pod and pod.active and pod.released and pod.released.move == command.move
        require(not left, "done or undone", f"{operation} has ended with {command.pod} released")

    def opened(self, move):
        self._commands[move.operation] = move.command
        if move.command.steer:
            self._steerable[move.controller.uid, move.command.to_node] += 1

    def _observe(self, old, new):
        if not isinstance(new, Pod):
            return
        world, workload = self._world, self._api.workload_of(new)
        if old is None and workload.kind == "Deployment":
            extra = sum(pod.active for pod in workload.pods.values()) - sum(workload.sets.values())
            require(extra <= 1, "one extra pod", f"{workload.name} has {extra}")
        if new.gates and old is None:
            steered = any(uid == new.controller.uid for uid, _ in self._steerable)
            require(steered, "steered as planned", f"{new.name} is gated for no move")
            world.after(GATE_TIMEOUT_S, self._expect, new, lambda pod: pod.gates, True)
        if new.nominated_node and not old.nominated_node:
            self._steerable[aim := (new.controller.uid, new.nominated_node)] -= 1
            planned = self._steerable[aim] >= 0
            require(planned, "steered as planned", f"no move sends {new.name} to {aim[1]}")
        if new.released and not old.released:
            mark = new.released
            overdue = lambda pod: pod.released == mark  # noqa: E731
            world.after(mark.until - world.now, self._expect, new, overdue, True)

    def undo_is_due(self, workload, still):
        """A cause that an executor can see by itself has arisen. It may pass again."""
        for pod in released_of(workload):
            mark = pod.released
            self._expect(pod, lambda now, mark=mark: now.released == mark and still(), False)

    def _expect(self, pod, undone_not, by_watcher_too):
        def is_left():
            now = self._api.pods.get(pod.uid)
            # Without its ReplicaSet it can only be evicted, which its budget may refuse.
            return now and now.active and undone_not(now) and self._api.owners_of(now.controller)

        def check(since):
            edges = [*self.executors, *[self.watcher] * by_watcher_too]
            able = any(edge.process.well_since <= since for edge in edges)
            require(not (able and is_left()), "undone in time", f"{pod.name} is left as it was")

        if is_left():
            self._world.after(PROMPT_S, check, self._world.now)

    def evicting_to_undo(self, pod):
        self._world.count("undone by eviction")
        orphan = pod.released and not self._api.owners_of(pod.released.controller)
        require(orphan, "no gap", f"{pod.name} is evicted to undo, but could be taken back")

    def check_replaced(self, pod, ready_at, unseen):
        """`unseen` replicas have failed since the executor looked."""
        workload = self._api.workload_of(pod)
        require(pod.released, "no gap", f"{pod.name} was taken back, and is evicted too")
        latest = self._world.now - workload.min_ready_s + 2 * _ROUNDED_S
        others = [each for each in workload.pods.values() if each.serving and each.uid != pod.uid]
        available = sum(ready_at[each.uid] <= latest for each in others) + unseen
        wanted = min(workload.replicas, pod.released.owner_specs[-1][0])
        require(available >= wanted, "no gap", f"{pod.name} leaves {available} of {wanted}")

    def check_rest(self):
        left = [p.name for p in self._api.pods.values() if p.gates or not p.shape.controller]
        left += [name for name, intent in self._api.ledger.intents.items() if intent.releases]
        require(not left, "nothing released or gated", f"{left} at rest")
