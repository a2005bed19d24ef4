"""People who approve, veto and order moves, and the rules that hold roost to their word."""

from roost.domain.orders import MOVE, MoveOrder
from roost.domain.proposals import LIFE_S
from roost.journal.decisions import Approved, Ordered, VetoLifted, veto_of
from roost.journal.entries import Round
from roost.policy import model
from roost.store.decision_requests import ACTIONS
from tests.simulation.scenario import Work
from tests.simulation.world import require

_SKEW_S = 5
_SOFT = {
    *(model.RemovePodsViolatingPreferredPodAffinity.__name__, model.BalanceZones.__name__),
    *(model.RemoveDuplicates.__name__, model.LowNodeUtilization.__name__),
    *(model.HighNodeUtilization.__name__, Work.CONSOLIDATE, Work.MAKE_ROOM),
}


class Deciders:
    """They are shown proposals as the journal has them. All else is by their own notes."""

    def __init__(self, world, api, scenario, hub):
        self._world, self._api, self._scenario, self._hub = world, api, scenario, hub
        self._dice, self.patient = scenario.whims, False
        """Once `patient`, they approve all, so that the cluster can come to rest."""
        self._shown, self._approved, self._orders, self._answered = {}, set(), {}, set()
        self._vetoes, self._stays, self._used, self._moves = {}, {}, set(), {}

    def schedule(self, within_s):
        for _ in range(self._scenario.orders):
            self._world.after(within_s * self._dice.random(), self._order)

    def journalled(self, entry):
        if not isinstance(change := entry.change, Round):
            return
        world, dice = self._world, self._dice
        for closed in change.closed:
            world.tally[f"proposal {closed.end}"] += 1
        for answer in change.answered:
            world.tally["order refused" if answer.refusal else "order started"] += 1
            self._answered.add(answer.order)
        for operation in change.started:
            self._starting(operation, entry.at)
        for move in change.opened:
            self._opening(move)
        for proposal in change.proposed:
            world.note(proposal)
            require(proposal.id not in self._shown, "stable ids", f"{proposal.id} is used again")
            self._shown[proposal.id] = proposal
            delays = (1, 10, 60) if self.patient else (0, 1, 10, 60, 300, LIFE_S + 10)
            act = (
                self._approve if self.patient else dice.choice((self._approve,) * 3 + (self._veto,))
            )
            world.after(dice.choice(delays) + dice.random(), act, proposal)

    def _submit(self, decision):
        self._world.note("a person says", decision)
        self._hub.request(ACTIONS[type(decision)], decision)

    def _approve(self, proposal):
        self._approved.add(proposal.id)
        self._submit(Approved((proposal.id,), ""))

    def _veto(self, proposal):
        """Someone else's `approve --all` may follow, from a list that is a moment old."""
        dice, veto = self._dice, veto_of(proposal, "", self._dice.choice((30, 600, 7200)))
        self._vetoes[proposal.id] = veto, self._world.now + veto.for_s - _SKEW_S
        self._world.tally["vetoes"] += 1
        self._submit(veto)
        if dice.random() < 0.5:
            self._submit(Approved((proposal.id,), ""))
        if dice.random() < 0.3:
            self._world.after(100 * dice.random(), self._lift, proposal.id)

    def _lift(self, name):
        del self._vetoes[name]
        self._submit(VetoLifted(name, ""))

    def _order(self):
        dice, pods = self._dice, list(self._api.pods.values())
        if pods:
            pod, to = dice.choice(pods), dice.choice((None, dice.choice(list(self._api.nodes))))
            name, stay_s = f"order-{len(self._orders)}", dice.choice((0, 600, 3600))
            self._orders[name] = MoveOrder(
                name, pod.namespace, pod.name, pod.uid, to, "", "", stay_s
            )
            self._submit(Ordered(self._orders[name]))

    def _starting(self, operation, at):
        if proposal := self._shown.get(operation.id):
            require(operation.id not in self._used, "approved", f"{operation.id} starts twice")
            require(at < proposal.at + LIFE_S, "approved", f"{operation.id} is an hour old")
            self._used.add(operation.id)
            self._world.tally[f"approved {'on whole nodes' if proposal.nodes else 'alone'}"] += 1

    def _opening(self, move):
        command, now = move.command, self._world.now
        self._moves[move.id] = move
        if command.strategy in (MOVE, Work.DRAIN):
            return
        for name, (veto, until) in self._vetoes.items():
            kept = command.pod_uid in veto.pods or name in (move.parent, move.operation)
            kept |= command.strategy == Work.CONSOLIDATE and command.from_node in veto.nodes
            require(not (kept and now < until), "vetoed", f"{command.pod} goes against {name}")
        pod = self._api.pods.get(command.pod_uid)
        prefers = pod and "NodeAffinity" in command.strategy and not pod.shape.required_nodes
        if command.strategy in _SOFT or prefers:
            over = now >= self._stays.get(move.workload, 0)
            require(over, "ordered moves stay", f"{command.strategy} moves {command.pod} again")

    def taking(self, name, pod):
        """The pod is being evicted or released for the move of this name."""
        move = self._moves[name]
        if order := self._orders.get(name):
            fits = order.pod_uid == pod.uid and order.to in (None, move.command.to_node)
            require(fits, "as ordered", f"{move.command} is not {order}")
        elif self._scenario.manual and move.command.strategy != Work.DRAIN:
            self._check_approved(move, pod)
        else:
            require(move.command.strategy != MOVE, "as ordered", f"nobody ordered {name}")

    def evicting(self, name):
        if order := self._orders.get(name):
            self._stays[self._moves[name].workload] = self._world.now + order.stay_s - _SKEW_S

    def _check_approved(self, move, pod):
        name = move.parent or move.operation
        require(name in self._approved, "approved", f"nobody approved the move of {pod.name}")
        proposal = self._shown[name]
        shown = next((each for each in proposal.moves if each.pod_uid == pod.uid), None)
        require(shown, "approved", f"proposal {name} did not show {pod.name}")
        require(shown.downtime or not move.downtime, "approved", f"{name} showed no downtime")
        if not proposal.nodes and shown.to:
            there = set(move.landings) <= {shown.to, *shown.others}
            require(there, "approved", f"{pod.name} goes to {move.landings}, not {shown.to}")

    def check_rest(self):
        left = self._orders.keys() - self._answered
        require(not left, "orders are answered", f"{left} are not")
