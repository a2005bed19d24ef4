"""The rules. Evictions are judged where they happen, in the model's API server."""

from dataclasses import dataclass

from roost.domain import markers
from roost.domain.commands import move_of_release
from roost.domain.orders import MOVE
from roost.domain.pods import Pod
from roost.journal.entries import Paused, Resumed, Round
from tests.simulation.node_rules import NodeRules
from tests.simulation.scenario import Work, Workload
from tests.simulation.surge_rules import SurgeRules, released_of
from tests.simulation.world import require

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
    ordered: bool
    """For a drain or an ordered move, which the policy's limits do not bind."""


def _spec(workload):
    return workload.replicas, str(workload.revision)


class Referee:
    def __init__(self, world, api, scenario):
        self._world, self._api = world, api
        self._rules, self._configured = scenario.rules, scenario.configured
        self._all_workloads = scenario.workloads
        self.surges = SurgeRules(world, api)
        self.nodes = NodeRules(world, api)
        self.deciders = None
        self.evictions = []
        self.open = {}
        self._paused_since = None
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
        elif was and not now_is and not self.has_evicted(pod):
            self._lost.append((self._world.now, workload))
        self._review(workload)

    def has_evicted(self, pod):
        return any(eviction.pod.uid == pod.uid for eviction in self.evictions)

    def edited(self, workload):
        self._review(workload)
        spec = _spec(workload)
        if any(pod.released.owner_specs[-1] != spec for pod in released_of(workload)):
            self.surges.undo_is_due(workload, lambda: _spec(workload) == spec)

    def switched(self):
        since = self._paused_since = self._world.now if self._api.paused else None
        for workload in self._all_workloads if since else ():
            self.surges.undo_is_due(workload, lambda: self._paused_since == since)

    def _review(self, workload):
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
            if step.state.ends:
                self._world.count(f"move {step.state}")
                del self.open[step.move]
        for _ in change.undone:
            self._world.count("move undone")
        for ended in change.ended:
            self.surges.ended(ended.operation)
        for operation in change.started:
            self.nodes.started(operation)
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
        self.surges.opened(move)
        self.nodes.opened(move, self._workloads)
        self.on_open(move)

    def releasing(self, command, looked_at, pod):
        """`command` bears the release's id."""
        workload = self._check_turn(move_of_release(command.move), looked_at, pod)
        self._world.count("releases")
        if workload.replicas == 1:
            self._world.count("releases of a single replica")
        require(not released_of(workload), "one extra pod", f"{workload.name} has one released")
        require(workload.surges, "opt-out", f"{workload.name} has no maxSurge")
        never = any(budget.max_unavailable == 0 for budget in self._api.budgets_of(workload))
        require(not never, "budget", f"{pod.name} is released past a budget that says never")
        self._check_in_flight(pod)
        self._spend_allowance()

    def evicting(self, command, looked_at, pod):
        """`looked_at` is when the executor last read the pod's surroundings."""
        world, workload = self._world, self._check_turn(command.move, looked_at, pod)
        world.count("evictions")
        world.note("evicting", pod.name, pod.uid, "from", pod.node, "for", command.move)
        world.tally[f"by {command.strategy}"] += 1
        order = self.nodes.order_behind(pod) if command.strategy == Work.DRAIN else None
        # No client can know of a pod that turned Ready after its last look.
        takes_ready = pod.serving and self._ready_at[pod.uid] <= looked_at
        unseen = sum(at >= looked_at and loser is workload for at, loser in self._lost)
        if command.released:
            self.surges.check_replaced(pod, self._ready_at, unseen)
        else:
            self._spend_allowance()
        if takes_ready:
            down = [e.pod.name for e in self.evictions if e.down and e.workload is workload]
            require(not down, "one pod down", f"{pod.name} goes before {down} was replaced")
            self._check_budgets(pod, workload, looked_at)
            settings = self._configured.settings
            its_own = order and (order.surge or order.allow_downtime)
            if settings.surge and not (order if its_own else settings).allow_downtime:
                require(workload.serving + unseen > 1, "no gap", f"{pod.name} was the last")
        down = takes_ready and not command.released
        self.deciders.evicting(command.move)
        order = order or command.strategy == MOVE
        self.evictions.append(
            Eviction(world.now, pod, workload, workload.serving, down, _spec(workload), bool(order))
        )
        self._check_limits()
        self._check_in_flight()

    def _check_turn(self, move, looked_at, pod):
        require(not self.has_evicted(pod), "evicted once", f"{pod.name} was evicted before")
        require(move in self.open, "ended moves stay ended", f"{move} had ended")
        require(markers.HOLD not in pod.shape.annotations, "opt-out", f"{pod.name} is held")
        paused = self._paused_since is not None and self._paused_since < looked_at
        require(not paused, "pause", "the in-cluster switch was set")
        self.deciders.taking(move, pod)
        return self._api.workload_of(pod)

    def _spend_allowance(self):
        if self._quiet_allowance is not None:
            self._quiet_allowance -= 1
            require(self._quiet_allowance >= 0, "rest", "moves go on in a quiet cluster")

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
        bound = [eviction for eviction in self._last(settings.cycle_s) if not eviction.ordered]
        _within("evictions in a cycle", _places(bound), limits)

    def _check_in_flight(self, *releasing):
        """A rollout, a scale change or the deletion of its controller ends a move."""
        flying = [e for e in self._last(STUCK_S) if e.down and e.spec == _spec(e.workload)]
        flying = [e for e in flying if self._api.owners_of(e.pod.controller)]
        released = [*releasing, *(pod for w in self._all_workloads for pod in released_of(w))]
        pods = [(pod.node, pod.namespace) for pod in released if not self.has_evicted(pod)]
        rules = self._rules
        limits = rules.max_in_flight, rules.max_per_node, rules.max_per_namespace
        _within("moves in flight", _places(flying) + pods, limits)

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
