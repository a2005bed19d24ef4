"""The rules. Evictions are judged where they happen, in the model's API server."""

from dataclasses import dataclass

from roost.domain import markers
from roost.domain.moves import MoveState
from roost.domain.pods import Pod
from roost.journal.entries import Paused, Resumed, Round
from tests.simulation.scenario import Workload
from tests.simulation.world import Violation

STUCK_S = 600
"""As promised to users: a move with no Ready replacement gives up its slot after this."""
MOVES_PER_POD = 3
"""In a quiet cluster. One move may make room for, or take the reason from, an earlier one."""


@dataclass
class Eviction:
    at: float
    pod: Pod
    workload: Workload
    serving_before: int
    down: bool
    """It took a Ready pod, and the workload has not been back to its strength since."""
    spec: tuple


def _spec(workload):
    return workload.replicas, workload.revision


def require(holds, rule, detail):
    if not holds:
        raise Violation(rule, detail)


class Referee:
    def __init__(self, world, api, scenario):
        self._world, self._api = world, api
        self._rules, self._configured = scenario.rules, scenario.configured
        self.evictions = []
        self.open = {}
        self.paused_since = None
        self.on_open = lambda move: None
        self._hub_paused = False
        self._quiet_allowance = None
        self._workloads, self._ready_at, self._lost = {}, {}, []
        api.observers.append(self._observe)

    def quiet_begins(self):
        self._quiet_allowance = MOVES_PER_POD * len(self._api.pods)

    def _observe(self, old, new):
        if not isinstance(pod := new or old, Pod):
            return
        workload = self._workloads[pod.uid] = self._api.workload_of(pod)
        was, now_is = bool(old and old.serving), bool(new and new.serving)
        if now_is and not was:
            self._ready_at[pod.uid] = self._world.now
        elif was and not now_is and all(e.pod.uid != pod.uid for e in self.evictions):
            self._lost.append((self._world.now, workload))
        self.review(workload)

    def review(self, workload):
        for eviction in self.evictions:
            if eviction.down and eviction.workload is workload:
                eviction.down = workload.serving < min(eviction.serving_before, workload.replicas)

    def journalled(self, entry):
        """Only what a move is has to come from roost: when it opened and when it ended."""
        change = entry.change
        if isinstance(change, Paused | Resumed):
            self._hub_paused = isinstance(change, Paused)
        if not isinstance(change, Round):
            return
        for step in change.transitions:
            self._world.note(step)
            if step.state is not MoveState.EVICTED:
                self._world.count(f"move {step.state}")
                del self.open[step.move]
        for _ in change.undone:
            self._world.count("move undone")
        for move in change.opened:
            self._opening(move)

    def _opening(self, move):
        self._world.note(move.command)
        workload = self._workloads[move.command.pod_uid]
        rivals = [self._workloads[command.pod_uid] for command in self.open.values()]
        require(workload not in rivals, "one move a workload", f"{workload.name} has two open")
        require(not self._hub_paused, "pause", f"{move.id} opened while the hub was paused")
        settings, new = self._configured.settings, move.command
        self.open[move.id] = new
        moves = [(command.from_node, command.namespace) for command in self.open.values()]
        limits = settings.max_in_flight, settings.max_per_node, settings.max_per_namespace
        _within("open moves", moves, limits)
        self.on_open(move)

    def evicting(self, command, looked_at, pod):
        """`looked_at` is when the executor last read the pod's surroundings."""
        world, workload = self._world, self._api.workload_of(pod)
        world.count("evictions")
        world.note("evicting", pod.name, pod.uid, "from", pod.node, "for", command.move)
        world.tally[f"by {command.strategy}"] += 1
        again = any(earlier.pod.uid == pod.uid for earlier in self.evictions)
        require(not again, "evicted once", f"{pod.name} was evicted before")
        require(command.move in self.open, "ended moves stay ended", f"{command.move} had ended")
        require(markers.HOLD not in pod.shape.annotations, "opt-out", f"{pod.name} is held")
        paused = self.paused_since is not None and self.paused_since < looked_at
        require(not paused, "pause", "the in-cluster switch was set")
        # No client can know of a pod that turned Ready after its last look.
        takes_ready = pod.serving and self._ready_at[pod.uid] <= looked_at
        if takes_ready:
            down = [e.pod.name for e in self.evictions if e.down and e.workload is workload]
            require(not down, "one pod down", f"{pod.name} goes before {down} was replaced")
            self._check_budgets(pod, workload, looked_at)
        self.evictions.append(
            Eviction(world.now, pod, workload, workload.serving, takes_ready, _spec(workload))
        )
        self._check_limits()
        if self._quiet_allowance is not None:
            self._quiet_allowance -= 1
            require(self._quiet_allowance >= 0, "rest", "evictions go on in a quiet cluster")

    def _check_budgets(self, pod, workload, looked_at):
        """By the pods as they are, not by the budget's status, which may lag.

        Roost reads the pod's siblings itself. Of other workloads it knows what the status knows.
        """
        for budget in self._api.budgets_of(workload):
            unseen = sum(
                at >= (looked_at if loser is workload else min(looked_at, budget.synced_at))
                for at, loser in self._lost
                if loser in budget.workloads
            )
            left = sum(each.serving for each in budget.workloads) + unseen - 1
            # A scale-down lowers the need at once. A scale-up may be one more thing unseen.
            wanted = min(budget.desired_healthy, self._api.status_of(budget).desired_healthy)
            require(left >= wanted, "budget", f"{pod.name} leaves {left} of {wanted} Ready")

    def _check_limits(self):
        rules, policy, settings = self._rules, self._configured.policy, self._configured.settings
        for rate in rules.rate, settings.rate:
            _within(f"evictions in {rate.per_s}s", _places(self._last(rate.per_s)), (rate.count,))
        limits = policy.max_total, policy.max_per_node, policy.max_per_namespace
        _within("evictions in a cycle", _places(self._last(settings.cycle_s)), limits)
        flying = [e for e in self._last(STUCK_S) if e.down and e.spec == _spec(e.workload)]
        limits = rules.max_in_flight, rules.max_per_node, rules.max_per_namespace
        _within("evictions in flight", _places(flying), limits)

    def _last(self, seconds):
        return [e for e in self.evictions if e.at > self._world.now - seconds]


def _places(evictions):
    return [(eviction.pod.node, eviction.pod.namespace) for eviction in evictions]


def _within(what, places, limits):
    """`places` are nodes with namespaces. `limits` are in all, on a node and in a namespace."""
    scopes = {
        "in all": ["all" for _ in places],
        "on one node": [node for node, _ in places],
        "in one namespace": [namespace for _, namespace in places],
    }
    for (scope, keys), limit in zip(scopes.items(), limits, strict=False):
        most = max(map(keys.count, keys), default=0)
        require(limit is None or most <= limit, "limit", f"{most} {what} {scope}, over {limit}")
